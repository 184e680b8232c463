//! A handler that checks each callback that it gets, and then [acts](super::actions) at random.

use std::rc::Rc;

use super::connection::Connection;
use super::dice::Event;
use super::frames::{Kind, parse};
use super::layers::Cipher;
use crate::codec::LengthPrefixed;
use crate::{Binary, CloseReason, Context, Error, Handler, Idle, Leftover, Pipeline, Result};

pub(super) struct Actor {
    pub(super) connection: Rc<Connection>,
    /// How many handlers the connection had before this one.
    generation: usize,
    pub(super) reading: bool,
}

impl Actor {
    pub(super) fn pipeline(connection: &Rc<Connection>) -> Pipeline<Self> {
        let actor = Self { connection: connection.clone(), generation: connection.ledger().activated, reading: false };
        Pipeline::codec(LengthPrefixed::new()).handler(actor)
    }

    /// Every callback goes through here.
    fn enter<T>(&mut self, name: &str, body: impl FnOnce(&mut Self, &Rc<Connection>) -> T) -> T {
        let connection = self.connection.clone();
        connection.trace(format_args!("{name}"));
        {
            let mut ledger = connection.ledger();
            assert!(!std::mem::replace(&mut ledger.in_callback, true), "{name} re-entered a handler");
            assert_eq!(ledger.activated, self.generation + 1, "{name} came before active");
            assert_eq!(ledger.retired, self.generation, "{name} came after closed");
        }
        let value = body(self, &connection);
        connection.ledger().in_callback = false;
        value
    }

    /// A callback that runs `check`, and then acts.
    pub(super) fn on(
        &mut self,
        name: &str,
        ctx: &mut Context<Self>,
        check: impl FnOnce(&mut Self, &mut Context<Self>, &Rc<Connection>),
    ) -> Result {
        self.reading = name == "read";
        self.enter(name, |actor, connection| {
            check(actor, ctx, connection);
            actor.act(ctx)
        })
    }
}

impl Handler for Actor {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        self.connection.ledger().activated += 1;
        self.on("active", ctx, |actor, ctx, connection| {
            if connection.dice.one_in(2) {
                connection.ledger().handle = Some(ctx.handle());
            }
            if connection.dice.roll(Event::Join, 1) {
                actor.join(ctx);
            }
        })
    }

    fn read(&mut self, ctx: &mut Context<Self>, frame: &[u8]) -> Result {
        self.on("read", ctx, |actor, ctx, connection| {
            let (kind, number) = parse(frame);
            connection.check_message(number);
            if connection.dice.one_in(2) && number < 20 {
                actor.write(ctx);
            }
            if kind == Kind::Layer && connection.dice.roll(Event::UpgradeWithLayer, 2) {
                connection.ledger().upgrading = true;
                ctx.upgrade(Self::pipeline(connection).over(Cipher::new(connection, false)));
            } else if kind == Kind::Layer {
                ctx.add_layer(Cipher::new(connection, false), Leftover::Feed);
            }
        })
    }

    fn read_complete(&mut self, ctx: &mut Context<Self>) -> Result {
        self.on("read_complete", ctx, |_, _, _| ())
    }

    fn input_closed(&mut self, ctx: &mut Context<Self>) -> Result {
        self.on("input_closed", ctx, |_, ctx, connection| {
            let (mut ledger, script) = (connection.ledger(), connection.script.borrow());
            assert!(connection.wire().input_ended, "input_closed without a FIN");
            assert_eq!(ledger.frames_read, script.frames_in(script.sent), "the FIN overtook data");
            assert!(!std::mem::replace(&mut ledger.told_input_closed, true), "input_closed came twice");
            ledger.ending = true;
            ctx.close_when_done();
        })
    }

    fn writable(&mut self, ctx: &mut Context<Self>) -> Result {
        self.on("writable", ctx, |actor, ctx, connection| {
            connection.dice.note(Event::Writable);
            actor.stream(ctx);
        })
    }

    fn idle(&mut self, ctx: &mut Context<Self>, idle: Idle) -> Result {
        self.on("idle", ctx, |_, ctx, connection| {
            connection.dice.note(Event::Idle);
            let kernel = connection.kernel();
            let active = [kernel.read_at, kernel.wrote_at, kernel.read_at.max(kernel.wrote_at)][idle as usize];
            assert!(connection.dice.now.get() - active >= connection.options.idle[idle as usize], "idle came early");
            if connection.dice.one_in(2) {
                connection.note_close();
                ctx.state.close(CloseReason::Idle);
            }
        })
    }

    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        self.on("draining", ctx, |_, _, connection| connection.dice.note(Event::Draining))
    }

    fn error(&mut self, _: &mut Context<Self>, error: Error) -> Result {
        self.enter("error", |_, connection| {
            let mid_frame = !connection.script.borrow().ends.contains(&connection.bytes_taken());
            match error {
                Error::Truncated if mid_frame && connection.wire().input_ended => {
                    connection.dice.note(Event::Truncated)
                }
                Error::FrameTimedOut if mid_frame => connection.dice.note(Event::FrameTimedOut),
                Error::Abandoned if connection.dice.one_in(3) => {}
                Error::Abandoned => return Ok(()),
                _ => panic!("an error that nobody caused: {error}"),
            }
            connection.note_close();
            connection.ledger().failed = true;
            Err(error)
        })
    }

    fn closed(&mut self, ctx: &mut Context<Self>, reason: &CloseReason) {
        self.enter("closed", |_, connection| {
            ctx.write("must be ignored");
            connection.dice.reasons.set(connection.dice.reasons.get() | 1 << reason.index());
            let mut ledger = connection.ledger();
            assert!(ledger.upgrading || !matches!(reason, CloseReason::Upgraded), "an upgrade that nobody asked for");
            if reason.is_graceful() && !ledger.panicked {
                assert_eq!((ledger.in_flight, ledger.calls_in_mail), (0, 0), "work or mail was dropped");
            }
            if matches!(reason, CloseReason::PeerClosed) && !ledger.must_end {
                assert_eq!((ledger.awaiting_flush, ledger.frames_to_stream), (0, 0), "the peer's FIN cut a writer off");
            }
            ledger.retired += 1;
            ledger.timers.clear();
            (ledger.member, ledger.upgrading, ledger.told_input_closed) = (false, false, false);
            (ledger.awaiting_flush, ledger.frames_to_stream) = (0, 0);
        });
    }
}
