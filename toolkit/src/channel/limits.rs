//! What all the channels of a server share: a cap on their number and a budget for their buffers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::Place;
use crate::event_loop::{EventLoop, LoopContext, SourceId};
use crate::pipeline::{ChannelId, CloseReason, Endpoint};
use crate::support::lock;

/// Buffers count in whole units of this, rounded down. Less is covered by the connection cap, and
/// spares a small unfinished frame the ledger's lock.
const UNIT: usize = 1024;

pub(crate) struct Limits {
    max_connections: usize,
    connections: AtomicUsize,
    /// How many silent channels are asked to give up their places.
    room_wanted: AtomicUsize,
    /// In units.
    budget: usize,
    ledger: Mutex<Ledger>,
}

/// The channels that keep buffers between turns. A busy, healthy channel is rarely among them.
#[derive(Default)]
struct Ledger {
    /// The next to be shed is last. Among equals that is the one who has held for longest, so that a frame
    /// that is still arriving outlives those that never will.
    holders: BTreeMap<Rank, (ChannelId, EventLoop)>,
    ranks: BTreeMap<ChannelId, Rank>,
    entries_made: u64,
    units: usize,
    /// Holders that were picked to be closed, and whose loops have yet to do it.
    doomed: BTreeSet<ChannelId>,
}

/// A holder's units, and the number of the entry that recorded them.
type Rank = (u32, Reverse<u64>);

impl Limits {
    /// Holds several dozen frames of the largest default size, and fits a small server.
    pub(crate) const DEFAULT_BUDGET: usize = 1 << 30;

    pub(crate) fn new(max_connections: usize, budget: usize) -> Arc<Self> {
        Arc::new(Self {
            max_connections,
            connections: 0.into(),
            room_wanted: 0.into(),
            budget: budget / UNIT,
            ledger: Mutex::default(),
        })
    }

    /// Takes one place under the connection cap, or says why there is none.
    pub(crate) fn admit(self: &Arc<Self>) -> Result<Lease, &'static str> {
        if !lock(&self.ledger).doomed.is_empty() {
            return Err("the memory budget is spent");
        }
        let one_more = |count| (count < self.max_connections).then_some(count + 1);
        match self.connections.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more) {
            Ok(_) => Ok(Lease { counted: true, limits: self.clone(), event_loop: None, units: 0, place: None }),
            Err(_) => Err("the connection limit is reached"),
        }
    }

    /// For a connection that the cap does not count.
    pub(crate) fn lease(self: &Arc<Self>) -> Lease {
        Lease { counted: false, limits: self.clone(), event_loop: None, units: 0, place: None }
    }

    /// Asks for `places` from now on, and returns how much of the last request was not met.
    pub(crate) fn want_room(&self, places: usize) -> usize {
        self.room_wanted.swap(places, Ordering::Relaxed)
    }

    pub(crate) fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    pub(crate) fn buffered_bytes(&self) -> usize {
        lock(&self.ledger).units * UNIT
    }
}

/// One channel's share of the limits, given back when it is dropped.
pub(crate) struct Lease {
    limits: Arc<Limits>,
    event_loop: Option<EventLoop>,
    units: u32,
    counted: bool,
    /// Under the cap on its peer's connections, if there is one.
    pub(crate) place: Option<Box<Place>>,
}

impl Lease {
    /// Counts the channel toward `event_loop` at once, so that the next choice of a loop sees it.
    pub(crate) fn on(mut self, event_loop: &EventLoop) -> Self {
        event_loop.add_connection();
        self.event_loop = Some(event_loop.clone());
        self
    }

    /// Records that the channel keeps `bytes`. If that spends the budget, the largest holders are
    /// closed. Returns whether this channel may go on.
    #[inline]
    pub(super) fn charge(&mut self, cx: &mut LoopContext, source: SourceId, bytes: usize) -> bool {
        let units = (bytes / UNIT).try_into().unwrap_or(u32::MAX);
        units == self.units || self.recharge(cx, source, units)
    }

    #[inline]
    pub(super) fn is_room_wanted(&self) -> bool {
        self.counted && self.limits.room_wanted.load(Ordering::Relaxed) > 0
    }

    /// Returns whether this channel's place is still one of those wanted.
    pub(super) fn give_room(&self) -> bool {
        self.limits
            .room_wanted
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |wanted| wanted.checked_sub(1))
            .is_ok()
    }

    /// Must come before the drop of a lease that was ever charged.
    pub(super) fn release(&mut self, source: SourceId) {
        if let Some(event_loop) = self.event_loop.as_ref().filter(|_| self.units > 0) {
            let (id, mut ledger) = (ChannelId::new(event_loop, source), lock(&self.limits.ledger));
            self.units = 0;
            ledger.remove(id);
            ledger.doomed.remove(&id);
        }
    }

    fn recharge(&mut self, cx: &mut LoopContext, source: SourceId, units: u32) -> bool {
        let id = ChannelId::new(cx.event_loop(), source);
        let mut ledger = lock(&self.limits.ledger);
        if ledger.doomed.contains(&id) {
            return false;
        }
        ledger.remove(id);
        self.units = units;
        if units > 0 {
            ledger.insert(id, units, cx.event_loop());
        }
        while ledger.units > self.limits.budget
            && let Some((victim, event_loop)) = ledger.holders.values().next_back().cloned()
        {
            ledger.remove(victim);
            ledger.doomed.insert(victim);
            event_loop.post(move |cx| shed(cx, victim.source));
        }
        // Whoever grows closes its own loop's victims now, since a whole turn could read far more.
        let here: Vec<_> = ledger.doomed.iter().filter(|victim| victim.event_loop == id.event_loop).copied().collect();
        drop(ledger);
        if !here.is_empty() {
            cx.warn(format_args!("the memory budget is spent: closing the channels that hold the most"));
        }
        here.iter().for_each(|victim| shed(cx, victim.source));
        !here.contains(&id)
    }
}

impl Ledger {
    fn insert(&mut self, id: ChannelId, units: u32, event_loop: &EventLoop) {
        self.entries_made += 1;
        let rank = (units, Reverse(self.entries_made));
        self.holders.insert(rank, (id, event_loop.clone()));
        self.ranks.insert(id, rank);
        self.units += units as usize;
    }

    fn remove(&mut self, id: ChannelId) {
        if let Some(rank @ (units, _)) = self.ranks.remove(&id) {
            self.holders.remove(&rank);
            self.units -= units as usize;
        }
    }
}

fn shed(cx: &mut LoopContext, victim: SourceId) {
    cx.reach(victim, |endpoint: &mut Endpoint, _| endpoint.state.abort(CloseReason::OverBudget));
    cx.run_source(victim);
}

impl Drop for Lease {
    fn drop(&mut self) {
        // First, so that whoever sees the count fall finds the place free.
        self.place = None;
        if let Some(event_loop) = &self.event_loop {
            event_loop.remove_connection();
        }
        self.limits.connections.fetch_sub(self.counted.into(), Ordering::Relaxed);
    }
}
