//! All that the simulation knows of one connection.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::fmt;
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::actor::Actor;
use super::dice::Dice;
use super::frames::{Kind, Script, Tap, body};
use super::socket::Kernel;
use crate::event_loop::SourceId;
use crate::testing::memory_socket::{MemorySocket, Wire};
use crate::{Binary, ChannelGroup, ChannelHandle, ChannelOptions, Deferred, PauseGuard, TimerId};

pub(super) struct Connection {
    pub(super) dice: Rc<Dice>,
    pub(super) room: Rc<Room>,
    pub(super) options: ChannelOptions,
    pub(super) id: OnceCell<SourceId>,
    /// The other half, if this is half of a relay. Otherwise its handler is an `Actor`.
    pub(super) partner: OnceCell<Weak<Self>>,
    pub(super) memory: MemorySocket,
    pub(super) script: RefCell<Script>,
    index: usize,
    kernel: RefCell<Kernel>,
    tap: RefCell<Tap>,
    ledger: RefCell<Ledger>,
}

/// What the handlers of a connection have seen, have asked for, and wait for.
#[derive(Default)]
pub(super) struct Ledger {
    /// How many more times they may do something, so that every seed ends.
    pub(super) fuel: usize,
    pub(super) in_callback: bool,
    /// How many handlers have had `active`, and `closed`.
    pub(super) activated: usize,
    pub(super) retired: usize,
    pub(super) frames_read: usize,
    pub(super) message_at: Duration,
    pub(super) frames_written: usize,
    pub(super) largest_mail: usize,
    pub(super) continued: usize,
    pub(super) told_input_closed: bool,

    pub(super) handle: Option<ChannelHandle<Actor>>,
    pub(super) guards: Vec<PauseGuard>,
    pub(super) tokens: Vec<Deferred<()>>,
    /// With the times at which they are due.
    pub(super) timers: Vec<(TimerId, Duration)>,
    /// Continuations that have yet to run, and those of them that wait for room.
    pub(super) in_flight: usize,
    pub(super) awaiting_room: usize,
    pub(super) awaiting_flush: usize,
    pub(super) calls_in_mail: usize,
    pub(super) frames_to_stream: usize,
    pub(super) napping_layers: usize,

    pub(super) member: bool,
    pub(super) upgrading: bool,
    /// Something has happened that lets the output end.
    pub(super) ending: bool,
    /// A handler has asked for a close, after which it is given no message.
    pub(super) closing: bool,
    /// A close or a shutdown of the output has been asked for.
    pub(super) must_end: bool,
    pub(super) failed: bool,
    pub(super) panicked: bool,
    pub(super) aborted: bool,
}

impl Connection {
    pub(super) fn new(dice: &Rc<Dice>, room: &Rc<Room>, options: ChannelOptions, script: Script) -> Rc<Self> {
        let (id, partner, kernel, tap) = Default::default();
        let connection = Rc::new(Self {
            dice: dice.clone(),
            room: room.clone(),
            options,
            id,
            partner,
            memory: MemorySocket::new(),
            script: script.into(),
            index: room.connections.borrow().len(),
            kernel,
            tap,
            ledger: Ledger { fuel: dice.number(..30), ..Ledger::default() }.into(),
        });
        connection.wire().window = dice.size() * dice.pick(&[1, 4]) + dice.size() + dice.size();
        room.connections.borrow_mut().push(Rc::downgrade(&connection));
        connection
    }

    pub(super) fn id(&self) -> SourceId {
        *self.id.get().unwrap()
    }

    pub(super) fn partner(&self) -> Option<Rc<Self>> {
        self.partner.get()?.upgrade()
    }

    pub(super) fn wire(&self) -> RefMut<'_, Wire> {
        self.memory.0.borrow_mut()
    }

    pub(super) fn kernel(&self) -> RefMut<'_, Kernel> {
        self.kernel.borrow_mut()
    }

    pub(super) fn tap(&self) -> RefMut<'_, Tap> {
        self.tap.borrow_mut()
    }

    pub(super) fn ledger(&self) -> RefMut<'_, Ledger> {
        self.ledger.borrow_mut()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.wire().closed.is_some()
    }

    /// Whether its output has a reason to wait.
    pub(super) fn is_blocked(&self) -> bool {
        !self.is_closed() && (self.kernel().full || self.ledger().napping_layers > 0)
    }

    /// How much of the script the channel has read from its socket.
    pub(super) fn bytes_taken(&self) -> usize {
        self.script.borrow().sent - self.wire().input.len()
    }

    pub(super) fn next_number(&self) -> usize {
        let mut ledger = self.ledger();
        ledger.frames_written += 1;
        ledger.frames_written
    }

    pub(super) fn trace(&self, line: fmt::Arguments<'_>) {
        self.dice.trace(format_args!("#{} {line}", self.index));
    }
}

/// The one group, and every connection that could be in it.
pub(super) struct Room {
    pub(super) group: ChannelGroup<Binary>,
    connections: RefCell<Vec<Weak<Connection>>>,
    broadcasts: Cell<usize>,
}

impl Room {
    pub(super) fn new(group: ChannelGroup<Binary>) -> Self {
        Self { group, connections: RefCell::default(), broadcasts: Cell::new(0) }
    }

    /// Has `publish` broadcast a frame, which the members are owed if it says that it did.
    pub(super) fn broadcast(&self, dice: &Dice, publish: impl FnOnce(Vec<u8>) -> bool) {
        let number = self.broadcasts.replace(self.broadcasts.get() + 1);
        if !publish(body(Kind::Broadcast, number, dice.size())) {
            return;
        }
        for connection in self.connections.borrow().iter().filter_map(Weak::upgrade) {
            let ledger = connection.ledger();
            if ledger.member {
                connection.tap().expect(Kind::Broadcast, number, !ledger.ending && !ledger.upgrading, 0);
            }
        }
    }
}
