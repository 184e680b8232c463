//! The settings of a server.

use std::fmt::Display;

use rustix::process::{Resource, getrlimit};

use super::base_layers::BaseLayers;
use super::{AcceptFilter, ListenerOptions, Server, SocketOptions};
use crate::channel::Limits;
use crate::event_loop::{EventLoopGroup, LoopContext, Shutdown};
use crate::pipeline::{ChannelOptions, Pipeline};
use crate::selector::open_descriptors;
use crate::{ExecutorGroup, Metrics, Result};

/// Describes a server and starts it.
///
/// ```
/// use eddyline::{Binary, Context, Handler, Pipeline, Result, ServerBootstrap, codec::Raw};
///
/// struct Echo;
///
/// impl Handler for Echo {
///     type Protocol = Binary;
///
///     fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
///         ctx.write(bytes);
///         Ok(())
///     }
/// }
///
/// let server = ServerBootstrap::new().bind("127.0.0.1:0", |_| Pipeline::codec(Raw).handler(Echo))?;
/// println!("listening on {}", server.local_addr());
/// # let stop_now = true; if stop_now { server.shutdown(); return Ok(()); }
/// server.run_until_signal()?;
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ServerBootstrap {
    groups: Option<(EventLoopGroup, EventLoopGroup)>,
    max_connections: Option<usize>,
    dials_per_connection: usize,
    memory_budget: Option<usize>,
    pub(super) listener_options: ListenerOptions,
    pub(super) socket_options: SocketOptions,
    pub(super) channel_options: ChannelOptions,
    pub(super) shutdown: Shutdown,
    pub(super) pools: Metrics,
    pub(super) layers: BaseLayers,
    pub(super) accept_filter: AcceptFilter,
}

impl ServerBootstrap {
    /// The defaults: one boss loop, and twice as many workers as there are cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Accepts on `bosses` and serves on `workers`. Each listener takes one boss loop.
    pub fn groups(self, bosses: &EventLoopGroup, workers: &EventLoopGroup) -> Self {
        Self { groups: Some((bosses.clone(), workers.clone())), ..self }
    }

    /// Accepts and serves on one group.
    pub fn group(self, group: &EventLoopGroup) -> Self {
        self.groups(group, group)
    }

    /// Makes a pool part of the server: its shutdown waits for the pool's jobs, and its metrics have them.
    pub fn executors<S>(self, executors: &ExecutorGroup<S>) -> Self {
        Self { pools: self.pools.executors(executors), ..self }
    }

    /// The most channels at once, over all of the server's listeners. Further connections wait in the
    /// backlog. The default is what fits in 15/16 of the descriptors that are free at the start.
    pub fn max_connections(self, count: usize) -> Self {
        Self { max_connections: Some(count), ..self }
    }

    /// How many connections each channel dials, as a proxy's does one. The default cap leaves descriptors for them.
    pub fn dials_per_connection(self, count: u8) -> Self {
        Self { dials_per_connection: count.into(), ..self }
    }

    /// The most bytes that all of the server's channels may keep in buffers. Past it the channel that
    /// holds the most is closed, and nothing is accepted until it has been. The default is 1 GiB.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { memory_budget: Some(bytes), ..self }
    }

    /// Changes the options of the listening sockets.
    pub fn listener_options(self, change: impl FnOnce(ListenerOptions) -> ListenerOptions) -> Self {
        Self { listener_options: change(self.listener_options), ..self }
    }

    /// Changes the options of each connection's socket.
    pub fn socket_options(self, change: impl FnOnce(SocketOptions) -> SocketOptions) -> Self {
        Self { socket_options: change(self.socket_options), ..self }
    }

    /// Changes each channel's limits and timeouts.
    pub fn channel_options(self, change: impl FnOnce(ChannelOptions) -> ChannelOptions) -> Self {
        Self { channel_options: change(self.channel_options), ..self }
    }

    /// How long [`Server::shutdown`] may take.
    pub fn shutdown(self, shutdown: Shutdown) -> Self {
        Self { shutdown, ..self }
    }

    /// Starts a server with one listener. See [`Server::listen`].
    pub fn bind<H>(
        self,
        address: impl Display,
        factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static,
    ) -> Result<Server> {
        let mut server = self.start()?;
        server.listen(address, factory)?;
        Ok(server)
    }

    /// Starts a server that has no listener yet.
    pub fn start(self) -> Result<Server> {
        let (bosses, workers) = match self.groups.clone() {
            Some(groups) => groups,
            None => (EventLoopGroup::builder().name("boss").threads(1).build()?, EventLoopGroup::new()?),
        };
        let max_connections = self.max_connections.unwrap_or_else(|| {
            let descriptors = getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok());
            descriptors.map_or(usize::MAX, |limit: usize| {
                let free = limit.saturating_sub(open_descriptors());
                let each = workers.transport().descriptors_per_channel() + self.dials_per_connection;
                ((free - free / 16) / each).max(1)
            })
        });
        let limits = Limits::new(max_connections, self.memory_budget.unwrap_or(Limits::DEFAULT_BUDGET));
        Ok(Server { settings: self, bosses, workers, limits, listeners: Vec::new() })
    }
}
