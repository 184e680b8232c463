//! `kv-server` under Redis's own clients, and beside Redis itself.

use std::thread;

use fastrand::Rng;
use integration::{App, Client, Setup};

use crate::programs::{command, free_address, redis_server, run};

fn server() -> App {
    Setup::PLAIN.app("kv-server", &["--workers", "3"])
}

fn drive(program: &str, app: &App, args: &[&str], input: impl Into<Vec<u8>>) -> String {
    let port = app.socket_addr().port().to_string();
    run(command(program, &[&["-h", "127.0.0.1", "-p", &port], args].concat()), input)
}

fn request(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let bulk = |word: &[u8]| [format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat();
    format!("*{}\r\n", words.len()).bytes().chain(words.iter().flat_map(|word| bulk(word.as_ref()))).collect()
}

#[test]
fn redis_cli_runs_commands_from_its_arguments_and_its_input() {
    let app = server();
    assert_eq!(drive("redis-cli", &app, &["set", "greeting", "héllo there", "EX", "1000"], ""), "OK\n");
    assert_eq!(
        drive("redis-cli", &app, &[], "get greeting\nincr n\nmget n none\ndel greeting n\n"),
        "héllo there\n1\n1\n\n2\n"
    );
}

#[test]
fn redis_cli_loads_in_bulk_through_a_pipe() {
    let app = server();
    let input: Vec<_> = (0..20_000).flat_map(|key| request(&["SET", &key.to_string(), "a\r\nb"])).collect();
    assert!(drive("redis-cli", &app, &["--pipe"], input).ends_with("errors: 0, replies: 20000\n"));
    assert_eq!(app.connect().ask("dbsize"), ":20000\r");
}

#[test]
fn redis_benchmark_loses_no_command_with_or_without_pipelining() {
    let app = server();
    for depth in ["1", "16"] {
        let args = ["-t", "ping,set,get,incr", "-n", "3200", "-c", "10", "-P", depth, "--csv"];
        let report = drive("redis-benchmark", &app, &args, "");
        assert_eq!(report.lines().count(), 6, "a heading and five tests: {report}");
    }
    assert_eq!(app.connect().ask("incr counter:__rand_int__"), ":6401\r");
}

#[test]
fn redis_py_stores_counts_pipelines_and_sees_keys_expire() {
    let app = server();
    // Debian's packages are installed for this interpreter, whichever comes first on the path.
    run(command("/usr/bin/python3", &["-", &app.socket_addr().port().to_string()]), include_str!("kv.py"));
}

#[test]
fn replies_equal_those_of_redis_on_a_random_sequence() {
    const COMMANDS: usize = 30_000;
    let (app, address) = (server(), free_address());
    let _redis = redis_server(address);
    let mut rng = Rng::with_seed(6379);
    let commands: Vec<_> = (0..COMMANDS).map(|_| random_command(&mut rng)).collect();
    let [ours, theirs] = [app.connect(), Client::connect(address)].map(|client| replies(client, &commands));
    for ((words, ours), theirs) in commands.iter().zip(ours).zip(theirs) {
        // The two clocks run on, so the time that is left may differ by as long as the test may take.
        let seconds = |reply: &str| reply.strip_prefix(':')?.trim_end_matches("\\r\\n").parse::<i64>().ok();
        let ticked = words[0].eq_ignore_ascii_case(b"ttl")
            && seconds(&ours).zip(seconds(&theirs)).is_some_and(|(a, b)| a.min(b) > 0 && a.abs_diff(b) < 30);
        let words: Vec<_> = words.iter().map(|word| word.escape_ascii().to_string()).collect();
        assert!(ours == theirs || ticked, "{words:?}\n ours: {ours}\nRedis: {theirs}");
    }
}

/// Sends all of `commands` without waiting, and returns every byte of each reply, escaped.
fn replies(mut client: Client, commands: &[Vec<Vec<u8>>]) -> Vec<String> {
    let mut writer = client.writer();
    let input: Vec<_> = commands.iter().flat_map(|words| request(words)).chain(request(&["QUIT"])).collect();
    let sending = thread::spawn(move || writer.send(input));
    let output = client.rest();
    sending.join().unwrap();
    let mut rest = &output[..];
    let mut next = |_| rest.split_off(..reply_len(rest)).unwrap().escape_ascii().to_string();
    let replies = commands.iter().map(&mut next).collect();
    assert_eq!(rest, b"+OK\r\n");
    replies
}

fn reply_len(bytes: &[u8]) -> usize {
    let head = bytes.iter().position(|&byte| byte == b'\n').expect("a reply is missing") + 1;
    match (bytes[0], String::from_utf8_lossy(&bytes[1..head - 2]).parse::<usize>()) {
        (b'$', Ok(len)) => head + len + 2,
        (b'*', Ok(count)) => (0..count).fold(head, |len, _| len + reply_len(&bytes[len..])),
        _ => head,
    }
}

/// Each command's arguments: `k` is a key, `v` a value, `n` a number, `t` a time and `o` an option.
#[rustfmt::skip]
const SHAPES: [(&str, &str); 21] = [
    ("get", "k"), ("set", "kv"), ("set", "kn"), ("set", "kvot"), ("set", "knotot"), ("incr", "k"), ("decr", "k"),
    ("incrby", "kn"), ("decrby", "kn"), ("expire", "kt"), ("ttl", "k"), ("del", "k"), ("del", "kkk"),
    ("exists", "kkk"), ("mget", "kkkk"), ("dbsize", ""), ("ping", ""), ("ping", "v"), ("echo", "v"),
    ("nonesuch", "vk"), ("a-long-unknown-name", "nnnnnnv"),
];

/// None is so short that a key could expire during the test.
#[rustfmt::skip]
const TIMES: [&str; 14] = [
    "1000000", "86400000", "4000000000000", "9000000000000000", "9223372036854775", "9223372036854776",
    "9223372036854775807", "0", "-1", "-9223372036854775", "-9223372036854775808", "1.5", "", "soon",
];

#[rustfmt::skip]
const NUMBERS: [&str; 17] = [
    "0", "1", "-1", "42", "-0", "+1", "007", " 1", "1 ", "1e3", "-", "", "9223372036854775806",
    "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
];

fn random_command(rng: &mut Rng) -> Vec<Vec<u8>> {
    let (name, shape) = rng.choice(SHAPES).unwrap();
    let mut words = vec![any_case(rng, name)];
    words.extend(shape.chars().map(|kind| random_word(rng, kind)));
    match rng.u8(..20) {
        0 => words.truncate(rng.usize(1..=words.len())),
        1 => words.push(random_word(rng, 'v')),
        _ => {}
    }
    words
}

fn random_word(rng: &mut Rng, kind: char) -> Vec<u8> {
    match kind {
        'k' => rng.choice(["a", "A", "b", "c", "d", "e", "", "ключ", "two words", "\r\n"]).unwrap().into(),
        'n' => rng.choice(NUMBERS).unwrap().into(),
        't' => rng.choice(TIMES).unwrap().into(),
        'o' => rng.choice(["ex", "ex", "px", "px", "zz"]).map(|option| any_case(rng, option)).unwrap(),
        _ => {
            let len = rng.choice([0, 1, 5, 5, 30, 30, 200, 200, 9000]).unwrap();
            (0..len).map(|_| rng.u8(..)).collect()
        }
    }
}

fn any_case(rng: &mut Rng, word: &str) -> Vec<u8> {
    word.bytes().map(|byte| if rng.bool() { byte.to_ascii_uppercase() } else { byte }).collect()
}
