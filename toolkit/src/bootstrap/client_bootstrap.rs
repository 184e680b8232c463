//! The settings of outgoing connections.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use super::SocketOptions;
use super::connector::Connector;
use crate::Error;
use crate::channel::Limits;
use crate::event_loop::{Completer, EventLoopGroup, LoopContext, Promise};
use crate::pipeline::{ChannelHandle, ChannelOptions, Handler, Observer, Out, Pipeline};
use crate::support::opaque_debug;

/// Dials connections, and runs the same kind of pipeline on them as a server does. Clones share one
/// memory budget.
///
/// ```
/// use eddyline::{Binary, ClientBootstrap, Context, EventLoopGroup, Handler, Pipeline, Result, codec::Lines};
///
/// struct Print;
///
/// impl Handler for Print {
///     type Protocol = Binary;
///
///     fn read(&mut self, _: &mut Context<Self>, line: &[u8]) -> Result {
///         println!("{}", line.escape_ascii());
///         Ok(())
///     }
/// }
///
/// # let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
/// # let address = listener.local_addr()?;
/// let group = EventLoopGroup::builder().threads(1).build()?;
/// let pipeline = |_: &mut _| Pipeline::codec(Lines::new()).handler(Print);
/// let channel = ClientBootstrap::new().connect(&group, address, pipeline).wait()?;
/// channel.write("hello")?;
/// channel.flushed().wait()?;
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ClientBootstrap {
    pub(super) timeout: Duration,
    pub(super) socket_options: SocketOptions,
    pub(super) channel_options: Arc<ChannelOptions>,
    pub(super) limits: Arc<Limits>,
    pub(super) backoff: (Duration, Duration),
    pub(super) on_retry: Option<Arc<OnRetry>>,
}

type OnRetry = dyn Fn(&Error, Duration) + Send + Sync;

opaque_debug!(ClientBootstrap);

impl Default for ClientBootstrap {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            socket_options: SocketOptions::default(),
            channel_options: Arc::default(),
            limits: Limits::new(usize::MAX, Limits::DEFAULT_BUDGET),
            backoff: (Duration::from_millis(100), Duration::from_secs(10)),
            on_retry: None,
        }
    }
}

impl ClientBootstrap {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long looking up a name and connecting may take together. The default is 10 s.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Changes the options of each connection's socket.
    pub fn socket_options(self, change: impl FnOnce(SocketOptions) -> SocketOptions) -> Self {
        Self { socket_options: change(self.socket_options), ..self }
    }

    /// Changes each channel's limits and timeouts.
    pub fn channel_options(self, change: impl FnOnce(ChannelOptions) -> ChannelOptions) -> Self {
        Self { channel_options: Arc::new(change(*self.channel_options)), ..self }
    }

    /// As [for a server](super::ServerBootstrap::memory_budget). The default is 1 GiB.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { limits: Limits::new(usize::MAX, bytes), ..self }
    }

    /// The delay before [`reconnect`](Self::reconnect) tries again doubles from `first` to `longest`, and
    /// is shortened at random by up to half. The defaults are 100 ms and 10 s.
    pub fn backoff(self, first: Duration, longest: Duration) -> Self {
        let first = first.max(Duration::from_millis(1));
        Self { backoff: (first, longest.max(first)), ..self }
    }

    /// Has [`reconnect`](Self::reconnect) call `report`, on the loop, with each failure and the delay that follows.
    pub fn on_retry(self, report: impl Fn(&Error, Duration) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(report)), ..self }
    }

    /// Connects to `address`, such as `example.org:7000`, on the loop that `group` chooses.
    ///
    /// A name is looked up off the loop. Its addresses are tried in order, each 250 ms after the last or
    /// as soon as that fails. The promise completes when the handler becomes active.
    pub fn connect<H: Handler>(
        &self,
        group: &EventLoopGroup,
        address: impl Display,
        factory: impl FnOnce(&mut LoopContext) -> Pipeline<H> + Send + 'static,
    ) -> Promise<ChannelHandle<H>>
    where
        Out<'static, H::Protocol>: Send,
    {
        let (completer, promise) = Promise::new();
        let (settings, address) = (self.clone(), address.to_string());
        let started = group.assign().and_then(|event_loop| {
            let lease = self.limits.lease().on(&event_loop);
            event_loop.execute(move |cx| Connector::start(cx, settings, address, lease, factory, Some(completer)))?;
            Ok(promise.completed_by(Some(&event_loop)))
        });
        started.unwrap_or_else(|error| Promise::ready(Err(error)))
    }

    /// Like [`connect`](Self::connect), on the loop that `cx` belongs to. A handler gets the result with
    /// [`Context::when`](crate::Context::when).
    pub fn connect_here<H: Handler>(
        &self,
        cx: &mut LoopContext,
        address: impl Display,
        factory: impl FnOnce(&mut LoopContext) -> Pipeline<H> + 'static,
    ) -> Promise<ChannelHandle<H>> {
        let (completer, promise) = Promise::new();
        let lease = self.limits.lease().on(cx.event_loop());
        Connector::start(cx, self.clone(), address.to_string(), lease, factory, Some(completer));
        promise
    }
}

impl<H: Handler> Observer<H> for Option<Completer<ChannelHandle<H>>> {
    fn active(&mut self, _: &mut LoopContext, handle: ChannelHandle<H>) -> bool {
        self.take().into_iter().for_each(|completer| completer.complete(Ok(handle.clone())));
        false
    }

    fn ended(&mut self, _: &mut LoopContext, why: Error) {
        if let Some(completer) = self.take() {
            completer.complete(Err(why));
        }
    }
}
