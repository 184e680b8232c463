//! Frames come back: at once, or by way of another thread.

use std::convert::identity;
use std::error::Error;
use std::io;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::{FutureExt, SinkExt, StreamExt, stream};
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio_util::codec::{Decoder, Encoder, Framed};

use crate::codecs::Delimited;

/// Larger than any batch, so that one read takes it and one write answers it.
const BUFFER: usize = 128 * 1024;

/// The most lines that are answered with one flush.
const BATCH: usize = 256;

pub fn framed<C>(stream: TcpStream, codec: C) -> Framed<TcpStream, C> {
    let mut frames = Framed::with_capacity(stream, codec, BUFFER);
    frames.set_backpressure_boundary(BUFFER);
    frames
}

pub fn lines(stream: TcpStream) -> Framed<TcpStream, Delimited<1>> {
    framed(stream, Delimited::new(*b"\n"))
}

pub async fn at_once<C, T, E>(mut frames: Framed<TcpStream, C>, convert: impl Fn(C::Item) -> T) -> Result<()>
where
    C: Decoder<Error = E> + Encoder<T, Error = E>,
    E: Error + From<io::Error> + Send + Sync + 'static,
{
    while let Some(frame) = frames.next().await {
        frames.feed(convert(frame?)).await?;
        while let Some(Some(frame)) = frames.next().now_or_never() {
            frames.feed(convert(frame?)).await?;
        }
        frames.flush().await?;
    }
    Ok(())
}

pub async fn proxied(stream: TcpStream) -> Result<()> {
    let mut lines = lines(stream);
    ensure!(lines.next().await.context("no header")??.starts_with(b"PROXY "), "not a PROXY header");
    at_once(lines, identity).await
}

/// Starts `work` for each line, with `in_flight` under way at once, and replies in order.
pub async fn by_way_of<F, E>(stream: TcpStream, in_flight: usize, work: impl Fn(Bytes) -> F) -> Result<()>
where
    F: Future<Output = Result<Bytes, E>>,
    E: Error + Send + Sync + 'static,
{
    let mut batches = lines(stream).ready_chunks(BATCH);
    while let Some(batch) = batches.next().await {
        let batch = batch.into_iter().collect::<io::Result<Vec<_>>>()?;
        let mut replies = stream::iter(batch).map(&work).buffered(in_flight);
        while let Some(reply) = replies.next().await {
            batches.feed(reply?).await?;
        }
        SinkExt::<Bytes>::flush(&mut batches).await?;
    }
    Ok(())
}

/// Sends every ready line to the pool in one trip.
pub async fn batch_on_pool(stream: TcpStream) -> Result<()> {
    let mut batches = lines(stream).ready_chunks(BATCH);
    while let Some(batch) = batches.next().await {
        for line in spawn_blocking(|| batch).await? {
            batches.feed(line?).await?;
        }
        SinkExt::<Bytes>::flush(&mut batches).await?;
    }
    Ok(())
}
