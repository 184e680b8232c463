//! Reading the socket into the loop's one buffer.

use std::hint::cold_path;
use std::io::ErrorKind;

use super::splicing::Spliced;
use super::{Channel, Socket, Status};
use crate::copying::PAGE;
use crate::event_loop::{LoopContext, Signals};
use crate::pipeline::{Flags, IN_PLACE_FROM};

/// Against 64 KiB this saves a sixth of the cost of a large upload. It is a little over a power of two, so
/// that a message of such a size is one short read: a read that fills the buffer needs another.
const READ_SIZE: usize = 260 * 1024;

/// Room in front of each read for an unfinished frame, which is then decoded without moving the rest.
const HEADROOM: usize = 16 * 1024;

/// Where in `buffer` a read lands: behind the headroom, in the middle of a page. The kernel's buffers begin at the
/// start of one and a mapped buffer 16 bytes in, between which [copying](crate::copying) is slow.
#[inline]
fn landing(buffer: &[u8]) -> usize {
    HEADROOM + (PAGE / 2).wrapping_sub(buffer.as_ptr().addr() + HEADROOM) % PAGE
}

impl<S: Socket> Channel<S> {
    #[inline]
    pub(super) fn can_read(&self) -> bool {
        self.status.contains(Status::READABLE)
            && !self.status.contains(Status::FIN_RECEIVED)
            && self.endpoint.wants_input()
    }

    /// Decodes what is held, or else reads once.
    #[inline]
    pub(super) fn read(&mut self, cx: &mut LoopContext, frames: &mut usize) {
        if self.endpoint.can_decode_held() {
            cold_path();
            return self.endpoint.decode_held(cx, frames);
        }
        if !self.can_read() || self.endpoint.state.has(Flags::ABORTED) {
            return;
        }
        let mut buffer = std::mem::take(&mut cx.buffers.read);
        if buffer.is_empty() {
            cold_path();
            // Fresh zeroes take no memory until a read lands on them.
            buffer = vec![0; HEADROOM + PAGE + READ_SIZE];
        }
        let start = landing(&buffer);
        let room = &mut buffer[start..start + READ_SIZE];
        // Beside the outcome is whether a short one shows the socket to be empty.
        let (outcome, drains) = match self.splice(cx, room) {
            Ok(Spliced::ThenRead) => (self.socket.read(room), true),
            Ok(Spliced::Left(len)) => (Ok(len), false),
            Ok(Spliced::Plenty) => return cx.buffers.read = buffer,
            Err(error) => (Err(error), false),
        };
        match outcome {
            Ok(0) => {
                cold_path();
                self.status |= Status::FIN_RECEIVED;
                if !self.status.contains(Status::BROKEN) {
                    self.endpoint.end_of_input(cx);
                }
            }
            Ok(len) => {
                if drains && len < READ_SIZE && !self.status.contains(Status::READ_TO_END) {
                    self.status -= Status::READABLE;
                }
                cx.event_loop().counters().bytes_read.add(len as u64);
                let read = &mut buffer[start - HEADROOM..start + len];
                let in_place = if len < IN_PLACE_FROM { None } else { self.endpoint.refer_to(read) };
                self.endpoint.receive(cx, read, HEADROOM, frames);
                if let Some(in_place) = in_place {
                    drop(in_place);
                    self.write_in_place(cx, read);
                }
                self.timeouts.read(cx.clock.recent());
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.status -= Status::READABLE,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => {
                self.broke(error);
                self.status |= Status::FIN_RECEIVED;
            }
        }
        cx.buffers.read = buffer;
    }

    /// Sends any replies that borrow from `read` while it is still at hand, which saves their copy.
    #[cold]
    #[inline(never)]
    fn write_in_place(&mut self, cx: &mut LoopContext, read: &[u8]) {
        if self.endpoint.can_write_in_place() {
            self.write(cx, Signals::empty(), read);
        }
        self.endpoint.let_go_of(read);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_lands_in_the_middle_of_a_page_wherever_the_buffer_lies() {
        let memory = [0; PAGE];
        for buffer in (0..PAGE).map(|offset| &memory[offset..]) {
            assert!((HEADROOM..HEADROOM + PAGE).contains(&landing(buffer)));
            assert_eq!((buffer.as_ptr().addr() + landing(buffer)) % PAGE, PAGE / 2);
        }
    }
}
