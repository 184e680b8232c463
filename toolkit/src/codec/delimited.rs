use bytes::Bytes;
use memchr::memmem;

use super::scanner::{Ending, Scanner};
use crate::support::find_near;
use crate::{Binary, Codec, Error, Output, Payload, Result};

/// Frames that each end with a delimiter of one or more bytes, given to the handler without it.
///
/// A frame over the limit is an [`Error::FrameTooLong`]; if the handler takes the error, the frame is
/// skipped. Writing a frame that contains the delimiter is an error.
///
/// ```
/// use eddyline::{codec::Delimited, testing::DecoderVerifier};
///
/// // Unlike with `Lines`, a bare LF ends nothing.
/// DecoderVerifier::new(|| Delimited::new("\r\n")).decodes("a\nb\r\n", [b"a\nb"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Delimited {
    scanner: Scanner,
    delimiter: Delimiter,
}

#[derive(Clone, Debug)]
struct Delimiter(Bytes);

impl Delimited {
    /// Frames of up to 64 KiB.
    ///
    /// # Panics
    /// If `delimiter` is empty.
    pub fn new(delimiter: impl Into<Bytes>) -> Self {
        let delimiter = Delimiter(delimiter.into());
        assert!(delimiter.width() > 0, "a delimiter needs at least one byte");
        Self { scanner: Scanner::new(), delimiter }
    }

    /// The longest frame, not counting its delimiter.
    pub fn max_length(mut self, bytes: usize) -> Self {
        self.scanner.max_length = bytes;
        self
    }
}

impl Delimiter {
    /// Whether `frame` and the delimiter would read back as a shorter frame.
    fn cuts_short(&self, frame: &[u8]) -> bool {
        let overlaps = |len: usize| {
            frame.last() == Some(&self.0[len - 1])
                && frame.ends_with(&self.0[..len])
                && self.0.starts_with(&self.0[len..])
        };
        self.find(frame).is_some() || (1..self.width()).any(overlaps)
    }
}

impl Ending for Delimiter {
    fn width(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn find(&self, bytes: &[u8]) -> Option<usize> {
        // The first place that starts like the delimiter usually is one, and costs far less to find.
        let at = find_near(self.0[0], bytes)?;
        let is_here =
            bytes.len() - at >= self.width() && bytes[at..].iter().zip(&self.0).all(|(one, other)| one == other);
        if is_here { Some(at) } else { memmem::find(&bytes[at..], &self.0).map(|further| at + further) }
    }
}

impl Codec for Delimited {
    type Protocol = Binary;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        let (used, frame) = self.scanner.scan(input, &self.delimiter)?;
        if let Some(len) = frame {
            emit(self, &input[..len]);
        }
        Ok(used)
    }

    fn decode_last(&mut self, input: &mut [u8], _: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        if !self.scanner.is_last_frame(input)? {
            return Ok(input.len());
        }
        self.scanner.skip();
        Err(Error::Truncated)
    }

    fn shared_encoding(&self) -> Option<u64> {
        // A short delimiter fits in the number, behind a 1 that marks its length.
        (self.delimiter.width() < 8)
            .then(|| self.delimiter.0.iter().fold(1, |number, &byte| number << 8 | u64::from(byte)))
    }

    #[inline]
    fn encode(&mut self, frame: Payload, out: &mut Output) -> Result {
        if self.delimiter.cuts_short(&frame) {
            return Err(Error::misuse("a frame to write contains the delimiter"));
        }
        out.put(frame);
        out.put_slice(&self.delimiter.0);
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
    fn a_delimiter_is_found_across_any_split() {
        let verifier = DecoderVerifier::new(|| Delimited::new("\r\n.\r\n").max_length(4));
        verifier.decodes("a\r\n.\r\n\r\n.\r\nb\r\nc\r\n.\r\n", [&b"a"[..], b"", b"b\r\nc"]);
    }

    #[test]
    fn long_and_unfinished_frames_are_errors() {
        let verifier = DecoderVerifier::new(|| Delimited::new("||").max_length(2));
        verifier.fails("a||long|frame||b||", [b"a", b"b"], |error| matches!(error, Error::FrameTooLong { limit: 2 }));
        verifier.fails("a||b|", [b"a"], |error| matches!(error, Error::Truncated));
    }

    #[test]
    fn a_frame_that_would_read_back_shorter_is_refused() {
        let encode = |frame: &str| Delimited::new("||").encode(frame.into(), &mut Output::default());
        assert!(encode("a||b").is_err() && encode("a|").is_err());
        assert!(encode("|a").is_ok());
    }
}
