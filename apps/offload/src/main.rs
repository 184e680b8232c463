//! Blocking work off the loop: a blocking handler runs each connection's commands on a pool, in order,
//! and each pool thread has its own SQLite connection.
//!
//! `--inline` runs the same commands on the loop, to show what the pool is for: one `sleep 1000` then
//! stalls every connection of that loop, and the watchdog names the handler.

mod command;
mod store;

use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use clap::{Parser, value_parser};
use eddyline::cli::{self, ServerArgs};
use eddyline::codec::Lines;
use eddyline::{Binary, Blocking, BlockingContext, BlockingHandler, Context, Error, ExecutorGroup, Handler};
use eddyline::{LoopLocal, Pipeline, Result};
use store::Store;

/// Runs `put KEY VALUE`, `get KEY` and `sleep MS` on a thread pool. Other lines come back unchanged.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7010")))]
#[command(mut_arg("idle_timeout", |flag| flag.default_value("10m")))]
struct Args {
    /// Threads that run commands
    #[arg(long, env = "EDDYLINE_POOL_THREADS", value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=4096))]
    pool_threads: u16,

    /// The SQLite database (default: a temporary file)
    #[arg(long, env = "EDDYLINE_DB", value_name = "FILE")]
    db: Option<PathBuf>,

    /// Run commands on the event loop, to see it stall
    #[arg(long, env = "EDDYLINE_INLINE", value_parser = cli::switch())]
    inline: bool,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { pool_threads, db, inline, common }| {
        let temporary;
        let path = match db {
            Some(path) => path,
            None => {
                temporary = tempfile::tempdir()?;
                temporary.path().join("offload.db")
            }
        };
        let server = if inline {
            // A file that cannot be opened should stop the start, not the first command.
            Store::open(&path)?;
            let stores = LoopLocal::new(move |_| Store::open(&path));
            let pipeline = move |cx: &mut _| Pipeline::codec(Lines::new()).handler(Inline(stores.get(cx)));
            common.bootstrap()?.bind(&common.listen, pipeline)?
        } else {
            let pool = ExecutorGroup::builder().name("sqlite").threads(pool_threads.into());
            let pool = pool.build_with(move || Store::open(&path))?;
            common.bootstrap()?.executors(&pool).bind(&common.listen, move |_| pipeline(&pool))?
        };
        common.run(server, r"printf 'put a 1\nget a\nsleep 500\n' | nc -N {host} {port}")
    })
}

fn pipeline(pool: &ExecutorGroup<Store>) -> Pipeline<Blocking<Commands>> {
    Pipeline::codec(Lines::new()).handler(Blocking::new(pool, Commands))
}

struct Commands;

impl BlockingHandler for Commands {
    type Protocol = Binary;
    type State = Store;

    fn read(&mut self, ctx: &mut BlockingContext<Self>, line: Vec<u8>) -> Result {
        let reply = command::run(line, ctx.state(), || ctx.is_closed());
        ctx.write(reply)
    }

    fn error(&mut self, ctx: &mut BlockingContext<Self>, error: Error) -> Result {
        ctx.write(format!("error: {error}"))
    }
}

/// How not to do it.
struct Inline(Rc<Result<Store>>);

impl Handler for Inline {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
        let store = (*self.0).as_ref().map_err(|error| Error::other(error.to_string()))?;
        ctx.write(command::run(line.to_vec(), store, || false));
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        ctx.write(format!("error: {error}"));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    #[test]
    fn commands_are_answered_in_order_however_they_are_typed() -> Result {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("test.db");
        let pool = ExecutorGroup::builder().threads(2).build_with(move || Store::open(&path))?;
        let mut channel = EmbeddedChannel::new(pipeline(&pool));
        let exchange = [
            ("get k", "missing"),
            ("put k two  words'; DROP TABLE entries; --", "ok"),
            ("sleep 1", "slept 1"),
            (" GET  k \r", "two  words'; DROP TABLE entries; --"),
            ("put k", "put k"),
            ("sleep soon", "sleep soon"),
            ("sleep 99999999999999999999", "error: sleep is limited to 600000 ms"),
            ("", ""),
        ];
        channel.send(exchange.map(|(request, _)| format!("{request}\n")).concat());
        let expected = exchange.map(|(_, reply)| format!("{reply}\n")).concat();
        assert_eq!(String::from_utf8_lossy(&channel.wait_for_bytes(expected.len())), expected);
        Ok(())
    }
}
