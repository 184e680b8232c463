use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use eddyline::testing::{PATIENCE, wait_until};
use integration::{App, Client, MIB, Running, Setup, binary, in_every_setup};

/// The next line that is not from the server.
fn hear(client: &mut Client) -> String {
    std::iter::repeat_with(|| client.line()).find(|line| !line.starts_with("* ")).unwrap()
}

fn member(app: &App, nick: &str, room: &str) -> Client {
    let mut client = app.connect();
    client.send(format!("/nick {nick}\n/join {room}\n"));
    while client.line() != format!("* you are in {room}") {}
    client
}

in_every_setup! {
    fn every_speakers_lines_reach_members_on_every_loop_in_order(setup) {
        const LINES: usize = 2000;
        let app = setup.app("chat-server", &["--workers", "3"]);
        let members: Vec<_> = (0..5).map(|index| member(&app, &format!("m{index}"), "lobby")).collect();
        thread::scope(|scope| {
            let talk = |(own, mut client): (usize, Client)| {
                let mut writer = client.writer();
                scope.spawn(move || (0..LINES).for_each(|number| writer.send(format!("{number}\n"))));
                scope.spawn(move || {
                    let mut next = [0; 5];
                    for _ in 0..4 * LINES {
                        let line = hear(&mut client);
                        let speaker: usize = line[1..2].parse().unwrap();
                        assert!(speaker != own && line == format!("m{speaker}: {}", next[speaker]));
                        next[speaker] += 1;
                    }
                    client
                })
            };
            let listeners: Vec<_> = members.into_iter().enumerate().map(talk).collect();
            let _open_until_all_are_done: Vec<_> = listeners.into_iter().map(|listener| listener.join().unwrap()).collect();
        });
    }

    fn a_flood_drops_only_the_member_who_never_reads(setup) {
        const LINES: usize = 100 * MIB / 4096;
        let app = setup.app("chat-server", &[]);
        let [mut dead, mut slow, mut fast, mut sender] = ["dead", "slow", "fast", "s"].map(|nick| member(&app, nick, "flood"));
        let padding = "x".repeat(4096 - 9);
        let line = |number: usize| format!("{number:08}{padding}");
        thread::scope(|scope| {
            scope.spawn(|| (0..LINES).for_each(|number| sender.send(line(number) + "\n")));
            scope.spawn(|| (0..LINES).for_each(|number| assert!(hear(&mut fast)[3..] == line(number))));
            for number in 0..LINES {
                // The pace is the input here: at most 32 MiB/s.
                (number % 8 == 0).then(|| thread::sleep(Duration::from_millis(1)));
                assert!(hear(&mut slow)[3..] == line(number));
            }
        });
        assert!(app.memory("VmHWM") < 40 * MIB);

        let mut prefix = Vec::new();
        let _reset = dead.read_to_end(&mut prefix);
        let prefix = String::from_utf8(prefix).unwrap();
        let heard: Vec<_> = prefix.lines().filter(|line| !line.starts_with("* ")).collect();
        assert!((1..LINES / 2).contains(&heard.len()));
        assert!(heard.iter().enumerate().all(|(number, heard)| format!("s: {}", line(number)).starts_with(heard)));
    }
}

#[test]
fn the_client_works_in_a_pipe() {
    let app = Setup::PLAIN.app("chat-server", &[]);
    let mut listener = member(&app, "bob", "den");
    let mut client = assert_cmd::Command::from_std(binary("chat-client"));
    client.args([app.address(), "--nick", "ann"]).write_stdin("/join den\r\nhi\r\n/who").timeout(PATIENCE);
    let output = String::from_utf8(client.assert().success().get_output().stdout.clone()).unwrap();
    assert!(output.ends_with("* you are now ann\n* you are in den\n* in den: ann, bob\n"), "{output}");
    assert_eq!(hear(&mut listener), "ann: hi");
}

#[test]
fn the_client_comes_back_under_its_name_and_in_its_room() {
    let mut app = Setup::PLAIN.app("chat-server", &[]);
    let address = app.address().to_owned();
    let mut client =
        Running(binary("chat-client").arg(&address).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let (mut input, output) = (client.0.stdin.take().unwrap(), client.0.stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    input.write_all(b"/nick ann\n/join den\n").unwrap();
    assert!(lines.any(|line| line == "* you are in den"));

    app.terminate();
    assert!(app.wait().success() && lines.any(|line| line.contains("trying again")));
    let app = Setup::PLAIN.app("chat-server", &["--listen", &address]);
    let mut listener = member(&app, "bob", "den");
    input.write_all(b"back\n").unwrap();
    assert_eq!(hear(&mut listener), "ann: back");
    drop(input);
    wait_until("the client exits", || client.0.try_wait().unwrap().is_some_and(|status| status.success()));
}
