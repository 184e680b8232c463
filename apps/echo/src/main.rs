//! The smallest server: a bootstrap, a boss that accepts, and workers that run one handler per connection.
//!
//! The handler only says what to reply. Batching, backpressure and sending what is owed after the
//! client's FIN are the toolkit's defaults.

use std::process::ExitCode;

use clap::Parser;
use eddyline::cli::{self, ServerArgs};
use eddyline::codec::Raw;
use eddyline::{Binary, Context, Handler, Pipeline, Result};

/// Sends back every byte it receives.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7007")))]
#[command(mut_arg("idle_timeout", |flag| flag.default_value("10m")))]
struct Args {
    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { common }| {
        let server = common.bootstrap()?.bind(&common.listen, |_| pipeline())?;
        common.run(server, "nc {host} {port}")
    })
}

fn pipeline() -> Pipeline<Echo> {
    Pipeline::codec(Raw).handler(Echo)
}

struct Echo;

impl Handler for Echo {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
        ctx.write(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    #[test]
    fn bytes_come_back_and_fin_follows_the_clients() {
        let mut channel = EmbeddedChannel::new(pipeline());
        channel.send(b"any \xff bytes");
        channel.close_input();
        assert_eq!(channel.take_bytes(), b"any \xff bytes");
        assert!(channel.is_output_closed());
    }
}
