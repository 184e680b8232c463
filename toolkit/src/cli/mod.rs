//! The command line that servers share: flags, logging, signals and exit codes.
//!
//! A bad flag exits with 2 and a failure to start with 1, each after one line on stderr. SIGTERM or
//! SIGINT shuts down gracefully and exits with 0.

mod layer_args;
mod server_args;
mod try_it;
mod values;

use std::process::ExitCode;

use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use server_args::ServerArgs;
pub use values::{address, duration, positive_duration, size, switch};

use crate::Result;

/// Parses the flags, sets up logging from `RUST_LOG`, raises the descriptor limit, has glibc return freed blocks
/// of 3 MiB or more to the system, and calls `run`.
///
/// ```
/// #[derive(clap::Parser)]
/// struct Args {
///     #[command(flatten)]
///     common: eddyline::cli::ServerArgs,
/// }
///
/// fn run(pipeline: fn() -> eddyline::Pipeline) -> std::process::ExitCode {
///     eddyline::cli::main(|Args { common }| {
///         let server = common.bootstrap()?.bind(&common.listen, move |_| pipeline())?;
///         common.run(server, "nc {host} {port}")
///     })
/// }
/// ```
pub fn main<A: Parser>(run: impl FnOnce(A) -> Result) -> ExitCode {
    let args = match A::try_parse() {
        Ok(args) => args,
        Err(error) if error.use_stderr() => {
            // The first paragraph names the cause. The rest is usage, which --help has.
            let text = error.to_string();
            let cause: Vec<_> = text.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
            eprintln!("{} (see --help)", cause.join(" "));
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("info")).init();

    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        log::debug!("cannot raise the descriptor limit: {error}");
    }

    crate::selector::give_back_large_blocks();

    match run(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
