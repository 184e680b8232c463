//! The buffers that a loop lends to whichever channel is running, so that an idle channel owns none
//! and a busy one allocates none.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use crate::selector::Pipe;

/// A larger output buffer is freed instead of lent again.
const LARGEST_OUTPUT: usize = 1024 * 1024;

/// What the output buffers may add up to, and their number. A channel borrows one, and one more for each layer,
/// from its read or its continuation until its write, and those of many channels may come in between.
const ALL_OUTPUTS: usize = 4 * LARGEST_OUTPUT;
const OUTPUTS: usize = 1024;

/// So many stay when the channels have gone.
const LASTING_OUTPUTS: usize = 16;

/// Spare buffers come in powers of two, from 64 B to 128 KiB.
const SIZES: std::ops::RangeInclusive<u32> = 6..=17;

/// What the spares of one size may add up to.
const BYTES_PER_SIZE: usize = 256 * 1024;

#[derive(Default)]
pub(crate) struct Buffers {
    /// Every socket read lands here. Empty until the first, and while it is lent.
    pub(crate) read: Vec<u8>,
    pipe: Weak<Cell<Option<Pipe>>>,
    outputs: Vec<Vec<u8>>,
    in_outputs: usize,
    spares: [Vec<Vec<u8>>; *SIZES.end() as usize + 1],
}

impl Buffers {
    /// The place of the loop's pipe, which is closed when its last user is.
    pub(crate) fn pipe(&mut self) -> Rc<Cell<Option<Pipe>>> {
        let pipe = self.pipe.upgrade().unwrap_or_default();
        self.pipe = Rc::downgrade(&pipe);
        pipe
    }

    #[inline]
    pub(crate) fn take_output(&mut self) -> Vec<u8> {
        let buffer = self.outputs.pop().unwrap_or_default();
        self.in_outputs -= buffer.capacity();
        buffer
    }

    #[inline]
    pub(crate) fn give_output(&mut self, mut buffer: Vec<u8>) {
        let total = self.in_outputs + buffer.capacity();
        if (1..=LARGEST_OUTPUT).contains(&buffer.capacity()) && total <= ALL_OUTPUTS && self.outputs.len() < OUTPUTS {
            self.in_outputs = total;
            buffer.clear();
            self.outputs.push(buffer);
        }
    }

    /// Frees the output buffers that only more than so many `channels` needed.
    pub(super) fn fit_outputs_to(&mut self, channels: usize) {
        while self.outputs.len() > LASTING_OUTPUTS + channels {
            self.take_output();
        }
    }

    /// An empty buffer with room for `len` bytes and less than as much again.
    pub(crate) fn take(&mut self, len: usize) -> Vec<u8> {
        let size = len.next_power_of_two().max(1 << SIZES.start());
        let spare = self.spares.get_mut(size.ilog2() as usize).and_then(Vec::pop);
        spare.unwrap_or_else(|| Vec::with_capacity(size))
    }

    pub(crate) fn give(&mut self, mut buffer: Vec<u8>) {
        let size = buffer.capacity().checked_ilog2().filter(|size| SIZES.contains(size));
        if let Some(size) = size
            && self.spares[size as usize].len() < BYTES_PER_SIZE >> size
        {
            buffer.clear();
            self.spares[size as usize].push(buffer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_output_buffers_that_a_loop_keeps_are_bounded_in_bytes_and_in_number() {
        let mut buffers = Buffers::default();
        for (size, kept) in [(LARGEST_OUTPUT, 4), (1, OUTPUTS), (LARGEST_OUTPUT + 1, 0), (LARGEST_OUTPUT, 4)] {
            (0..=OUTPUTS).for_each(|_| buffers.give_output(Vec::with_capacity(size)));
            let taken = std::iter::repeat_with(|| buffers.take_output()).take_while(|buffer| buffer.capacity() > 0);
            assert_eq!(taken.count(), kept);
        }
    }

    #[test]
    fn output_buffers_go_with_the_channels_that_needed_them() {
        let pipeline = || crate::Pipeline::codec(crate::codec::Raw).handler(Silent);
        let event_loop = crate::testing::EmbeddedLoop::new();
        let mut channels = [(); 3].map(|()| event_loop.connect(pipeline()));
        event_loop.with(|cx| (0..100).for_each(|_| cx.buffers.give_output(Vec::with_capacity(1))));
        for (channel, left) in channels.iter_mut().zip([2, 1, 0]) {
            channel.reset();
            assert_eq!(event_loop.with(|cx| cx.buffers.outputs.len()), LASTING_OUTPUTS + left);
        }
    }

    struct Silent;

    impl crate::Handler for Silent {
        type Protocol = crate::Binary;

        fn read(&mut self, _: &mut crate::Context<Self>, _: &[u8]) -> crate::Result {
            Ok(())
        }
    }
}
