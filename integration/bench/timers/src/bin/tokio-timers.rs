//! Sets as many timers as it is told to, cancels them all, and tells how many had been set.
//!
//! A `Sleep` joins the wheel when it is first polled, and leaves when it is dropped. It usually
//! lives inside its task, so the boxes here are kept between rounds and cost a timer nothing.

use std::pin::Pin;
use std::task::{Context, Waker};

use anyhow::Result;
use tokio::runtime::Builder;
use tokio::time::{Sleep, sleep};

fn main() -> Result<()> {
    let runtime = Builder::new_current_thread().enable_time().build()?;
    let _entered = runtime.enter();
    let mut context = Context::from_waker(Waker::noop());
    let mut slots: Vec<Pin<Box<Option<Sleep>>>> = Vec::new();
    bench_timers::obey(|count| {
        slots.resize_with(count, || Box::pin(None));
        let mut pending = 0;
        for (slot, delay) in slots.iter_mut().zip(bench_timers::delays(count)) {
            slot.set(Some(sleep(delay)));
            let timer = slot.as_mut().as_pin_mut().expect("just set");
            pending += usize::from(timer.poll(&mut context).is_pending());
        }
        slots.iter_mut().for_each(|slot| slot.set(None));
        Ok(pending)
    })
}
