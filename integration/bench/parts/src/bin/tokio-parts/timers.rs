//! Many timers at once.

use std::pin::Pin;
use std::task::{Context, Waker};

use anyhow::Result;
use bench_parts::tasks::{count_ticks, tick};
use bench_parts::{obey, timers};
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::{Handle, Runtime};
use tokio::time::{Sleep, sleep};
use tokio_util::time::DelayQueue;

/// Sets as many timers as it is told to, cancels them all, and tells how many had been set.
///
/// A `Sleep` joins the wheel when it is first polled, and leaves when it is dropped. It usually
/// lives inside its task, so the boxes here are kept between rounds and cost a timer nothing.
pub fn cancel(runtime: &Runtime) -> Result<()> {
    let _entered = runtime.enter();
    let mut context = Context::from_waker(Waker::noop());
    let mut slots: Vec<Pin<Box<Option<Sleep>>>> = Vec::new();
    obey(|count| {
        slots.resize_with(count, || Box::pin(None));
        let mut pending = 0;
        for (slot, delay) in slots.iter_mut().zip(timers::distant(count)) {
            slot.set(Some(sleep(delay)));
            let timer = slot.as_mut().as_pin_mut().expect("just set");
            pending += usize::from(timer.poll(&mut context).is_pending());
        }
        slots.iter_mut().for_each(|slot| slot.set(None));
        Ok(pending)
    })
}

/// Gives each timer a task, and tells how many fired.
pub fn fire(runtime: &Handle) -> Result<()> {
    obey(|count| {
        let set =
            async move { timers::near(count).for_each(|delay| drop(tokio::spawn(sleep(delay).map(|()| tick())))) };
        count_ticks(count, || Ok(runtime.block_on(runtime.spawn(set))?))
    })
}

pub fn fire_queued(runtime: &Runtime) -> Result<()> {
    let _entered = runtime.enter();
    let mut queue = DelayQueue::new();
    obey(|count| {
        timers::near(count).for_each(|delay| _ = queue.insert((), delay));
        Ok(runtime.block_on(queue.by_ref().count()))
    })
}
