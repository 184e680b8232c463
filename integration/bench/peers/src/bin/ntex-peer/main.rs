//! The ntex peers, with one worker. ntex flushes by itself, once the ready frames are handled.

mod http;

use std::io;

use clap::Parser;
use ntex::codec::{BytesCodec, Decoder};
use ntex::io::{Io, IoConfig};
use ntex::server::ServerBuilder;
use ntex::util::{Bytes, BytesMut};
use ntex::{SharedCfg, fn_service};

const NAME: &str = "peer";

/// Larger than a bulk message, so that one read takes it.
const BULK_BUFFER: usize = 128 * 1024;

/// One page of ntex's write buffer.
const COPY_BELOW: usize = 16 * 1024;

#[derive(Parser)]
enum Shape {
    Echo,
    /// Echo with buffers sized for large messages.
    Bulk,
    Lines,
    Http,
    /// HTTP with buffers sized for large bodies.
    HttpBulk,
}

#[ntex::main]
async fn main() -> io::Result<()> {
    match Shape::parse() {
        Shape::Echo => serve(BytesCodec, IoConfig::new()).await,
        Shape::Lines => serve(Lines, IoConfig::new()).await,
        Shape::Bulk => serve(BytesCodec, bulk_buffers()).await,
        Shape::Http => http::serve(IoConfig::new()).await,
        Shape::HttpBulk => http::serve(bulk_buffers()).await,
    }
}

fn bulk_buffers() -> IoConfig {
    let (low_mark, cached) = (1024, 128);
    IoConfig::new().set_read_buf(BULK_BUFFER, low_mark, cached).set_write_buf(BULK_BUFFER, low_mark, cached)
}

async fn run(server: ServerBuilder, config: impl Into<SharedCfg>) -> io::Result<()> {
    server.config(NAME, config).workers(1).disable_signals().run().await
}

async fn serve<D>(decoder: D, config: IoConfig) -> io::Result<()>
where
    D: Decoder<Item = Bytes> + Copy + Send + 'static,
{
    let service = async move |_| fn_service(move |io| send_back(io, decoder));
    run(ntex::server::build().listen(NAME, bench_peers::listen()?, service)?, SharedCfg::new(NAME).add(config)).await
}

async fn send_back(io: Io, decoder: impl Decoder<Item = Bytes>) -> io::Result<()> {
    while let Ok(Some(frame)) = io.recv(&decoder).await {
        // Each frame that is handed over takes a page, so small ones are copied together.
        if frame.len() < COPY_BELOW {
            io.encode_slice(&frame)?;
        } else {
            io.encode_bytes(frame)?;
        }
    }
    Ok(())
}

/// Yields each line with its ending.
#[derive(Clone, Copy)]
struct Lines;

impl Decoder for Lines {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&self, input: &mut BytesMut) -> io::Result<Option<Bytes>> {
        Ok(memchr::memchr(b'\n', input).map(|end| input.split_to(end + 1)))
    }
}
