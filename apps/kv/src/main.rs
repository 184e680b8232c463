//! Your own codec, and state that is sharded over the loops instead of locked.
//!
//! - `resp` is the codec.
//! - `shard` is one loop's share of the keys, each stored as a `pair`. Only that loop touches it.
//! - `command` says what each command does to which keys.
//! - `connection` runs a command at once if its key is on this loop, and otherwise sends batches to the
//!   other loops and puts their answers back in order.

mod batch;
mod command;
mod connection;
mod inline;
mod pair;
mod resp;
mod shard;

use std::process::ExitCode;

use clap::Parser;
use connection::Keyspace;
use eddyline::cli::{self, ServerArgs};

/// Redis clients write a whole pipeline before they read a reply, so pausing them early would deadlock.
/// One that gets this far ahead is paused, and closed if it then reads nothing for the stall timeout.
const UNREAD_REPLIES: usize = 256 * 1024 * 1024;

/// An in-memory store for Redis clients.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7012")))]
struct Args {
    /// Memory for keys and values; past it a write gets an error
    #[arg(long, env = "EDDYLINE_MAX_MEMORY", value_name = "SIZE", default_value = "1GiB", value_parser = cli::size)]
    max_memory: usize,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { max_memory, common }| {
        let bootstrap =
            common.bootstrap()?.channel_options(|options| options.water_marks(UNREAD_REPLIES / 2, UNREAD_REPLIES));
        let mut server = bootstrap.start()?;
        let keyspace = Keyspace::new(server.workers().loops(), max_memory);
        server.listen(&common.listen, move |cx| keyspace.pipeline(cx))?;
        common.run(server, "redis-cli -h {host} -p {port}")
    })
}

#[cfg(test)]
mod tests;
