//! Tasks that do nothing but be counted.

use anyhow::Result;
use bench_parts::obey_in_batches;
use bench_parts::tasks::{BATCH, Caller, count_ticks, tick};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

pub fn execute(runtime: &Handle, caller: Caller) -> Result<()> {
    let queue = |runtime: &Handle| (0..BATCH).for_each(|_| drop(runtime.spawn(async { tick() })));
    obey_in_batches(BATCH, || count_ticks(BATCH, || call(runtime, caller, queue)))
}

pub fn submit(runtime: &Handle, caller: Caller) -> Result<()> {
    let queue = |runtime: &Handle| (0..BATCH).map(|_| runtime.spawn(async { 1 })).collect();
    obey_in_batches(BATCH, || Ok(join(runtime, call(runtime, caller, queue)?)?.into_iter().sum()))
}

/// Waits for the last first, which costs one wake-up.
pub fn join<T>(runtime: &Handle, tasks: Vec<JoinHandle<T>>) -> Result<Vec<T>> {
    runtime.block_on(async {
        let mut values = Vec::with_capacity(tasks.len());
        for task in tasks.into_iter().rev() {
            values.push(task.await?);
        }
        Ok(values)
    })
}

fn call<T: Send + 'static>(runtime: &Handle, caller: Caller, queue: fn(&Handle) -> T) -> Result<T> {
    Ok(match caller {
        Caller::Thread => queue(runtime),
        Caller::Loop => runtime.block_on(runtime.spawn(async move { queue(&Handle::current()) }))?,
    })
}
