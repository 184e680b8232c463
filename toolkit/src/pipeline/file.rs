//! Parts of files in a channel's output.
//!
//! A plain socket sends one straight from the page cache. What is not cached, or must pass through the
//! process for a layer or for want of `sendfile`, is read a piece at a time on a shared pool.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;

use super::{CloseReason, Context, Endpoint, Flags, Handler};
use crate::event_loop::LoopContext;
use crate::executor::submit_shared;
use crate::{Error, Result};

/// Large enough to make the trip to the pool cheap, and small enough for thousands of downloads at once.
const PIECE: usize = 256 * 1024;

/// A range of an open file, to send without copying it into memory first.
///
/// If the file turns out to be shorter, the channel is aborted, since the peer was promised more.
#[derive(Clone, Debug)]
pub struct FileRegion {
    pub(crate) file: Arc<File>,
    pub(crate) offset: u64,
    pub(crate) len: usize,
}

impl FileRegion {
    /// `len` bytes of `file`, from `offset`. The file's own position is neither used nor changed.
    pub fn new(file: impl Into<Arc<File>>, offset: u64, len: u64) -> Self {
        Self { file: file.into(), offset, len: len.min(1 << 60) as usize }
    }

    /// Its length in bytes.
    pub fn len(&self) -> u64 {
        self.len as u64
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn skip(&self, len: usize) -> Self {
        Self { file: self.file.clone(), offset: self.offset + len as u64, len: self.len - len }
    }

    /// Whether its first `len` bytes can be sent without waiting for the disk.
    pub(crate) fn is_cached(&self, len: usize) -> bool {
        crate::selector::is_cached(&self.file, self.offset, len)
    }

    /// Reads up to `most` bytes from its start.
    pub(crate) fn read(&self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.min(most)];
        self.file.read_exact_at(&mut bytes, self.offset).map(|()| bytes)
    }
}

impl<H: Handler> Context<'_, H> {
    /// Sends part of a file as it is, bypassing the stages and the codec but not the layers.
    pub fn write_file(&mut self, region: FileRegion) {
        if self.state.takes_writes() {
            self.state.output.put_file(region);
        }
    }
}

impl Endpoint {
    /// Starts to read a piece of the file that holds up an output, if any does.
    #[inline]
    pub(crate) fn read_file_piece(&mut self, cx: &mut LoopContext, socket_sends_files: bool) {
        if !self.state.has(Flags::READING_FILE) && (!socket_sends_files || self.state.has_layers()) {
            self.read_front_file(cx, socket_sends_files);
        }
    }

    #[inline(never)]
    fn read_front_file(&mut self, cx: &mut LoopContext, socket_sends_files: bool) {
        let Some(region) = self.outputs().skip(socket_sends_files.into()).find_map(|output| output.front_file()) else {
            return;
        };
        self.state.flags |= Flags::READING_FILE;
        let (event_loop, id, wanted) = (cx.event_loop().clone(), self.state.id, region.clone());
        submit_shared(move || Ok(region.read(PIECE)?)).then(move |piece| {
            event_loop.post(move |cx| {
                Endpoint::visit(cx, id, |endpoint, _| endpoint.file_piece_read(&wanted, piece));
            });
        });
    }

    fn file_piece_read(&mut self, wanted: &FileRegion, piece: Result<Vec<u8>>) {
        self.state.flags -= Flags::READING_FILE | Flags::FILE_IS_COLD;
        let same = |front: FileRegion| {
            Arc::ptr_eq(&front.file, &wanted.file) && (front.offset, front.len) == (wanted.offset, wanted.len)
        };
        let waiting = self.outputs().find(|output| output.front_file().is_some_and(same));
        match (waiting, piece) {
            (Some(output), Ok(piece)) => output.replace_front_of_file(Bytes::from(piece)),
            (Some(_), Err(Error::Io(error))) => self.state.abort(CloseReason::Broken(error)),
            (Some(_), Err(error)) => self.state.abort(CloseReason::Broken(io::Error::other(error))),
            (None, _) => {}
        }
    }
}
