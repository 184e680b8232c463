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
    /// Whether the next read would find the peer's FIN. An error that it finds is not reported again.
    fn is_at_end(&self) -> io::Result<bool>;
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

    fn is_at_end(&self) -> io::Result<bool> {
        match self.peek(&mut [MaybeUninit::uninit()]) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => Ok(false),
            peeked => peeked.map(|len| len == 0),
        }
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

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_look_for_the_end_does_not_swallow_a_reset() -> io::Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let socket = socket2::Socket::from(TcpStream::connect(listener.local_addr()?)?);
        socket2::Socket::from(listener.accept()?.0).set_linger(Some(Duration::ZERO))?;
        assert_eq!(socket.is_at_end().map_err(|error| error.kind()), Err(io::ErrorKind::ConnectionReset));
        Ok(())
    }
}
