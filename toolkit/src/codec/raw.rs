use crate::{Binary, Codec, Output, Payload, Result};

/// No framing: each read is one message, and writes go out as they are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raw;

impl Codec for Raw {
    type Protocol = Binary;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        emit(self, input);
        Ok(input.len())
    }

    fn shared_encoding(&self) -> Option<u64> {
        Some(0)
    }

    #[inline]
    fn encode(&mut self, bytes: Payload, out: &mut Output) -> Result {
        out.put(bytes);
        Ok(())
    }
}
