//! The types of the messages that pass between two parts of a pipeline.

use std::borrow::Cow;

use super::Payload;

/// What a message or a call counts for in a queue if nothing says how much it holds.
pub(super) const UNKNOWN_SIZE: usize = 1024;

/// Names the messages that go each way. Two parts of a pipeline fit if they name the same protocol.
///
/// [`Binary`] and [`Text`] cover plain frames. For messages of your own, implement this on any type,
/// such as the codec itself.
pub trait Protocol: 'static {
    /// A message from the peer. It may borrow the read buffer for the length of the callback.
    type In<'a>;

    /// A message to the peer. `Out<'static>` must be able to own everything, since that is the form
    /// that crosses threads.
    type Out<'a>;

    /// Roughly the bytes that `message` holds, which is what it counts for in a channel's mailbox.
    /// Override this if messages can be much larger than the default of 1 KiB.
    fn size(message: &Self::Out<'_>) -> usize {
        let _ = message;
        UNKNOWN_SIZE
    }
}

/// A protocol whose inbound messages can be copied out of the read buffer, to go to another thread.
#[diagnostic::on_unimplemented(
    note = "`Blocking` and `DecoderVerifier::new` keep messages after their read, so implement `OwnedProtocol` to copy them"
)]
pub trait OwnedProtocol: Protocol {
    /// An inbound message that borrows nothing.
    type Owned: Send + 'static;

    /// Copies whatever `message` borrows.
    fn to_owned(message: Self::In<'_>) -> Self::Owned;

    /// Roughly the bytes that `message` holds, which count toward the memory budget while it waits for a
    /// blocking handler.
    fn owned_size(message: &Self::Owned) -> usize;
}

/// The inbound message of protocol `P`.
pub type In<'a, P> = <P as Protocol>::In<'a>;

/// The outbound message of protocol `P`.
pub type Out<'a, P> = <P as Protocol>::Out<'a>;

/// Frames of bytes: `&[u8]` in, [`Payload`] out.
#[derive(Debug)]
pub enum Binary {}

impl Protocol for Binary {
    type In<'a> = &'a [u8];
    type Out<'a> = Payload<'a>;

    fn size(message: &Payload<'_>) -> usize {
        message.len()
    }
}

impl OwnedProtocol for Binary {
    type Owned = Vec<u8>;

    fn to_owned(message: &[u8]) -> Vec<u8> {
        message.to_vec()
    }

    fn owned_size(message: &Vec<u8>) -> usize {
        message.capacity()
    }
}

/// Frames of UTF-8: `&str` in, `&str` or `String` out.
#[derive(Debug)]
pub enum Text {}

impl Protocol for Text {
    type In<'a> = &'a str;
    type Out<'a> = Cow<'a, str>;

    fn size(message: &Cow<'_, str>) -> usize {
        message.len()
    }
}

impl OwnedProtocol for Text {
    type Owned = String;

    fn to_owned(message: &str) -> String {
        message.to_owned()
    }

    fn owned_size(message: &String) -> usize {
        message.capacity()
    }
}
