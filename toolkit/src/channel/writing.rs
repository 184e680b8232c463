//! Flushing the output to the socket.

use std::io::{self, ErrorKind, IoSlice};

use super::{Channel, SMALL_WRITE, Socket, Status};
use crate::event_loop::{LoopContext, Signals};
use crate::pipeline::{CloseReason, Flags, Output};

/// The kernel would copy megabytes in one call, and hold the loop for as long.
const BYTES_PER_WRITE: usize = 512 * 1024;

/// Their slices are on the stack, and a further call is cheap beside this many segments.
const PIECES_PER_WRITE: usize = 64;

impl<S: Socket> Channel<S> {
    #[inline]
    pub(super) fn sends_files(&self) -> bool {
        S::SENDS_FILES && !self.endpoint.state.has(Flags::FILE_IS_COLD)
    }

    #[inline(always)]
    pub(super) fn can_write(&self) -> bool {
        self.can_write_to_socket() || self.endpoint.layers_can_write()
    }

    #[inline]
    fn can_write_to_socket(&self) -> bool {
        self.status.contains(Status::WRITABLE)
            && !self.status.contains(Status::CORKED)
            && self.endpoint.has_wire_output(self.sends_files())
    }

    /// Writes at most once. `read` is what the output refers to, if anything.
    #[inline(always)]
    pub(super) fn write(&mut self, cx: &mut LoopContext, signals: Signals, read: &[u8]) {
        if self.endpoint.state.has(Flags::ABORTED) {
            return;
        }
        self.endpoint.before_write(cx);
        self.status.set(Status::CORKED, self.is_worth_corking(cx, signals));
        let write = |socket: &mut S, output: &Output| write_some(socket, output, read);
        let written = if self.can_write_to_socket() { self.write_with(cx, write) } else { 0 };
        self.endpoint.written(cx, written);
        self.endpoint.read_file_piece(cx, self.sends_files());
    }

    /// Requests that leave the loop one by one would otherwise cost a write each.
    #[inline]
    fn is_worth_corking(&self, cx: &LoopContext, signals: Signals) -> bool {
        let state = &self.endpoint.state;
        state.in_flight() > 0
            && (1..SMALL_WRITE).contains(&state.pending())
            && self.status.contains(Status::WRITABLE)
            && !state.has(Flags::UNWRITABLE)
            && !signals.intersects(Signals::WRITABLE | Signals::DEADLINE | Signals::TERMINATE)
            && !cx.event_loop().is_dedicated()
    }

    /// Makes one call to the socket, and returns how much it took.
    #[inline(always)]
    pub(super) fn write_with(
        &mut self,
        cx: &mut LoopContext,
        write: impl FnOnce(&mut S, &Output) -> io::Result<usize>,
    ) -> usize {
        match write(&mut self.socket, self.endpoint.wire()) {
            Ok(0) => {}
            Ok(len) => {
                cx.event_loop().counters().bytes_written.add(len as u64);
                self.timeouts.wrote(cx.clock.recent());
                return len;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.status -= Status::WRITABLE,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::Unsupported && self.endpoint.wire().front_file().is_some() => {
                self.endpoint.state.flags |= Flags::FILE_IS_COLD
            }
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                self.endpoint.state.abort(CloseReason::Broken(error))
            }
            Err(error) => self.broke(error),
        }
        0
    }
}

#[inline(always)]
fn write_some(socket: &mut impl Socket, output: &Output, read: &[u8]) -> io::Result<usize> {
    if let Some(bytes) = output.contiguous() {
        return write_slice(socket, bytes);
    }
    write_segments(socket, output, read)
}

#[inline(always)]
pub(super) fn write_slice(socket: &mut impl Socket, bytes: &[u8]) -> io::Result<usize> {
    socket.write(&[IoSlice::new(&bytes[..bytes.len().min(BYTES_PER_WRITE)])])
}

#[inline(never)]
fn write_segments(socket: &mut impl Socket, output: &Output, read: &[u8]) -> io::Result<usize> {
    if let Some(region) = output.front_file() {
        let sent = socket.send_file(&region, BYTES_PER_WRITE)?;
        return if sent > 0 {
            Ok(sent)
        } else {
            Err(io::Error::new(ErrorKind::UnexpectedEof, "a file that was being sent has shrunk"))
        };
    }
    let mut slices = [IoSlice::new(&[]); PIECES_PER_WRITE];
    let (mut count, mut room) = (0, BYTES_PER_WRITE);
    for piece in output.pieces_with(read).take(PIECES_PER_WRITE) {
        slices[count] = IoSlice::new(&piece[..piece.len().min(room)]);
        room -= slices[count].len();
        count += 1;
        if room == 0 {
            break;
        }
    }
    if count == 0 { Ok(0) } else { socket.write(&slices[..count]) }
}
