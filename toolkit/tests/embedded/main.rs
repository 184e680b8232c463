//! The pipeline's promises, checked through the public API on memory and a manual clock.

mod backpressure;
mod blocking;
mod changes;
mod closing;
mod deferring;
mod failures;
mod files;
mod first_bytes;
mod groups;
mod large_replies;
mod logging;
mod owed;
mod probe;
mod proxy_protocol;
mod rate_limit;
mod resets;
mod stages;
mod timers;
#[cfg(feature = "tls")]
mod tls;
