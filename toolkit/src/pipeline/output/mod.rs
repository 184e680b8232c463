//! Bytes on their way to the socket: whole segments, then a tail that small writes are copied into.

mod in_place;
mod queue;
mod sending;

use std::hint::cold_path;
use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::{fmt, io};

use bytes::Bytes;

pub(crate) use self::in_place::{IN_PLACE_FROM, InPlace};
use self::queue::{Queue, Segment};
use super::payload::Repr;
use super::{FileRegion, Payload};
use crate::event_loop::{Buffers, LoopContext};
use crate::support::opaque_debug;
use crate::{Result, copying};

/// Below this a copy costs less than a segment's allocation and its slot in a vectored write.
const UNCOPIED_FROM: usize = 8 * 1024;

/// A tail that must wait is cut into a segment at this length, so memory is freed as the peer reads.
const WAITING_TAIL: usize = 32 * 1024;

/// Runs once everything before it has reached the kernel, and is dropped if that never happens.
pub(crate) type Marker = Box<dyn FnOnce(&mut LoopContext)>;

/// Where a codec or layer puts the bytes to send. The loop flushes it.
///
/// `write!` works on it, through [`io::Write`] or [`fmt::Write`], and never fails.
#[derive(Default)]
pub struct Output {
    queue: Option<Box<Queue>>,
    tail: Vec<u8>,
}

opaque_debug!(Output);

impl Output {
    /// Appends `payload`, without a copy if it is owned and large.
    #[inline(always)]
    pub fn put<'a>(&mut self, payload: impl Into<Payload<'a>>) {
        self.put_from(&mut ManuallyDrop::new(payload.into()));
    }

    /// The same for a payload that stays where it is. Nothing is left in it to drop.
    #[inline(always)]
    pub(crate) fn put_from(&mut self, payload: &mut Payload<'_>) {
        match payload.0 {
            Repr::Borrowed(bytes) => self.put_slice(bytes),
            _ => self.put_owned(mem::take(payload)),
        }
    }

    /// Appends `bytes` as they are now.
    #[inline]
    pub fn put_slice(&mut self, bytes: &[u8]) {
        // `append` makes the same first test, so a short slice pays for one.
        if bytes.len() <= copying::SHORT || !self.put_in_place(bytes) {
            copying::append(&mut self.tail, bytes);
        }
    }

    /// Appends `len` zeroes, to be overwritten.
    #[cfg(any(feature = "http", feature = "tls"))]
    #[inline]
    pub(crate) fn put_room(&mut self, len: usize) -> &mut [u8] {
        // Only a loop convinces the compiler that there is room, so that nothing below can fail.
        while self.tail.capacity() - self.tail.len() < len {
            cold_path();
            self.tail.reserve(len);
        }
        let start = self.tail.len();
        self.tail.extend(std::iter::repeat_n(0, len));
        &mut self.tail[start..]
    }

    /// Appends the first `len` of `bytes`. Copying them all takes one instruction, where a part takes a call.
    #[inline(always)]
    pub(crate) fn put_first(&mut self, bytes: [u8; 8], len: usize) {
        let end = self.tail.len() + len;
        self.tail.extend_from_slice(&bytes);
        self.tail.truncate(end);
    }

    /// Appends one byte.
    #[inline]
    pub fn put_u8(&mut self, byte: u8) {
        self.tail.push(byte);
    }

    /// Appends part of a file, which is not read until it is sent.
    pub fn put_file(&mut self, region: FileRegion) {
        if !region.is_empty() {
            self.push(Segment::File(region));
        }
    }

    /// The bytes that wait to be sent.
    #[inline]
    pub fn len(&self) -> usize {
        // Through `queue()` and `map_or` the compiler loses the hint.
        let Some(queue) = &self.queue else { return self.tail.len() };
        cold_path();
        self.tail.len() + queue.bytes - queue.sent
    }

    /// Whether nothing waits to be sent.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tail.is_empty() && self.queue().is_none()
    }

    #[inline(always)]
    fn queue(&self) -> Option<&Queue> {
        if self.queue.is_some() {
            // Segments are large, so beside them a jump costs nothing.
            cold_path();
        }
        self.queue.as_deref()
    }

    fn put_owned(&mut self, payload: Payload<'_>) {
        match payload.0 {
            Repr::Shared(bytes) if bytes.len() >= UNCOPIED_FROM => self.push(Segment::Bytes(bytes, 0)),
            Repr::Owned(bytes) if bytes.len() >= UNCOPIED_FROM.max(bytes.capacity() / 2) => {
                self.push(Segment::owning(bytes));
            }
            _ => self.put_slice(&payload),
        }
    }

    /// Appends part of `bytes`, and touches its reference count only if that saves a copy.
    #[inline]
    pub(crate) fn put_part(&mut self, bytes: &Bytes, part: Range<usize>) {
        if part.len() < UNCOPIED_FROM { self.put_slice(&bytes[part]) } else { self.put(bytes.slice(part)) }
    }

    /// Lends `fill` `room` bytes at the end, and keeps as many as it says that it used.
    #[cfg(feature = "tls")]
    pub(crate) fn put_with<E>(
        &mut self,
        room: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<usize, E>,
    ) -> Result<(), E> {
        let start = self.tail.len();
        let used = fill(self.put_room(room));
        self.tail.truncate(start + used.as_ref().map_or(0, |used| *used));
        used.map(drop)
    }

    /// Runs `append`, and takes back what it appended if it fails or panics.
    #[inline(always)]
    pub(crate) fn whole_or_nothing(&mut self, append: impl FnOnce(&mut Self) -> Result) -> Result {
        struct Undo<'a>(usize, &'a mut Output);
        impl Drop for Undo<'_> {
            fn drop(&mut self) {
                self.1.truncate(self.0);
            }
        }
        let undo = Undo(self.len(), self);
        append(undo.1)?;
        mem::forget(undo);
        Ok(())
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { queue: None, tail: Vec::with_capacity(bytes) }
    }

    pub(crate) fn into_bytes(self) -> Bytes {
        if self.queue.is_none() { self.tail.into() } else { self.pieces().collect::<Vec<_>>().concat().into() }
    }

    pub(crate) fn put_marker(&mut self, marker: Marker) {
        self.push(Segment::Marker(marker));
    }

    fn push(&mut self, segment: Segment) {
        self.cut_tail();
        self.queue.get_or_insert_with(Queue::new).push(segment);
    }

    fn cut_tail(&mut self) {
        if self.tail.is_empty() {
            return;
        }
        let bytes = match self.tail.len() < self.tail.capacity() / 2 {
            true => self.tail.clone(),
            false => mem::take(&mut self.tail),
        };
        self.tail.clear();
        self.queue.get_or_insert_with(Queue::new).push(Segment::owning(bytes));
    }

    /// Takes back what was appended since the length was `len`.
    #[cold]
    fn truncate(&mut self, len: usize) {
        let mut excess = self.len() - len;
        let from_tail = excess.min(self.tail.len());
        self.tail.truncate(self.tail.len() - from_tail);
        excess -= from_tail;
        let Some(queue) = &mut self.queue else { return };
        while excess > 0
            && let Some(segment) = queue.segments.pop_back()
        {
            queue.forget(&segment);
            let kept = segment.len().saturating_sub(excess);
            excess -= segment.len() - kept;
            // The first append may have cut the tail into a segment together with earlier bytes.
            if let (Segment::Bytes(bytes, slack), 1..) = (segment, kept) {
                queue.push(Segment::Bytes(bytes.slice(..kept), slack + bytes.len() - kept));
            }
        }
        self.drop_queue_if_empty();
    }

    fn drop_queue_if_empty(&mut self) {
        if let Some(queue) = self.queue.take_if(|queue| queue.segments.is_empty()) {
            queue.recycle();
        }
    }

    /// The memory that this keeps alive, which includes the sent part of the first segment.
    #[inline]
    pub(crate) fn footprint(&self) -> usize {
        self.tail.capacity() + self.queue().map_or(0, Queue::footprint)
    }

    #[inline]
    pub(crate) fn borrow_buffer(&mut self, buffers: &mut Buffers) {
        if self.tail.capacity() == 0 {
            self.tail = buffers.take_output();
        }
    }

    /// Keeps no more memory than what still waits needs.
    #[inline(always)]
    pub(crate) fn return_buffer(&mut self, buffers: &mut Buffers) {
        if !self.tail.is_empty() {
            self.shrink_tail(buffers);
        }
        if self.tail.is_empty() {
            buffers.give_output(mem::take(&mut self.tail));
        }
    }

    #[inline(never)]
    fn shrink_tail(&mut self, buffers: &mut Buffers) {
        if self.tail.len() >= WAITING_TAIL {
            self.cut_tail();
        } else if self.tail.len() < self.tail.capacity() / 4 {
            let snug = self.tail.clone();
            buffers.give_output(mem::replace(&mut self.tail, snug));
        }
    }
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tail.write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[io::IoSlice<'_>]) -> io::Result<usize> {
        self.tail.write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.put_slice(text.as_bytes());
        Ok(())
    }
}

#[cfg(test)]
mod tests;
