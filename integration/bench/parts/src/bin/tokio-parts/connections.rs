//! Outgoing connections: dialling many, and writing to one from other threads.

use std::net::{SocketAddr, TcpListener};

use anyhow::Result;
use bench_parts::records::{self, RECORD};
use bench_parts::{DIALS, GREETING, obey_in_batches};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, Receiver};

use crate::tasks::join;

/// As many records as a channel's mailbox has bytes for.
const QUEUED: usize = 256 * 1024 / RECORD;

pub fn write_from(runtime: &Handle, threads: u8) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (sender, queue) = mpsc::channel(QUEUED);
    runtime.spawn(write_queued(runtime.block_on(connect(listener.local_addr()?))?, queue));
    records::obey(&listener, threads, |record| Ok(sender.blocking_send(record)?))
}

async fn write_queued(mut stream: TcpStream, mut queue: Receiver<Vec<u8>>) -> Result<()> {
    let (mut batch, mut output) = (Vec::new(), Vec::new());
    while queue.recv_many(&mut batch, QUEUED).await > 0 {
        batch.drain(..).for_each(|record| output.extend_from_slice(&record));
        stream.write_all(&output).await?;
        output.clear();
    }
    Ok(())
}

pub fn dial(runtime: &Handle, upstream: SocketAddr) -> Result<()> {
    obey_in_batches(DIALS, || {
        join(runtime, (0..DIALS).map(|_| runtime.spawn(visit(upstream))).collect())?.into_iter().sum()
    })
}

/// Counts 1 for the right reply.
async fn visit(upstream: SocketAddr) -> Result<usize> {
    let (mut stream, mut reply) = (connect(upstream).await?, [0; GREETING.len()]);
    stream.write_all(GREETING).await?;
    stream.read_exact(&mut reply).await?;
    // A reset leaves no port waiting, of which there would soon be none.
    stream.set_zero_linger()?;
    Ok(usize::from(&reply == GREETING))
}

async fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
