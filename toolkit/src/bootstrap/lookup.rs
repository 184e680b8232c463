//! Looking up names, which blocks, on a pool that the whole process shares.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::LazyLock;

use crate::event_loop::Promise;
use crate::executor::ExecutorGroup;
use crate::{Error, Result};

/// Enough that a few names whose servers do not answer leave room for the rest.
const THREADS: usize = 8;

/// A lookup for each connection of a large burst.
const QUEUE_LIMIT: usize = 64 * 1024;

static POOL: LazyLock<Result<ExecutorGroup>> =
    LazyLock::new(|| ExecutorGroup::builder().name("lookup").threads(THREADS).queue_limit(QUEUE_LIMIT).build());

/// The addresses behind `HOST:PORT`.
pub(super) fn look_up(address: &str) -> Promise<Vec<SocketAddr>> {
    let address = address.to_owned();
    match &*POOL {
        Ok(pool) => pool.submit(move |()| Ok(address.to_socket_addrs()?.collect())),
        Err(error) => Promise::ready(Err(Error::other(error.to_string()))),
    }
}
