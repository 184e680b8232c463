//! Idle detection: the channel says when the peer has been silent, and the handler counts the misses.
//!
//! A message only stamps a time, so ten thousand connections cost nothing between beats.

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use eddyline::cli::{self, ServerArgs};
use eddyline::codec::Lines;
use eddyline::{Binary, Context, Handler, Idle, Pipeline, Result};

/// Sends PING to a silent client, and BYE to one that does not answer. Other lines come back.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7009")))]
struct Args {
    /// How much silence earns a PING
    #[arg(long, env = "EDDYLINE_INTERVAL", value_name = "DURATION", default_value = "5s", value_parser = cli::positive_duration)]
    interval: Duration,

    /// How many pings may go unanswered
    #[arg(long, env = "EDDYLINE_MISSES", value_name = "N", default_value_t = 3)]
    misses: u32,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { interval, misses, common }| {
        let bootstrap = common.bootstrap()?.channel_options(|options| options.idle_timeout(Idle::Read, interval));
        let server = bootstrap.bind(&common.listen, move |_| pipeline(misses))?;
        common.run(server, "nc {host} {port}")
    })
}

fn pipeline(misses: u32) -> Pipeline<Heartbeat> {
    Pipeline::codec(Lines::new()).handler(Heartbeat { misses, unanswered: 0 })
}

struct Heartbeat {
    misses: u32,
    unanswered: u32,
}

impl Handler for Heartbeat {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
        self.unanswered = 0;
        if !line.trim_ascii().eq_ignore_ascii_case(b"PONG") {
            ctx.write(line);
        }
        Ok(())
    }

    fn idle(&mut self, ctx: &mut Context<Self>, idle: Idle) -> Result {
        if idle == Idle::Read && self.unanswered < self.misses {
            self.unanswered += 1;
            ctx.write("PING");
        } else {
            say_bye(ctx);
        }
        Ok(())
    }

    /// Pings and their answers could keep the channel from ever being quiet.
    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        say_bye(ctx);
        Ok(())
    }
}

fn say_bye(ctx: &mut Context<Heartbeat>) {
    ctx.write("BYE");
    ctx.close();
}

#[cfg(test)]
mod tests {
    use eddyline::ChannelOptions;
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    const INTERVAL: Duration = Duration::from_secs(5);

    fn connect() -> EmbeddedChannel<Heartbeat> {
        EmbeddedChannel::with_options(pipeline(3), ChannelOptions::default().idle_timeout(Idle::Read, INTERVAL))
    }

    #[test]
    fn a_silent_client_gets_three_pings_then_bye() {
        let mut channel = connect();
        for line in ["PING\n", "PING\n", "PING\n", "BYE\n"] {
            channel.advance(INTERVAL - Duration::from_nanos(1));
            assert_eq!(channel.take_text(), "");
            channel.advance(Duration::from_nanos(1));
            assert_eq!(channel.take_text(), line);
        }
        assert!(channel.is_output_closed());
    }

    #[test]
    fn any_line_counts_as_life_and_only_pong_gets_no_reply() {
        let mut channel = connect();
        for (line, reply) in [("PONG\n", ""), ("pong\r\n", ""), ("hello\n", "hello\n")] {
            channel.advance(3 * INTERVAL + INTERVAL / 2);
            channel.send(line);
            assert_eq!(channel.take_text(), "PING\n".repeat(3) + reply);
        }
    }
}
