//! Several `chat-server`s on one real Redis.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use eddyline::testing::{ServerProcess, wait_until};
use integration::{Client, MIB, Running, binary, run_to_end};
use rustix::process::{Pid, Signal, kill_process};

use crate::programs::{command, free_address, redis_server, run};

const LOST: &str = "* the link to the other servers is lost; only members on this server hear you";
const RESTORED: &str = "* the link to the other servers is restored";

fn server(url: &str) -> ServerProcess {
    ServerProcess::start(binary("chat-server").args(["--workers", "2", "--redis", url]))
}

fn cluster<const N: usize>() -> (SocketAddr, Running, [ServerProcess; N]) {
    let address = free_address();
    (address, redis_server(address), [(); N].map(|()| server(&format!("redis://{address}"))))
}

fn redis_cli(address: SocketAddr, args: &[&str]) -> String {
    run(command("redis-cli", &[&["-h", "127.0.0.1", "-p", &address.port().to_string()], args].concat()), "")
}

fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// Skips to the next line that starts with `prefix`, and returns the rest of it.
fn expect(client: &mut Client, prefix: &str) -> String {
    std::iter::repeat_with(|| client.line()).find_map(|line| line.strip_prefix(prefix).map(str::to_owned)).unwrap()
}

fn takes_nick(client: &mut Client, nick: &str) -> bool {
    client.send(format!("/nick {nick}\n"));
    let answers = [format!("* the name {nick} is taken"), format!("* you are now {nick}")];
    std::iter::repeat_with(|| client.line()).find(|line| answers.contains(line)).unwrap() == answers[1]
}

fn who(client: &mut Client) -> String {
    client.send("/who\n");
    expect(client, "* in ")
}

fn member(server: &ServerProcess, nick: &str) -> Client {
    let mut client = Client::connect(server.socket_addr());
    assert!(takes_nick(&mut client, nick));
    client
}

#[test]
fn three_servers_share_rooms_and_outlive_a_restart_of_redis() {
    let (address, redis, [a, b, c]) = cluster();
    let [mut ann, mut bob, mut cy, mut al] =
        [(&a, "ann"), (&b, "bob"), (&c, "陳"), (&a, "al")].map(|(at, nick)| member(at, nick));
    ann.send("one\n");
    assert!([&mut bob, &mut cy, &mut al].into_iter().all(|member| expect(member, "ann: ") == "one"));
    assert_eq!(who(&mut bob), "lobby: al, ann, bob, 陳");

    drop(redis);
    [&mut ann, &mut bob, &mut cy, &mut al].into_iter().for_each(|member| drop(expect(member, LOST)));
    ann.send("two\n");
    assert_eq!([expect(&mut al, "ann: "), who(&mut al)], ["two", "lobby: al, ann"]);
    al.send("/join Den\n");
    assert!(takes_nick(&mut al, "alan") && !takes_nick(&mut al, "ANN"));
    let mut late = Client::connect(c.socket_addr());
    assert!(late.line().starts_with("* welcome") && late.line() == LOST && takes_nick(&mut late, "late"));

    let _redis = redis_server(address);
    [&mut ann, &mut bob, &mut cy, &mut al].into_iter().for_each(|member| drop(expect(member, RESTORED)));
    ann.send("three\n");
    assert!([&mut bob, &mut cy, &mut late].into_iter().all(|member| expect(member, "ann: ") == "three"));
    assert_eq!(who(&mut bob), "lobby: ann, bob, late, 陳");
    bob.send("/rooms\n/join den\n");
    assert_eq!([expect(&mut bob, "* rooms: "), expect(&mut al, "* bob joined ")], ["lobby (4), Den (1)", "den"]);
    assert!(!takes_nick(&mut bob, "alan") && takes_nick(&mut bob, "al"));

    assert!([a, b, c].into_iter().all(|server| server.stop().success()));
    assert_eq!(redis_cli(address, &["dbsize"]), "0\n", "servers that stop leave nothing behind");
}

#[test]
fn a_nick_and_its_look_alikes_have_one_owner_on_all_servers() {
    let (_, _redis, servers) = cluster::<3>();
    let mut members: Vec<_> = (0..30).map(|index| Client::connect(servers[index % 3].socket_addr())).collect();
    let guests: HashSet<_> = members.iter_mut().map(|member| expect(member, "* welcome, ")).collect();
    assert_eq!(guests.len(), members.len());

    let winners = thread::scope(|scope| {
        let race = |member| scope.spawn(move || takes_nick(member, "Alice"));
        let racers: Vec<_> = members.iter_mut().map(race).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(winners.iter().filter(|&&won| won).count(), 1);
    let elsewhere = &mut members[(winners.iter().position(|&won| won).unwrap() + 1) % 3];
    assert!(["ALICE", "AIice", "\u{410}lice"].into_iter().all(|nick| !takes_nick(elsewhere, nick)));
}

#[test]
fn a_dead_servers_names_expire_and_its_members_are_seen_to_leave() {
    let (_, _redis, [a, b, c]) = cluster();
    let [mut ann, _bob, mut cy] = [(&a, "ann"), (&b, "bob"), (&c, "cy")].map(|(at, nick)| member(at, nick));
    drop(b);
    assert!(!takes_nick(&mut cy, "bob"));
    expect(&mut ann, "* bob left lobby");
    assert_eq!(who(&mut ann), "lobby: ann, cy");
    assert!(takes_nick(&mut cy, "bob"));
}

#[test]
fn of_two_members_who_took_one_nick_during_an_outage_the_later_to_register_becomes_a_guest() {
    let (address, redis, [a, b]) = cluster();
    drop(redis);
    let [mut first, mut second] = [&a, &b].map(|at| member(at, "ann"));
    signal(b.id(), Signal::STOP);
    let _redis = redis_server(address);
    expect(&mut first, RESTORED);
    signal(b.id(), Signal::CONT);
    expect(&mut second, "* the name ann was taken on another server meanwhile");
    let guest = expect(&mut second, "* you are now ");
    assert_eq!(who(&mut first), format!("lobby: ann, {guest}"));
}

#[test]
fn a_flood_waits_for_a_stalled_redis_and_for_a_slow_member_of_another_server() {
    const LINES: usize = 100 * MIB / 4096;
    let (address, _redis, [a, b]) = cluster();
    let (mut ann, mut bob) = (member(&a, "ann"), member(&b, "bob"));
    let line = |number: usize| format!("{number:08}") + &"x".repeat(4096 - 9);
    redis_cli(address, &["client", "pause", "500"]);
    thread::scope(|scope| {
        scope.spawn(|| (0..LINES).for_each(|number| ann.send(line(number) + "\n")));
        for number in 0..LINES {
            // The pace is the input here: at most 16 MiB/s.
            (number % 4 == 0).then(|| thread::sleep(Duration::from_millis(1)));
            assert!(expect(&mut bob, "ann: ") == line(number));
        }
    });
}

#[test]
fn a_redis_that_hangs_counts_as_lost() {
    let (_, redis, [a]) = cluster();
    let mut ann = member(&a, "ann");
    signal(redis.0.id(), Signal::STOP);
    ann.send("/nick anna\n");
    assert_eq!([ann.line(), ann.line()], [LOST, "* you are now anna"]);
    signal(redis.0.id(), Signal::CONT);
    assert_eq!([ann.line(), who(&mut ann)], [RESTORED, "lobby: anna"]);
}

#[test]
fn text_from_redis_cannot_act_on_a_terminal() {
    let (address, _redis, [a]) = cluster();
    let mut ann = member(&a, "ann");
    for message in ["nonsense", "elsewhere lobby eve: a\x1b[2J\n* forged"] {
        redis_cli(address, &["publish", "eddyline-chat:0", message]);
    }
    assert_eq!(ann.line(), "eve: a\u{fffd}[2J\u{fffd}* forged");
}

#[test]
fn a_password_is_used_and_never_printed() {
    let (address, _redis, []) = cluster();
    redis_cli(address, &["config", "set", "requirepass", "right-secret"]);
    for (password, report) in [("right-secret", "linked to Redis"), ("wrong-secret", "no link to Redis")] {
        let server = server(&format!("redis://:{password}@{address}/2"));
        wait_until(report, || server.stderr().contains(report));
        assert!(!(server.stdout() + &server.stderr()).contains("secret"));
    }
    for url in ["redis://:secret@127.0.0.1:port", "http://:secret@127.0.0.1", "rediss://:secret@127.0.0.1", "secret"] {
        let stderr = run_to_end("chat-server", &["--redis", url]).code(2).get_output().stderr.clone();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(stderr.lines().count() == 1 && stderr.contains("--redis") && !stderr.contains("secret"), "{stderr}");
    }
}
