//! A fuzzer's input, read as settings and then the bytes that the peer sends.

use std::fmt::Debug;

use crate::Delivery;

/// The settings have a fixed size, so that changing one does not shift the rest.
const SETTINGS: usize = 16;

/// One input.
pub struct Case {
    settings: std::vec::IntoIter<u8>,
    /// How the peer behaves when it does not send everything at once.
    pub split: Delivery,
    /// What the peer sends.
    pub wire: Vec<u8>,
}

impl Case {
    pub fn new(input: &[u8]) -> Self {
        // It fails after the first time.
        let _ = log::set_logger(&NoWarnings).map(|()| log::set_max_level(log::LevelFilter::Warn));

        let (settings, wire) = input.split_first_chunk().unwrap_or((&[0; SETTINGS], input));
        let [packets, seed, window, stretch, from, len, ref rest @ ..] = *settings;
        let (split, mut wire) = (Delivery::new(packets, seed, window), wire.to_vec());

        // Repeating a piece reaches the limits of up to 64 KiB from a short input.
        if let Some(power @ 6..=16) = stretch.checked_sub(0xef)
            && let Some(piece) = wire.get(from.into()..=usize::from(from) + usize::from(len % 32))
        {
            let repeated = piece.repeat((1 << power) / piece.len());
            wire.splice(usize::from(from)..from.into(), repeated);
        }
        Self { settings: Vec::from(rest).into_iter(), split, wire }
    }

    /// The next setting.
    pub fn byte(&mut self) -> u8 {
        self.settings.next().expect("a target uses more settings than there are")
    }

    pub fn flag(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.byte()) % choices.len()]
    }

    /// Half the time a limit that a short input can reach, and otherwise `large`.
    pub fn limit(&mut self, large: usize) -> usize {
        match usize::from(self.byte()) {
            ..128 => large,
            tiny @ ..192 => tiny % 16,
            small => (small - 192) * 3,
        }
    }

    /// Asserts that `run` gives the same however the input is delivered, and returns that.
    pub fn either_way<T: PartialEq + Debug>(&self, run: impl Fn(Delivery) -> T) -> T {
        let whole = run(Delivery::WHOLE);
        assert_eq!(whole, run(self.split), "whole and {:?} differ for \"{}\"", self.split, self.wire.escape_ascii());
        whole
    }
}

struct NoWarnings;

impl log::Log for NoWarnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        panic!("the peer's input was logged as {}: {}", record.level(), record.args());
    }

    fn flush(&self) {}
}
