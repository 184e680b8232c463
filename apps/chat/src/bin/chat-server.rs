//! The chat server. The pattern is explained in the library beside it.

use std::process::ExitCode;

use chat::{Directory, RedisUrl};
use clap::Parser;
use eddyline::cli::{self, ServerArgs};

/// Chat rooms for nc, telnet, chat-client or a browser.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7011")))]
struct Args {
    /// The longest line, not counting its ending
    #[arg(long, env = "EDDYLINE_MAX_LINE", value_name = "SIZE", default_value = "64KiB", value_parser = cli::size)]
    max_line: usize,

    /// Also serve a web page whose members share the rooms
    #[arg(long, env = "EDDYLINE_WEB", value_name = "HOST:PORT", value_parser = cli::address)]
    web: Option<String>,

    /// Share names and rooms with the other servers that use this Redis, such as redis://127.0.0.1:6379
    #[arg(long, env = "EDDYLINE_REDIS", value_name = "URL", hide_env_values = true)]
    redis: Option<RedisUrl>,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { max_line, web, redis, common }| {
        let directory = redis.map_or_else(|| Ok(Directory::default()), Directory::linked)?;
        let members = directory.clone();
        let mut server = common.bootstrap()?.bind(&common.listen, move |_| chat::line_member(&members, max_line))?;
        let mut try_it = "nc {host} {port}".to_owned();
        if let Some(address) = web {
            let members = directory.clone();
            let listener = server.listen(address, move |_| chat::web_visitor(&members, max_line))?;
            try_it += &format!("\nweb page on http://{}", listener.local_addr());
        }
        common.run(server, &try_it)?;
        directory.unlink();
        Ok(())
    })
}
