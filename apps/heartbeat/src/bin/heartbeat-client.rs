//! A client that stays connected: the same kind of pipeline as a server's, dialled again with jittered
//! back-off whenever it ends.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use eddyline::codec::Lines;
use eddyline::{Binary, ClientBootstrap, Context, EventLoopGroup, Handler, Idle, Pipeline, Result};
use eddyline::{Shutdown, ShutdownSignal, cli};

/// Answers a heartbeat server's pings, and reconnects when the connection is lost.
#[derive(Parser)]
#[command(name = "heartbeat-client", version)]
struct Args {
    /// The server
    #[arg(value_name = "HOST:PORT", env = "EDDYLINE_SERVER", default_value = "127.0.0.1:7009", value_parser = cli::address)]
    server: String,

    /// How much silence means that the server is dead
    #[arg(long, env = "EDDYLINE_IDLE_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = cli::positive_duration)]
    idle_timeout: Duration,
}

fn main() -> ExitCode {
    cli::main(|Args { server, idle_timeout }| {
        let (signal, group) = (ShutdownSignal::install()?, EventLoopGroup::builder().threads(1).build()?);
        let connection = ClientBootstrap::new()
            .channel_options(|options| options.idle_timeout(Idle::Read, idle_timeout))
            .on_retry(|error, delay| say(format_args!("{error}; trying again in {delay:.0?}")))
            .reconnect(&group, server, |_| Pipeline::codec(Lines::new()).handler(Answer))?;
        signal.wait();
        connection.stop();
        group.shutdown(Shutdown::default());
        Ok(())
    })
}

struct Answer;

impl Handler for Answer {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        say(format_args!("connected to {}", ctx.peer_addr()));
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
        say(format_args!("{}", line.escape_ascii()));
        if line == b"PING" {
            ctx.write("PONG");
        }
        Ok(())
    }
}

/// Unlike `println!`, it carries on if nobody reads stdout.
fn say(line: std::fmt::Arguments<'_>) {
    let _ = writeln!(stdout(), "{line}");
}
