//! `chat-server`'s page in a real browser.

use eddyline::testing::ServerProcess;
use integration::{Client, binary};
use serde_json::json;

use crate::chromium::{Chromium, ENTER};

/// The server, and its page's address.
fn server(web: &str) -> (ServerProcess, String) {
    let server = ServerProcess::start(binary("chat-server").args(["--web", web]));
    let address = server.wait_for_line("web page on http://");
    (server, address)
}

fn open(address: &str) -> Chromium {
    let page = Chromium::open(&format!("http://{address}/"));
    page.wait_for("#status", "Connected");
    page
}

fn bob(server: &ServerProcess, room: &str) -> Client {
    let mut client = Client::connect(server.socket_addr());
    client.send(format!("/nick bob\n/join {room}\n"));
    while client.line() != format!("* you are in {room}") {}
    client
}

#[test]
fn the_page_and_a_tcp_client_talk_and_markup_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)><b>héllo</b> &amp; 👋";
    let (server, address) = server("127.0.0.1:0");
    let (mut bob, page) = (bob(&server, "den"), open(&address));
    page.press(&format!("/nick ann{ENTER}"));
    page.wait_for("#members li", "ann (you)");

    page.wait_for("#rooms button", "# den 1");
    page.evaluate("document.querySelector('#rooms [value=den]').focus()");
    page.press(&format!("{ENTER}<i>hi</i> 陳{ENTER}"));
    assert_eq!([bob.line(), bob.line()], ["* ann joined den", "ann: <i>hi</i> 陳"]);
    page.wait_for("#members li", "bob");

    bob.send(format!("{MARKUP}\n/quit\n"));
    page.wait_for(".message p", MARKUP);
    page.wait_for("#members-title", "Members · 1");
    assert_eq!(page.evaluate("document.querySelectorAll('#log :is(img, b, i)').length"), 0);
    assert_eq!(page.errors(), json!([]));

    let inject = "(() => { try { document.body.innerHTML = '<b></b>' } catch (error) { return error.name } })()";
    assert_eq!(page.evaluate(inject), "TypeError", "the policy forbids even the page's own script to write markup");
}

#[test]
fn the_page_comes_back_under_its_name_and_in_its_room() {
    let (first, address) = server("127.0.0.1:0");
    let page = open(&address);
    page.press(&format!("/nick ann{ENTER}/join den{ENTER}"));
    page.wait_for("#room", "# den");

    assert!(first.stop().success());
    page.wait_for("#status", "Reconnecting…");
    page.press(&format!("back{ENTER}"));
    page.wait_for(".notice", "not sent: there is no connection");

    let (second, _) = server(&address);
    let mut bob = bob(&second, "den");
    page.wait_for("#members li", "bob");
    page.press(&ENTER.to_string());
    assert_eq!(std::iter::repeat_with(|| bob.line()).find(|line| !line.starts_with("* ")).unwrap(), "ann: back");
}
