//! Starts an example server on a free port, plays a short exchange that shows its pattern, and stops it.

mod client;
mod exchanges;
mod servers;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use exchanges::EXCHANGES;
use servers::Servers;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Plays a short exchange with an example server. `>` is what a client sends, and `<` what it receives.
#[derive(Parser)]
#[command(name = "demo")]
struct Args {
    /// A folder of apps/, such as line
    app: String,

    /// Run the binaries in this folder, instead of building them
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Args { app, binaries }: Args) -> Result {
    let Some((_, exchange)) = EXCHANGES.iter().find(|(name, _)| *name == app.trim_end_matches("-server")) else {
        let known = EXCHANGES.map(|(name, _)| name).join(", ");
        return Err(format!("there is no demo named {app:?}; there are: {known}").into());
    };
    let mut servers = Servers::new(binaries);
    exchange(&mut servers)?;
    servers.stop()
}

/// Says what the next lines show.
fn explain(text: &str) {
    say(&format!("\n# {text}"));
}

/// Unlike `println!`, it carries on if nobody reads stdout.
fn say(line: &str) {
    let _ = writeln!(stdout(), "{line}");
}
