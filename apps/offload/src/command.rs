//! The commands. Every one of them may block.

use std::time::{Duration, Instant};

use crate::store::Store;

/// So that one line cannot take a pool thread for ever.
const LONGEST_SLEEP_MS: u64 = 600_000;

/// How often a sleep looks whether anyone still waits for it.
const NAP: Duration = Duration::from_millis(50);

/// Runs one line, and returns its reply.
pub(crate) fn run(line: Vec<u8>, store: &Store, client_has_gone: impl Fn() -> bool) -> Vec<u8> {
    let (name, arguments) = first_word(&line);
    let (first, rest) = first_word(arguments);
    let is = |command: &str| name.eq_ignore_ascii_case(command.as_bytes()) && !first.is_empty();
    let reply = if is("put") && !rest.is_empty() {
        store.put(first, rest).map(|()| "ok".into())
    } else if is("get") && rest.is_empty() {
        store.get(first).map(|value| value.unwrap_or_else(|| "missing".into()))
    } else if is("sleep") && rest.is_empty() && first.iter().all(u8::is_ascii_digit) {
        Ok(sleep(String::from_utf8_lossy(first).parse().unwrap_or(u64::MAX), client_has_gone).into())
    } else {
        return line;
    };
    reply.unwrap_or_else(|error| format!("error: {error}").into())
}

fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

fn sleep(ms: u64, client_has_gone: impl Fn() -> bool) -> String {
    if ms > LONGEST_SLEEP_MS {
        return format!("error: sleep is limited to {LONGEST_SLEEP_MS} ms");
    }
    let until = Instant::now() + Duration::from_millis(ms);
    while let Some(left) = until.checked_duration_since(Instant::now()).filter(|_| !client_has_gone()) {
        std::thread::sleep(left.min(NAP));
    }
    format!("slept {ms}")
}
