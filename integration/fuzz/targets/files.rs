//! The HTTP server's static files: paths, ranges and conditions.

#![no_main]

#[path = "../../../apps/http/src"]
mod app {
    pub(crate) mod files;
}

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Instant, UNIX_EPOCH};

use app::files::{FileRequest, Files};
use eddyline::Pipeline;
use eddyline::codec::http::Http;
use fuzz::http::Message;
use fuzz::{Case, Delivery, Recorder};

/// Names and lengths. One is long enough to be sent from disk.
const PUBLIC: [(&str, usize); 5] = [("a", 100), ("big", 40_000), ("empty", 0), ("d/index.html", 7), ("d/é b", 9)];

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = fuzz::scratch("files").join("root");
    fs::create_dir_all(root.join("d")).unwrap();
    for (name, len) in PUBLIC {
        fs::write(root.join(name), content(len)).unwrap();
        // So that the dictionary can hold its validators.
        File::open(root.join(name)).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    for name in ["../secret", ".secret", "d/.secret"] {
        fs::write(root.join(name), "secret").unwrap();
    }
    symlink("..", root.join("out")).unwrap();
    root
});

fn content(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    // The input is a path and then fields, or the end of a field for a file that exists.
    let (file, field) = (case.pick(&PUBLIC[..3]).0, case.pick(&[None, Some(""), Some("Range: bytes=")]));
    let wire = [field.map_or_else(String::new, |field| format!("{file}\n{field}")).as_bytes(), &case.wire].concat();
    let (path, fields) = wire.split_at(memchr::memchr(b'\n', &wire).unwrap_or(wire.len()));
    let wire = [b"GET /files/", path, b" HTTP/1.1\r\nHost: h", fields, b"\r\n\r\n"].concat();

    let server = Recorder::<Http, _>::new(|ctx, request| {
        ctx.write(Files::open(&ROOT).unwrap().respond(FileRequest::new(&request, "/files"), Instant::now()));
        ctx.close();
        Some(request.path().to_owned())
    });
    let outcome = server.record(|server| Delivery::WHOLE.run(Pipeline::codec(Http::new()).handler(server), &wire));
    if let Some(path) = outcome.messages().next() {
        let output = &mut &outcome.output[..];
        let response = Message::response(output, false).filter(|_| output.is_empty()).expect("there is one response");
        check(&path["/files".len()..], &Message::request(&mut &wire[..]).unwrap(), &response);
    }
});

fn check(path: &str, request: &Message, response: &Message) {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let names = decoded.split('/').chain(path.ends_with('/').then_some("index.html"));
    let name = names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/");
    let Some(&(_, len)) = PUBLIC.iter().find(|(public, _)| *public == name) else {
        let is_folder = matches!(&*name, "" | "d");
        assert_eq!(response.start, if is_folder { "301" } else { "404" }, "for {name}");
        return assert!(response.header("location").is_none_or(|place| place.starts_with("/files/")));
    };

    let count = |prefix| request.headers.iter().filter(|(name, _)| name.to_lowercase().starts_with(prefix)).count();
    let range = request.header("range").filter(|_| len > 0).and_then(|range| bytes_asked(&range, len));
    // Conditions and repeated fields may each turn a range into the whole.
    let is_plain = count("if-") == 0 && count("range") <= 1;
    match (&*response.start, range) {
        ("200", range) => assert!(response.body == content(len) && (range.is_none() || !is_plain)),
        ("206", Some(asked)) => {
            assert_eq!(response.header("content-range"), Some(format!("bytes {}-{}/{len}", asked[0], asked[1] - 1)));
            assert_eq!(response.body, content(len)[asked[0]..asked[1]]);
        }
        ("416", Some(asked)) => assert!(asked[0] >= asked[1]),
        ("304" | "412", _) => assert!(count("if-") > 0),
        other => panic!("{other:?} for {request:?}"),
    }
}

/// The start and the end, by RFC 9110, section 14.1.
fn bytes_asked(field: &str, len: usize) -> Option<[usize; 2]> {
    let field = field.to_ascii_lowercase();
    let (first, last) = field.strip_prefix("bytes=")?.trim().split_once('-')?;
    let number = |digits: &str| {
        let add =
            |number: usize, digit: char| Some(number.saturating_mul(10).saturating_add(digit.to_digit(10)? as usize));
        digits.chars().try_fold(0, add).filter(|_| !digits.is_empty())
    };
    if first.is_empty() {
        return Some([len - number(last)?.min(len), len]);
    }
    let (first, last) = (number(first)?, if last.is_empty() { usize::MAX } else { number(last)? });
    (first <= last).then(|| [first, last.min(len - 1) + 1])
}
