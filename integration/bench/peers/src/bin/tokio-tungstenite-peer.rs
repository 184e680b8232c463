//! The tokio-tungstenite peer: WebSocket messages come back unchanged.

use std::io;

use bench_peers::tasks::{self, Result};
use clap::Parser;
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::accept_async_with_config;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

#[derive(Parser)]
struct Options {
    /// It is zeroed before each read, so it should be no larger than the messages need.
    read_buffer: usize,
}

fn main() -> io::Result<()> {
    let config = WebSocketConfig::default().read_buffer_size(Options::parse().read_buffer);
    tasks::run(tasks::serve(|stream| echo(stream, config)))
}

async fn echo(stream: TcpStream, config: WebSocketConfig) -> Result {
    let mut socket = accept_async_with_config(stream, Some(config)).await?;
    while let Some(message) = socket.next().await.transpose()? {
        if message.is_binary() || message.is_text() {
            socket.send(message).await?;
        }
    }
    Ok(())
}
