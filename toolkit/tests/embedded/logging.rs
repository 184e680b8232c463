use std::sync::Mutex;
use std::time::{Duration, Instant};

use eddyline::layer::Logging;
use eddyline::testing::{EmbeddedChannel, EmbeddedLoop, wait_until};
use eddyline::{Error, EventLoopGroup, Metrics};

use crate::probe::*;

thread_local!(static LOGGED: Log = Log::default());

/// From every thread, and so from other tests too.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Capture;

fn capture() {
    // It fails for every test but the first.
    let _ = log::set_logger(&Capture);
    log::set_max_level(log::LevelFilter::Debug);
}

fn warnings_with(text: &str) -> Vec<String> {
    WARNINGS.lock().unwrap().iter().filter(|line| line.contains(text)).cloned().collect()
}

impl log::Log for Capture {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target() == "eddyline::layer::logging"
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            LOGGED.with(|log| log.push(record.args().to_string()));
        } else if record.level() <= log::Level::Warn {
            WARNINGS.lock().unwrap().push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

#[test]
fn bytes_pass_unchanged_and_are_dumped_up_to_the_limit_without_control_characters() {
    capture();
    let mut channel = EmbeddedChannel::new(Probe::echo().pipeline().over(Logging::new().max_dump(18)));
    channel.send("\x1b[2J\u{9b}0123456789abcdef\n");
    channel.close_input();
    assert_eq!(channel.take_text(), "\x1b[2J\u{9b}0123456789abcdef\n");

    let dump = "23 bytes\n\
        00000000  1b 5b 32 4a c2 9b 30 31 32 33 34 35 36 37 38 39  |.[2J..0123456789|\n\
        00000010  61 62                                            |ab|";
    let events = ["opened", &format!("read {dump}"), &format!("wrote {dump}"), "input closed", "output closed"];
    assert_eq!(LOGGED.with(Log::take), events.map(|event| format!("(unnamed) {event}")));
}

#[test]
fn errors_that_quote_the_peer_are_logged_briefly_and_a_few_at_a_time() {
    capture();
    let event_loop = EmbeddedLoop::new();
    for expected in [10, 20] {
        for _ in 0..30 {
            let probe = Probe::new(|_, line| Err(Error::other(format!("unknown verb {line}"))));
            event_loop.connect(probe.pipeline()).send(format!("\x1b{}\n", "é".repeat(30_000)));
        }
        assert_eq!(warnings_with("unknown verb \\u{1b}é").len(), expected);
        event_loop.advance(10 * SECOND);
    }
    assert!(warnings_with("unknown verb").iter().all(|line| line.len() < 1100 && line.ends_with("é...")));
}

#[test]
fn every_stall_is_counted_and_only_a_few_are_logged() {
    capture();
    let began = Instant::now();
    let group = EventLoopGroup::builder().name("stalling").threads(1).watchdog(Duration::from_millis(4));
    let group = group.build().unwrap();
    let metrics = Metrics::new().group(&group);
    let stalls = move || metrics.snapshot().loops[0].stalls;
    for count in 1..=30 {
        let seen = stalls.clone();
        group.loops()[0].execute(move |_| wait_until("this stall is noticed", || seen() >= count)).unwrap();
        wait_until("the stall is counted", || stalls() >= count);
    }
    let (logged, windows) = (warnings_with("stalling-0: blocked").len(), 1 + began.elapsed().as_secs() as usize / 10);
    assert!((10..=10 * windows).contains(&logged), "{logged} in {windows} windows");
}
