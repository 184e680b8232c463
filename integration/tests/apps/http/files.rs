use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use integration::{App, MIB, Setup, in_every_setup, noise, run_to_end};
use tempfile::TempDir;

use super::wire::{Http, request};

const MODIFIED: &str = "Sun, 09 Sep 2001 01:46:40 GMT";
const EARLIER: &str = "Sun, 09 Sep 2001 01:46:39 GMT";

/// Serves `root` in a new folder. The files named here hold their own names.
fn site(setup: Setup) -> (App, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    for name in ["index.html", "a b+é.css", "sub/index.html", "bare/x.png", "x", ".env", ".git/config", "../secret"] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), name).unwrap();
    }
    fs::write(root.join("empty"), "").unwrap();
    fs::write(root.join("digits"), "0123456789").unwrap();
    File::open(root.join("digits")).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();
    for (link, target) in [("inside", "x"), ("outside", "../secret"), ("up", ".."), ("loop", "loop")] {
        symlink(target, root.join(link)).unwrap();
    }
    symlink(folder.path().join("secret"), root.join("absolute")).unwrap();
    assert!(Command::new("mkfifo").arg(root.join("pipe")).status().unwrap().success());
    (setup.app("http-server", &["--root", root.to_str().unwrap()]), folder)
}

in_every_setup! {
    fn files_have_their_types_and_folders_their_indexes(setup) {
        let (app, _folder) = site(setup);
        let mut client = app.connect();
        let cases = [
            ("", "index.html", "text/html; charset=utf-8"),
            ("sub/?a", "sub/index.html", "text/html; charset=utf-8"),
            ("a%20b+%C3%a9.css", "a b+é.css", "text/css; charset=utf-8"),
            ("bare/x.png", "bare/x.png", "image/png"),
            ("inside", "x", "application/octet-stream"),
        ];
        for (path, body, kind) in cases {
            let response = client.fetch(&format!("GET /files/{path}"), "");
            assert_eq!((response.status, response.text(), response.field("Content-Type")), (200, body, kind));
        }
        for (path, place) in [("/files", "/files/"), ("/files/sub", "/files/sub/"), ("/files/sub?a=b", "/files/sub/?a=b")] {
            let response = client.fetch(&format!("GET {path}"), "");
            assert_eq!((response.status, response.field("Location")), (301, place));
        }
        assert_eq!(client.fetch("PUT /files/x", "").field("Allow"), "GET, HEAD");
    }

    fn nothing_hidden_outside_or_unusual_is_served(setup) {
        let (app, folder) = site(setup);
        let mut client = app.connect();
        let hidden = [".env", "%2eenv", ".git/config", "sub/../.env"];
        let outside = ["../secret", "%2e%2e/secret", "sub%2f..%2f..%2fsecret", "outside", "absolute", "up/secret", "up"];
        let unusual = ["missing", "pipe", "loop", "bare/", "x/", "x%00", "%ff", &"n".repeat(5000)];
        for path in [&hidden[..], &outside, &unusual, &[folder.path().join("secret").to_str().unwrap()]].concat() {
            assert_eq!(client.fetch(&format!("GET /files/{path}"), "").status, 404, "{path}");
        }
    }

    fn conditions_are_judged_by_the_tag_before_the_date(setup) {
        let (app, folder) = site(setup);
        let mut client = app.connect();
        let first = client.fetch("HEAD /files/digits", "Range: bytes=0-0\r\n");
        assert_eq!((first.status, first.field("Content-Length"), first.field("Last-Modified")), (200, "10", MODIFIED));
        let tag = first.field("ETag");
        let cases = [
            (format!("If-None-Match: \"a\", W/{tag}"), 304),
            (format!("If-None-Match: \"a\"\r\nIf-None-Match: {tag}"), 304),
            ("If-None-Match: *".into(), 304),
            (format!("If-None-Match: \"a\"\r\nIf-Modified-Since: {MODIFIED}"), 200),
            (format!("If-Modified-Since: {MODIFIED}"), 304),
            (format!("If-Modified-Since: {EARLIER}"), 200),
            ("If-Modified-Since: yesterday".into(), 200),
            (format!("If-Match: {tag}\r\nIf-Unmodified-Since: {EARLIER}"), 200),
            (format!("If-Match: W/{tag}"), 412),
            (format!("If-Unmodified-Since: {MODIFIED}"), 200),
            (format!("If-Unmodified-Since: {EARLIER}"), 412),
            (format!("Range: bytes=1-\r\nIf-Range: {tag}"), 206),
            (format!("Range: bytes=1-\r\nIf-Range: {MODIFIED}"), 206),
            (format!("Range: bytes=1-\r\nIf-Range: W/{tag}"), 200),
        ];
        for (fields, status) in cases {
            assert_eq!(client.fetch("GET /files/digits", &format!("{fields}\r\n")).status, status, "{fields}");
        }
        fs::write(folder.path().join("root/digits"), "9876543210").unwrap();
        assert_eq!(client.fetch("GET /files/digits", &format!("If-None-Match: {tag}\r\n")).text(), "9876543210");
    }

    fn one_range_is_served_and_any_other_kind_gets_the_whole_file(setup) {
        let (app, _folder) = site(setup);
        let mut client = app.connect();
        let mut fetch = |name, range| client.fetch(&format!("GET /files/{name}"), &format!("Range: {range}\r\n"));
        let parts = [("bytes=2-4", "2-4", "234"), ("bytes=8-", "8-9", "89"), ("BYTES=-3", "7-9", "789"), ("bytes=9-99999999999999999999", "9-9", "9")];
        for (range, place, body) in parts {
            let part = fetch("digits", range);
            assert_eq!((part.status, part.field("Content-Range"), part.text()), (206, &*format!("bytes {place}/10"), body));
        }
        for range in ["bytes=10-", "bytes=20-30", "bytes=-0"] {
            let refusal = fetch("digits", range);
            assert_eq!((refusal.status, refusal.field("Content-Range")), (416, "bytes */10"), "{range}");
        }
        for range in ["bytes=0-1,3-4", "bytes=4-2", "bytes=-", "bytes=+1-2", "lines=1-2"] {
            assert_eq!(fetch("digits", range).text(), "0123456789", "{range}");
        }
        assert_eq!(fetch("empty", "bytes=-1").status, 200);
    }

    fn a_large_file_arrives_whole_or_in_part_and_in_its_turn(setup) {
        let ((app, folder), bytes) = (site(setup), noise(9 * MIB));
        fs::write(folder.path().join("root/large"), &bytes).unwrap();
        let mut client = app.connect();
        assert_eq!(client.fetch("HEAD /files/large", "").field("Content-Length"), bytes.len().to_string());
        client.send(["", "Range: bytes=5-999999\r\n"].map(|range| request("GET /files/large", range)).concat());
        client.send(request("GET /files/x", ""));
        client.close_output();
        assert!([(); 3].map(|()| client.response().body) == [&bytes[..], &bytes[5..1_000_000], b"x"]);
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_sent_resets_the_connection() {
    let (app, folder) = site(Setup::PLAIN);
    let file = File::create(folder.path().join("root/large")).unwrap();
    file.set_len(256 * MIB as u64).unwrap();
    let mut client = app.connect();
    client.send(request("GET /files/large", ""));
    assert_eq!(client.head().status, 200);
    file.set_len(0).unwrap();
    assert_eq!(client.read_to_end(&mut Vec::new()).unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
}

#[test]
fn a_root_that_is_missing_exits_1_with_one_line() {
    run_to_end("http-server", &["--root", "no-such-folder"])
        .code(1)
        .stderr("error: cannot open no-such-folder: No such file or directory (os error 2)\n");
}
