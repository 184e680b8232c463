//! Prints each result in full as it comes, and rewrites the report, so that a run which stops keeps what it has.

mod chart;
mod compact;
mod markdown;

use std::fs;
use std::path::PathBuf;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};

use crate::figures::Outcome;
use crate::measure::Rounds;
use crate::workloads::Group;

#[derive(Debug)]
pub struct Report {
    directory: PathBuf,
    machine: String,
    preamble: String,
    groups: Vec<(&'static Group, Vec<Outcome>)>,
    failures: Vec<String>,
}

impl Report {
    pub fn begin(directory: PathBuf, versions: &[&str], main: Rounds, further: Rounds) -> Result<Self> {
        let machine = machine()?;
        let preamble = markdown::preamble(&machine, versions, main, further);
        print!("{preamble}");
        Ok(Self { directory, machine, preamble, groups: Vec::new(), failures: Vec::new() })
    }

    pub fn add(&mut self, group: &'static Group, outcome: Result<Outcome>) -> Result<()> {
        match outcome {
            Ok(outcome) => {
                print!("{}", markdown::section(&outcome));
                match self.groups.iter_mut().find(|(known, _)| known.name == group.name) {
                    Some((_, outcomes)) => outcomes.push(outcome),
                    None => self.groups.push((group, vec![outcome])),
                }
            }
            Err(error) => {
                eprintln!("error: {error:#}");
                self.failures.push(format!("- {error:#}\n"));
            }
        }
        self.write().with_context(|| format!("cannot write to {}", self.directory.display()))
    }

    /// It is an error if any workload could not be measured.
    pub fn finish(self) -> Result<()> {
        print!("{}", self.text(|_| String::new()));
        eprintln!("the report is in {}", self.directory.display());
        ensure!(self.failures.is_empty(), "{} of the workloads could not be measured", self.failures.len());
        Ok(())
    }

    fn write(&self) -> Result<()> {
        fs::create_dir_all(&self.directory)?;
        fs::write(self.directory.join("report.md"), self.preamble.clone() + &self.text(markdown::section))?;
        if let Some((_, outcomes)) = self.groups.iter().find(|(group, _)| group.is_main()) {
            fs::write(self.directory.join("chart.svg"), chart::draw(outcomes, &self.machine))?;
        }
        Ok(())
    }

    /// The verdicts and failures, with the `details` of each main workload.
    fn text(&self, details: fn(&Outcome) -> String) -> String {
        let mut text = String::new();
        for (group, outcomes) in &self.groups {
            if group.is_main() {
                text += &markdown::verdicts(outcomes);
                text.extend(outcomes.iter().map(details));
            } else {
                text += &compact::table(group.name, outcomes);
            }
        }
        if !self.failures.is_empty() {
            text += &format!("\n## Not measured\n\n{}", self.failures.concat());
        }
        text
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
