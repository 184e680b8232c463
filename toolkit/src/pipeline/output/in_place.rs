//! Sending part of a read from where it landed.
//!
//! While a read is being decoded, a large slice of it that is appended to the same channel's output is only noted
//! there. The channel then writes once with the read at hand, and copies what the socket did not take. So no such
//! note outlives its read.

use std::cell::Cell;

use super::Output;
use super::queue::Segment;
use crate::copying::append;

/// Below this the copy costs less than the segment.
pub(crate) const IN_PLACE_FROM: usize = 32 * 1024;

/// The addresses of an output and of the read that it may refer to. Neither is ever followed.
#[derive(Clone, Copy)]
struct Permit {
    output: usize,
    read: usize,
    len: usize,
}

thread_local! {
    // As a field of the output it would add to the size of every idle channel.
    static PERMIT: Cell<Option<Permit>> = const { Cell::new(None) };
}

/// Ends a permit when it is dropped.
#[must_use]
pub(crate) struct InPlace {
    /// A handler may be driving an embedded channel.
    outer: Option<Permit>,
}

impl Drop for InPlace {
    fn drop(&mut self) {
        PERMIT.set(self.outer);
    }
}

impl Output {
    /// Lets this output refer to `read`. No slice that it is given may change before [`copy_in`](Self::copy_in).
    pub(crate) fn refer_to(&self, read: &[u8]) -> InPlace {
        let permit = Permit { output: std::ptr::from_ref(self).addr(), read: read.as_ptr().addr(), len: read.len() };
        InPlace { outer: PERMIT.replace(Some(permit)) }
    }

    /// Appends `bytes` without a copy if it may, and says whether it did.
    #[cold]
    #[inline(never)]
    pub(super) fn put_in_place(&mut self, bytes: &[u8]) -> bool {
        if bytes.len() < IN_PLACE_FROM {
            return false;
        }
        let is_ours = |permit: &Permit| permit.output == std::ptr::from_ref(self).addr();
        let Some(Permit { read, len, .. }) = PERMIT.get().filter(is_ours) else { return false };
        let start = bytes.as_ptr().addr().wrapping_sub(read);
        let is_in_place = start < len;
        if is_in_place {
            self.push(Segment::InPlace(start..start + bytes.len()));
        }
        is_in_place
    }

    pub(crate) fn refers_to_read(&self) -> bool {
        self.queue().is_some_and(|queue| queue.in_place > 0)
    }

    /// Copies whatever of `read` still waits to be sent.
    pub(crate) fn copy_in(&mut self, read: &[u8]) {
        let Some(queue) = &mut self.queue else { return };
        // They are the newest segments, of a queue that may be long.
        for (index, segment) in queue.segments.iter_mut().enumerate().rev() {
            if queue.in_place == 0 {
                break;
            }
            let Segment::InPlace(part) = segment else { continue };
            let sent = if index == 0 { std::mem::take(&mut queue.sent) } else { 0 };
            (queue.in_place, queue.bytes) = (queue.in_place - part.len(), queue.bytes - sent);
            let mut copy = Vec::with_capacity(part.len() - sent);
            append(&mut copy, &read[part.start + sent..part.end]);
            *segment = Segment::Bytes(copy.into(), 0);
        }
    }
}
