//! What an actor may do in any callback, and what other threads may do to it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::actor::Actor;
use super::connection::Connection;
use super::dice::Event;
use super::frames::{Kind, body};
use super::layers::Visitor;
use crate::pipeline::Flags;
use crate::{ChannelHandle, Context, Error, Leftover, Refusal, Result, To};

impl Actor {
    pub(super) fn act(&mut self, ctx: &mut Context<Self>) -> Result {
        let connection = &self.connection.clone();
        let dice = &connection.dice;
        while connection.ledger().fuel > 0 && !dice.one_in(3) {
            connection.ledger().fuel -= 1;
            match dice.number(..17) {
                0 | 1 => self.write(ctx),
                2 if dice.roll(Event::Stream, 1) => {
                    connection.ledger().frames_to_stream += dice.number(1..8);
                    self.stream(ctx);
                }
                3 if dice.roll(Event::Pause, 1) => connection.ledger().guards.push(ctx.pause()),
                4 if dice.roll(Event::Timer, 1) => self.set_timer(ctx),
                5 if !connection.ledger().timers.is_empty() && dice.roll(Event::CancelTimer, 1) => {
                    let (timer, _) = dice.take(&mut connection.ledger().timers).unwrap();
                    assert!(ctx.cancel(timer), "a timer was lost");
                }
                6 | 7 if dice.roll(Event::Defer, 1) => self.defer(ctx),
                8 if dice.roll(Event::WhenWritable, 1) => self.wait_for_room(ctx),
                9 if dice.roll(Event::WhenFlushed, 1) => self.wait_for_flush(ctx),
                10 if !connection.ledger().upgrading && dice.roll(Event::Upgrade, 2) => {
                    connection.ledger().upgrading = true;
                    ctx.upgrade(Self::pipeline(connection));
                }
                11 if dice.roll(Event::Join, 1) => self.join(ctx),
                12 if dice.roll(Event::Leave, 2) && ctx.leave(&connection.room.group) => {
                    connection.ledger().member = false;
                    connection.tap().waive(Kind::Broadcast);
                }
                13 if dice.roll(Event::Publish, 1) => connection.room.broadcast(dice, |frame| {
                    ctx.broadcast(&connection.room.group, To::All, frame);
                    true
                }),
                14 if dice.roll(Event::Fail, 2) => return Err(Error::Abandoned),
                15 => self.end(ctx),
                16 if dice.roll(Event::Visitor, 1) => ctx.add_layer(Visitor(dice.number(..4)), Leftover::Feed),
                _ => connection.ledger().handle = Some(ctx.handle()),
            }
        }
        Ok(())
    }

    pub(super) fn write(&self, ctx: &mut Context<Self>) {
        let connection = &self.connection;
        let number = connection.next_number();
        let frame = body(Kind::Direct, number, connection.dice.size());
        connection.trace(format_args!("writes frame {number}, of {}", frame.len()));
        if ctx.state.has(Flags::OUTPUT_ENDED) {
            assert!(connection.may_have_ended(), "the output ended for no reason");
        } else {
            connection.tap().expect(Kind::Direct, number, true, if self.reading { frame.len() } else { 0 });
        }
        if connection.dice.one_in(2) { ctx.write(&frame[..]) } else { ctx.write(frame) }
    }

    pub(super) fn stream(&self, ctx: &mut Context<Self>) {
        while self.connection.ledger().frames_to_stream > 0 && ctx.is_writable() {
            self.connection.ledger().frames_to_stream -= 1;
            self.write(ctx);
        }
    }

    pub(super) fn join(&self, ctx: &mut Context<Self>) {
        ctx.join(&self.connection.room.group);
        self.connection.ledger().member = true;
    }

    fn set_timer(&self, ctx: &mut Context<Self>) {
        let delay = Duration::from_millis(self.connection.dice.pick(&[0, 1, 500, 10_000]));
        let (due, own) = (self.connection.dice.now.get() + delay, Rc::new(Cell::new(None)));
        let id = own.clone();
        let timer = ctx.schedule(delay, move |actor, ctx| {
            actor.on("timer", ctx, |_, _, connection| {
                connection.dice.note(Event::TimerFired);
                assert!(connection.dice.now.get() >= due, "a timer fired early");
                let timers = &mut connection.ledger().timers;
                let place = timers.iter().position(|(timer, _)| Some(*timer) == id.get());
                timers.swap_remove(place.expect("a timer fired twice, or after it was cancelled"));
            })
        });
        own.set(Some(timer));
        self.connection.ledger().timers.push((timer, due));
    }

    fn defer(&self, ctx: &mut Context<Self>) {
        let was_open = !ctx.state.has(Flags::OUTPUT_ENDED);
        let token = ctx.defer(move |actor, ctx, outcome| {
            let acted = actor.on("continuation", ctx, |actor, ctx, connection| {
                connection.note_continuation();
                let cut_off = was_open && ctx.state.has(Flags::OUTPUT_ENDED);
                assert!(!cut_off || connection.wire().reset, "the output ended before deferred work");
                actor.write(ctx);
            });
            acted.and(outcome)
        });
        let mut ledger = self.connection.ledger();
        ledger.in_flight += 1;
        ledger.tokens.push(token);
    }

    fn wait_for_room(&self, ctx: &mut Context<Self>) {
        let mut ledger = self.connection.ledger();
        (ledger.in_flight, ledger.awaiting_room) = (ledger.in_flight + 1, ledger.awaiting_room + 1);
        ctx.when_writable(|actor, ctx| {
            actor.on("when_writable", ctx, |_, _, connection| {
                connection.note_continuation();
                connection.ledger().awaiting_room -= 1;
            })
        });
    }

    fn wait_for_flush(&self, ctx: &mut Context<Self>) {
        let written = self.connection.ledger().frames_written;
        self.connection.ledger().awaiting_flush += 1;
        ctx.when_flushed(move |actor, ctx| {
            actor.on("when_flushed", ctx, |_, _, connection| {
                connection.dice.note(Event::Flushed);
                connection.ledger().awaiting_flush -= 1;
                let oldest = connection.tap().owed[Kind::Direct as usize].front().map(|owed| owed.number);
                assert!(oldest.is_none_or(|oldest| oldest > written), "when_flushed came early");
            })
        });
    }

    fn end(&self, ctx: &mut Context<Self>) {
        let (connection, dice) = (&self.connection, &self.connection.dice);
        match dice.number(..8) {
            0 if dice.roll(Event::Close, 1) => {
                connection.note_close();
                ctx.close();
            }
            1 if dice.roll(Event::CloseWithReset, 1) => {
                connection.note_close();
                ctx.close_with_reset();
            }
            2 if dice.roll(Event::CloseWhenDone, 1) => {
                connection.ledger().ending = true;
                ctx.close_when_done();
            }
            3 | 4 if dice.roll(Event::ShutdownOutput, 1) => {
                connection.note_end();
                ctx.shutdown_output();
            }
            5 if dice.roll(Event::Abort, 1) => {
                connection.note_close();
                connection.ledger().aborted = true;
                ctx.abort();
            }
            6 if dice.roll(Event::Panic, 1) => {
                connection.note_close();
                // A handler that has panicked is not trusted with its mail.
                [Kind::Mail, Kind::Broadcast].into_iter().for_each(|kind| connection.tap().waive(kind));
                let mut ledger = connection.ledger();
                (ledger.failed, ledger.panicked, ledger.in_callback) = (true, true, false);
                ledger.timers.clear();
                // Unlike `panic!`, this bypasses the hook that fails the seed.
                std::panic::resume_unwind(Box::new("on purpose"));
            }
            _ => {}
        }
    }
}

impl Connection {
    fn has_asked_to_upgrade(&self) -> bool {
        let ledger = self.ledger();
        ledger.upgrading || ledger.retired > 0
    }

    fn note_continuation(&self) {
        self.dice.note(Event::Continued);
        let mut ledger = self.ledger();
        (ledger.in_flight, ledger.continued) = (ledger.in_flight - 1, ledger.continued + 1);
    }

    fn note_end(&self) {
        let mut ledger = self.ledger();
        (ledger.ending, ledger.must_end) = (true, true);
    }

    pub(super) fn note_close(&self) {
        self.note_end();
        self.ledger().closing = true;
    }

    /// Uses a handle, which may be that of an earlier handler.
    pub(super) fn act_from_afar(&self) {
        let Some(handle) = self.ledger().handle.clone() else { return };
        self.trace(format_args!("a handle is used"));
        if self.dice.roll(Event::Execute, 4) {
            let called = handle.execute(|actor, ctx| {
                actor.on("execute", ctx, |_, _, connection| connection.ledger().calls_in_mail -= 1)
            });
            self.ledger().calls_in_mail += usize::from(called.is_ok());
        } else if !handle.is_closed() && self.dice.roll(Event::RemoteEnd, 12) {
            self.note_end();
            let ends = [ChannelHandle::close, ChannelHandle::close_with_reset, ChannelHandle::shutdown_output];
            self.dice.pick(&ends)(&handle);
        } else {
            (0..self.dice.number(1..4)).for_each(|_| self.mail(&handle));
        }
    }

    fn mail(&self, handle: &ChannelHandle<Actor>) {
        let (number, len) = (self.next_number(), self.dice.size());
        let largest = self.ledger().largest_mail.max(len);
        self.ledger().largest_mail = largest;
        match handle.write(body(Kind::Mail, number, len)).map_err(|refused| refused.reason) {
            Ok(()) => {
                self.dice.note(Event::Mail);
                self.tap().expect(Kind::Mail, number, true, len);
                self.check_mail_backlog();
            }
            Err(Refusal::Full) => self.dice.note(Event::MailboxFull),
            Err(Refusal::Upgraded) => assert!(self.has_asked_to_upgrade(), "no upgrade was due"),
            Err(_) => assert!(self.may_have_ended(), "an open channel refused mail"),
        }
    }
}
