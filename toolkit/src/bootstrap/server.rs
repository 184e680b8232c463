//! A running server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{ClientBootstrap, Listener, ServerBootstrap, ShutdownSignal};
use crate::channel::Limits;
use crate::event_loop::{EventLoopGroup, Shutdown, ShutdownReport};
use crate::support::opaque_debug;
use crate::{Address, Metrics, Result};

/// How long to wait for a boss loop to close its listener. Only a blocked one takes more than a moment.
const CLOSE_LISTENER: Duration = Duration::from_secs(1);

/// A pool gets this long even when the loops have used up the timeout, so that a job about to end is not abandoned.
const POOL_GRACE: Duration = Duration::from_millis(250);

/// Listeners that share their groups, a connection cap and a memory budget.
///
/// Dropping it closes the listeners, and stops at once any group that nothing else refers to.
///
/// ```
/// # use eddyline::{Pipeline, Result, ServerBootstrap};
/// fn serve(public: fn() -> Pipeline, admin: fn() -> Pipeline) -> Result {
///     let mut server = ServerBootstrap::new().start()?;
///     server.listen("127.0.0.1:7000", move |_| public())?;
///     server.listen("unix:admin.sock", move |_| admin())?;
///     server.run_until_signal().map(drop)
/// }
/// ```
#[must_use = "dropping the server stops it"]
pub struct Server {
    pub(super) settings: ServerBootstrap,
    pub(super) bosses: EventLoopGroup,
    pub(super) workers: EventLoopGroup,
    pub(super) limits: Arc<Limits>,
    pub(super) listeners: Vec<Listener>,
}

opaque_debug!(Server);

impl Server {
    /// The listeners, in the order they were added.
    pub fn listeners(&self) -> &[Listener] {
        &self.listeners
    }

    /// The first listener's address, with the real port if port 0 was asked for.
    pub fn local_addr(&self) -> &Address {
        self.listeners.first().map_or(&Address::Unnamed, Listener::local_addr)
    }

    /// The group that the channels run on.
    pub fn workers(&self) -> &EventLoopGroup {
        &self.workers
    }

    /// A bootstrap for connections that the server's handlers dial. They get its socket and channel options
    /// and share its memory budget.
    pub fn client(&self) -> ClientBootstrap {
        let (socket_options, channel_options) =
            (self.settings.socket_options.clone(), self.settings.channel_options.into());
        ClientBootstrap { socket_options, channel_options, limits: self.limits.clone(), ..ClientBootstrap::new() }
    }

    /// How many accepted connections are open.
    pub fn connections(&self) -> usize {
        self.limits.connections()
    }

    /// How much of the memory budget is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.limits.buffered_bytes()
    }

    /// The server's loops and pools, to take snapshots of from any thread.
    pub fn metrics(&self) -> Metrics {
        self.settings.pools.clone().group(&self.bosses).group(&self.workers)
    }

    /// Blocks until SIGTERM or SIGINT, then shuts down gracefully. A second signal ends the process.
    pub fn run_until_signal(self) -> Result<ShutdownReport> {
        ShutdownSignal::install()?.wait();
        Ok(self.shutdown())
    }

    /// Stops accepting, then [shuts down](EventLoopGroup::shutdown) the server's groups, with whatever
    /// else runs on them, and last its pools.
    pub fn shutdown(mut self) -> ShutdownReport {
        let (began, limits) = (Instant::now(), self.settings.shutdown);
        let remaining = || Shutdown { timeout: limits.timeout.saturating_sub(began.elapsed()), ..limits };
        self.close_listeners();
        self.bosses.begin_shutdown(remaining());
        let mut report = self.workers.shutdown(remaining());
        if !self.bosses.is(&self.workers) {
            let bosses = self.bosses.shutdown(remaining());
            report.forced_channels += bosses.forced_channels;
            report.stuck_loops += bosses.stuck_loops;
        }
        // An idle pool still needs a moment to drop its threads' state.
        let pools = self.settings.pools.pools.iter();
        report.abandoned_jobs = pools.map(|pool| pool.shutdown(remaining().timeout.max(POOL_GRACE))).sum();
        report
    }

    fn close_listeners(&mut self) {
        let closing: Vec<_> = self.listeners.drain(..).map(|listener| listener.close()).collect();
        // It fails if the loop has stopped, which closed the listener too, or if this is a loop's thread.
        closing.into_iter().for_each(|closed| drop(closed.wait_timeout(CLOSE_LISTENER)));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close_listeners();
    }
}
