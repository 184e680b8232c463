use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};

use super::*;
use crate::line_member;

fn request(channel: &mut EmbeddedChannel<Visitor>, start: &str, fields: &str) -> String {
    channel.send(format!("{start} HTTP/1.1\r\nHost: chat.test\r\n{fields}\r\n"));
    String::from_utf8_lossy(&channel.take_bytes()).into_owned()
}

fn upgrade(channel: &mut EmbeddedChannel<Visitor>, origin: &str) -> String {
    let fields = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n\
                  Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";
    request(channel, "GET /ws", &format!("{fields}Origin: {origin}\r\n"))
}

/// A short frame, with a mask that changes nothing.
fn frame(opcode: u8, payload: &str) -> Vec<u8> {
    [&[0x80 | opcode, 0x80 | payload.len() as u8, 0, 0, 0, 0], payload.as_bytes()].concat()
}

#[test]
fn only_the_page_is_served_and_only_it_may_connect() {
    let mut visitor = EmbeddedChannel::new(web_visitor(&Directory::default(), 100));
    assert!(request(&mut visitor, "GET /?from=mail", "").contains("Content-Security-Policy: default-src 'none'; "));
    assert!(request(&mut visitor, "GET /mod.rs", "").starts_with("HTTP/1.1 404"));
    assert!(request(&mut visitor, "POST /", "").starts_with("HTTP/1.1 405"));
    assert!(upgrade(&mut visitor, "http://elsewhere.test").starts_with("HTTP/1.1 403"));
}

#[test]
fn line_feeds_in_a_message_forge_no_line() {
    let (event_loop, directory) = (EmbeddedLoop::new(), Directory::default());
    let mut browser = event_loop.connect(web_visitor(&directory, 100));
    assert!(upgrade(&mut browser, "http://chat.test").contains("* welcome, guest1"));
    let mut bob = event_loop.connect(line_member(&directory, 100));
    bob.take_text();
    browser.send([frame(1, "/nick a\n* forged"), frame(1, "hi\n* forged")].concat());
    assert_eq!(bob.take_text(), "guest1: hi\u{fffd}* forged\n");
}

#[test]
fn a_browser_stays_for_as_long_as_it_answers_pings() {
    let mut browser = EmbeddedChannel::new(web_visitor(&Directory::default(), 100));
    upgrade(&mut browser, "http://chat.test");
    for _ in 0..5 {
        browser.advance(SILENCE / 2);
        assert!(browser.take_bytes().ends_with(&[0x89, 0]));
        browser.send(frame(10, ""));
    }
    browser.advance(SILENCE);
    assert!(browser.take_bytes().contains(&0x88), "it is sent a Close frame");
}
