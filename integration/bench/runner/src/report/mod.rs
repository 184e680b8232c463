//! Prints the results as they come, and at the end writes them out with a chart.

mod chart;
mod markdown;

use std::fs;
use std::path::Path;
use std::thread::available_parallelism;

use anyhow::{Context, Result};

use crate::figures::Outcome;

#[derive(Debug)]
pub struct Report {
    machine: String,
    text: String,
    outcomes: Vec<Outcome>,
}

impl Report {
    pub fn begin(versions: Vec<&str>, rounds: u16) -> Result<Self> {
        let mut report = Self { machine: machine()?, text: String::new(), outcomes: Vec::new() };
        report.print(&markdown::preamble(&report.machine, &versions, rounds));
        Ok(report)
    }

    pub fn add(&mut self, outcome: Outcome) {
        self.print(&markdown::section(&outcome));
        self.outcomes.push(outcome);
    }

    pub fn finish(mut self, directory: &Path) -> Result<()> {
        self.print(&markdown::verdicts(&self.outcomes));
        let chart = chart::draw(&self.outcomes, &self.machine);
        fs::create_dir_all(directory)
            .and_then(|()| fs::write(directory.join("report.md"), &self.text))
            .and_then(|()| fs::write(directory.join("chart.svg"), chart))
            .with_context(|| format!("cannot write to {}", directory.display()))?;
        eprintln!("wrote report.md and chart.svg to {}", directory.display());
        Ok(())
    }

    fn print(&mut self, text: &str) {
        print!("{text}");
        self.text.push_str(text);
    }
}

fn machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "))
        .map_or(std::env::consts::ARCH, |(_, model)| model);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(format!("{model}, {} cores, Linux {}", available_parallelism()?, kernel.trim()))
}

/// Three significant digits, or for larger values the whole number with its thousands marked.
fn number(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if value < 999.5 {
        let decimals = (2.0 - value.abs().log10().floor()).max(0.0) as usize;
        return format!("{value:.decimals$}");
    }
    let mut digits = format!("{value:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn numbers_keep_three_digits_and_mark_thousands() {
        let shown = [0.0, 0.003_912, 1.054, 64.26, 383.2, 5770.4, 123_456.0, 1_234_567.0].map(number);
        assert_eq!(shown, ["0", "0.00391", "1.05", "64.3", "383", "5,770", "123,456", "1,234,567"]);
    }
}
