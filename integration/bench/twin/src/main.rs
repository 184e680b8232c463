//! An echo server on tokio with flags, a log and a stop on Ctrl-C. It has no TLS, metrics or limits.

use clap::Parser;
use tokio::net::{TcpListener, TcpStream};
use tokio::{io, signal};

/// Sends back every byte it receives.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The address to listen on
    #[arg(long, env = "TWIN_LISTEN", default_value = "127.0.0.1:0")]
    listen: String,
}

#[tokio::main]
async fn main() -> io::Result<()> {
    env_logger::init();
    let listener = TcpListener::bind(Args::parse().listen).await?;
    println!("listening on {}", listener.local_addr()?);
    tokio::select! {
        failed = accept(listener) => failed,
        stopped = signal::ctrl_c() => stopped,
    }
}

async fn accept(listener: TcpListener) -> io::Result<()> {
    loop {
        let (stream, peer) = listener.accept().await?;
        tokio::spawn(async move {
            if let Err(error) = echo(stream).await {
                log::debug!("{peer}: {error}");
            }
        });
    }
}

async fn echo(mut stream: TcpStream) -> io::Result<u64> {
    stream.set_nodelay(true)?;
    let (mut reader, mut writer) = stream.split();
    io::copy(&mut reader, &mut writer).await
}
