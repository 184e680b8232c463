//! What a channel needs from a connection. Tests put memory behind it.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::net::{RecvFlags, SendFlags};

use crate::pipeline::{CloseReason, FileRegion};
use crate::selector::{HAS_SENDFILE, send_queue_len, sendfile};

/// A non-blocking byte stream. A read that does not fill its buffer has taken all the data there was.
pub(crate) trait Socket: 'static {
    /// Whether `send_file` may be called.
    const SENDS_FILES: bool;

    /// `None` if no selector need watch it.
    fn fd(&self) -> Option<BorrowedFd<'_>>;
    /// Whether the next read would find the peer's FIN.
    fn is_at_end(&self) -> bool;
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize>;
    fn write(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize>;
    /// `Unsupported` means that this part of the file must be read off the loop.
    fn send_file(&mut self, region: &FileRegion, most: usize) -> io::Result<usize>;
    fn shutdown_output(&mut self) -> io::Result<()>;
    fn take_error(&mut self) -> Option<io::Error>;
    /// The bytes that were written and that the peer has yet to take.
    fn send_queue_len(&self) -> u32;
    /// The last call before it is dropped. With `reset`, the peer must not see a clean end.
    fn close(&mut self, reason: CloseReason, reset: bool);
}

impl Socket for socket2::Socket {
    const SENDS_FILES: bool = HAS_SENDFILE;

    fn fd(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }

    fn is_at_end(&self) -> bool {
        matches!(self.peek(&mut [MaybeUninit::uninit()]), Ok(0))
    }

    /// This and `write` go through rustix, which spares them libc's bookkeeping for thread cancellation.
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::net::recv(self, buffer, RecvFlags::empty())?.0)
    }

    #[inline]
    fn write(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        match pieces {
            [piece] => Ok(rustix::net::send(self, piece, SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32))?),
            _ => self.send_vectored_with_flags(pieces, libc::MSG_NOSIGNAL),
        }
    }

    fn send_file(&mut self, region: &FileRegion, most: usize) -> io::Result<usize> {
        let len = region.len.min(most);
        if !region.is_cached(len) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        // A fault of the file's must not pass for the end of the connection. Reading it tells what is wrong.
        sendfile(self, &region.file, region.offset, len).map_err(|error| match error.raw_os_error() {
            Some(libc::EINVAL | libc::EIO | libc::ENOMEM | libc::EOVERFLOW) => io::ErrorKind::Unsupported.into(),
            _ => error,
        })
    }

    fn shutdown_output(&mut self) -> io::Result<()> {
        self.shutdown(Shutdown::Write)
    }

    fn take_error(&mut self) -> Option<io::Error> {
        Self::take_error(self).unwrap_or_else(Some)
    }

    fn send_queue_len(&self) -> u32 {
        send_queue_len(self.as_fd())
    }

    fn close(&mut self, _: CloseReason, reset: bool) {
        if reset {
            // It fails only if the connection has already gone.
            let _ = self.set_linger(Some(Duration::ZERO));
        }
    }
}
