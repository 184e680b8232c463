//! Joining, leaving, and getting a member its broadcasts.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::lane::Envelope;
use super::log::{Batch, Cursor, Run};
use super::roster::Roster;
use super::{ChannelGroup, SharedProtocol};
use crate::Result;
use crate::event_loop::{LoopContext, Work};
use crate::pipeline::driver::Driver;
use crate::pipeline::stack::Sink;
use crate::pipeline::{ChannelContext, ChannelId, CloseReason, Context, Endpoint, Handler, Out, Output};

/// Gives a channel some of a batch, or returns it if it is one run of a shared encoding.
type Deliver<P> =
    Box<dyn Fn(&Member<P>, &mut dyn Driver, &mut ChannelContext<'_>, &Batch<P>, Range<usize>) -> Option<Run>>;

pub(super) struct Member<P: SharedProtocol> {
    pub(super) id: ChannelId,
    /// `None` once it has left, and while it is being fed.
    pub(super) cursor: RefCell<Option<Cursor<P>>>,
    pub(super) left: Cell<bool>,
    /// It waits for its peer to read what it has been given.
    pub(super) blocked: Cell<bool>,
    /// How far it had got when the grace period began.
    pub(super) mark: Cell<u64>,
    /// The memory of the log, if this is the member that keeps it alive.
    pub(super) debt: Cell<usize>,
    deliver: Deliver<P>,
}

impl<P: SharedProtocol> Member<P> {
    /// Gives the channel about `size` bytes of what it has yet to get. The last of them may be returned instead,
    /// for the caller to write.
    #[must_use]
    pub(super) fn feed(&self, endpoint: &mut Endpoint, cx: &mut LoopContext, size: usize) -> Option<Run> {
        let (mut cursor, mut last) = (self.cursor.take()?, None::<Run>);
        cursor.advance(size, |batch, range| {
            if let Some(run) = last.take() {
                run.put(0, &mut endpoint.state);
            }
            endpoint.call(cx, Work::Broadcast, |driver, channel| {
                last = (self.deliver)(self, driver, channel, batch, range);
                Ok(())
            });
        });
        if !self.left.get() {
            *self.cursor.borrow_mut() = Some(cursor);
        }
        last
    }

    /// Whether it keeps the backlog from falling.
    pub(super) fn lags(&self) -> bool {
        self.blocked.get() && self.cursor.borrow().as_ref().is_some_and(|cursor| !cursor.is_at_end())
    }

    #[inline]
    fn wants(&self, envelope: &Envelope<P>) -> bool {
        !self.left.get() && envelope.to.includes(self.id)
    }

    /// Closes the channel, which gets nothing more from this group.
    fn close(&self, channel: &mut ChannelContext<'_>) {
        self.left.set(true);
        channel.close();
    }

    fn write<H: Handler<Protocol = P>>(
        &self,
        ctx: &mut Context<H>,
        pipeline: TypeId,
        batch: &Batch<P>,
        range: Range<usize>,
    ) -> Option<Run> {
        let Context { channel, sink, .. } = ctx;
        let takes_writes = channel.state.takes_writes();
        let shared = sink.shared_encoding().filter(|_| takes_writes);
        let shared = shared.map(|settings| {
            batch.encoded((pipeline, settings), |envelope, out| encode(*sink, channel.cx, envelope, out))
        });
        if shared.is_some() && !self.left.get() && batch.is_all_for(self.id) {
            return shared.map(|shared| Run::new(shared, range));
        }

        let put = |channel: &mut ChannelContext<'_>, run: Range<usize>| {
            shared.iter().for_each(|shared| Run::new(shared.clone(), run.clone()).put(0, channel.state))
        };
        // With a shared encoding, each unbroken run of messages is one copy.
        let mut run = range.start;
        for (index, envelope) in range.clone().zip(&batch.envelopes[range.clone()]) {
            let wanted = self.wants(envelope);
            if !wanted || envelope.message.is_none() {
                put(channel, std::mem::replace(&mut run, index + 1)..index);
                if wanted {
                    self.close(channel);
                }
            } else if shared.is_none() && takes_writes {
                encode(*sink, channel.cx, envelope, &mut channel.state.output);
            }
        }
        put(channel, run..range.end);
        None
    }
}

/// A message that cannot be encoded is its publisher's mistake, and must not close every member.
fn encode<P: SharedProtocol>(sink: &mut dyn Sink<P>, cx: &mut LoopContext, envelope: &Envelope<P>, out: &mut Output) {
    if let Some(message) = envelope.message.clone()
        && let Err(error) = out.whole_or_nothing(|out| sink.send(message, out))
    {
        cx.warn(format_args!("a broadcast cannot be encoded, and is left out: {error}"));
    }
}

/// A channel's side of its place in a group.
pub(in crate::pipeline) trait Membership {
    /// Gives the channel all that has been broadcast so far.
    fn catch_up(&self, endpoint: &mut Endpoint, cx: &mut LoopContext);
    fn leave(&self, cx: &mut LoopContext);
    /// The group's memory that counts as this channel's.
    fn footprint(&self) -> usize;
}

struct Seat<P: SharedProtocol> {
    roster: Rc<Roster<P>>,
    member: Rc<Member<P>>,
    slot: usize,
}

impl<P: SharedProtocol> Membership for Seat<P> {
    fn catch_up(&self, endpoint: &mut Endpoint, cx: &mut LoopContext) {
        self.roster.pull();
        if self.roster.is_cut_off() {
            return endpoint.state.abort(CloseReason::TooSlow);
        }
        if let Some(run) = self.member.feed(endpoint, cx, usize::MAX) {
            run.put(0, &mut endpoint.state);
        }
    }

    fn leave(&self, cx: &mut LoopContext) {
        self.roster.remove(cx, self.slot);
    }

    fn footprint(&self) -> usize {
        self.member.debt.get()
    }
}

impl<H: Handler> Context<'_, H> {
    /// Joins `group`, whose broadcasts are then written to this channel. Returns whether it was not a
    /// member yet.
    ///
    /// If the codec and stages [keep no state](crate::Codec::shared_encoding) when they write, a broadcast
    /// is encoded once per loop. It still passes through each member's layers.
    pub fn join(&mut self, group: &ChannelGroup<H::Protocol>) -> bool
    where
        H::Protocol: SharedProtocol,
    {
        let locate = self.locate;
        self.take_seat(
            group,
            Box::new(move |member, driver, channel, batch, range| {
                let (pipeline, mut run) = (<dyn Any>::type_id(driver), None);
                let _ = locate.run(driver, channel, |_, ctx| {
                    run = member.write(ctx, pipeline, batch, range);
                    Ok(())
                });
                run
            }),
        )
    }

    /// Joins `group`, which may speak another protocol, and has `receive` called with each broadcast.
    pub fn join_with<P: SharedProtocol>(
        &mut self,
        group: &ChannelGroup<P>,
        receive: impl Fn(&mut H, &mut Context<H>, &Out<'static, P>) -> Result + 'static,
    ) -> bool {
        let locate = self.locate;
        self.take_seat(
            group,
            Box::new(move |member, driver, channel, batch, range| {
                for envelope in &batch.envelopes[range] {
                    match &envelope.message {
                        _ if !member.wants(envelope) => {}
                        Some(message) => {
                            let result = locate.run(driver, channel, |handler, ctx| receive(handler, ctx, message));
                            channel.state.report(result);
                        }
                        None => member.close(channel),
                    }
                }
                None
            }),
        )
    }

    fn take_seat<P: SharedProtocol>(&mut self, group: &ChannelGroup<P>, deliver: Deliver<P>) -> bool {
        if self.state.extras().groups.contains_key(&group.key()) {
            return false;
        }
        let (id, (cursor, left, blocked, mark, debt)) = (self.id(), Default::default());
        let member = Rc::new(Member { id, cursor, left, blocked, mark, debt, deliver });
        let roster = Roster::of(group, self.cx);
        let seat = Seat { slot: roster.add(member.clone()), roster, member };
        self.state.extras().groups.insert(group.key(), Rc::new(seat));
        true
    }
}

impl ChannelContext<'_> {
    /// Leaves `group`, and gets nothing more from it, not even what is already on its way. Returns whether
    /// it was a member.
    pub fn leave<P: SharedProtocol>(&mut self, group: &ChannelGroup<P>) -> bool {
        let seat = self.state.extras().groups.remove(&group.key());
        seat.map(|seat| seat.leave(self.cx)).is_some()
    }
}
