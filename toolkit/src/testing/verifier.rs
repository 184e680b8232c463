//! Replays a decoder's cases at every split.

use std::cell::RefCell;
use std::fmt::Debug;
use std::rc::Rc;

use super::EmbeddedChannel;
use crate::support::opaque_debug;
use crate::{CloseReason, Codec, Context, Error, Handler, In, OwnedProtocol, Pipeline, Result};

type Owned<C> = <<C as Codec>::Protocol as OwnedProtocol>::Owned;

/// Checks that a codec gives the same messages and errors however its input arrives: whole, cut in two
/// at each position, and byte by byte. Each case runs through the real channel, and ends with FIN.
///
/// ```
/// use eddyline::{Error, codec::Lines, testing::DecoderVerifier};
///
/// let verifier = DecoderVerifier::new(|| Lines::new().max_length(3));
/// verifier.decodes("one\r\ntwo\n", [b"one", b"two"]);
/// verifier.fails("one\nthree\n", [b"one"], |error| matches!(error, Error::FrameTooLong { .. }));
/// ```
pub struct DecoderVerifier<F>(F);

opaque_debug!(DecoderVerifier<F> where F);

impl<C: Codec<Protocol: OwnedProtocol<Owned: Debug>>, F: Fn() -> C> DecoderVerifier<F> {
    /// `codec` makes a fresh codec for each replay.
    pub fn new(codec: F) -> Self {
        Self(codec)
    }

    /// Asserts that `input` decodes to `messages`, with no error.
    #[track_caller]
    pub fn decodes<M: Debug>(&self, input: impl AsRef<[u8]>, messages: impl IntoIterator<Item = M>)
    where
        Owned<C>: PartialEq<M>,
    {
        self.check(input.as_ref(), messages, <[Error]>::is_empty);
    }

    /// Asserts that `input` decodes to `messages` and one error, which `expected` accepts. Decoding goes
    /// on after the error if the codec can recover.
    #[track_caller]
    pub fn fails<M: Debug>(
        &self,
        input: impl AsRef<[u8]>,
        messages: impl IntoIterator<Item = M>,
        expected: impl Fn(&Error) -> bool,
    ) where
        Owned<C>: PartialEq<M>,
    {
        self.check(input.as_ref(), messages, |errors| matches!(errors, [error] if expected(error)));
    }

    #[track_caller]
    fn check<M: Debug>(&self, input: &[u8], messages: impl IntoIterator<Item = M>, errors: impl Fn(&[Error]) -> bool)
    where
        Owned<C>: PartialEq<M>,
    {
        let messages: Vec<M> = messages.into_iter().collect();
        let halves = (0..input.len().max(1)).map(|at| (format!("cut at byte {at}"), vec![&input[..at], &input[at..]]));
        for (how, pieces) in halves.chain([("byte by byte".to_owned(), input.chunks(1).collect())]) {
            let seen = Rc::new(RefCell::new(Seen { messages: Vec::new(), errors: Vec::new() }));
            let mut channel = EmbeddedChannel::new(Pipeline::codec(self.0()).handler(Collect(seen.clone())));
            pieces.into_iter().for_each(|piece| channel.send(piece));
            channel.close_input();

            let (seen, reason, input) = (seen.borrow(), channel.close_reason(), input.escape_ascii());
            let ended_well = matches!(reason.as_deref(), Some(CloseReason::PeerClosed | CloseReason::Local));
            assert!(ended_well, "\"{input}\" {how} ended the channel with {reason:?}");
            assert_eq!(seen.messages, messages, "the messages of \"{input}\" {how}");
            assert!(errors(&seen.errors), "\"{input}\" {how} gave the errors {:?}", seen.errors);
        }
    }
}

struct Seen<M> {
    messages: Vec<M>,
    errors: Vec<Error>,
}

struct Collect<P: OwnedProtocol>(Rc<RefCell<Seen<P::Owned>>>);

impl<P: OwnedProtocol> Handler for Collect<P> {
    type Protocol = P;

    fn read(&mut self, _: &mut Context<Self>, message: In<'_, P>) -> Result {
        self.0.borrow_mut().messages.push(P::to_owned(message));
        Ok(())
    }

    fn error(&mut self, _: &mut Context<Self>, error: Error) -> Result {
        self.0.borrow_mut().errors.push(error);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Raw;

    #[test]
    #[should_panic = "the messages of \"ab\" cut at byte 1"]
    fn a_decoder_whose_frames_depend_on_the_split_is_caught() {
        DecoderVerifier::new(|| Raw).decodes("ab", [b"ab"]);
    }
}
