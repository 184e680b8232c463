use eddyline::layer::Logging;
use eddyline::testing::EmbeddedChannel;

use crate::probe::*;

thread_local!(static LOGGED: Log = Log::default());

struct Capture;

impl log::Log for Capture {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target() == "eddyline::layer::logging"
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            LOGGED.with(|log| log.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

#[test]
fn bytes_pass_unchanged_and_are_dumped_up_to_the_limit_without_control_characters() {
    log::set_logger(&Capture).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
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
