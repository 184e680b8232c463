use std::borrow::Cow;

use crate::{Binary, Error, Result, Stage, StageContext, StageWriter, Text};

/// A stage that turns frames of bytes into `&str`. A frame that is not UTF-8 is an
/// [`Error::Malformed`]; if the handler takes the error, the frame is skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Utf8;

impl Stage for Utf8 {
    type Lower = Binary;
    type Upper = Text;
    const STATELESS_WRITE: bool = true;

    #[inline]
    fn read<'a>(&mut self, _: &mut StageContext<'a, '_, Self>, frame: &'a [u8]) -> Result<Option<&'a str>> {
        str::from_utf8(frame).map(Some).map_err(|_| Error::malformed("text is not valid UTF-8"))
    }

    #[inline]
    fn write(&mut self, text: Cow<'_, str>, next: &mut StageWriter<Self>) -> Result {
        next.write(text)
    }
}
