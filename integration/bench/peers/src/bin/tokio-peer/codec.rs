//! A line codec without the stock one's allocation and UTF-8 check for each line.

use std::io;

use bytes::{BufMut, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

pub struct ByteLines;

impl Decoder for ByteLines {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        Ok(memchr::memchr(b'\n', input).map(|end| {
            let mut line = input.split_to(end + 1);
            line.truncate(end);
            line
        }))
    }
}

impl<T: AsRef<[u8]>> Encoder<T> for ByteLines {
    type Error = io::Error;

    fn encode(&mut self, line: T, output: &mut BytesMut) -> io::Result<()> {
        output.extend_from_slice(line.as_ref());
        output.put_u8(b'\n');
        Ok(())
    }
}
