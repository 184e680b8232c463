//! Checks on each call of a decoder.

use std::mem::{replace, swap};

use eddyline::{CloseReason, Codec, CodecState, In, Out, Output, Result};

/// A codec that must make progress, and may keep only so much input waiting.
pub struct Watched<C> {
    codec: C,
    /// `emit` needs all of `self`, so the codec changes places with this one while it decodes.
    stand_in: Option<C>,
    most_held: usize,
    /// The length of the input that it last asked to see more of.
    held: usize,
    errors_in_a_row: usize,
}

impl<C: Codec> Watched<C> {
    pub fn new(codec: impl Fn() -> C, most_held: usize) -> Self {
        Self { codec: codec(), stand_in: Some(codec()), most_held, held: 0, errors_in_a_row: 0 }
    }

    fn lend<T>(&mut self, decode: impl FnOnce(&mut C, &mut Self) -> T) -> T {
        let mut codec = replace(&mut self.codec, self.stand_in.take().expect("decoding is not re-entered"));
        let outcome = decode(&mut codec, self);
        self.stand_in = Some(replace(&mut self.codec, codec));
        outcome
    }

    fn emit<M>(&mut self, lent: &mut C, emit: impl FnOnce(&mut Self, M), message: M) {
        swap(lent, &mut self.codec);
        emit(self, message);
        swap(lent, &mut self.codec);
    }

    fn check(&mut self, len: usize, outcome: &Result<usize>) {
        assert!(len >= std::mem::take(&mut self.held), "input that was held has gone");
        match *outcome {
            Ok(0) => {
                assert!(len <= self.most_held, "{len} bytes are held, and the bound is {}", self.most_held);
                self.held = len;
            }
            Ok(used) => {
                assert!(used <= len, "{used} bytes of {len} were used");
                self.errors_in_a_row = 0;
            }
            Err(ref error) => {
                self.errors_in_a_row += 1;
                assert_eq!(self.errors_in_a_row, 1, "no input was used between two errors, the second {error:?}");
            }
        }
    }
}

impl<C: Codec> Codec for Watched<C> {
    type Protocol = C::Protocol;

    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, In<'_, C::Protocol>)) -> Result<usize> {
        let outcome = self.lend(|codec, this| codec.decode(input, |codec, message| this.emit(codec, emit, message)));
        self.check(input.len(), &outcome);
        outcome
    }

    fn decode_last(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, In<'_, C::Protocol>)) -> Result<usize> {
        self.lend(|codec, this| codec.decode_last(input, |codec, message| this.emit(codec, emit, message)))
    }

    fn encode(&mut self, message: Out<'_, C::Protocol>, out: &mut Output) -> Result {
        self.codec.encode(message, out)
    }

    fn poll(&mut self, out: &mut Output) -> CodecState {
        self.codec.poll(out)
    }

    fn encode_last(&mut self, reason: &CloseReason, out: &mut Output) {
        self.codec.encode_last(reason, out);
    }

    fn can_recover(&self) -> bool {
        self.codec.can_recover()
    }

    fn max_buffered(&self) -> usize {
        self.codec.max_buffered()
    }
}
