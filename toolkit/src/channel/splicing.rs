//! Passing a relay's bulk from its socket to its partner's inside the kernel.

use std::io::{self, ErrorKind};

use super::{Channel, Socket};
use crate::event_loop::{LoopContext, Offer};
use crate::pipeline::BULK;
use crate::selector::Pipe;

/// What the loop's pipe holds. It is empty between calls, so one serves every channel.
const PIPE_SIZE: usize = 256 * 1024;

pub(super) enum Spliced {
    /// A read comes next, since only that shows the socket to be empty or at its end.
    ThenRead,
    /// So much has passed that more is likely to follow.
    Plenty,
    /// The partner would not take this many bytes, which are now in the buffer.
    Left(usize),
}

impl<S: Socket> Channel<S> {
    #[inline]
    pub(super) fn splice(&mut self, cx: &mut LoopContext, buffer: &mut [u8]) -> io::Result<Spliced> {
        let Some((shortcut, fd)) = self.endpoint.shortcut().zip(self.socket.fd()) else { return Ok(Spliced::ThenRead) };
        let Some(partner) = shortcut.to.take() else { return Ok(Spliced::ThenRead) };
        // It goes back only once it is empty, so no error can leave one peer's bytes for another.
        let Ok(pipe) = shortcut.pipe.take().map_or_else(|| Pipe::new(PIPE_SIZE), Ok) else {
            return Ok(Spliced::ThenRead);
        };
        let len = match pipe.fill(fd, PIPE_SIZE.min(buffer.len())) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => 0,
            outcome => outcome?,
        };
        let sent = if len > 0 { cx.offer(partner, Offer::Piped(&pipe, len)) } else { 0 };
        pipe.take(&mut buffer[..len - sent])?;
        shortcut.pipe.set(Some(pipe));
        shortcut.to = (sent == len && len >= BULK).then_some(partner);
        if sent > 0 {
            cx.event_loop().counters().bytes_read.add(sent as u64);
            self.timeouts.read(cx.clock.recent());
        }
        Ok(match len - sent {
            0 if len >= PIPE_SIZE / 2 => Spliced::Plenty,
            0 => Spliced::ThenRead,
            left => Spliced::Left(left),
        })
    }
}
