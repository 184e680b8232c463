//! The line commands of the chat server and of the offload server.

#![no_main]

#[path = "../../../apps/offload/src/command.rs"]
mod command;

use chat::{Directory, NICK_CONFIRMED, line_member};
use eddyline::testing::EmbeddedLoop;
use fuzz::{Case, Delivery};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    case.wire.split(|&byte| byte == b'\n').take(16).for_each(offload);

    let limit = case.limit(4096);
    let (replies, heard) = case.either_way(|delivery| chat(delivery, &case.wire, limit));
    let acts = |c: char| c != '\n' && c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{202e}');
    assert!(!replies.contains(acts) && !heard.contains(acts), "a control character got through");
    assert!(replies.lines().all(|line| line.starts_with("* ")));

    // Each line is a notice, or is under one of the names that the speaker was given.
    let nicks: Vec<_> = replies.lines().filter_map(|line| line.strip_prefix(NICK_CONFIRMED)).collect();
    assert!(!nicks.iter().any(|nick| nick.eq_ignore_ascii_case("ann") || nick.contains([' ', ':', '*'])));
    for line in heard.lines() {
        let (notice, speech) = (line.strip_prefix("* ").and_then(|rest| rest.split_once(' ')), line.split_once(": "));
        let (nick, _) = notice.or(speech).expect("a line has a name");
        assert!(nick == "guest2" || nicks.contains(&nick), "{line:?} is under another's name");
    }
});

/// What the speaker is told, and what Ann hears of it in the lobby.
fn chat(delivery: Delivery, wire: &[u8], limit: usize) -> (String, String) {
    let (event_loop, directory) = (EmbeddedLoop::new(), Directory::default());
    let mut ann = event_loop.connect(line_member(&directory, 100));
    ann.send("/nick ann\n");
    ann.take_bytes();
    let replies = delivery.exchange(&mut delivery.connect(&event_loop, line_member(&directory, limit)), wire);
    let heard = ann.take_bytes();

    ann.send("/who\n/rooms\n");
    assert_eq!(ann.take_text(), "* in lobby: ann\n* rooms: lobby (1)\n", "the speaker left something behind");
    (String::from_utf8(replies).unwrap(), String::from_utf8(heard).unwrap())
}

fn offload(line: &[u8]) {
    let store = store::Store::default();
    let reply = command::run(line.to_vec(), &store, || true);
    let words: Vec<_> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    match (&*words.first().map_or_else(Vec::new, |name| name.to_ascii_lowercase()), &words[..]) {
        (b"put", [_, key, first, ..]) => {
            let value = command::run([b"get ", *key].concat(), &store, || true);
            assert!(reply == b"ok" && value.starts_with(first) && line.ends_with(&value));
        }
        (b"get", [_, _]) => assert_eq!(reply, b"missing"),
        (b"sleep", [_, ms]) if ms.iter().all(u8::is_ascii_digit) => {
            assert!(reply.starts_with(b"slept ") || reply.starts_with(b"error: sleep is limited"));
        }
        _ => assert_eq!(reply, line),
    }
}

/// Stands in for SQLite, which takes keys and values only as bound parameters.
mod store {
    use std::cell::RefCell;
    use std::collections::HashMap;
    use std::convert::Infallible;

    #[derive(Default)]
    pub(crate) struct Store(RefCell<HashMap<Vec<u8>, Vec<u8>>>);

    impl Store {
        pub(crate) fn put(&self, key: &[u8], value: &[u8]) -> Result<(), Infallible> {
            self.0.borrow_mut().insert(key.into(), value.into());
            Ok(())
        }

        pub(crate) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Infallible> {
            Ok(self.0.borrow().get(key).cloned())
        }
    }
}
