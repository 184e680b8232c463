//! Building, starting and stopping the servers of one demo.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use eddyline::testing::ServerProcess;
use escargot::CargoBuild;

use crate::{Result, say};

/// Dropping this kills those that still run.
pub(crate) struct Servers {
    binaries: Option<PathBuf>,
    running: Vec<(&'static str, ServerProcess)>,
}

impl Servers {
    pub(crate) fn new(binaries: Option<PathBuf>) -> Self {
        Self { binaries, running: Vec::new() }
    }

    pub(crate) fn start(&mut self, binary: &'static str, flags: &[&str]) -> Result<SocketAddr> {
        let mut command = Command::new(self.find(binary)?);
        // The user's settings could change the replies, or point the demo at their own database.
        for name in variables(&["EDDYLINE_"]) {
            command.env_remove(name);
        }
        let server = ServerProcess::start(command.args(flags));
        say(format!("$ {binary} {}", flags.join(" ")).trim_end());
        say(&format!("listening on {}", server.address()));
        let address = server.socket_addr();
        self.running.push((binary, server));
        Ok(address)
    }

    pub(crate) fn stop(self) -> Result {
        say("");
        for (binary, mut server) in self.running.into_iter().rev() {
            server.terminate();
            let status = server.wait();
            if !status.success() {
                return Err(format!("{binary} ended with {status}: {}", server.stderr()).into());
            }
            say(&format!("{binary} has stopped"));
        }
        Ok(())
    }

    fn find(&self, binary: &str) -> Result<PathBuf> {
        if let Some(path) = self.binaries.as_ref().map(|folder| folder.join(binary)) {
            return if path.is_file() { Ok(path) } else { Err(format!("there is no {}", path.display()).into()) };
        }
        eprintln!("building {binary}");
        // ring's build script watches these, so with this package's values it would be built again.
        let build = variables(&["CARGO_PKG_", "CARGO_MANIFEST_"]).fold(CargoBuild::new(), CargoBuild::env_remove);
        let workspace = std::env::var("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()) + "/../..";
        let build = build.manifest_path(workspace + "/Cargo.toml").package(binary.trim_start_matches("udp-"));
        Ok(build.bin(binary).run()?.path().to_owned())
    }
}

fn variables(prefixes: &[&str]) -> impl Iterator<Item = String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}
