//! The tokio peers, on a current-thread runtime.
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

use bench_peers::tasks::{self, Result, serve};
use clap::Parser;
use tokio_util::codec::LinesCodec;

use chat::Rooms;
use codec::ByteLines;

#[derive(Parser)]
enum Shape {
    Echo,
    EchoTuned,
    Lines,
    LinesTuned,
    /// Tuned, and with a codec written for the job in place of the stock one.
    LinesCustom,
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
    let shape = Shape::parse();
    let rooms = Rooms::default();
    tasks::run(async {
        match shape {
            Shape::Echo => serve(echo::tutorial).await,
            Shape::EchoTuned => serve(echo::tuned).await,
            Shape::Lines => serve(lines::tutorial).await,
            Shape::LinesTuned => serve(|stream| lines::tuned(stream, LinesCodec::new())).await,
            Shape::LinesCustom => serve(|stream| lines::tuned(stream, ByteLines)).await,
            Shape::Offload => serve(lines::offload).await,
            Shape::OffloadTuned => serve(lines::offload_tuned).await,
            Shape::Heartbeat => serve(lines::heartbeat).await,
            Shape::Chat => serve(|stream| chat::member(stream, rooms.clone(), 1)).await,
            Shape::ChatTuned => serve(|stream| chat::member(stream, rooms.clone(), usize::MAX)).await,
            Shape::Proxy { upstream } => serve(|stream| proxy::relay(stream, upstream)).await,
            Shape::UdpEcho => udp::echo().await,
        }
    })
}
