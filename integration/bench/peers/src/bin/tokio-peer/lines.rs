//! Lines come back: at once, by way of the blocking pool, or between heartbeats.

use std::error::Error;
use std::io;
use std::time::Duration;

use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::codec::{Decoder, Encoder, Framed, LinesCodec};

use crate::Result;

/// The heartbeat app's default.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// The most lines that travel to the pool as one job.
const POOL_BATCH: usize = 256;

pub async fn tutorial(stream: TcpStream) -> Result {
    let mut lines = Framed::new(stream, LinesCodec::new());
    while let Some(line) = lines.next().await {
        lines.send(line?).await?;
    }
    Ok(())
}

pub async fn tuned<C, E>(stream: TcpStream, codec: C) -> Result
where
    C: Decoder<Error = E> + Encoder<C::Item, Error = E>,
    E: Error + From<io::Error> + 'static,
{
    let mut lines = Framed::new(stream, codec);
    while let Some(line) = lines.next().await {
        lines.feed(line?).await?;
        while let Some(Some(line)) = lines.next().now_or_never() {
            lines.feed(line?).await?;
        }
        lines.flush().await?;
    }
    Ok(())
}

/// Awaits each job before the next, which is what keeps a connection's jobs in order.
pub async fn offload(stream: TcpStream) -> Result {
    let mut lines = Framed::new(stream, LinesCodec::new());
    while let Some(line) = lines.next().await {
        lines.send(spawn_blocking(|| line).await??).await?;
    }
    Ok(())
}

/// Sends every ready line to the pool in one trip.
pub async fn offload_tuned(stream: TcpStream) -> Result {
    let mut batches = Framed::new(stream, LinesCodec::new()).ready_chunks(POOL_BATCH);
    while let Some(batch) = batches.next().await {
        for line in spawn_blocking(|| batch).await? {
            batches.feed(line?).await?;
        }
        SinkExt::<String>::flush(&mut batches).await?;
    }
    Ok(())
}

pub async fn heartbeat(stream: TcpStream) -> Result {
    let mut lines = Framed::new(stream, LinesCodec::new());
    loop {
        match timeout(HEARTBEAT_INTERVAL, lines.next()).await {
            Err(_) => lines.send("PING").await?,
            Ok(line) => match line.transpose()?.as_deref() {
                None => return Ok(()),
                Some("PONG") => {}
                Some(line) => lines.send(line).await?,
            },
        }
    }
}
