//! A key and its value, stored so that finding them misses the processor's cache as little as possible.

use eddyline::{Bytes, Payload};

/// What leaves a table entry at 64 bytes, which is one cache line.
const INLINE: usize = 53;

/// A longer value is shared with its reply, so that the replies on their way between loops take little memory.
const SHARED_FROM: usize = 256;

/// The key, then the value.
#[derive(Clone)]
pub(crate) enum Pair {
    Inline { key_len: u8, len: u8, bytes: [u8; INLINE] },
    Allocated { key_len: usize, bytes: Bytes },
}

impl Pair {
    pub(crate) fn new(key: &[u8], value: &[u8]) -> Self {
        let (key_len, len, mut bytes) = (key.len(), key.len() + value.len(), [0; INLINE]);
        if len > INLINE {
            return Self::Allocated { key_len, bytes: [key, value].concat().into() };
        }
        bytes[..key_len].copy_from_slice(key);
        bytes[key_len..len].copy_from_slice(value);
        Self::Inline { key_len: key_len as u8, len: len as u8, bytes }
    }

    pub(crate) fn key(&self) -> &[u8] {
        self.parts().0
    }

    pub(crate) fn value(&self) -> &[u8] {
        self.parts().1
    }

    pub(crate) fn len(&self) -> usize {
        self.key().len() + self.value().len()
    }

    /// The value, to send.
    pub(crate) fn payload(&self) -> Payload<'_> {
        match self {
            Self::Allocated { key_len, bytes } if self.value().len() >= SHARED_FROM => bytes.slice(key_len..).into(),
            _ => self.value().into(),
        }
    }

    fn parts(&self) -> (&[u8], &[u8]) {
        match self {
            Self::Inline { key_len, len, bytes } => bytes[..usize::from(*len)].split_at(usize::from(*key_len)),
            Self::Allocated { key_len, bytes } => bytes.split_at(*key_len),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_of_any_size_keeps_its_key_and_value() {
        for key in [0, 1, INLINE, INLINE + 1, 300].map(|len| vec![b'k'; len]) {
            for value in [0, 1, INLINE - 1, INLINE, SHARED_FROM].map(|len| vec![b'v'; len]) {
                let pair = Pair::new(&key, &value);
                assert_eq!([pair.key(), pair.value(), &pair.payload()], [&key[..], &value, &value]);
            }
        }
    }
}
