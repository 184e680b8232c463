//! Broadcasting to channels on many loops.
//!
//! Each loop that has members has one *lane*: a lock-free queue that any thread pushes to. The loop moves
//! what has arrived onto a *log*, where it is stored and encoded once, and each member has a place in
//! that log. A *sweep* serves a few members per turn, so that whatever is broadcast meanwhile joins the
//! same write. The bytes in a lane and its log are counted, and past the capacity publishers wait.

mod gate;
mod gathering;
mod laggards;
mod lane;
mod log;
mod member;
mod overseer;
mod roster;
mod sweep;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use gate::Gate;
use lane::{Envelope, Lane};
pub(super) use member::Membership;

use super::handle::offer_blocking;
use super::{ChannelId, Context, Handler, Out, Protocol};
use crate::event_loop::{LoopContext, Promise};
use crate::support::opaque_debug;
use crate::{Refusal, Refused, Result};

/// A protocol whose outbound messages can be shared between loops. Any that can be is one.
pub trait SharedProtocol: Protocol<Out<'static>: Clone + Send + Sync> {}

impl<P: Protocol<Out<'static>: Clone + Send + Sync>> SharedProtocol for P {}

/// A set of channels, on any loops, that messages of protocol `P` are broadcast to.
///
/// - One sender's broadcasts reach every member in order. Two senders' may interleave differently on
///   different loops.
/// - A member gets what is broadcast after it joins. It leaves when it closes or upgrades, and first gets
///   what was broadcast until then.
/// - A direct [`write`](super::Context::write) can overtake a broadcast that was made before it. A
///   broadcast never overtakes a direct write.
/// - A member that falls behind holds the publishers back, and if it does not catch up is
///   [disconnected](SlowMember). Nobody sees a gap.
///
/// Clones refer to the same group. An empty group costs a few small allocations.
///
/// ```
/// use eddyline::testing::EmbeddedLoop;
/// use eddyline::{Binary, ChannelGroup, Context, Handler, Pipeline, Result, To, codec::Lines};
///
/// struct Relay(ChannelGroup<Binary>);
///
/// impl Handler for Relay {
///     type Protocol = Binary;
///
///     fn active(&mut self, ctx: &mut Context<Self>) -> Result {
///         ctx.join(&self.0);
///         Ok(())
///     }
///
///     fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
///         ctx.broadcast(&self.0, To::AllBut(ctx.id()), line.to_vec());
///         Ok(())
///     }
/// }
///
/// let (event_loop, room) = (EmbeddedLoop::new(), ChannelGroup::new());
/// let connect = || event_loop.connect(Pipeline::codec(Lines::new()).handler(Relay(room.clone())));
/// let (mut ann, mut bob) = (connect(), connect());
/// ann.send("hi\n");
/// assert_eq!([ann.take_text(), bob.take_text()], ["", "hi\n"]);
/// ```
pub struct ChannelGroup<P: SharedProtocol>(Arc<Shared<P>>);

opaque_debug!(ChannelGroup<P> where P: SharedProtocol);

struct Shared<P: SharedProtocol> {
    lanes: ArcSwap<Vec<Arc<Lane<P>>>>,
    gate: Arc<Gate>,
    members: AtomicUsize,
    skipped: AtomicU64,
    capacity: usize,
    slow_member: SlowMember,
}

/// Who gets a broadcast.
#[derive(Clone)]
#[non_exhaustive]
pub enum To {
    /// Every member.
    All,
    /// Every member but one, usually the sender.
    AllBut(ChannelId),
    /// The members for which this is true. It is called on their loops. See [`To::matching`].
    Matching(Arc<dyn Fn(ChannelId) -> bool + Send + Sync>),
}

opaque_debug!(To);

impl To {
    /// The members for which `test` is true. To decide by a handler's state, use
    /// [`join_with`](super::Context::join_with).
    pub fn matching(test: impl Fn(ChannelId) -> bool + Send + Sync + 'static) -> Self {
        Self::Matching(Arc::new(test))
    }

    #[inline]
    fn includes(&self, member: ChannelId) -> bool {
        match self {
            Self::All => true,
            Self::AllBut(other) => *other != member,
            Self::Matching(test) => test(member),
        }
    }
}

/// What becomes of a member that is so far behind that its group is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlowMember {
    /// Publishers wait for it, as long as it takes half of the group's capacity in each such period.
    /// Otherwise it is aborted with [`CloseReason::TooSlow`](super::CloseReason::TooSlow). So is a member
    /// with a thread of its own whose handler blocks for a whole period.
    DisconnectAfter(Duration),
    /// It misses all that it is behind by, at once. See [`ChannelGroup::skipped`].
    Skip,
}

impl<P: SharedProtocol> ChannelGroup<P> {
    /// A group with a capacity of 1 MiB that disconnects a slow member after 2 s.
    pub fn new() -> Self {
        Self::with_limits(1024 * 1024, SlowMember::DisconnectAfter(Duration::from_secs(2)))
    }

    /// A group that is full when `capacity` bytes of broadcasts wait for the members of any one loop.
    pub fn with_limits(capacity: usize, slow_member: SlowMember) -> Self {
        let (lanes, gate, members, skipped) = Default::default();
        Self(Arc::new(Shared { lanes, gate, members, skipped, capacity, slow_member }))
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.0.members.load(Ordering::Relaxed)
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many deliveries were given up under [`SlowMember::Skip`].
    pub fn skipped(&self) -> u64 {
        self.0.skipped.load(Ordering::Relaxed)
    }

    /// Broadcasts from any thread, without waiting. The message comes back if the group is full. A
    /// handler uses [`Context::broadcast`] instead.
    pub fn broadcast(&self, to: To, message: impl Into<Out<'static, P>>) -> Result<(), Refused<Out<'static, P>>> {
        if self.0.gate.is_shut() {
            return Err(Refused { reason: Refusal::Full, value: message.into() });
        }
        self.publish(None, Envelope::new(to, Some(message.into())));
        Ok(())
    }

    /// Broadcasts, and blocks while the group is full. Waiting on a loop's thread is an error.
    pub fn broadcast_blocking(&self, to: To, message: impl Into<Out<'static, P>>) -> Result {
        offer_blocking(message.into(), |message| self.broadcast(to.clone(), message), || self.room())
    }

    /// Completes when the group is not full.
    pub fn room(&self) -> Promise<()> {
        self.0.gate.wait(|waiters| waiters.promise()).unwrap_or_else(|| Promise::ready(Ok(())))
    }

    /// [Closes](super::ChannelContext::close) every member, behind what this thread has broadcast.
    pub fn close_all(&self) {
        self.publish(None, Envelope::new(To::All, None));
    }

    fn publish(&self, mut cx: Option<&mut LoopContext>, envelope: Envelope<P>) {
        let envelope = Arc::new(envelope);
        for lane in self.0.lanes.load().iter() {
            lane.push(cx.as_deref_mut(), envelope.clone(), self.0.capacity);
        }
    }

    /// The same for all clones, and unique while any member or lane exists.
    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl<H: Handler> Context<'_, H> {
    /// Broadcasts to `group`, which this channel need not belong to. It is never refused: if the group
    /// is then full, this channel stops reading until it has room.
    pub fn broadcast<P: SharedProtocol>(
        &mut self,
        group: &ChannelGroup<P>,
        to: To,
        message: impl Into<Out<'static, P>>,
    ) {
        group.publish(Some(self.cx), Envelope::new(to, Some(message.into())));
        group.0.gate.wait(|waiters| waiters.paused.push(self.pause()));
    }
}

impl<P: SharedProtocol> Default for ChannelGroup<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: SharedProtocol> Clone for ChannelGroup<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
