//! RESP2, as a server speaks it. A request is a flat array of strings, or a line of words.

use std::ops::Range;

use atoi::FromRadix10SignedChecked;
use eddyline::{Codec, Error, Output, OwnedProtocol, Payload, Protocol, Result};

use crate::inline;

/// Holds a very large value, and the memory budget still holds several.
const MAX_REQUEST: usize = 128 * 1024 * 1024;

/// These two are Redis's own limits.
const MAX_WORDS: usize = 1024 * 1024;
const MAX_INLINE: usize = 64 * 1024;

/// `$` or `*`, a 64-bit number, and CRLF.
const MAX_HEADER: usize = 23;

/// The codec keeps room for this many words between requests.
const USUAL_WORDS: usize = 16;

/// A request's words, borrowed from the read buffer. There is at least one.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    bytes: &'a [u8],
    ranges: &'a [Range<u32>],
}

impl<'a> Words<'a> {
    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        self.ranges.iter().map(|range| &self.bytes[range.start as usize..range.end as usize])
    }
}

#[derive(Debug)]
pub(crate) enum Reply<'a> {
    Status(&'static str),
    /// It must not hold CR or LF.
    Error(Payload<'static>),
    Integer(i64),
    Bulk(Payload<'a>),
    Null,
    /// The next so many replies are its elements.
    Array(usize),
}

impl Reply<'_> {
    pub(crate) fn into_owned(self) -> Reply<'static> {
        match self {
            Self::Status(text) => Reply::Status(text),
            Self::Error(text) => Reply::Error(text),
            Self::Integer(number) => Reply::Integer(number),
            Self::Bulk(bytes) => Reply::Bulk(bytes.into_owned()),
            Self::Null => Reply::Null,
            Self::Array(len) => Reply::Array(len),
        }
    }
}

/// The fields are the progress through an unfinished request, so that no byte is parsed twice.
#[derive(Default)]
pub(crate) struct Resp {
    words: Vec<Range<u32>>,
    missing_words: usize,
    parsed: usize,
}

impl Protocol for Resp {
    type In<'a> = Words<'a>;
    type Out<'a> = Reply<'a>;
}

impl OwnedProtocol for Resp {
    type Owned = Vec<Vec<u8>>;

    fn to_owned(words: Words<'_>) -> Vec<Vec<u8>> {
        words.iter().map(<[u8]>::to_vec).collect()
    }

    fn owned_size(words: &Vec<Vec<u8>>) -> usize {
        words.iter().map(|word| size_of_val(word) + word.len()).sum()
    }
}

impl Resp {
    /// Returns whether the request is complete.
    fn parse_array(&mut self, input: &[u8]) -> Result<bool> {
        if self.parsed == 0 {
            let Some((count, end)) = header(input, 0, i64::MIN..MAX_WORDS as i64 + 1, "invalid multibulk length")?
            else {
                return Ok(false);
            };
            (self.missing_words, self.parsed) = (count.max(0) as usize, end);
        }
        while self.missing_words > 0 {
            // An array in an array ends here, so nesting is limited to one level.
            if let Some(other) = input.get(self.parsed).filter(|&&kind| kind != b'$') {
                return Err(Error::malformed(format!("expected '$', got '{}'", other.escape_ascii())));
            }
            let room = 0..MAX_REQUEST.saturating_sub(self.parsed) as i64;
            let Some((len, start)) = header(input, self.parsed, room, "invalid bulk length")? else { return Ok(false) };
            let end = start + len as usize;
            match input.get(end..end + 2) {
                Some(b"\r\n") => self.words.push(start as u32..end as u32),
                Some(_) => return Err(Error::malformed("a bulk string is longer than it said")),
                None => return Ok(false),
            }
            (self.missing_words, self.parsed) = (self.missing_words - 1, end + 2);
        }
        Ok(true)
    }

    fn parse_line(&mut self, input: &mut [u8]) -> Result<bool> {
        let end = memchr::memchr(b'\n', &input[self.parsed..]).map(|at| self.parsed + at + 1);
        self.parsed = end.unwrap_or(input.len());
        if self.parsed > MAX_INLINE {
            return Err(Error::malformed("too big inline request"));
        }
        end.map_or(Ok(false), |end| inline::split(&mut input[..end], &mut self.words).map(|()| true))
    }
}

/// The number in the line at `start`, and where that line ends, once it has arrived.
#[inline]
fn header(input: &[u8], start: usize, allowed: Range<i64>, complaint: &'static str) -> Result<Option<(i64, usize)>> {
    let line = &input[start..input.len().min(start + MAX_HEADER)];
    let Some(len) = line.iter().position(|&byte| byte == b'\n') else {
        return if line.len() < MAX_HEADER { Ok(None) } else { Err(Error::malformed(complaint)) };
    };
    let number = line[1..len].strip_suffix(b"\r").and_then(integer).filter(|number| allowed.contains(number));
    number.map(|number| Some((number, start + len + 1))).ok_or_else(|| Error::malformed(complaint))
}

/// An integer as Redis reads one: no plus sign, space or leading zero.
#[inline]
pub(crate) fn integer(text: &[u8]) -> Option<i64> {
    let canonical = matches!(text, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    let (number, len) = i64::from_radix_10_signed_checked(text);
    number.filter(|_| canonical && len == text.len())
}

impl Codec for Resp {
    type Protocol = Self;

    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, Words<'_>)) -> Result<usize> {
        if !(if input[0] == b'*' { self.parse_array(input)? } else { self.parse_line(input)? }) {
            return Ok(0);
        }
        // The words are lent out while `emit` has the codec.
        let (mut ranges, used) = (std::mem::take(&mut self.words), std::mem::take(&mut self.parsed));
        if !ranges.is_empty() {
            emit(self, Words { bytes: input, ranges: &ranges });
        }
        ranges.clear();
        ranges.shrink_to(USUAL_WORDS);
        self.words = ranges;
        Ok(used)
    }

    fn encode(&mut self, reply: Reply<'_>, out: &mut Output) -> Result {
        let mut digits = itoa::Buffer::new();
        let (kind, line) = match &reply {
            Reply::Status(text) => (b'+', text.as_bytes()),
            Reply::Error(text) => (b'-', &**text),
            Reply::Integer(number) => (b':', digits.format(*number).as_bytes()),
            Reply::Bulk(bytes) => (b'$', digits.format(bytes.len()).as_bytes()),
            Reply::Null => (b'$', "-1".as_bytes()),
            Reply::Array(len) => (b'*', digits.format(*len).as_bytes()),
        };
        out.put_u8(kind);
        out.put(line);
        out.put("\r\n");
        if let Reply::Bulk(bytes) = reply {
            out.put(bytes);
            out.put("\r\n");
        }
        Ok(())
    }

    fn max_buffered(&self) -> usize {
        MAX_REQUEST + 2 * MAX_HEADER
    }

    fn footprint(&self) -> usize {
        self.words.capacity() * size_of::<Range<u32>>()
    }
}

#[cfg(test)]
mod tests {
    use eddyline::testing::DecoderVerifier;

    use super::*;

    fn words<const N: usize>(words: [&[u8]; N]) -> Vec<Vec<u8>> {
        words.map(<[u8]>::to_vec).into()
    }

    #[test]
    fn arrays_and_lines_decode_and_empty_ones_are_skipped() {
        let input =
            b"*2\r\n$3\r\nGET\r\n$4\r\na\r\nb\r\n*0\r\n*-1\r\n\r\n set \"a b\\x41\\n\" 'c\\'d' e\n*1\r\n$0\r\n\r\n";
        let expected = [words([b"GET", b"a\r\nb"]), words([b"set", b"a bA\n", b"c'd", b"e"]), words([b""])];
        DecoderVerifier::new(Resp::default).decodes(input, expected);
    }

    #[test]
    fn sizes_and_nesting_are_refused_before_their_bytes_arrive() {
        for (input, complaint) in [
            ("*1048577\r\n", "invalid multibulk length"),
            ("*+1\r\n", "invalid multibulk length"),
            ("*1\r\n*", "expected '$', got '*'"),
            ("*1\r\n$134217728\r\n", "invalid bulk length"),
            ("*1\r\n$-1\r\n", "invalid bulk length"),
            ("*1\r\n$0000000000000000000000", "invalid bulk length"),
            ("*1\r\n$1\r\nabc", "a bulk string is longer than it said"),
            ("get \"a\n", "unbalanced quotes in request"),
            ("get 'a'b\n", "unbalanced quotes in request"),
        ] {
            DecoderVerifier::new(Resp::default)
                .fails(input, None::<Vec<Vec<u8>>>, |error| error.to_string() == complaint);
        }
    }
}
