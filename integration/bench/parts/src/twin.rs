//! The subcommands that both programs have.

use std::net::SocketAddr;

use crate::tasks::Caller;

#[derive(clap::Subcommand)]
pub enum Twin {
    Bytes,
    Vec,
    String,
    Proxied,
    Delimited,
    FixedLength,
    LengthPrefixed,
    Defer {
        in_flight: usize,
    },
    Offload {
        in_flight: usize,
    },
    Blocking,
    Execute {
        caller: Caller,
    },
    Submit {
        caller: Caller,
    },
    Handle {
        threads: u8,
    },
    Dial {
        #[arg(long)]
        upstream: SocketAddr,
    },
    CancelTimers,
    FireTimers,
}
