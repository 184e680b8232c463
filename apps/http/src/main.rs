//! HTTP without a framework: a router is a `match`, and a response can be whole, streamed, offloaded or a
//! file. The codec keeps pipelined responses in order whichever it is.

mod files;
mod routes;
mod socket;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use eddyline::cli::{self, ServerArgs};
use eddyline::codec::websocket::Handshake;
use eddyline::{ExecutorGroup, ServerBootstrap};
use files::Files;
use routes::Site;

/// Serves /plaintext, /json, /echo, /slow?ms=N, /stream?bytes=N, /events, /ws and /files/.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:8080")))]
#[command(mut_arg("idle_timeout", |flag| flag.default_value("75s")))]
struct Args {
    /// The folder to serve under /files/
    #[arg(long, env = "EDDYLINE_ROOT", value_name = "DIR")]
    root: Option<PathBuf>,

    /// The longest request body
    #[arg(long, env = "EDDYLINE_MAX_BODY", value_name = "SIZE", default_value = "4GiB", value_parser = cli::size)]
    max_body: usize,

    /// Another site whose pages may open /ws, such as https://example.org
    #[arg(long, env = "EDDYLINE_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    allow_origin: Vec<String>,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { root, max_body, allow_origin, common }| {
        // Two pools, so that slow requests cannot keep files waiting.
        let slow = ExecutorGroup::builder().name("slow").build()?;
        let disk = ExecutorGroup::builder().name("files").threads(4);
        let files = root.map(|root| disk.build_with(move || Files::open(&root))).transpose()?;
        let bootstrap = files.iter().fold(common.bootstrap()?.executors(&slow), ServerBootstrap::executors);
        let handshake = allow_origin.iter().fold(Handshake::new(), Handshake::allow_origin);
        let site = Arc::new(Site { slow, files, handshake, max_body: max_body as u64 });
        let server = bootstrap.bind(&common.listen, move |_| routes::pipeline(&site))?;
        common.run(server, "curl http://{host}:{port}/plaintext")
    })
}
