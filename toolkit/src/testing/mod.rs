//! Tools for testing servers: pipelines on memory and a manual clock, decoders at every split, and
//! whole binaries on a free port. They report failures by panicking.

mod embedded_channel;
mod embedded_loop;
mod memory_socket;
mod process;
#[cfg(test)]
mod simulation;
mod verifier;

use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

pub use embedded_channel::EmbeddedChannel;
pub use embedded_loop::EmbeddedLoop;
pub use process::ServerProcess;
pub use verifier::DecoderVerifier;

/// How long a test waits for something that should happen at once, even on a machine under load.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for something that another thread or process brings about.
///
/// # Panics
/// If `condition` is still false after [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Connects to a server. Reads and writes fail after [`PATIENCE`] instead of hanging the test.
#[track_caller]
pub fn connect(address: impl ToSocketAddrs) -> TcpStream {
    let connect = || {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE)).map(|()| stream)
    };
    connect().expect("the server accepts")
}
