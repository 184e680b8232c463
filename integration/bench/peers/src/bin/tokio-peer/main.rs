//! The tokio peers, on a current-thread runtime.
//!
//! The tutorial forms flush every message. The tuned forms feed every ready frame before one flush.

mod chat;
mod codec;
mod echo;
mod lines;

use std::error::Error;
use std::io;

use clap::Parser;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::task::{LocalSet, spawn_local};
use tokio_util::codec::LinesCodec;

use chat::Rooms;
use codec::ByteLines;

/// As many as every other contender's pool has.
const POOL_THREADS: usize = 4;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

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
}

fn main() -> io::Result<()> {
    let shape = Shape::parse();
    let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(POOL_THREADS).build()?;
    let rooms = Rooms::default();
    LocalSet::new().block_on(&runtime, async {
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
        }
    })
}

/// Gives each connection a task. A task's error only means that its client has gone.
async fn serve<F>(connection: impl Fn(TcpStream) -> F) -> io::Result<()>
where
    F: Future<Output = Result> + 'static,
{
    let listener = TcpListener::from_std(bench_peers::listen()?)?;
    loop {
        let (stream, _) = listener.accept().await?;
        spawn_local(connection(stream));
    }
}
