//! A pipe through which bytes go from one socket to another without being copied. Only Linux has one.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};

pub(crate) struct Pipe {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Pipe {
    /// A pipe that holds `size` bytes, if the system allows that many.
    pub(crate) fn new(size: usize) -> io::Result<Self> {
        sys::open(size).map(|(reader, writer)| Self { reader, writer })
    }

    /// Moves in what `socket` has received, up to `most` bytes. Urgent data stops it, so neither 0 nor
    /// `WouldBlock` proves what they would from a read.
    pub(crate) fn fill(&self, socket: BorrowedFd<'_>, most: usize) -> io::Result<usize> {
        sys::splice(socket, self.writer.as_fd(), most)
    }

    pub(crate) fn send(&self, socket: BorrowedFd<'_>, len: usize) -> io::Result<usize> {
        sys::splice(self.reader.as_fd(), socket, len)
    }

    /// Copies out bytes that are known to be in it.
    pub(crate) fn take(&self, bytes: &mut [u8]) -> io::Result<()> {
        (&self.reader).read_exact(bytes)
    }
}

#[cfg(target_os = "linux")]
mod sys {
    use rustix::pipe::{SpliceFlags, fcntl_setpipe_size};

    use super::*;

    pub(super) fn open(size: usize) -> io::Result<(PipeReader, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        fcntl_setpipe_size(&writer, size)?;
        Ok((reader, writer))
    }

    pub(super) fn splice(from: BorrowedFd<'_>, to: BorrowedFd<'_>, most: usize) -> io::Result<usize> {
        Ok(rustix::pipe::splice(from, None, to, None, most, SpliceFlags::NONBLOCK)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod sys {
    use super::*;

    pub(super) fn open(_: usize) -> io::Result<(PipeReader, PipeWriter)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn splice(_: BorrowedFd<'_>, _: BorrowedFd<'_>, _: usize) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
