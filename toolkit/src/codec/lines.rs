use super::scanner::{Ending, Scanner};
use crate::support::find_near;
use crate::{Binary, Codec, Error, Output, Payload, Result};

/// Lines of any bytes, ended by LF or CRLF, and given to the handler without the ending. A last line
/// with no ending counts too. Add the [`Utf8`](super::Utf8) stage to get `&str`.
///
/// A line over the limit is an [`Error::FrameTooLong`]; if the handler takes the error, the line is
/// skipped. Writing a line that contains LF is an error, so that text from one user cannot pass for
/// another line.
///
/// ```
/// use eddyline::{codec::Lines, testing::DecoderVerifier};
///
/// DecoderVerifier::new(Lines::new).decodes("a\r\nb\nc", [b"a", b"b", b"c"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Lines {
    scanner: Scanner,
    crlf: bool,
}

impl Lines {
    /// Lines of up to 64 KiB, written with LF.
    pub const fn new() -> Self {
        Self { scanner: Scanner::new(), crlf: false }
    }

    /// The longest line, not counting its ending.
    pub const fn max_length(mut self, bytes: usize) -> Self {
        self.set_max_length(bytes);
        self
    }

    /// Changes the longest line of a [live codec](crate::Context::codec_mut).
    pub const fn set_max_length(&mut self, bytes: usize) {
        self.scanner.max_length = bytes;
    }

    /// Ends written lines with CRLF.
    pub const fn crlf(self) -> Self {
        Self { crlf: true, ..self }
    }
}

impl Default for Lines {
    fn default() -> Self {
        Self::new()
    }
}

struct Newline;

impl Ending for Newline {
    #[inline]
    fn width(&self) -> usize {
        1
    }

    #[inline]
    fn find(&self, bytes: &[u8]) -> Option<usize> {
        find_near(b'\n', bytes)
    }

    #[inline]
    fn frame_len(&self, bytes: &[u8]) -> usize {
        bytes.strip_suffix(b"\r").unwrap_or(bytes).len()
    }
}

impl Codec for Lines {
    type Protocol = Binary;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        let (used, line) = self.scanner.scan(input, &Newline)?;
        if let Some(len) = line {
            emit(self, &input[..len]);
        }
        Ok(used)
    }

    fn decode_last(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        if self.scanner.is_last_frame(input)? {
            emit(self, input);
        }
        Ok(input.len())
    }

    fn shared_encoding(&self) -> Option<u64> {
        Some(self.crlf.into())
    }

    #[inline]
    fn encode(&mut self, line: Payload, out: &mut Output) -> Result {
        if Newline.find(&line).is_some() {
            return Err(Error::misuse("a line to write contains a line feed"));
        }
        out.put(line);
        if self.crlf {
            out.put_u8(b'\r');
        }
        out.put_u8(b'\n');
        Ok(())
    }

    fn can_recover(&self) -> bool {
        true
    }

    fn max_buffered(&self) -> usize {
        usize::MAX
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::DecoderVerifier;

    #[test]
    fn lines_end_with_lf_crlf_or_the_stream() {
        let expected: [&[u8]; 6] = [b"a", b"b", b"", b"", b"c\rd\xff\r", b"last"];
        DecoderVerifier::new(Lines::new).decodes(b"a\nb\r\n\n\r\nc\rd\xff\r\r\nlast", expected);
    }

    #[test]
    fn the_ending_does_not_count_toward_the_limit() {
        DecoderVerifier::new(|| Lines::new().max_length(2)).decodes("ab\r\ncd\nef", [b"ab", b"cd", b"ef"]);
    }

    #[test]
    fn a_long_line_is_one_error_and_the_next_line_is_found() {
        let verifier = DecoderVerifier::new(|| Lines::new().max_length(2));
        let too_long = |error: &Error| matches!(error, Error::FrameTooLong { limit: 2 });
        verifier.fails("a\nlong line\r\nb\n", [b"a", b"b"], too_long);
        verifier.fails("a\nabc", [b"a"], too_long);
        verifier.fails("a\nab\r", [b"a"], too_long);
    }

    #[test]
    fn a_line_cannot_smuggle_in_another() {
        let error = Lines::new().encode("a\nb".into(), &mut Output::default());
        assert!(matches!(error, Err(Error::Misuse(_))));
    }
}
