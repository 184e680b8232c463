use std::time::Duration;

use eddyline::EventLoopGroup;
use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};

use crate::connection::{Connection, Keyspace};

/// A connection whose loop has one shard. Any others are on `others`.
fn connect(others: Option<&EventLoopGroup>, max_memory: usize) -> EmbeddedChannel<Connection> {
    let event_loop = EmbeddedLoop::new();
    let loops = [std::slice::from_ref(event_loop.event_loop()), others.map_or(&[], EventLoopGroup::loops)].concat();
    event_loop.connect(event_loop.with(|cx| Keyspace::new(&loops, max_memory).pipeline(cx)))
}

/// Sends all the requests in one packet. In the replies, `|` stands for CRLF.
#[track_caller]
fn check(channel: &mut EmbeddedChannel<Connection>, exchange: &[(&str, &str)]) {
    channel.send(exchange.iter().map(|(request, _)| format!("{request}\r\n")).collect::<String>());
    let expected = exchange.iter().map(|(_, reply)| format!("{reply}|")).collect::<String>().replace('|', "\r\n");
    assert_eq!(String::from_utf8_lossy(&channel.wait_for_bytes(expected.len())), expected);
}

#[test]
fn replies_keep_their_order_on_one_shard_and_over_many() {
    for others in [None, Some(&EventLoopGroup::builder().threads(7).build().unwrap())] {
        let mut channel = connect(others, usize::MAX);
        let exchange = [
            ("set a 1", "+OK"),
            ("PING", "+PONG"),
            ("Set b 'x y'", "+OK"),
            ("incr a", ":2"),
            ("incr b", "-ERR value is not an integer or out of range"),
            ("hello 3", "-ERR unknown command 'hello', with args beginning with: '3' "),
            ("mget a c b", "*3|$1|2|$-1|$3|x y"),
            ("exists a a c b", ":3"),
            ("dbsize", ":2"),
            ("get", "-ERR wrong number of arguments for 'get' command"),
            ("del c a a", ":1"),
            ("echo hi", "$2|hi"),
            ("get a", "$-1"),
            ("*1\r\n:", "-ERR Protocol error: expected '$', got ':'"),
        ];
        check(&mut channel, &exchange);
        assert!(channel.is_output_closed());
    }
}

#[test]
fn keys_expire_by_timers_that_follow_every_change() {
    let mut channel = connect(None, usize::MAX);
    check(
        &mut channel,
        &[("set a 1 ex 10", "+OK"), ("set b 1 PX 5000", "+OK"), ("set c 1 ex 5", "+OK"), ("set d 1", "+OK")],
    );
    check(&mut channel, &[("incr a", ":2"), ("set c 2", "+OK"), ("expire d 20", ":1"), ("expire e 20", ":0")]);
    channel.advance(Duration::from_millis(4999));
    check(&mut channel, &[("dbsize", ":4"), ("ttl a", ":5"), ("ttl c", ":-1"), ("ttl e", ":-2")]);
    channel.advance(Duration::from_millis(5001));
    check(&mut channel, &[("dbsize", ":2"), ("ttl d", ":10"), ("expire d -1", ":1"), ("dbsize", ":1")]);
    assert_eq!(channel.embedded_loop().with(|cx| cx.timer_count()), 0);
}

#[test]
fn past_the_memory_limit_a_write_fails_and_changes_nothing() {
    let (mut channel, value) = (connect(None, 1000), "v".repeat(600));
    let full = "-OOM command not allowed when used memory > 'maxmemory'.";
    let [set_a, set_b] = ["a", "b"].map(|key| format!("set {key} {value}"));
    check(&mut channel, &[(&set_a, "+OK"), ("set b small", "+OK"), (&set_b, full), ("get b", "$5|small")]);
    check(&mut channel, &[("del a", ":1"), (&set_b, "+OK"), ("quit", "+OK")]);
}

#[test]
fn the_body_of_an_http_request_does_not_run() {
    let mut channel = connect(None, usize::MAX);
    check(&mut channel, &[("POST / HTTP/1.1\r\n\r\nset a 1", "-ERR Protocol error: this is not an HTTP server")]);
    assert!(channel.is_output_closed());
}

#[test]
fn a_long_mget_is_served_as_the_client_reads_and_keeps_its_place() {
    for others in [None, Some(&EventLoopGroup::builder().threads(3).build().unwrap())] {
        let (mut channel, value) = (connect(others, usize::MAX), "v".repeat(4000));
        let keys = ["a", "b", "c", "d"];
        keys.iter().for_each(|key| check(&mut channel, &[(&format!("set {key} {value}"), "+OK")]));
        channel.set_window(1);
        channel.send(format!("get e\r\nmget {}\r\nping\r\n", (keys.join(" ") + " ").repeat(2500)));
        eddyline::testing::wait_until("it is held back", || channel.with_handler(|_, ctx| !ctx.is_writable()));
        assert!(channel.with_handler(|_, ctx| ctx.pending_bytes()) < 5_000_000);

        channel.set_window(1 << 20);
        let expected = format!("$-1\r\n*10000\r\n{}+PONG\r\n", format!("$4000\r\n{value}\r\n").repeat(10_000));
        assert!(channel.wait_for_bytes(expected.len()) == expected.as_bytes());
    }
}

#[test]
fn the_index_of_an_unfinished_request_counts_toward_the_memory_budget() {
    let event_loop = EmbeddedLoop::with_memory_budget(100 * 1024);
    let keyspace = Keyspace::new(std::slice::from_ref(event_loop.event_loop()), usize::MAX);
    let mut channel = event_loop.connect(event_loop.with(|cx| keyspace.pipeline(cx)));
    channel.send("*1000000\r\n".to_owned() + &"$0\r\n\r\n".repeat(10_000));
    assert_eq!(channel.close_reason().unwrap().name(), "over_budget");
}

#[test]
fn a_long_pipeline_runs_in_order_whatever_its_sizes() {
    let requests: Vec<_> = (0..100)
        .flat_map(|number| {
            let value = format!("{number}").repeat(if number % 23 == 0 { 300 } else { 1 });
            [(format!("set k {value}"), "+OK".to_owned()), ("get k".to_owned(), format!("${}|{value}", value.len()))]
        })
        .collect();
    let exchange: Vec<_> = requests.iter().map(|(request, reply)| (request.as_str(), reply.as_str())).collect();
    for others in [None, Some(&EventLoopGroup::builder().threads(1).build().unwrap())] {
        check(&mut connect(others, usize::MAX), &exchange);
    }
}

#[test]
fn pipelined_gets_of_a_large_value_are_served_as_the_client_reads() {
    let (mut channel, value) = (connect(None, usize::MAX), "v".repeat(1 << 20));
    check(&mut channel, &[(&format!("*3\r\n$3\r\nset\r\n$1\r\na\r\n${}\r\n{value}", value.len()), "+OK")]);
    channel.set_window(1);
    channel.send(format!("get b\r\n{}ping\r\n", "get a\r\n".repeat(20)));
    assert!(channel.with_handler(|_, ctx| ctx.pending_bytes()) < 2 * value.len());

    channel.set_window(1 << 20);
    let expected = format!("$-1\r\n{}+PONG\r\n", format!("${}\r\n{value}\r\n", value.len()).repeat(20));
    assert!(channel.wait_for_bytes(expected.len()) == expected.as_bytes());
}

#[test]
fn commands_that_arrived_before_a_reset_all_run() {
    for others in [None, Some(&EventLoopGroup::builder().threads(1).build().unwrap())] {
        let event_loop = EmbeddedLoop::new();
        let loops = [std::slice::from_ref(event_loop.event_loop()), others.map_or(&[], EventLoopGroup::loops)].concat();
        let keyspace = Keyspace::new(&loops, usize::MAX);
        let [mut leaver, mut reader] =
            [(); 2].map(|()| event_loop.connect(event_loop.with(|cx| keyspace.pipeline(cx))));
        let pause = leaver.with_handler(|_, ctx| ctx.pause());
        leaver.send((0..5000).map(|key| format!("set {key} 1\r\n")).collect::<String>());
        leaver.reset();
        drop(pause);
        eddyline::testing::wait_until("it has closed", || leaver.close_reason().is_some());
        check(&mut reader, &[("dbsize", ":5000")]);
    }
}
