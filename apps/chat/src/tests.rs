use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};

use super::*;

type Client = EmbeddedChannel<Member>;

/// Members with these nicks, in the lobby, with nothing unread.
fn lobby<const N: usize>(nicks: [&str; N]) -> [Client; N] {
    let (event_loop, directory) = (EmbeddedLoop::new(), Directory::default());
    let mut members = nicks.map(|nick| {
        let mut member = event_loop.connect(line_member(&directory, 200));
        assert!(member.take_text().starts_with("* welcome, guest"));
        assert_eq!(ask(&mut member, format!("/nick {nick}")), format!("* you are now {nick}\n"));
        member
    });
    members.iter_mut().for_each(|member| drop(member.take_text()));
    members
}

fn ask(member: &mut Client, line: impl AsRef<[u8]>) -> String {
    member.send([line.as_ref(), b"\n"].concat());
    member.take_text()
}

#[test]
fn a_line_reaches_the_others_in_the_room_in_any_script() {
    let [mut ann, mut bob, mut cy] = lobby(["अनु", "Bob", "陳"]);
    assert_eq!(ask(&mut cy, " /JOIN  #Café \r"), "* you are in Café\n");
    assert_eq!(ask(&mut ann, "\r\n  \nשלום 👩‍💻\r\n//path"), "* 陳 left lobby\n");
    assert_eq!([bob.take_text(), cy.take_text()], ["* 陳 left lobby\nअनु: שלום 👩‍💻\nअनु: /path\n", ""]);

    assert_eq!(ask(&mut bob, "/join cafe\u{301}\n/who"), "* you are in Café\n* in Café: Bob, 陳\n");
    assert_eq!(ask(&mut bob, "/nick bob\n/quit\nunheard"), "* you are now bob\n* bye\n");
    assert_eq!(cy.take_text(), "* Bob joined Café\n* Bob is now bob\n* bob left Café\n");
    assert_eq!(ask(&mut cy, "/nick Bob"), "* you are now Bob\n");
}

#[test]
fn nobody_can_take_a_name_that_looks_like_anothers_or_like_the_server() {
    let [_alice, mut mallory] = lobby(["Alice", "mallory"]);
    for nick in ["Alice", "ALICE", "AIice", "\u{410}lice", "Ａlice"] {
        assert!(ask(&mut mallory, format!("/nick {nick}")).ends_with(" is taken\n"), "{nick}");
    }
    for nick in ["", "*", "a b", "Alice:", "Alice\u{200b}", "\u{3164}", "\u{301}", "\x1b[1m", &"x".repeat(33)] {
        assert!(ask(&mut mallory, format!("/nick {nick}")).starts_with("* usage: /nick"), "{nick:?}");
    }
}

#[test]
fn control_characters_never_reach_another_member() {
    let [mut ann, mut bob] = lobby(["ann", "bob"]);
    ask(&mut ann, "a\r* forged\x1b[2J\u{9b}\u{2028}\u{202e}\x7f\tb");
    assert_eq!(bob.take_text(), "ann: a\u{fffd}* forged\u{fffd}[2J\u{fffd}\u{fffd}\u{fffd}\u{fffd} b\n");
}

#[test]
fn a_mistake_gets_a_clear_answer_and_costs_only_its_line() {
    let [mut ann, mut bob] = lobby(["ann", "bob"]);
    assert_eq!(ask(&mut ann, b"caf\xe9"), "* not sent: text is not valid UTF-8\n");
    assert_eq!(ask(&mut ann, "x".repeat(201)), "* not sent: the line is too long; the limit is 200 bytes\n");
    assert_eq!(ask(&mut ann, "/dance\x07"), "* unknown command /dance\u{fffd}; /help lists them\n");
    assert_eq!(ask(&mut ann, "/help\nstill here").matches("* /").count(), 6);
    assert_eq!(bob.take_text(), "ann: still here\n");
}

#[test]
fn only_the_largest_rooms_are_listed() {
    let (event_loop, directory) = (EmbeddedLoop::new(), Directory::default());
    let join = |room: usize| {
        let mut member = event_loop.connect(line_member(&directory, 200));
        ask(&mut member, format!("/join r{room:02}"));
        member
    };
    let mut members: Vec<_> = (0..60).chain([59]).map(join).collect();
    let listed = ask(&mut members[60], "/rooms");
    assert!(listed.starts_with("* rooms: r59 (2), r00 (1), r01 (1), ") && listed.ends_with(", r48 (1)\n"), "{listed}");

    members[..59].iter_mut().for_each(Client::reset);
    ask(&mut members[60], "/join lobby");
    assert_eq!(ask(&mut members[60], "/rooms"), "* rooms: lobby (1), r59 (1)\n");
}
