//! A memory socket that behaves like Linux's TCP on a bad day. The wire's output is the send queue.

use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use super::connection::Connection;
use super::dice::Event;
use crate::channel::Socket;
use crate::selector::Readiness;
use crate::{CloseReason, FileRegion};

/// What the kernel knows beyond the wire.
#[derive(Default)]
pub(super) struct Kernel {
    /// The changes that an edge-triggered selector has yet to report.
    pub(super) edges: Readiness,
    /// A write found the queue full. Nothing is said until half of it is free.
    pub(super) full: bool,
    /// A reset is reported to one call only.
    error: bool,
    pub(super) reset_at: Option<Duration>,
    /// When a write first found it full, or the peer last took some since then.
    pub(super) stuck_at: Option<Duration>,
    pub(super) read_at: Duration,
    pub(super) wrote_at: Duration,
    pub(super) bytes_written: usize,
}

/// The peer's side.
impl Connection {
    pub(super) fn send(&self, most: usize) {
        let (mut script, mut wire) = (self.script.borrow_mut(), self.wire());
        let len = most.min(script.bytes.len() - script.sent);
        if len > 0 && !wire.input_ended && !wire.reset && wire.closed.is_none() {
            self.trace(format_args!("the peer sends {len}"));
            wire.input.extend(&script.bytes[script.sent..][..len]);
            script.sent += len;
            self.kernel().edges |= Readiness::READABLE;
        }
    }

    pub(super) fn send_fin(&self) {
        let mut wire = self.wire();
        if !wire.input_ended && !wire.reset {
            self.trace(format_args!("the peer sends FIN"));
            wire.input_ended = true;
            self.kernel().edges |= Readiness::READABLE;
        }
    }

    /// Nothing is left to reset once both directions have ended.
    pub(super) fn reset(&self) {
        let (_, ended) = self.readiness();
        if !ended {
            self.wire().reset = true;
            self.trace(format_args!("the peer resets"));
            let mut kernel = self.kernel();
            (kernel.error, kernel.edges, kernel.reset_at) = (true, Readiness::all(), Some(self.dice.now.get()));
        }
    }

    pub(super) fn receive(&self, most: usize) {
        let (mut wire, mut kernel) = (self.wire(), self.kernel());
        let len = most.min(wire.output.len());
        if len > 0 && !wire.reset {
            self.trace(format_args!("the peer takes {len}"));
            wire.output.drain(..len);
            kernel.stuck_at = kernel.stuck_at.and(Some(self.dice.now.get()));
            if wire.output.len() <= wire.window / 2 && std::mem::take(&mut kernel.full) {
                kernel.edges |= Readiness::WRITABLE;
            }
        }
    }

    /// And whether both directions have ended.
    pub(super) fn readiness(&self) -> (Readiness, bool) {
        let (wire, kernel, mut state) = (self.wire(), self.kernel(), Readiness::empty());
        state.set(Readiness::READ_CLOSED, wire.input_ended || wire.reset);
        state.set(Readiness::READABLE, wire.input_ended || wire.reset || !wire.input.is_empty());
        state.set(Readiness::WRITABLE, !kernel.full || wire.reset);
        state.set(Readiness::ERROR, kernel.error);
        (state, wire.reset || wire.input_ended && wire.output_ended)
    }
}

pub(super) struct ScriptedSocket {
    connection: Rc<Connection>,
}

impl ScriptedSocket {
    pub(super) fn new(connection: Rc<Connection>) -> Self {
        Self { connection }
    }

    /// Makes a system call, which a reset may just precede.
    fn call<T: std::fmt::Debug>(&self, name: &str, call: impl FnOnce(&Connection) -> io::Result<T>) -> io::Result<T> {
        if self.connection.dice.roll(Event::ResetInCall, 60) {
            self.connection.reset();
        }
        let outcome = call(&self.connection);
        self.connection.trace(format_args!("{name}: {outcome:?}"));
        outcome
    }
}

fn take_error(connection: &Connection) -> io::Result<()> {
    if std::mem::take(&mut connection.kernel().error) { Err(ErrorKind::ConnectionReset.into()) } else { Ok(()) }
}

fn read(connection: &Connection, buffer: &mut [u8]) -> io::Result<usize> {
    let (dice, waiting) = (&connection.dice, connection.wire().input.len());
    connection.check_before_socket_read();
    if dice.roll(Event::ReadInterrupted, 8) {
        return Err(ErrorKind::Interrupted.into());
    } else if waiting == 0 && !connection.wire().input_ended {
        take_error(connection)?;
    }
    let mut room = buffer.len();
    // The rest arrives just after the call, and so is a new edge.
    if waiting > 1 && !connection.wire().reset && dice.roll(Event::ShortRead, 3) {
        room = dice.number(1..waiting).min(room);
        connection.kernel().edges |= Readiness::READABLE;
    }
    let len = connection.memory.clone().read(&mut buffer[..room]).inspect_err(|_| dice.note(Event::ReadWouldBlock))?;
    dice.note_if(Event::FullRead, len == buffer.len());
    if len > 0 {
        connection.kernel().read_at = dice.now.get();
    }
    Ok(len)
}

fn write(connection: &Connection, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
    let dice = &connection.dice;
    assert!(!connection.wire().output_ended, "a write after FIN");
    take_error(connection)?;
    if dice.roll(Event::WriteInterrupted, 8) {
        return Err(ErrorKind::Interrupted.into());
    } else if dice.roll(Event::WriteWouldBlock, 8) {
        connection.kernel().edges |= Readiness::WRITABLE;
        return Err(ErrorKind::WouldBlock.into());
    }
    let before = connection.wire().output.len();
    let mut len = connection.memory.clone().write(pieces).inspect_err(|error| {
        if dice.note_if(Event::WindowFull, error.kind() == ErrorKind::WouldBlock) {
            let mut kernel = connection.kernel();
            (kernel.full, kernel.stuck_at) = (true, kernel.stuck_at.or(Some(dice.now.get())));
        }
    })?;
    dice.note_if(Event::VectoredWrite, len > pieces[0].len());
    if len > 1 && dice.roll(Event::ShortWrite, 3) {
        len = dice.number(1..len);
        connection.wire().output.truncate(before + len);
    }
    let mut kernel = connection.kernel();
    (kernel.wrote_at, kernel.bytes_written) = (dice.now.get(), kernel.bytes_written + len);
    kernel.stuck_at = None;
    connection.tap().feed(connection.wire().output[before..].to_vec());
    Ok(len)
}

impl Socket for ScriptedSocket {
    const SENDS_FILES: bool = true;

    /// Only a socket with a descriptor is registered. This one stays empty, so a splice finds nothing, and reads.
    fn fd(&self) -> Option<BorrowedFd<'_>> {
        static STAND_IN: LazyLock<(UnixStream, UnixStream)> = LazyLock::new(|| {
            let pair = UnixStream::pair().unwrap();
            pair.0.set_nonblocking(true).unwrap();
            pair
        });
        Some(STAND_IN.0.as_fd())
    }

    fn is_at_end(&self) -> io::Result<bool> {
        self.connection.memory.is_at_end()
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call("read", |connection| read(connection, buffer))
    }

    fn write(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.call("write", |connection| write(connection, pieces))
    }

    fn send_file(&mut self, region: &FileRegion, most: usize) -> io::Result<usize> {
        self.write(&[IoSlice::new(&region.read(most)?)])
    }

    fn shutdown_output(&mut self) -> io::Result<()> {
        self.call("shutdown", |connection| {
            if connection.wire().reset {
                return Err(ErrorKind::NotConnected.into());
            }
            connection.check_fin();
            connection.memory.clone().shutdown_output()
        })
    }

    fn take_error(&mut self) -> Option<io::Error> {
        take_error(&self.connection).err()
    }

    /// A FIN takes one place, until the data before it has gone.
    fn send_queue_len(&self) -> u32 {
        let wire = self.connection.wire();
        wire.output.len() as u32 + u32::from(wire.output_ended && !wire.output.is_empty())
    }

    fn close(&mut self, reason: CloseReason, reset: bool) {
        self.connection.trace(format_args!("close: {reason}, reset: {reset}"));
        let reset = reset || !self.connection.wire().input.is_empty();
        self.connection.check_close(&reason, reset);
        self.connection.memory.clone().close(reason, reset);
    }
}
