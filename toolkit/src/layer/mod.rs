//! Ready-made [layers](crate::Layer), and ways to choose a connection's pipeline.
//!
//! - Each works under every codec. Add one to a [pipeline](crate::PipelineBuilder::layer), to all of a
//!   [bootstrap's](crate::ServerBootstrap::layer), or to a [live channel](crate::Context::add_layer).
//! - Whatever waits for the peer before the handler starts has a deadline and a size limit.
//!
//! TLS needs the `tls` feature.

mod first_bytes;
mod logging;
mod proxy_protocol;
mod rate_limit;
#[cfg(feature = "tls")]
mod tls;

use std::time::Duration;

pub use first_bytes::FirstBytes;
pub use logging::Logging;
pub use proxy_protocol::ProxyProtocol;
pub use rate_limit::RateLimit;
#[cfg(feature = "tls")]
pub use tls::{Tls, TlsAcceptor, TlsAcceptorBuilder, TlsConnector, TlsConnectorBuilder, by_alpn};

use crate::Error;

/// Room for a few lost packets on a slow link, and too little to hold a connection for free.
const OPENING_TIMEOUT: Duration = Duration::from_secs(10);

/// The peer's fault, unlike [`Error::TimedOut`], so that a port scan does not fill the log.
fn too_slow(what: &str, timeout: Duration) -> Error {
    Error::malformed(format!("{what} took longer than {timeout:?}"))
}
