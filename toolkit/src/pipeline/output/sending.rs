//! Taking bytes from the front of an output.

use std::mem;

use bytes::Bytes;

use super::queue::{Queue, Segment};
use super::{Marker, Output};
use crate::pipeline::FileRegion;

impl Output {
    /// All that waits, if it is in one piece.
    #[inline]
    pub(crate) fn contiguous(&self) -> Option<&[u8]> {
        self.queue().is_none().then_some(&self.tail)
    }

    /// What is left of the file that is to be sent next, if a file is.
    #[inline(always)]
    pub(crate) fn front_file(&self) -> Option<FileRegion> {
        let queue = self.queue()?;
        if let Segment::File(region) = queue.segments.front()? { Some(region.skip(queue.sent)) } else { None }
    }

    /// Puts `piece` in the place of as many bytes of the front file.
    pub(crate) fn replace_front_of_file(&mut self, piece: Bytes) {
        let (Some(region), Some(queue)) = (self.front_file(), &mut self.queue) else { return };
        let (old, rest) = (queue.segments.pop_front(), region.skip(piece.len()));
        queue.in_files -= old.map_or(0, |old| old.len()) - rest.len;
        queue.bytes -= mem::take(&mut queue.sent);
        if !rest.is_empty() {
            queue.segments.push_front(Segment::File(rest));
        }
        queue.segments.push_front(Segment::Bytes(piece, 0));
    }

    /// What waits, in order, up to the first file.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces_with(&[])
    }

    /// The same, for an output that [refers to](Self::refer_to) `read`.
    pub(crate) fn pieces_with<'a>(&'a self, read: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let queued = self.queue.iter().flat_map(move |queue| {
            let sent = |index| if index == 0 { queue.sent } else { 0 };
            let skip = move |(index, segment)| Some(&Segment::bytes(segment, read)?[sent(index)..]);
            queue.segments.iter().enumerate().map(skip)
        });
        queued.chain([Some(&self.tail[..])]).map_while(|piece| piece).filter(|piece| !piece.is_empty())
    }

    /// Drops the first `len` bytes, and hands over the markers that are then at the front.
    #[inline(always)]
    pub(crate) fn advance(&mut self, len: usize, passed: impl FnMut(Marker)) {
        match self.queue().is_none() && len == self.tail.len() {
            true => self.tail.clear(),
            false => self.advance_segments(len, passed),
        }
    }

    fn advance_segments(&mut self, mut len: usize, mut passed: impl FnMut(Marker)) {
        if let Some(queue) = &mut self.queue {
            queue.sent += len;
            while let Some(segment) = queue.segments.pop_front_if(|first| first.len() <= queue.sent) {
                queue.sent -= segment.len();
                queue.forget(&segment);
                if let Segment::Marker(marker) = segment {
                    passed(marker);
                }
            }
            if !queue.segments.is_empty() {
                return;
            }
            len = queue.sent;
            self.drop_queue_if_empty();
        }
        if len >= self.tail.len() / 2 {
            self.tail.drain(..len);
        } else if len > 0 {
            self.cut_tail();
            self.queue.get_or_insert_with(Queue::new).sent = len;
        }
    }
}
