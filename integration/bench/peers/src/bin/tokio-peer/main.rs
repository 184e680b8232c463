//! The tokio peers, on a current-thread runtime unless their name says otherwise.
//!
//! The tutorial forms flush every message. The tuned forms feed every ready frame before one flush.

mod chat;
mod codec;
mod echo;
mod lines;
mod proxy;
mod udp;

use std::io;
use std::net::SocketAddr;

use bench_peers::tasks::{Result, run, serve, serve_on_all_cores};
use clap::Parser;
use tokio_util::codec::LinesCodec;

use chat::Rooms;
use codec::ByteLines;

#[derive(Parser)]
enum Shape {
    Echo,
    EchoTuned {
        #[arg(default_value_t = echo::BUFFER)]
        buffer: usize,
    },
    EchoMultiThread {
        buffer: usize,
    },
    Lines,
    LinesTuned,
    /// Tuned, and with a codec written for the job in place of the stock one.
    LinesCustom,
    LinesMultiThread,
    Offload,
    OffloadTuned,
    Heartbeat,
    Chat,
    ChatTuned,
    Proxy {
        #[arg(long)]
        upstream: SocketAddr,
    },
    UdpEcho,
}

fn main() -> io::Result<()> {
    let rooms = Rooms::default();
    let custom_lines = |stream| lines::tuned(stream, ByteLines::default());
    match Shape::parse() {
        Shape::Echo => run(serve(echo::tutorial)),
        Shape::EchoTuned { buffer } => run(serve(|stream| echo::tuned(stream, buffer))),
        Shape::EchoMultiThread { buffer } => serve_on_all_cores(move |stream| echo::tuned(stream, buffer)),
        Shape::Lines => run(serve(lines::tutorial)),
        Shape::LinesTuned => run(serve(|stream| lines::tuned(stream, LinesCodec::new()))),
        Shape::LinesCustom => run(serve(custom_lines)),
        Shape::LinesMultiThread => serve_on_all_cores(custom_lines),
        Shape::Offload => run(serve(lines::offload)),
        Shape::OffloadTuned => run(serve(lines::offload_tuned)),
        Shape::Heartbeat => run(serve(lines::heartbeat)),
        Shape::Chat => run(serve(|stream| chat::member(stream, rooms.clone(), 1))),
        Shape::ChatTuned => run(serve(|stream| chat::member(stream, rooms.clone(), usize::MAX))),
        Shape::Proxy { upstream } => run(serve(|stream| proxy::relay(stream, upstream))),
        Shape::UdpEcho => run(udp::echo()),
    }
}
