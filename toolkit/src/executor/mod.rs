//! A bounded pool of threads for work that blocks.
//!
//! - Jobs start in the order they were queued, and no job is tied to a thread, so a slow one delays
//!   nothing while a thread is free.
//! - Whoever submits a job always gets a result, also after a panic or a shutdown.
//! - A job that waits for a slow peer gives up its place in the pool meanwhile.

mod group;
mod pool;
mod shared;

pub use group::{ExecutorGroup, ExecutorGroupBuilder};
pub(crate) use pool::{AnyPool, Overflow, while_blocked};
pub(crate) use shared::submit_shared;
