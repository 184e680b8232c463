//! Bytes to write, borrowed or owned.

use std::borrow::Cow;
use std::ops::Deref;

use bytes::{Bytes, BytesMut};

/// Bytes to write. Strings, slices, arrays, `Vec<u8>` and [`Bytes`] all convert into one.
///
/// Borrowed bytes are copied at most once, into the channel's output. Large owned ones are sent uncopied.
#[derive(Clone, Debug)]
pub struct Payload<'a>(pub(super) Repr<'a>);

#[derive(Clone, Debug)]
pub(super) enum Repr<'a> {
    Borrowed(&'a [u8]),
    Owned(Vec<u8>),
    Shared(Bytes),
}

impl Payload<'_> {
    /// Copies the bytes if they are borrowed.
    pub fn into_owned(self) -> Payload<'static> {
        Payload(match self.0 {
            Repr::Borrowed(bytes) => Repr::Owned(bytes.to_vec()),
            Repr::Owned(bytes) => Repr::Owned(bytes),
            Repr::Shared(bytes) => Repr::Shared(bytes),
        })
    }
}

impl Deref for Payload<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Borrowed(bytes) => bytes,
            Repr::Owned(bytes) => bytes,
            Repr::Shared(bytes) => bytes,
        }
    }
}

impl Default for Payload<'_> {
    fn default() -> Self {
        Self(Repr::Borrowed(&[]))
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Payload<'a> {
    #[inline]
    fn from(bytes: &'a T) -> Self {
        Self(Repr::Borrowed(bytes.as_ref()))
    }
}

impl From<Vec<u8>> for Payload<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Repr::Owned(bytes))
    }
}

impl From<String> for Payload<'_> {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<Bytes> for Payload<'_> {
    fn from(bytes: Bytes) -> Self {
        Self(Repr::Shared(bytes))
    }
}

impl From<BytesMut> for Payload<'_> {
    fn from(bytes: BytesMut) -> Self {
        bytes.freeze().into()
    }
}

impl<'a> From<Cow<'a, str>> for Payload<'a> {
    #[inline]
    fn from(text: Cow<'a, str>) -> Self {
        match text {
            Cow::Borrowed(text) => text.into(),
            Cow::Owned(text) => text.into(),
        }
    }
}
