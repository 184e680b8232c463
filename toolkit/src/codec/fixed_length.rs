use crate::{Binary, Codec, Output, Payload, Result};

/// Reads frames that all have the same length. Writes go out as they are, since replies rarely have
/// the length of requests.
#[derive(Clone, Debug)]
pub struct FixedLength {
    length: usize,
}

impl FixedLength {
    /// Frames of `length` bytes.
    ///
    /// # Panics
    /// If `length` is 0.
    pub const fn new(length: usize) -> Self {
        assert!(length > 0, "a fixed-length frame needs at least one byte");
        Self { length }
    }
}

impl Codec for FixedLength {
    type Protocol = Binary;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        let Some(frame) = input.get(..self.length) else { return Ok(0) };
        emit(self, frame);
        Ok(frame.len())
    }

    fn shared_encoding(&self) -> Option<u64> {
        Some(0)
    }

    #[inline]
    fn encode(&mut self, bytes: Payload, out: &mut Output) -> Result {
        out.put(bytes);
        Ok(())
    }

    fn max_buffered(&self) -> usize {
        self.length
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::DecoderVerifier;

    #[test]
    fn frames_have_the_length_and_a_short_last_one_is_an_error() {
        let verifier = DecoderVerifier::new(|| FixedLength::new(2));
        verifier.decodes("abcd", [b"ab", b"cd"]);
        verifier.fails("abc", [b"ab"], |error| matches!(error, crate::Error::Truncated));
    }
}
