//! Builds or finds each contender's program, and learns the peers' versions.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::contender::Program;

const JARS: &str = "/usr/share/java";
const NETTY_MODULES: &[&str] = &["common", "buffer", "resolver", "transport", "codec", "codec-http", "handler"];

/// What a production Netty service sets: direct buffers without a cleaner, and no debugging checks.
const JVM_FLAGS: &[&str] = &[
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dio.netty.leakDetection.level=disabled",
    "-Dio.netty.buffer.checkAccessible=false",
    "-Dio.netty.buffer.checkBounds=false",
    "-XX:-UsePerfData",
];

#[derive(Debug, Default, Clone)]
pub struct Programs {
    command_lines: HashMap<Program, Vec<OsString>>,
    versions: BTreeSet<String>,
}

/// Where cargo finds a program.
struct Source {
    workspace: PathBuf,
    package: &'static str,
    binary: &'static str,
}

impl Source {
    fn of(program: Program) -> Option<Self> {
        let own = |package, binary| Self { workspace: bench_root().into(), package, binary };
        Some(match program {
            Program::App { package, binary } => Self { workspace: bench_root().join("../.."), package, binary },
            Program::Peer(binary) => own("bench-peers", binary),
            Program::Parts(binary) => own("bench-parts", binary),
            Program::Twin => own("tokio-twin", "tokio-twin"),
            Program::Netty | Program::Daemon(_) => return None,
        })
    }
}

impl Programs {
    /// Builds each workspace's programs in one call, so that cargo keeps every core busy.
    pub fn prepare(&mut self, programs: HashSet<Program>) -> Result<()> {
        let mut workspaces = BTreeMap::<_, Vec<_>>::new();
        for program in programs {
            if let Some(source) = Source::of(program) {
                workspaces.entry(source.workspace.clone()).or_default().push((program, source));
            } else if let Program::Daemon(daemon) = program {
                self.versions.insert(daemon.version()?);
                self.command_lines.insert(program, vec![daemon.program().into()]);
            } else {
                let command_line = self.build_netty()?;
                self.command_lines.insert(program, command_line);
            }
        }
        workspaces.iter().try_for_each(|(workspace, sources)| self.build(cargo(workspace), sources))
    }

    /// Builds a stripped program from nothing in `directory`, and tells how long that took and its size.
    pub fn build_clean(&mut self, program: Program, directory: &Path) -> Result<(Duration, u64)> {
        let source = Source::of(program).context("cargo does not build this program")?;
        output(cargo(&source.workspace).arg("fetch"))?;
        let mut cargo = cargo(&source.workspace);
        cargo.env("CARGO_TARGET_DIR", directory).env("CARGO_PROFILE_RELEASE_STRIP", "symbols");
        // A compiler cache would do the work for it.
        cargo.env("RUSTC_WRAPPER", "");
        let start = Instant::now();
        self.build(cargo, &[(program, source)])?;
        Ok((start.elapsed(), fs::metadata(&self.command_lines[&program][0])?.len()))
    }

    /// The command that starts a prepared program.
    pub fn command(&self, program: Program) -> Command {
        let line = &self.command_lines[&program];
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]);
        command
    }

    pub fn versions(&self) -> Vec<&str> {
        self.versions.iter().map(String::as_str).collect()
    }

    fn build(&mut self, mut cargo: Command, sources: &[(Program, Source)]) -> Result<()> {
        cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]);
        for (_, source) in sources {
            cargo.args(["-p", source.package, "--bin", source.binary]);
        }
        let messages = output(&mut cargo)?;
        let executables: Vec<_> = messages
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
            .filter_map(|message| message["executable"].as_str().map(PathBuf::from))
            .collect();
        for (program, Source { binary, .. }) in sources {
            let path = executables.iter().find(|path| path.ends_with(binary));
            let path = path.with_context(|| format!("cargo did not say where {binary} is"))?;
            self.command_lines.insert(*program, vec![path.into()]);
        }
        Ok(())
    }

    /// Notes the versions of a Rust program's compiler and, for a peer, of its library.
    pub fn learn_versions(&mut self, program: Program) -> Result<()> {
        let Some(source) = Source::of(program) else { return Ok(()) };
        let compiler = output(Command::new("rustc").current_dir(&source.workspace).arg("--version"))?;
        self.versions.insert(compiler.split(" (").next().unwrap_or_default().to_owned());
        if source.workspace == bench_root() {
            // A binary is named `LIBRARY-ROLE`, but for the floor.
            let library = source.binary.rsplit_once('-').map_or("mio", |(library, _)| library);
            let id = output(cargo(bench_root()).args(["pkgid", library]))?;
            let (_, version) = id.trim().rsplit_once('@').context("a package id with no version")?;
            self.versions.insert(format!("{library} {version}"));
        }
        Ok(())
    }

    /// wrk prints its version with its usage, and then fails.
    pub fn find_wrk(&mut self) -> Result<()> {
        let usage = Command::new("wrk").arg("--version").output();
        let usage = String::from_utf8(usage.context("wrk is missing: install the Debian package wrk")?.stdout)?;
        self.versions.insert(usage.split(" [").next().unwrap_or_default().to_owned());
        Ok(())
    }

    fn build_netty(&mut self) -> Result<Vec<OsString>> {
        eprintln!("building the Netty peers");
        require("javac", "--version", "default-jdk-headless")?;
        self.versions.insert(require("java", "--version", "default-jre-headless")?);
        let classes = bench_root().join("target/netty");
        let mut class_path = vec![classes.clone()];
        for module in NETTY_MODULES {
            let jar = Path::new(JARS).join(format!("netty-{module}.jar"));
            let missing = || format!("{} is missing: install the Debian package libnetty-java", jar.display());
            class_path.push(jar.canonicalize().with_context(missing)?);
        }
        self.versions.insert(netty_version()?);
        let class_path = env::join_paths(class_path)?;
        output(
            Command::new("javac")
                .current_dir(bench_root().join("netty"))
                .args(["-sourcepath", ".", "-Xprefer:source", "Peer.java", "-d"])
                .arg(classes)
                .arg("-cp")
                .arg(&class_path),
        )?;
        let start = ["java"].iter().chain(JVM_FLAGS).map(OsString::from);
        Ok(start.chain(["-cp".into(), class_path, "Peer".into()]).collect())
    }
}

/// The directory of the benchmark's workspace.
pub fn bench_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the runner is a workspace member")
}

/// The first line that `program` prints for its version `flag`, or an error that says what to install.
pub fn require(program: &str, flag: &str, package: &str) -> Result<String> {
    let output = Command::new(program).arg(flag).output().ok().filter(|output| output.status.success());
    let output = output.with_context(|| format!("{program} is missing: install the Debian package {package}"))?;
    let banner = String::from_utf8([output.stdout, output.stderr].concat())?;
    Ok(banner.lines().next().unwrap_or_default().to_owned())
}

/// Debian installs each jar under a plain name and under one that ends in its version.
fn netty_version() -> Result<String> {
    fs::read_dir(JARS)?
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .find_map(|name| {
            let version = name.strip_prefix("netty-common-")?.strip_suffix(".jar")?;
            Some(format!("netty {version} (NIO)"))
        })
        .context("no Netty jar carries a version")
}

fn cargo(workspace: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(workspace);
    // These describe the runner. ring's build script watches them, and would be rebuilt on every run.
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in inherited.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
        command.env_remove(name);
    }
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
