//! How every peer on tokio runs: a task for each connection, as a rule on a current-thread runtime.

use std::error::Error;
use std::io;

use futures_util::FutureExt;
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
    accept(|stream| drop(spawn_local(connection(stream)))).await
}

/// Like [`serve`], on a multi-thread runtime with a worker for each core.
pub fn serve_on_all_cores<F>(connection: impl Fn(TcpStream) -> F + Send + 'static) -> io::Result<()>
where
    F: Future<Output = Result> + Send + 'static,
{
    let runtime = Builder::new_multi_thread().enable_all().build()?;
    // Accepting on a worker saves each connection a hop between threads.
    runtime.block_on(runtime.spawn(accept(move |stream| drop(tokio::spawn(connection(stream).map(drop))))))?
}

async fn accept(start: impl Fn(TcpStream)) -> io::Result<()> {
    let listener = TcpListener::from_std(crate::listen()?)?;
    loop {
        let (stream, _) = listener.accept().await?;
        start(stream);
    }
}
