//! Loops that are started for one channel and end with it.

use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use slab::Slab;

use super::counters::Counters;
use super::group::Settings;
use super::{EventLoop, LoopContext, Rundown};
use crate::selector::Transport;
use crate::support::lock;
use crate::{Error, Refusal, Result};

/// A group's dedicated loops.
#[derive(Default)]
pub(crate) struct Dedicated {
    pub(crate) loops: Slab<EventLoop>,
    /// The sums of those that have ended.
    pub(crate) retired: Box<Counters>,
    /// A shutdown has begun.
    pub(super) closed: bool,
}

/// Takes a dedicated loop out of its group, however its thread ends or fails to start.
struct Place {
    rundown: Arc<Rundown>,
    slot: usize,
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut dedicated = lock(&self.rundown.dedicated);
        let event_loop = dedicated.loops.remove(self.slot);
        dedicated.retired.absorb(event_loop.counters());
        drop(dedicated);
        self.rundown.one_less_busy();
    }
}

/// Starts a loop that waits for a first task, and ends once it has no source left.
pub(super) fn start(rundown: &Arc<Rundown>, settings: &Settings) -> Result<EventLoop> {
    let failed = |error| Error::io("cannot start a channel's thread", error);
    let mut dedicated = lock(&rundown.dedicated);
    if dedicated.closed {
        return Err(Refusal::Stopped.into());
    } else if dedicated.loops.len() >= settings.max_channel_threads {
        return Err(Error::other(format!("the limit of {} channel threads is reached", settings.max_channel_threads)));
    }
    let ((selector, waker), slot) = (Transport::open_dedicated().map_err(failed)?, dedicated.loops.vacant_key());
    let event_loop =
        EventLoop::new(format!("{}-channel", settings.name), slot, waker, Transport::ThreadPerChannel, true);
    event_loop.0.home.get_or_init(|| rundown.loops[slot % rundown.loops.len()].clone());
    dedicated.loops.insert(event_loop.clone());
    rundown.one_more_busy();
    drop(dedicated);

    let (place, running) = (Place { rundown: rundown.clone(), slot }, rundown.running());
    let run = settings.runner(event_loop.clone(), selector, Arc::new(Transport::open_dedicated), None);
    let thread = thread::Builder::new().name(event_loop.name().to_owned());
    let run = move || {
        run();
        drop((place, running));
    };
    thread.spawn(run).map_err(failed)?;
    Ok(event_loop)
}

impl LoopContext {
    /// Keeps a dedicated loop from ending while the value exists.
    pub(crate) fn keep_alive(&self) -> Rc<()> {
        self.keepers.clone()
    }

    /// Whether this is a dedicated loop that has had its channel and is done with it.
    pub(super) fn has_served(&self) -> bool {
        self.event_loop.is_dedicated()
            && self.has_run_a_task
            && self.sources.is_empty()
            && (Rc::strong_count(&self.keepers) == 1 || self.drain.is_some())
    }
}
