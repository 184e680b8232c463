//! Handlers that send each frame back as one type of payload, and a stage to put under them.

use eddyline::bytes::BytesMut;
use eddyline::{Binary, Bytes, Context, Error, Handler, In, Payload, Result, Stage, StageContext, StageWriter, Text};

macro_rules! echoes {
    ($($name:ident: $protocol:ty, $convert:expr;)*) => {$(
        pub struct $name;

        impl Handler for $name {
            type Protocol = $protocol;

            fn read(&mut self, ctx: &mut Context<Self>, frame: In<'_, $protocol>) -> Result {
                ctx.write($convert(frame));
                Ok(())
            }
        }
    )*};
}

echoes! {
    Echo: Binary, std::convert::identity;
    AsVec: Binary, <[u8]>::to_vec;
    AsBytes: Binary, Bytes::copy_from_slice;
    AsBytesMut: Binary, BytesMut::from;
    AsStr: Text, std::convert::identity;
    AsString: Text, str::to_owned;
}

/// Does as little as a stage can while still looking at each frame.
pub struct NotEmpty;

impl Stage for NotEmpty {
    type Lower = Binary;
    type Upper = Binary;

    fn read<'a>(&mut self, _: &mut StageContext<'a, '_, Self>, frame: &'a [u8]) -> Result<Option<&'a [u8]>> {
        if frame.is_empty() { Err(Error::malformed("an empty frame")) } else { Ok(Some(frame)) }
    }

    fn write(&mut self, frame: Payload, next: &mut StageWriter<Self>) -> Result {
        next.write(frame)
    }
}
