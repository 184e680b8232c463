//! The pool for the toolkit's own blocking calls: name lookups, and reading files. It starts on first use.

use std::sync::LazyLock;

use super::ExecutorGroup;
use crate::event_loop::Promise;
use crate::{Error, Result};

/// Enough that a few names whose servers do not answer leave room for the rest.
const THREADS: usize = 8;

/// Each channel has at most one such job, so this is above any number that can be open.
const QUEUE_LIMIT: usize = 1 << 24;

static POOL: LazyLock<Result<ExecutorGroup>> =
    LazyLock::new(|| ExecutorGroup::builder().name("eddyline-io").threads(THREADS).queue_limit(QUEUE_LIMIT).build());

pub(crate) fn submit_shared<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Promise<T> {
    match &*POOL {
        Ok(pool) => pool.submit(|()| job()),
        Err(error) => Promise::ready(Err(Error::other(error.to_string()))),
    }
}
