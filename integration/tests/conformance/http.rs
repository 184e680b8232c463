use integration::{App, MIB, Setup, noise};

use crate::programs::{command, run};

fn url(app: &App, path: &str) -> String {
    format!("http://{}{path}", app.address())
}

fn curl(args: &[&str], input: &[u8]) -> String {
    run(command("curl", &[&["--disable", "--silent", "--show-error", "--noproxy", "*"], args].concat()), input)
}

#[test]
fn curl_uses_one_connection_for_every_kind_of_response() {
    let app = Setup::PLAIN.app("http-server", &[]);
    let urls = ["/plaintext", "/stream?bytes=3", "/slow?ms=1", "/missing"].map(|path| url(&app, path));
    let fetch = |flags: &[&str]| curl(&[flags, &urls.each_ref().map(String::as_str)].concat(), b"");
    assert_eq!(
        fetch(&["--write-out", "[%{http_code} %{num_connects}]"]),
        "Hello, World![200 1]xxx[200 0]slept 1\n[200 0]404 Not Found\n[404 0]"
    );
    assert_eq!(fetch(&["--head", "--write-out", "[%{num_connects}]"]).matches("[0]").count(), 3);
    assert_eq!(fetch(&["--http1.0"]), "Hello, World!xxxslept 1\n404 Not Found\n");
    assert_eq!(fetch(&["--http2"]), "Hello, World!xxxslept 1\n404 Not Found\n", "an offer of h2c is passed over");
}

#[test]
fn curl_is_told_to_continue_and_gets_its_upload_back() {
    let (app, text) = (Setup::PLAIN.app("http-server", &[]), noise(3 * MIB).escape_ascii().to_string());
    // Without the 100, curl would outwait the test.
    let flags = ["--header", "Expect: 100-continue", "--expect100-timeout", "600", &url(&app, "/echo")];
    for upload in [["--data-binary", "@-"], ["--upload-file", "-"]] {
        assert!(curl(&[&flags[..], &upload].concat(), text.as_bytes()) == text, "{upload:?}");
    }
}

#[test]
fn curl_resumes_a_download() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), noise(MIB));
    let copy = folder.path().join("copy");
    std::fs::write(folder.path().join("a b"), &bytes).unwrap();
    std::fs::write(&copy, &bytes[..1000]).unwrap();
    let app = Setup::PLAIN.app("http-server", &["--root", folder.path().to_str().unwrap()]);
    let flags = ["--continue-at", "-", "--write-out", "%{http_code}", "--output", copy.to_str().unwrap()];
    assert_eq!(curl(&[&flags[..], &[&url(&app, "/files/a%20b")]].concat(), b""), "206");
    assert!(std::fs::read(copy).unwrap() == bytes);
}

#[test]
fn ab_completes_with_and_without_keep_alive() {
    let app = Setup::PLAIN.app("http-server", &[]);
    for (flag, kept_alive) in [("-k", Some("1000")), ("-q", None)] {
        let report = run(command("ab", &[flag, "-n", "1000", "-c", "8", &url(&app, "/plaintext")]), "");
        let figure = |name| report.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let names = ["Complete requests:", "Failed requests:", "Non-2xx responses:", "Keep-Alive requests:"];
        assert_eq!(names.map(figure), [Some("1000"), Some("0"), None, kept_alive], "{report}");
    }
}

#[test]
fn h11_finds_nothing_wrong_with_any_response() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("digits"), "0123456789".repeat(10_000)).unwrap();
    let app = Setup::PLAIN.app("http-server", &["--root", folder.path().to_str().unwrap()]);
    // Debian's own Python is the one that sees its packages.
    let python = command("/usr/bin/python3", &["-", &app.socket_addr().port().to_string()]);
    assert_eq!(run(python, include_str!("strict_client.py")), "done\n");
}
