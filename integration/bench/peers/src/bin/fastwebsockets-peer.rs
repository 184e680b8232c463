//! The fastwebsockets peer: WebSocket messages come back unchanged.

use std::io;

use bench_peers::tasks::{self, Result};
use fastwebsockets::{FragmentCollector, OpCode, Role, WebSocket};
use tokio::net::TcpStream;

fn main() -> io::Result<()> {
    tasks::run(tasks::serve(echo))
}

async fn echo(mut stream: TcpStream) -> Result {
    // Its own handshake would leave the socket boxed inside hyper's wrapper.
    tokio_tungstenite::accept_async(&mut stream).await?;
    let mut socket = FragmentCollector::new(WebSocket::after_handshake(stream, Role::Server));
    loop {
        let message = socket.read_frame().await?;
        match message.opcode {
            OpCode::Binary | OpCode::Text => socket.write_frame(message).await?,
            OpCode::Close => return Ok(()),
            _ => {}
        }
    }
}
