//! The codecs that tokio-util lacks, or has only in a slow form. A frame shares the read buffer.

use std::io;

use bench_parts::FIXED_LENGTH;
use bytes::{Buf, Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

pub struct Delimited<const N: usize> {
    delimiter: [u8; N],
    scanned: usize,
}

impl<const N: usize> Delimited<N> {
    pub fn new(delimiter: [u8; N]) -> Self {
        Self { delimiter, scanned: 0 }
    }
}

impl<const N: usize> Decoder for Delimited<N> {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let mut ends =
            memchr::memchr_iter(self.delimiter[N - 1], &input[self.scanned..]).map(|at| self.scanned + at + 1);
        let Some(end) = ends.find(|&end| input[..end].ends_with(&self.delimiter)) else {
            self.scanned = input.len();
            return Ok(None);
        };
        self.scanned = 0;
        let frame = input.split_to(end - N).freeze();
        input.advance(N);
        Ok(Some(frame))
    }
}

impl<const N: usize, T: AsRef<[u8]>> Encoder<T> for Delimited<N> {
    type Error = io::Error;

    fn encode(&mut self, frame: T, output: &mut BytesMut) -> io::Result<()> {
        output.extend_from_slice(frame.as_ref());
        output.extend_from_slice(&self.delimiter);
        Ok(())
    }
}

pub struct FixedLength;

impl Decoder for FixedLength {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        Ok((input.len() >= FIXED_LENGTH).then(|| input.split_to(FIXED_LENGTH)))
    }
}

impl Encoder<BytesMut> for FixedLength {
    type Error = io::Error;

    fn encode(&mut self, frame: BytesMut, output: &mut BytesMut) -> io::Result<()> {
        output.extend_from_slice(&frame);
        Ok(())
    }
}
