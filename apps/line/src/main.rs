//! A whole pipeline: a codec cuts the stream into lines, a stage watches them pass, and a handler replies.
//!
//! Each line is borrowed from the loop's read buffer, so nothing is allocated per line.

use std::process::ExitCode;

use clap::Parser;
use eddyline::cli::{self, ServerArgs};
use eddyline::codec::Lines;
use eddyline::{Binary, Context, Error, Handler, Payload, Pipeline, Result};
use eddyline::{Stage, StageContext, StageWriter};

/// Sends back every line it receives.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7008")))]
#[command(mut_arg("idle_timeout", |flag| flag.default_value("10m")))]
struct Args {
    /// The longest line, not counting its ending
    #[arg(long, env = "EDDYLINE_MAX_LINE", value_name = "SIZE", default_value = "64KiB", value_parser = cli::size)]
    max_line: usize,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { max_line, common }| {
        let bootstrap = common.bootstrap()?;
        let server = bootstrap.bind(&common.listen, move |_| pipeline(max_line))?;
        common.run(server, "nc {host} {port}")
    })
}

fn pipeline(max_line: usize) -> Pipeline<EchoLines> {
    Pipeline::codec(Lines::new().max_length(max_line)).stage(Trace).handler(EchoLines)
}

/// Middleware: logs each line when run with `RUST_LOG=trace`, and passes it on.
struct Trace;

impl Stage for Trace {
    type Lower = Binary;
    type Upper = Binary;

    fn read<'a>(&mut self, ctx: &mut StageContext<'a, '_, Self>, line: &'a [u8]) -> Result<Option<&'a [u8]>> {
        log::trace!("{}: {}", ctx.peer_addr(), line.escape_ascii());
        Ok(Some(line))
    }

    fn write(&mut self, line: Payload, next: &mut StageWriter<Self>) -> Result {
        next.write(line)
    }
}

struct EchoLines;

impl Handler for EchoLines {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
        ctx.write(line);
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        if let Error::FrameTooLong { .. } = error {
            ctx.write("error: line too long");
        }
        // Handing the error back closes the channel, once the reply is sent.
        Err(error)
    }
}

#[cfg(test)]
mod tests {
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    #[test]
    fn lines_before_a_long_one_are_answered_and_those_after_it_are_not() {
        let mut channel = EmbeddedChannel::new(pipeline(4));
        channel.send("four\r\nfive!\nsix\n");
        assert_eq!(channel.take_text(), "four\nerror: line too long\n");
        assert!(channel.is_output_closed());
    }
}
