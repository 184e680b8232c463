//! Pipelines: byte layers, then one codec, then typed stages, then one handler.
//!
//! Nothing here sees a socket or reads the system's clock.
//!
//! - All of a channel's callbacks run on its loop, and none is ever re-entered: what a callback asks
//!   for is recorded, and done once it has returned.
//! - A handler that got `active` gets `closed` exactly once.
//! - An unhandled error or a panic closes that channel only.

mod blocking;
mod builder;
mod channel_context;
mod close_reason;
mod codec;
mod codec_state;
mod context;
mod defer;
mod driver;
mod endpoint;
mod file;
mod flags;
mod footprint;
mod forward;
mod group;
mod handle;
mod handler;
mod held;
mod inbound;
mod layer;
mod layers;
mod mailbox;
mod observer;
mod offload;
mod options;
mod output;
mod payload;
mod protocol;
mod remote;
mod stack;
mod stage;
mod state;
mod steps;
mod target;
mod wire;

pub use blocking::{Blocking, BlockingContext, BlockingHandler};
pub use builder::{Pipeline, PipelineBuilder};
pub use channel_context::{ChannelContext, ChannelId};
pub use close_reason::CloseReason;
pub use codec::{Codec, CodecState};
pub use context::Context;
pub use defer::Deferred;
pub(crate) use endpoint::Endpoint;
pub use file::FileRegion;
pub(crate) use flags::Flags;
pub(crate) use forward::BULK;
pub use group::{ChannelGroup, SharedProtocol, SlowMember, To};
pub use handle::ChannelHandle;
pub use handler::{Handler, Idle};
pub use layer::{Layer, LayerContext, Leftover};
pub(crate) use observer::Observer;
pub use offload::Job;
pub use options::ChannelOptions;
pub(crate) use output::IN_PLACE_FROM;
pub use output::Output;
pub use payload::Payload;
pub use protocol::{Binary, In, Out, OwnedProtocol, Protocol, Text};
pub use remote::PauseGuard;
pub use stack::Stack;
pub use stage::{Stage, StageContext, StageWriter};
pub(crate) use state::Ends;
