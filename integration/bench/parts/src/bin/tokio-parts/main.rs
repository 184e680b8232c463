//! The same jobs on a current-thread tokio runtime. Every server flushes once for a batch of frames.

mod codecs;
mod connections;
mod echo;
mod tasks;
mod timers;

use std::convert::identity;
use std::future::pending;
use std::thread;

use anyhow::Result;
use bench_parts::twin::Twin;
use bench_parts::{POOL_THREADS, worker};
use bytes::{Bytes, BytesMut};
use clap::Parser;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;
use tokio::task::{LocalSet, spawn_blocking, spawn_local};
use tokio_util::codec::{LengthDelimitedCodec, LinesCodec};

use codecs::{Delimited, FixedLength};
use echo::{framed, lines};

#[derive(Parser)]
enum Part {
    #[command(flatten)]
    Twin(Twin),
    /// With a `DelayQueue` in place of a task for each timer.
    FireQueuedTimers,
}

fn main() -> Result<()> {
    match Part::parse() {
        Part::Twin(Twin::Bytes) => serve(|stream| echo::at_once(lines(stream), identity)),
        Part::Twin(Twin::Vec) => serve(|stream| echo::at_once(lines(stream), |line| line.to_vec())),
        Part::Twin(Twin::String) => serve(|stream| echo::at_once(framed(stream, LinesCodec::new()), identity)),
        Part::Twin(Twin::Proxied) => serve(echo::proxied),
        Part::Twin(Twin::Delimited) => {
            serve(|stream| echo::at_once(framed(stream, Delimited::new(*b"\r\n")), identity))
        }
        Part::Twin(Twin::FixedLength) => serve(|stream| echo::at_once(framed(stream, FixedLength), identity)),
        Part::Twin(Twin::LengthPrefixed) => {
            serve(|stream| echo::at_once(framed(stream, LengthDelimitedCodec::new()), BytesMut::freeze))
        }
        Part::Twin(Twin::Defer { in_flight }) => {
            let worker = worker::start(|(token, line): (oneshot::Sender<Bytes>, _)| _ = token.send(line));
            serve(|stream| {
                let worker = worker.clone();
                echo::by_way_of(stream, in_flight, move |line| {
                    let (token, reply) = oneshot::channel();
                    // A failure drops the token, which the reply reports.
                    let _ = worker.send((token, line));
                    reply
                })
            })
        }
        Part::Twin(Twin::Offload { in_flight }) => {
            serve(|stream| echo::by_way_of(stream, in_flight, |line| spawn_blocking(|| line)))
        }
        Part::Twin(Twin::Blocking) => serve(echo::batch_on_pool),
        Part::Twin(Twin::Execute { caller }) => tasks::execute(&in_background()?, caller),
        Part::Twin(Twin::Submit { caller }) => tasks::submit(&in_background()?, caller),
        Part::Twin(Twin::Handle { threads }) => connections::write_from(&in_background()?, threads),
        Part::Twin(Twin::Dial { upstream }) => connections::dial(&in_background()?, upstream),
        Part::Twin(Twin::CancelTimers) => timers::cancel(&runtime()?),
        Part::Twin(Twin::FireTimers) => timers::fire(&in_background()?),
        Part::FireQueuedTimers => timers::fire_queued(&runtime()?),
    }
}

fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().enable_all().max_blocking_threads(POOL_THREADS).build()?)
}

/// A runtime on a thread of its own, as an event loop is.
fn in_background() -> Result<Handle> {
    let runtime = runtime()?;
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(pending::<()>()));
    Ok(handle)
}

fn serve<F: Future<Output = Result<()>> + 'static>(connection: impl Fn(TcpStream) -> F) -> Result<()> {
    LocalSet::new().block_on(&runtime()?, async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        println!("listening on {}", listener.local_addr()?);
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            spawn_local(connection(stream));
        }
    })
}
