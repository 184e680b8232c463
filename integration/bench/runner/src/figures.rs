//! What is measured, and how samples become one figure.

use crate::contender::Contender;
use crate::workloads::Workload;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Cpu,
    Throughput,
    P50,
    P99,
    P999,
    Resident,
    Syscalls,
    Reads,
    Writes,
    Polls,
    EpollCtls,
    BetweenBeats,
    AcrossBeats,
    CpuPerTimer,
    ResidentFirst,
    ResidentLast,
    ResidentGrowth,
    ShortLateP50,
    ShortLateP99,
    LongLateP50,
    LongLateP99,
    BuildTime,
    BinarySize,
}

impl Metric {
    pub fn label(self) -> &'static str {
        match self {
            Self::Cpu => "CPU ns per message",
            Self::Throughput => "messages per second",
            Self::P50 => "p50 µs",
            Self::P99 => "p99 µs",
            Self::P999 => "p99.9 µs",
            Self::Resident => "resident bytes per connection",
            Self::Syscalls => "syscalls per message",
            Self::Reads => "reads per message",
            Self::Writes => "writes per message",
            Self::Polls => "polls per message",
            Self::EpollCtls => "epoll_ctl per message",
            Self::BetweenBeats => "% of a core between beats",
            Self::AcrossBeats => "% of a core over whole intervals",
            Self::CpuPerTimer => "CPU ns per timer",
            Self::ResidentFirst => "resident MiB after the first round",
            Self::ResidentLast => "resident MiB after the last",
            Self::ResidentGrowth => "resident memory, last ÷ first",
            Self::ShortLateP50 => "p50 µs late, 200 µs timer",
            Self::ShortLateP99 => "p99 µs late, 200 µs timer",
            Self::LongLateP50 => "p50 µs late, 5 ms timer",
            Self::LongLateP99 => "p99 µs late, 5 ms timer",
            Self::BuildTime => "seconds to build",
            Self::BinarySize => "KiB stripped",
        }
    }
}

/// The figures of one round.
pub type Sample = Vec<(Metric, f64)>;

/// One contender's samples, in the order of the rounds.
#[derive(Debug)]
pub struct Row {
    pub contender: Contender,
    pub samples: Vec<Sample>,
}

impl Row {
    pub fn median(&self, metric: Metric) -> f64 {
        median(self.values(metric))
    }

    /// The median of the per-round ratios, which cancels noise that both met in the same round.
    pub fn ratio_to(&self, other: &Row, metric: Metric) -> f64 {
        median(self.values(metric).zip(other.values(metric)).map(|(own, other)| own / other))
    }

    fn values(&self, metric: Metric) -> impl Iterator<Item = f64> {
        let figures = self.samples.iter().flatten();
        figures.filter(move |(measured, _)| *measured == metric).map(|&(_, value)| value)
    }
}

/// Everything measured for one workload.
#[derive(Debug)]
pub struct Outcome {
    pub workload: &'static Workload,
    pub rows: Vec<Row>,
}

impl Outcome {
    pub fn row(&self, name: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.contender.name == name)
    }

    /// The metric by which the contenders are compared.
    pub fn headline(&self) -> Metric {
        self.workload.method.metrics()[0]
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contender::REDIS;

    fn row(costs: &[f64]) -> Row {
        Row { contender: REDIS, samples: costs.iter().map(|&cost| vec![(Metric::Cpu, cost)]).collect() }
    }

    #[test]
    fn an_even_number_of_rounds_takes_the_middle_two() {
        assert_eq!(row(&[9.0, 1.0, 2.0, 4.0]).median(Metric::Cpu), 3.0);
    }

    #[test]
    fn a_ratio_pairs_the_rounds_before_taking_the_median() {
        let ratio = row(&[1.0, 2.0, 30.0]).ratio_to(&row(&[2.0, 100.0, 60.0]), Metric::Cpu);
        assert_eq!(ratio, 0.5);
    }
}
