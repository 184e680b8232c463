//! A protocol-server toolkit with Netty's thread model.
//!
//! You write a [`Codec`] (or pick one from [`codec`]) and a [`Handler`], and give a [`ServerBootstrap`]
//! a function that puts them in a [`Pipeline`]. Each connection then lives on one [`EventLoop`] of an
//! [`EventLoopGroup`], and gets batching, backpressure, ordering and a clean close without asking.
//!
//! ```no_run
//! use eddyline::{Binary, Context, Handler, Pipeline, Result, ServerBootstrap, codec::Lines};
//!
//! struct Shout;
//!
//! impl Handler for Shout {
//!     type Protocol = Binary;
//!
//!     fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
//!         ctx.write(line.to_ascii_uppercase());
//!         Ok(())
//!     }
//! }
//!
//! fn main() -> Result {
//!     let server = ServerBootstrap::new().bind("127.0.0.1:7000", |_| Pipeline::codec(Lines::new()).handler(Shout))?;
//!     server.run_until_signal().map(drop)
//! }
//! ```
//!
//! [`testing`] runs pipelines without sockets. The `cli` feature adds the flags that servers share.

// Each module imports only from those above it.
mod address;
mod copying;
mod error;
mod support;

mod selector;

mod event_loop;

mod executor;

mod pipeline;

mod metrics;

mod channel;

mod datagram;

mod bootstrap;

pub mod codec;

pub mod layer;
mod relay;

#[cfg(feature = "http")]
mod metrics_endpoint;

#[cfg(feature = "cli")]
pub mod cli;
pub mod testing;

pub use address::Address;
pub use bootstrap::{
    AcceptFilter, ClientBootstrap, Listener, ListenerOptions, Reconnect, Server, ServerBootstrap, ShutdownSignal,
    ShutdownTrigger, SocketOptions, activated_sockets,
};
pub use bytes::{self, Bytes};
pub use datagram::{DatagramContext, DatagramHandle, DatagramHandler, DatagramPeer};
pub use error::{Error, Refusal, Refused, Result};
pub use event_loop::{
    Chooser, Completer, EventLoop, EventLoopGroup, EventLoopGroupBuilder, LeastConnections, LoopContext, LoopLocal,
    Promise, Repeat, RoundRobin, SelectStrategy, Shutdown, ShutdownReport, Timer, TimerId,
};
pub use executor::{ExecutorGroup, ExecutorGroupBuilder};
pub use metrics::{LoopMetrics, Metrics, PoolMetrics, Snapshot};
pub use pipeline::{
    Binary, Blocking, BlockingContext, BlockingHandler, ChannelContext, ChannelGroup, ChannelHandle, ChannelId,
    ChannelOptions, CloseReason, Codec, CodecState, Context, Deferred, FileRegion, Handler, Idle, In, Job, Layer,
    LayerContext, Leftover, Out, Output, OwnedProtocol, PauseGuard, Payload, Pipeline, PipelineBuilder, Protocol,
    SharedProtocol, SlowMember, Stack, Stage, StageContext, StageWriter, Text, To,
};
pub use relay::Relay;
pub use selector::Transport;
pub use socket2;
