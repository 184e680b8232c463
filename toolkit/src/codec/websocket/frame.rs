//! Frames on the wire.

use bytes::Buf;

use crate::{Output, Payload};

pub(super) const CONTINUATION: u8 = 0x0;
pub(super) const TEXT: u8 = 0x1;
pub(super) const BINARY: u8 = 0x2;
pub(super) const CLOSE: u8 = 0x8;
pub(super) const PING: u8 = 0x9;
pub(super) const PONG: u8 = 0xa;

pub(super) const MAX_CONTROL_PAYLOAD: usize = 125;

const FIN: u8 = 0x80;
const MASKED: u8 = 0x80;

pub(super) struct Header {
    pub(super) is_final: bool,
    pub(super) opcode: u8,
    /// The length of the header itself.
    pub(super) len: usize,
    pub(super) payload_len: u64,
    pub(super) mask: [u8; 4],
}

impl Header {
    /// A client's frame header, once all of it is there.
    #[inline]
    pub(super) fn parse(input: &[u8]) -> Result<Option<Self>, &'static str> {
        let [first, second, ref rest @ ..] = *input else { return Ok(None) };
        let (is_final, opcode, short_len) = (first & FIN != 0, first & !FIN, second & !MASKED);
        match opcode {
            _ if second & MASKED == 0 => return Err("a frame is not masked"),
            CONTINUATION | TEXT | BINARY => {}
            CLOSE | PING | PONG if is_final && usize::from(short_len) <= MAX_CONTROL_PAYLOAD => {}
            CLOSE | PING | PONG => return Err("a control frame is fragmented or too long"),
            _ => return Err("a frame has a reserved bit or opcode"),
        }
        let mut rest = rest;
        let payload_len = match short_len {
            126 => rest.try_get_u16().map(u64::from),
            127 => rest.try_get_u64(),
            _ => Ok(short_len.into()),
        };
        let (Ok(payload_len), Some(&mask)) = (payload_len, rest.first_chunk()) else { return Ok(None) };
        Ok(Some(Self { is_final, opcode, len: input.len() - rest.len() + 4, payload_len, mask }))
    }
}

/// Whole blocks compile to vector instructions.
#[inline]
pub(super) fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let wide: [u8; 64] = std::array::from_fn(|index| mask[index % 4]);
    let xor = |bytes: &mut [u8]| bytes.iter_mut().zip(&wide).for_each(|(byte, mask)| *byte ^= mask);
    let (blocks, rest) = payload.as_chunks_mut::<64>();
    blocks.iter_mut().for_each(|block| xor(block));
    xor(rest);
}

/// Writes a server's frame, which is whole and not masked.
#[inline]
pub(super) fn put(opcode: u8, payload: Payload<'_>, out: &mut Output) {
    match u16::try_from(payload.len()).map(u16::to_be_bytes) {
        Ok([0, len @ ..=125]) => out.put_slice(&[FIN | opcode, len]),
        Ok([high, low]) => out.put_slice(&[FIN | opcode, 126, high, low]),
        Err(_) => {
            out.put_slice(&[FIN | opcode, 127]);
            out.put_slice(&(payload.len() as u64).to_be_bytes());
        }
    }
    out.put(payload);
}
