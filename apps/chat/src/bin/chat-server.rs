//! The chat server. The pattern is explained in the library beside it.

use std::process::ExitCode;

use chat::{Directory, RedisUrl};
use clap::Parser;
use eddyline::cli::{self, ServerArgs};

/// Chat rooms for nc, telnet or chat-client.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7011")))]
struct Args {
    /// The longest line, not counting its ending
    #[arg(long, env = "EDDYLINE_MAX_LINE", value_name = "SIZE", default_value = "64KiB", value_parser = cli::size)]
    max_line: usize,

    /// Share names and rooms with the other servers that use this Redis, such as redis://127.0.0.1:6379
    #[arg(long, env = "EDDYLINE_REDIS", value_name = "URL", hide_env_values = true)]
    redis: Option<RedisUrl>,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { max_line, redis, common }| {
        let directory = redis.map_or_else(|| Ok(Directory::default()), Directory::linked)?;
        let members = directory.clone();
        let server = common.bootstrap()?.bind(&common.listen, move |_| chat::line_member(&members, max_line))?;
        common.run(server, "nc {host} {port}")?;
        directory.unlink();
        Ok(())
    })
}
