//! The messages that go each way.

use std::borrow::Cow;

use super::WebSocket;
use crate::{Error, OwnedProtocol, Payload, Protocol, Result, Stage, StageContext, StageWriter, Text};

/// A whole message from the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// A text message.
    Text(&'a str),
    /// A binary message.
    Binary(&'a [u8]),
}

/// A message to the peer. Strings convert into `Text`, and bytes into `Binary`.
#[derive(Clone, Debug)]
pub enum Outgoing<'a> {
    /// A text message.
    Text(Cow<'a, str>),
    /// A binary message.
    Binary(Payload<'a>),
    /// A ping. The peer's answer is not passed on, but it counts as activity.
    Ping,
}

impl Protocol for WebSocket {
    type In<'a> = Message<'a>;
    type Out<'a> = Outgoing<'a>;

    fn size(message: &Outgoing<'_>) -> usize {
        match message {
            Outgoing::Text(text) => text.len(),
            Outgoing::Binary(bytes) => bytes.len(),
            Outgoing::Ping => 0,
        }
    }
}

impl OwnedProtocol for WebSocket {
    /// Never a `Ping`.
    type Owned = Outgoing<'static>;

    fn to_owned(message: Message<'_>) -> Outgoing<'static> {
        match message {
            Message::Text(text) => text.to_owned().into(),
            Message::Binary(bytes) => bytes.to_vec().into(),
        }
    }

    fn owned_size(message: &Outgoing<'static>) -> usize {
        Self::size(message)
    }
}

impl PartialEq<Message<'_>> for Outgoing<'_> {
    fn eq(&self, other: &Message<'_>) -> bool {
        match (self, *other) {
            (Self::Text(own), Message::Text(other)) => own == other,
            (Self::Binary(own), Message::Binary(other)) => **own == *other,
            _ => false,
        }
    }
}

impl<'a> From<Message<'a>> for Outgoing<'a> {
    #[inline]
    fn from(message: Message<'a>) -> Self {
        match message {
            Message::Text(text) => text.into(),
            Message::Binary(bytes) => bytes.into(),
        }
    }
}

macro_rules! converts {
    ($($from:ty => $variant:ident),+) => {$(
        impl<'a> From<$from> for Outgoing<'a> {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

converts!(&'a str => Text, String => Text, Cow<'a, str> => Text, &'a [u8] => Binary, Vec<u8> => Binary, bytes::Bytes => Binary);

/// A stage that makes a WebSocket speak [`Text`], so that one handler and one
/// [`ChannelGroup`](crate::ChannelGroup) can serve both it and [lines](crate::codec::Lines).
///
/// A binary message is an [`Error::Malformed`]. Unlike a line, a message can hold line feeds.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextMessages;

impl Stage for TextMessages {
    type Lower = WebSocket;
    type Upper = Text;
    const STATELESS_WRITE: bool = true;

    fn read<'a>(&mut self, _: &mut StageContext<'a, '_, Self>, message: Message<'a>) -> Result<Option<&'a str>> {
        match message {
            Message::Text(text) => Ok(Some(text)),
            Message::Binary(_) => Err(Error::malformed("only text messages are accepted")),
        }
    }

    fn write(&mut self, text: Cow<'_, str>, next: &mut StageWriter<Self>) -> Result {
        next.write(text)
    }
}
