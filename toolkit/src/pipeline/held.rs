//! Input that a channel keeps between reads: an unfinished frame, or frames that a pause held up.

use crate::copying::append;
use crate::event_loop::Buffers;

/// The allocator remaps a buffer this large, where a new one would cost a copy and a fault for each page.
const GROWN_IN_PLACE: usize = 128 * 1024;

#[derive(Default)]
pub(super) struct Held {
    bytes: Vec<u8>,
    start: usize,
}

impl Held {
    #[inline]
    pub(super) fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..]
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.start == self.bytes.len()
    }

    #[inline]
    pub(super) fn footprint(&self) -> usize {
        self.bytes.capacity()
    }

    /// The buffer, to append about `len` bytes to.
    pub(super) fn grow(&mut self, len: usize, buffers: &mut Buffers) -> &mut Vec<u8> {
        match self.bytes.capacity() - self.bytes.len() < len {
            true if self.start == 0 && self.bytes.len() >= GROWN_IN_PLACE => {
                self.bytes.reserve_exact((self.bytes.len() + len).next_power_of_two() - self.bytes.len());
            }
            true => self.move_to_fit(len, buffers),
            false => {}
        }
        &mut self.bytes
    }

    pub(super) fn prepend(&mut self, mut bytes: Vec<u8>, buffers: &mut Buffers) {
        if !bytes.is_empty() {
            bytes.extend_from_slice(self.bytes());
            self.clear(buffers);
            self.bytes = bytes;
        }
    }

    /// Drops the first `len` bytes, and gives up memory that the rest does not need.
    #[inline]
    pub(super) fn consume(&mut self, len: usize, buffers: &mut Buffers) {
        self.start += len;
        if self.is_empty() {
            self.clear(buffers);
        } else if self.bytes().len() < self.bytes.capacity() / 8 && self.start > 0 {
            self.move_to_fit(0, buffers);
        }
    }

    #[inline]
    pub(super) fn clear(&mut self, buffers: &mut Buffers) {
        if self.bytes.capacity() > 0 {
            buffers.give(std::mem::take(self).bytes);
        }
    }

    /// Sizes are powers of two, so a frame that arrives in pieces is copied a bounded number of times.
    fn move_to_fit(&mut self, more: usize, buffers: &mut Buffers) {
        let mut bytes = buffers.take(self.bytes().len() + more);
        append(&mut bytes, self.bytes());
        self.clear(buffers);
        self.bytes = bytes;
    }
}
