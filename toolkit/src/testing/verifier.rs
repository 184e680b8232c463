//! Replays a decoder's cases at every split.

use std::cell::RefCell;
use std::fmt::Debug;
use std::rc::Rc;

use super::EmbeddedChannel;
use crate::support::opaque_debug;
use crate::{CloseReason, Codec, Context, Error, Handler, In, OwnedProtocol, Pipeline, Protocol, Result};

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
pub struct DecoderVerifier<F, P: Protocol, K> {
    codec: F,
    keep: Keep<P, K>,
}

opaque_debug!(DecoderVerifier<F, P, K> where F, P: Protocol, K);

type Keep<P, K> = fn(In<'_, P>) -> K;

impl<P: OwnedProtocol, C: Codec<Protocol = P>, F: Fn() -> C> DecoderVerifier<F, P, P::Owned> {
    /// `codec` makes a fresh codec for each replay. Messages are compared in their owned form.
    pub fn new(codec: F) -> Self {
        Self { codec, keep: P::to_owned }
    }
}

impl<P: Protocol, C: Codec<Protocol = P>, F: Fn() -> C, K: Debug + 'static> DecoderVerifier<F, P, K> {
    /// For a protocol that has no owned form: compares what `keep` makes of each message.
    ///
    /// ```
    /// use eddyline::{codec::Lines, testing::DecoderVerifier};
    ///
    /// DecoderVerifier::comparing(Lines::new, |line| line.len()).decodes("one\nthree\n", [3, 5]);
    /// ```
    pub fn comparing(codec: F, keep: fn(In<'_, P>) -> K) -> Self {
        Self { codec, keep }
    }

    /// Asserts that `input` decodes to `messages`, with no error.
    #[track_caller]
    pub fn decodes<M: Debug>(&self, input: impl AsRef<[u8]>, messages: impl IntoIterator<Item = M>)
    where
        K: PartialEq<M>,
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
        K: PartialEq<M>,
    {
        self.check(input.as_ref(), messages, |errors| matches!(errors, [error] if expected(error)));
    }

    #[track_caller]
    fn check<M: Debug>(&self, input: &[u8], messages: impl IntoIterator<Item = M>, errors: impl Fn(&[Error]) -> bool)
    where
        K: PartialEq<M>,
    {
        let messages: Vec<M> = messages.into_iter().collect();
        let halves = (0..input.len().max(1)).map(|at| (format!("cut at byte {at}"), vec![&input[..at], &input[at..]]));
        for (how, pieces) in halves.chain([("byte by byte".to_owned(), input.chunks(1).collect())]) {
            let seen = Rc::new(RefCell::new(Seen { messages: Vec::new(), errors: Vec::new() }));
            let mut channel =
                EmbeddedChannel::new(Pipeline::codec((self.codec)()).handler(Collect::<P, K>(seen.clone(), self.keep)));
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

struct Collect<P: Protocol, K>(Rc<RefCell<Seen<K>>>, Keep<P, K>);

impl<P: Protocol, K: 'static> Handler for Collect<P, K> {
    type Protocol = P;

    fn read(&mut self, _: &mut Context<Self>, message: In<'_, P>) -> Result {
        self.0.borrow_mut().messages.push(self.1(message));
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
