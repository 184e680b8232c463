//! A line codec without the stock one's allocation and UTF-8 check for each line.

use std::{io, mem};

use bytes::{BufMut, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

#[derive(Default)]
pub struct ByteLines {
    /// How much of the input is known to hold no line ending.
    searched: usize,
}

impl Decoder for ByteLines {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let Some(found) = memchr::memchr(b'\n', &input[self.searched..]) else {
            self.searched = input.len();
            return Ok(None);
        };
        let end = mem::take(&mut self.searched) + found;
        let mut line = input.split_to(end + 1);
        line.truncate(end);
        Ok(Some(line))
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
