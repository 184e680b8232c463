//! A connection in memory, with the test as its peer.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use crate::channel::Socket;
use crate::{CloseReason, FileRegion};

/// Large enough not to matter to a test, and it stops a handler that streams without end.
const DEFAULT_WINDOW: usize = 64 * 1024 * 1024;

pub(super) struct Wire {
    pub(super) input: VecDeque<u8>,
    pub(super) input_ended: bool,
    pub(super) output: Vec<u8>,
    pub(super) output_ended: bool,
    /// How long `output` may grow.
    pub(super) window: usize,
    pub(super) reset: bool,
    pub(super) closed: Option<Rc<CloseReason>>,
    pub(super) reads: usize,
    pub(super) writes: usize,
}

#[derive(Clone)]
pub(super) struct MemorySocket(pub(super) Rc<RefCell<Wire>>);

impl MemorySocket {
    pub(super) fn new() -> Self {
        Self(Rc::new(RefCell::new(Wire {
            input: VecDeque::new(),
            input_ended: false,
            output: Vec::new(),
            output_ended: false,
            window: DEFAULT_WINDOW,
            reset: false,
            closed: None,
            reads: 0,
            writes: 0,
        })))
    }
}

impl Socket for MemorySocket {
    const SENDS_FILES: bool = true;

    fn fd(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn is_at_end(&self) -> io::Result<bool> {
        let wire = self.0.borrow();
        Ok(wire.input.is_empty() && (wire.input_ended || wire.reset))
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut wire = self.0.borrow_mut();
        wire.reads += 1;
        if wire.input.is_empty() && !(wire.input_ended || wire.reset) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let len = wire.input.len().min(buffer.len());
        io::Read::read_exact(&mut wire.input, &mut buffer[..len]).map(|()| len)
    }

    fn write(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        let mut wire = self.0.borrow_mut();
        wire.writes += 1;
        let before = wire.output.len();
        if wire.reset || wire.output_ended {
            return Err(ErrorKind::BrokenPipe.into());
        } else if before >= wire.window {
            return Err(ErrorKind::WouldBlock.into());
        }
        for piece in pieces {
            let room = wire.window - wire.output.len();
            wire.output.extend_from_slice(&piece[..piece.len().min(room)]);
        }
        Ok(wire.output.len() - before)
    }

    fn send_file(&mut self, region: &FileRegion, most: usize) -> io::Result<usize> {
        self.write(&[IoSlice::new(&region.read(most)?)])
    }

    fn shutdown_output(&mut self) -> io::Result<()> {
        self.0.borrow_mut().output_ended = true;
        Ok(())
    }

    fn take_error(&mut self) -> Option<io::Error> {
        self.0.borrow().reset.then(|| ErrorKind::ConnectionReset.into())
    }

    fn send_queue_len(&self) -> u32 {
        0
    }

    fn close(&mut self, reason: CloseReason, reset: bool) {
        let mut wire = self.0.borrow_mut();
        wire.closed = Some(Rc::new(reason));
        wire.output_ended |= !reset;
    }
}
