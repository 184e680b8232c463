//! Builds or finds each contender's program, and learns the peers' versions.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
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

#[derive(Debug, Default)]
pub struct Programs {
    command_lines: HashMap<Program, Vec<OsString>>,
    versions: BTreeSet<String>,
}

impl Programs {
    pub fn prepare(&mut self, program: Program) -> Result<()> {
        if self.command_lines.contains_key(&program) {
            return Ok(());
        }
        let command_line = match program {
            Program::App { package, binary } => vec![self.build(&bench_root().join("../.."), package, binary)?],
            Program::Peer(name) => vec![self.build_own("bench-peers", name)?],
            Program::Parts(name) => vec![self.build_own("bench-parts", name)?],
            Program::Netty => self.build_netty()?,
            Program::Daemon(daemon) => {
                self.versions.insert(daemon.version()?);
                vec![daemon.program().into()]
            }
        };
        self.command_lines.insert(program, command_line);
        Ok(())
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

    fn build(&mut self, workspace: &Path, package: &str, binary: &str) -> Result<OsString> {
        eprintln!("building {binary}");
        let compiler = output(Command::new("rustc").current_dir(workspace).arg("--version"))?;
        self.versions.insert(compiler.split(" (").next().unwrap_or_default().to_owned());
        let messages = output(
            cargo(workspace)
                .args(["build", "--release", "--message-format=json-render-diagnostics"])
                .args(["-p", package, "--bin", binary]),
        )?;
        messages
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
            .find_map(|message| message["executable"].as_str().map(OsString::from))
            .with_context(|| format!("cargo did not say where {binary} is"))
    }

    fn build_own(&mut self, package: &str, binary: &str) -> Result<OsString> {
        // A binary is named `LIBRARY-ROLE`, but for the floor.
        let library = binary.rsplit_once('-').map_or("mio", |(library, _)| library);
        let id = output(cargo(bench_root()).args(["pkgid", library]))?;
        let (_, version) = id.trim().rsplit_once('@').context("a package id with no version")?;
        self.versions.insert(format!("{library} {version}"));
        self.build(bench_root(), package, binary)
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
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
