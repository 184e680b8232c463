//! Requests as people type them: words, with Redis's rules for quotes.

use std::ops::Range;

use eddyline::{Error, Result};

/// Adds the words of `line`, which ends with LF. Escapes are undone in place.
pub(crate) fn split(line: &mut [u8], words: &mut Vec<Range<u32>>) -> Result {
    let unbalanced = || Error::malformed("unbalanced quotes in request");
    let (mut read, mut written, mut word_start, mut quote) = (0, 0, None, None);
    while read < line.len() {
        let hex = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
        let (byte, len) = match (quote, &line[read..]) {
            (None, [space, ..]) if space.is_ascii_whitespace() => {
                words.extend(word_start.take().map(|start| start..written));
                read += 1;
                continue;
            }
            (None, [opening @ (b'"' | b'\''), ..]) => {
                quote = Some(*opening);
                (None, 1)
            }
            (Some(opening), [closing, next, ..]) if opening == *closing => {
                quote = next.is_ascii_whitespace().then_some(None).ok_or_else(unbalanced)?;
                (None, 1)
            }
            (Some(b'"'), [b'\\', b'x', high, low, ..]) if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (Some(hex(*high) << 4 | hex(*low)), 4)
            }
            (Some(b'"'), [b'\\', escaped, ..]) => (Some(unescape(*escaped)), 2),
            (Some(b'\''), [b'\\', b'\'', ..]) => (Some(b'\''), 2),
            (_, rest) => (Some(rest[0]), 1),
        };
        word_start.get_or_insert(written);
        read += len;
        if let Some(byte) = byte {
            line[written as usize] = byte;
            written += 1;
        }
    }
    quote.map_or(Ok(()), |_| Err(unbalanced()))
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => other,
    }
}
