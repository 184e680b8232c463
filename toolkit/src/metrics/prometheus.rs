//! A snapshot in Prometheus's text format.

use std::fmt::{self, Display};

use super::{LoopMetrics, PoolMetrics, Snapshot};

/// A metric's name without its prefix, its help text, and its value.
type Family<T> = (&'static str, &'static str, fn(&T) -> f64);

const LOOP_FAMILIES: [Family<LoopMetrics>; 12] = [
    ("connections", "Channels open.", |m| m.connections as f64),
    ("connections_opened_total", "Channels opened.", |m| m.opened as f64),
    ("read_bytes_total", "Bytes read from sockets.", |m| m.bytes_read as f64),
    ("written_bytes_total", "Bytes written to sockets.", |m| m.bytes_written as f64),
    ("busy_seconds_total", "Time spent on anything but waiting.", |m| m.busy_time().as_secs_f64()),
    ("io_seconds_total", "Time spent on I/O and its handlers.", |m| m.io_time.as_secs_f64()),
    ("task_seconds_total", "Time spent on tasks and timers.", |m| m.task_time.as_secs_f64()),
    ("queued_tasks", "Tasks that wait.", |m| m.queued_tasks as f64),
    ("timers", "Timers that are set.", |m| m.timers as f64),
    ("selector_rebuilds_total", "Selectors replaced because they spun.", |m| m.selector_rebuilds as f64),
    ("stalls_total", "Stalls that the watchdog reported.", |m| m.stalls as f64),
    ("stalled", "1 while the loop is stalled.", |m| u8::from(m.stalled).into()),
];

const POOL_FAMILIES: [Family<PoolMetrics>; 2] = [
    ("pool_queued_jobs", "Jobs that wait for a thread.", |m| m.queued_jobs as f64),
    ("pool_running_jobs", "Jobs that have a thread.", |m| m.running_jobs as f64),
];

impl Snapshot {
    /// The figures in Prometheus's text format, version 0.0.4.
    pub fn prometheus(&self) -> String {
        fmt::from_fn(|f| {
            for (name, help, value) in LOOP_FAMILIES {
                family(f, name, help, self.loops.iter().map(|m| (label("loop", &m.name), value(m))))?;
            }
            let closed = self.loops.iter().flat_map(|m| {
                m.closed.iter().map(|&(reason, count)| (label("loop", &m.name) + "," + &label("reason", reason), count))
            });
            family(f, "connections_closed_total", "Channels closed, by reason.", closed)?;
            POOL_FAMILIES.into_iter().try_for_each(|(name, help, value)| {
                family(f, name, help, self.pools.iter().map(|m| (label("pool", &m.name), value(m))))
            })
        })
        .to_string()
    }
}

fn family(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    help: &str,
    mut samples: impl Iterator<Item = (String, impl Display)>,
) -> fmt::Result {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    writeln!(f, "# HELP eddyline_{name} {help}\n# TYPE eddyline_{name} {kind}")?;
    samples.try_for_each(|(labels, value)| writeln!(f, "eddyline_{name}{{{labels}}} {value}"))
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_break_out_of_its_label() {
        let pools = vec![PoolMetrics { name: "a\"} 1\n\\".to_owned(), queued_jobs: 2, running_jobs: 3 }];
        let text = Snapshot { loops: Vec::new(), pools }.prometheus();
        assert!(text.ends_with("gauge\neddyline_pool_running_jobs{pool=\"a\\\"} 1\\n\\\\\"} 3\n"), "{text}");
    }
}
