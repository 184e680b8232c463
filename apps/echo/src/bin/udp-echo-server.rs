//! UDP on the same loops and codecs: one handler serves every peer of one socket.

use std::process::ExitCode;

use clap::Parser;
use eddyline::cli::{self, ServerArgs};
use eddyline::codec::Raw;
use eddyline::{DatagramContext, DatagramHandler, DatagramPeer, Result};

/// Sends back every datagram it receives.
#[derive(Parser)]
#[command(name = "udp-echo-server", version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7007")))]
struct Args {
    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { common }| {
        let mut server = common.bootstrap()?.start()?;
        server.listen_datagrams(&common.listen, |_| (Raw, Echo))?;
        common.run(server, "nc -u {host} {port}")
    })
}

struct Echo;

impl DatagramHandler for Echo {
    type Codec = Raw;

    fn read(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer, bytes: &[u8]) -> Result {
        ctx.send_to(from, bytes)
    }

    fn read_empty(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer) -> Result {
        ctx.send_to(from, "")
    }
}
