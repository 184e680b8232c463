//! Bytes come back unchanged.

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Result;

/// Larger than a bulk message, so that a short read saves the read that would find nothing.
pub const BUFFER: usize = 128 * 1024;

pub async fn tutorial(mut stream: TcpStream) -> Result {
    let (mut reader, mut writer) = stream.split();
    io::copy(&mut reader, &mut writer).await?;
    Ok(())
}

pub async fn tuned(mut stream: TcpStream, buffer: usize) -> Result {
    let mut buffer = Vec::with_capacity(buffer);
    while stream.read_buf(&mut buffer).await? > 0 {
        stream.write_all(&buffer).await?;
        buffer.clear();
    }
    Ok(())
}
