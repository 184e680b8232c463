//! Flushing the output to the socket.

use std::io::{self, ErrorKind, IoSlice};

use super::{Channel, Socket, Status};
use crate::event_loop::LoopContext;
use crate::pipeline::{Flags, Output};

/// The kernel would copy megabytes in one call, and hold the loop for as long.
const BYTES_PER_WRITE: usize = 512 * 1024;

const PIECES_PER_WRITE: usize = 64;

impl<S: Socket> Channel<S> {
    #[inline]
    pub(super) fn can_write(&self) -> bool {
        self.status.contains(Status::WRITABLE) && self.endpoint.has_wire_output() || self.endpoint.layers_can_write()
    }

    /// Writes at most once.
    #[inline]
    pub(super) fn write(&mut self, cx: &mut LoopContext) {
        if self.endpoint.state.has(Flags::ABORTED) {
            return;
        }
        self.endpoint.before_write(cx);
        let wire = self.endpoint.wire();
        let mut written = 0;
        if !wire.is_empty() && self.status.contains(Status::WRITABLE) {
            match write_some(&mut self.socket, wire) {
                Ok(len) => written = len,
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.status -= Status::WRITABLE,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return self.broke(error),
            }
        }
        if written > 0 {
            cx.event_loop().counters().bytes_written.add(written as u64);
            self.timeouts.wrote(cx.clock.recent());
        }
        self.endpoint.written(cx, written);
    }
}

#[inline]
fn write_some(socket: &mut impl Socket, output: &Output) -> io::Result<usize> {
    if let Some(bytes) = output.contiguous() {
        return socket.write(&[IoSlice::new(&bytes[..bytes.len().min(BYTES_PER_WRITE)])]);
    }
    let mut slices = [IoSlice::new(&[]); PIECES_PER_WRITE];
    let (mut count, mut room) = (0, BYTES_PER_WRITE);
    for piece in output.pieces().take(PIECES_PER_WRITE) {
        slices[count] = IoSlice::new(&piece[..piece.len().min(room)]);
        room -= slices[count].len();
        count += 1;
        if room == 0 {
            break;
        }
    }
    if count == 0 { Ok(0) } else { socket.write(&slices[..count]) }
}
