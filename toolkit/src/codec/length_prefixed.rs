use crate::{Binary, Codec, Error, Output, Payload, Result};

/// Holds the largest messages of common RPC protocols.
const DEFAULT_MAX_LENGTH: usize = 16 * 1024 * 1024;

/// Seven bits a byte, for 64 bits.
const LONGEST_VARINT: usize = 10;

/// Frames that state their own length.
///
/// A message is its frame without the length field, in both directions: any bytes before the field,
/// then those after it. A frame over the limit is refused as soon as its length has arrived.
///
/// ```
/// use eddyline::codec::LengthPrefixed;
///
/// // PostgreSQL: a type byte, then a 4-byte length that counts itself.
/// let codec = || LengthPrefixed::new().offset(1).adjustment(-4);
/// eddyline::testing::DecoderVerifier::new(codec).decodes(b"Q\0\0\0\x06hi", [b"Qhi"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LengthPrefixed {
    max_length: usize,
    adjustment: i32,
    offset: u16,
    /// `None` for a varint.
    width: Option<u8>,
    order: ByteOrder,
}

/// The order of a length field's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// Most significant first, as on most networks.
    BigEndian,
    /// Least significant first.
    LittleEndian,
}

impl LengthPrefixed {
    /// A 4-byte big-endian length, then that many bytes, up to 16 MiB.
    pub const fn new() -> Self {
        Self { max_length: DEFAULT_MAX_LENGTH, adjustment: 0, offset: 0, width: Some(4), order: ByteOrder::BigEndian }
    }

    /// The longest message to read.
    pub const fn max_length(self, bytes: usize) -> Self {
        Self { max_length: bytes, ..self }
    }

    /// How many bytes come before the length field.
    pub const fn offset(self, bytes: u16) -> Self {
        Self { offset: bytes, ..self }
    }

    /// The size of the length field.
    ///
    /// # Panics
    /// Unless it is from 1 to 8 bytes.
    pub const fn width(self, bytes: u8) -> Self {
        assert!(matches!(bytes, 1..=8), "a length field has from 1 to 8 bytes");
        Self { width: Some(bytes), ..self }
    }

    /// Makes the length field an unsigned LEB128 varint, as in Protocol Buffers and MQTT.
    pub const fn varint(self) -> Self {
        Self { width: None, ..self }
    }

    /// The byte order of a fixed-width length field.
    pub const fn byte_order(self, order: ByteOrder) -> Self {
        Self { order, ..self }
    }

    /// What to add to the field's value to get the number of bytes after the field. It is negative if
    /// the length counts the header too.
    pub const fn adjustment(self, bytes: i32) -> Self {
        Self { adjustment: bytes, ..self }
    }

    /// The field's value and size, once all of it is there.
    #[inline]
    fn read_field(&self, bytes: &[u8]) -> Result<Option<(u128, usize)>> {
        let Some(width) = self.width.map(usize::from) else {
            return match bytes.iter().take(LONGEST_VARINT).position(|byte| byte & 0x80 == 0) {
                Some(last) => {
                    let value = bytes[..=last].iter().rfold(0, |value, byte| value << 7 | u128::from(byte & 0x7f));
                    Ok(Some((value, last + 1)))
                }
                None if bytes.len() < LONGEST_VARINT => Ok(None),
                None => Err(Error::malformed("a varint length has more than 10 bytes")),
            };
        };
        // `Buf::get_uint` would call `memcpy`, and then wait for its stores.
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        let value = |field: &[u8]| match self.order {
            ByteOrder::BigEndian => field.iter().fold(0, append),
            ByteOrder::LittleEndian => field.iter().rfold(0, append),
        };
        Ok(bytes.get(..width).map(|field| (value(field).into(), width)))
    }

    #[inline]
    fn write_field(&self, mut value: u64, out: &mut Output) -> Option<()> {
        let Some(width) = self.width.map(usize::from) else {
            while value >= 0x80 {
                out.put_u8(value as u8 | 0x80);
                value >>= 7;
            }
            out.put_u8(value as u8);
            return Some(());
        };
        let field = match self.order {
            ByteOrder::BigEndian => (value << (64 - 8 * width)).to_be_bytes(),
            ByteOrder::LittleEndian => value.to_le_bytes(),
        };
        out.put_first(field, width);
        (u128::from(value) >> (8 * width) == 0).then_some(())
    }
}

impl Default for LengthPrefixed {
    fn default() -> Self {
        Self::new()
    }
}

impl Codec for LengthPrefixed {
    type Protocol = Binary;
    const LEAVES_MESSAGES_INTACT: bool = true;

    #[inline]
    fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        let offset = usize::from(self.offset);
        let Some((value, width)) = self.read_field(input.get(offset..).unwrap_or_default())? else { return Ok(0) };
        let after = value.checked_add_signed(self.adjustment.into());
        let after = after.ok_or_else(|| Error::malformed("a frame's length is less than that of its header"))?;
        let len = usize::try_from(after + offset as u128).ok().filter(|&len| len <= self.max_length);
        let len = len.ok_or_else(|| Error::FrameTooLong { limit: self.max_length })?;
        let Some(frame) = input.get_mut(..len.saturating_add(width)) else { return Ok(0) };
        if offset > 0 {
            frame.copy_within(..offset, width);
        }
        emit(self, &frame[width..]);
        Ok(frame.len())
    }

    fn shared_encoding(&self) -> Option<u64> {
        let layout = u64::from(self.offset) << 16 | u64::from(self.width.unwrap_or(0)) << 8 | self.order as u64;
        Some(u64::from(self.adjustment.cast_unsigned()) << 32 | layout)
    }

    #[inline]
    fn encode(&mut self, message: Payload, out: &mut Output) -> Result {
        let (offset, len) = (usize::from(self.offset), message.len());
        let misfit = || Error::misuse(format!("a message of {len} bytes does not fit the length field"));
        let (before, after) = message.split_at_checked(offset).ok_or_else(misfit)?;
        let value = (after.len() as u64).checked_add_signed(-i64::from(self.adjustment));
        out.put_slice(before);
        value.and_then(|value| self.write_field(value, out)).ok_or_else(misfit)?;
        if offset == 0 {
            out.put(message)
        } else {
            out.put_slice(after)
        }
        Ok(())
    }

    fn max_buffered(&self) -> usize {
        usize::MAX
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::DecoderVerifier;

    fn encoded(mut codec: LengthPrefixed, message: &[u8]) -> Result<Vec<u8>> {
        let mut out = Output::default();
        codec.encode(message.into(), &mut out)?;
        Ok(out.pieces().collect::<Vec<_>>().concat())
    }

    #[test]
    fn each_layout_reads_and_writes_the_same_bytes() {
        let new = LengthPrefixed::new;
        let long = [7; 300];
        let cases: [(LengthPrefixed, &[u8], &[u8]); 7] = [
            (new(), b"\0\0\0\x02hi", b"hi"),
            (new(), b"\0\0\0\0", b""),
            (new().width(8), b"\0\0\0\0\0\0\0\x01x", b"x"),
            (new().width(2).adjustment(-2), b"\0\x04hi", b"hi"),
            (new().width(3).byte_order(ByteOrder::LittleEndian).adjustment(1), b"\x02\0\0#hi", b"#hi"),
            (new().varint().offset(2), b"ab\x02hi", b"abhi"),
            (new().varint(), &[&[0xac, 0x02], &long[..]].concat(), &long),
        ];
        for (codec, frame, message) in cases {
            assert_eq!(encoded(codec.clone(), message).unwrap(), frame);
            DecoderVerifier::new(|| codec.clone()).decodes(frame.repeat(2), [message; 2]);
        }
    }

    #[test]
    fn an_impossible_length_is_refused_before_its_bytes_arrive() {
        let new = LengthPrefixed::new;
        let fails = |codec: LengthPrefixed, input: &[u8], check: fn(&Error) -> bool| {
            DecoderVerifier::new(|| codec.clone()).fails(input, [b""; 0], check);
        };
        let too_long = |error: &Error| matches!(error, Error::FrameTooLong { .. });
        let malformed = |error: &Error| matches!(error, Error::Malformed(_));
        fails(new(), b"\x01\0\0\x01", too_long);
        fails(new().width(8).adjustment(9).max_length(usize::MAX), &[0xff; 8], too_long);
        fails(new().varint(), b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x7f", too_long);
        fails(new().varint(), &[0x80; 11], malformed);
        fails(new().adjustment(-4), b"\0\0\0\x03", malformed);
    }

    #[test]
    fn a_message_that_the_field_cannot_describe_is_not_written() {
        let new = LengthPrefixed::new;
        assert!(encoded(new().width(1), &[0; 255]).is_ok());
        assert!(encoded(new().width(1), &[0; 256]).is_err());
        assert!(encoded(new().offset(2), b"x").is_err());
        assert!(encoded(new().adjustment(2), b"x").is_err());
    }
}
