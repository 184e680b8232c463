//! How every peer on tokio runs: a current-thread runtime, and a task for each connection.

use std::error::Error;
use std::io;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::task::{LocalSet, spawn_local};

/// As many as every other contender's pool has.
const POOL_THREADS: usize = 4;

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

pub fn run(server: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(POOL_THREADS).build()?;
    LocalSet::new().block_on(&runtime, server)
}

/// Gives each connection a task. A task's error only means that its client has gone.
pub async fn serve<F>(connection: impl Fn(TcpStream) -> F) -> io::Result<()>
where
    F: Future<Output = Result> + 'static,
{
    let listener = TcpListener::from_std(crate::listen()?)?;
    loop {
        let (stream, _) = listener.accept().await?;
        spawn_local(connection(stream));
    }
}
