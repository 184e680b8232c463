//! Rounds of `/plaintext` by wrk, which parses every response and checks its status and framing.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Client, Tally};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/load/wrk.lua");

pub struct Wrk {
    pub port: u16,
    pub connections: usize,
    pub depth: usize,
}

/// What the script prints.
#[derive(Deserialize)]
struct Summary {
    replies: u64,
    errors: u64,
    micros: [u64; 4],
}

impl Client for Wrk {
    /// wrk counts in whole seconds, and connects anew each time.
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let Self { port, connections, depth } = self;
        let output = Command::new("wrk")
            .args(["--threads=1", "--timeout=10s", "--script", SCRIPT])
            .arg(format!("--connections={connections}"))
            .arg(format!("--duration={}s", length.as_secs_f64().ceil()))
            .arg(format!("http://127.0.0.1:{port}/plaintext"))
            .envs([("WRK_DEPTH", depth.to_string()), ("WRK_CONNECTIONS", connections.to_string())])
            .stderr(Stdio::inherit())
            .output()?;
        tally(str::from_utf8(&output.stdout)?)
    }
}

fn tally(output: &str) -> Result<Tally> {
    let summary = serde_json::from_str(output.lines().last().unwrap_or_default());
    let Summary { replies, errors, micros } = summary.with_context(|| format!("wrk said {output:?}"))?;
    ensure!(errors == 0 && replies > 0, "wrk had {errors} errors and {replies} replies:\n{output}");
    let [elapsed, p50, p99, p999] = micros.map(Duration::from_micros);
    Ok(Tally { replies, elapsed, p50, p99, p999 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_with_an_error_or_no_reply_does_not_count() {
        let said =
            |replies, errors| format!("Running\n{{\"replies\":{replies},\"errors\":{errors},\"micros\":[4,1,2,3]}}");
        assert_eq!(tally(&said(9, 0)).map(|tally| (tally.replies, tally.p99.as_micros())).unwrap(), (9, 2));
        assert!([said(9, 1), said(0, 0), "unable to connect".into()].iter().all(|output| tally(output).is_err()));
    }
}
