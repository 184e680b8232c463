//! What the main paths allocate once they are warm. The count is of the whole process, which is why this
//! is a test binary with one test.

mod counter;
mod handlers;

use std::time::{Duration, Instant};

use eddyline::codec::http::Http;
use eddyline::codec::websocket::{KeepAlive, WebSocket};
use eddyline::codec::{LengthPrefixed, Lines};
use eddyline::{
    Blocking, ChannelGroup, ChannelHandle, ClientBootstrap, Deferred, ExecutorGroup, Pipeline, Relay, ServerBootstrap,
};
use handlers::{Frames, Member, Messages, OnPool, Plaintext, ok, other_thread};
use integration::{KIB, OnRead, PLAINTEXT, Setup, TestServer, echo, on_line};

const ROUNDS: usize = 500;

/// A lock-free queue takes a new block for every 31 entries.
const QUEUE: usize = ROUNDS.div_ceil(31);

/// Room for what happens once, but perhaps after the warm-up: a table grows, or a thread first waits.
const ONCE: usize = 20;

/// Each path with its count and its budget, both for [`ROUNDS`] rounds.
type Budgets = Vec<(&'static str, usize, usize)>;

#[test]
fn steady_traffic_keeps_to_its_budgets() {
    let copying = exchanges(&serve(|| on_line(|ctx, line| ctx.write(line.to_owned()))), b"a\n", 2);
    assert_eq!(copying, ROUNDS, "the count works");

    let mut budgets = [on_one_loop(), between_threads()].concat();
    // `--nocapture` shows them, for whoever lowers a budget.
    eprintln!("{budgets:?}");
    budgets.retain(|(_, count, budget)| count > budget);
    assert!(budgets.is_empty(), "(path, allocations, budget) in {ROUNDS} rounds: {budgets:?}");
}

fn on_one_loop() -> Budgets {
    let (echoes, lines) = (serve(echo), serve(|| on_line(|ctx, line| ctx.write(line))));
    let upstream = echoes.local_addr().to_string();
    let client = ClientBootstrap::new();
    let relay = serve(move || Relay::dial(&client, &upstream));
    let websocket = serve(|| Pipeline::codec(WebSocket::new()).stage(KeepAlive::new()).handler(Messages));
    let prefixed = serve(|| Pipeline::codec(LengthPrefixed::new()).handler(Frames));
    let timer = serve(|| on_line(|ctx, _| _ = ctx.schedule(Duration::from_micros(1), ok)));
    let cancelled_timer = serve(|| {
        on_line(|ctx, line| {
            let timer = ctx.schedule(Duration::from_secs(600), ok);
            assert!(ctx.cancel(timer));
            ctx.write(line);
        })
    });
    vec![
        ("echo", exchanges(&echoes, &[0; 64], 64), 0),
        ("large echo", exchanges(&echoes, &[0; 16 * KIB], 16 * KIB), 0),
        ("an echo from the read buffer", exchanges(&echoes, &[0; 48 * KIB], 48 * KIB), 0),
        ("lines", exchanges(&lines, "line\n".repeat(128).as_bytes(), 640), 0),
        ("lines across reads", exchanges(&serve(|| on_line(|ctx, _| ctx.write("ok"))), b"ab\ncd", 3), 0),
        ("length-prefixed", exchanges(&prefixed, &b"\0\0\0\x02hi".repeat(16), 16 * 6), 0),
        ("HTTP", http(), 0),
        ("WebSocket", exchanges(&websocket, &b"\x82\x82maskhi".repeat(16), 16 * 4), 0),
        ("TLS echo", exchanges(&Setup::TLS.serve(|_| echo()), &[0; 64], 64), 2 * ROUNDS),
        ("relay", exchanges(&relay, &[0; 64], 64), 0),
        ("a timer that fires", exchanges(&timer, b"a\n", 3), 4 * ROUNDS + ONCE),
        ("a cancelled timer", exchanges(&cancelled_timer, b"a\n", 2), 3 * ROUNDS + ONCE),
        ("a broadcast to 1", broadcasts(1), 8 * ROUNDS + QUEUE + ONCE),
        ("a broadcast to 40", broadcasts(40), 8 * ROUNDS + QUEUE + ONCE),
        ("accept and close", visits(&lines), 3 * ROUNDS + ONCE),
    ]
}

fn between_threads() -> Budgets {
    let writer = other_thread(|handle: ChannelHandle<OnRead>| handle.write("ok").unwrap());
    let handle = serve(move || {
        let writer = writer.clone();
        on_line(move |ctx, _| writer.send(ctx.handle()).unwrap())
    });
    let completer = other_thread(|token: Deferred<()>| token.complete(()));
    let defer = serve(move || {
        let completer = completer.clone();
        on_line(move |ctx, _| completer.send(ctx.defer(|handler, ctx, _| ok(handler, ctx))).unwrap())
    });
    let offload = serve_with_pool(|pool| {
        on_line(move |ctx, _| ctx.offload(&pool, |_| Ok(()), |handler, ctx, _| ok(handler, ctx)))
    });
    let blocking = serve_with_pool(|pool| Pipeline::codec(Lines::new()).handler(Blocking::new(&pool, OnPool)));
    vec![
        ("a write through a handle", exchanges(&handle, b"a\n", 3), QUEUE + ONCE),
        ("defer", exchanges(&defer, b"a\n", 3), 5 * ROUNDS + QUEUE + ONCE),
        ("offload", exchanges(&offload, b"a\n", 3), 6 * ROUNDS + 2 * QUEUE + ONCE),
        ("a blocking handler", exchanges(&blocking, b"a\n", 2), 4 * ROUNDS + 2 * QUEUE + ONCE),
    ]
}

/// With an inactivity timeout, as the apps have.
fn serve<H>(pipeline: impl Fn() -> Pipeline<H> + Send + Sync + 'static) -> TestServer {
    // A watchdog allocates as it starts and when it reports, and on a busy machine either can come at any time.
    let group = Setup::PLAIN.group(1).watchdog(None).build().unwrap();
    let bootstrap = ServerBootstrap::new().group(&group);
    let bootstrap = bootstrap.channel_options(|options| options.inactivity_timeout(Duration::from_secs(600)));
    let server = Setup::PLAIN.serve_on(bootstrap, move |_| pipeline());
    // The loop has started by the time that it has run a task.
    server.workers().next().submit(|_| ()).wait().unwrap();
    server
}

fn serve_with_pool<H: 'static>(pipeline: fn(ExecutorGroup) -> Pipeline<H>) -> TestServer {
    let pool = ExecutorGroup::builder().threads(1).build().unwrap();
    serve(move || pipeline(pool.clone()))
}

/// The allocations in [`ROUNDS`] rounds, or in more until `least` has passed, after as many to warm up.
fn count(least: Duration, mut round: impl FnMut()) -> usize {
    (0..ROUNDS).for_each(|_| round());
    let began = Instant::now();
    counter::elsewhere_during(|| {
        (0..).take_while(|&done| done < ROUNDS || began.elapsed() < least).for_each(|_| round())
    })
}

/// A round in which `request` gets a reply of `reply_len` bytes.
fn exchange(server: &TestServer, request: &[u8], reply_len: usize) -> impl FnMut() {
    let mut client = server.connect();
    move || {
        client.send(request);
        client.receive(reply_len);
    }
}

fn exchanges(server: &TestServer, request: &[u8], reply_len: usize) -> usize {
    count(Duration::ZERO, exchange(server, request, reply_len))
}

fn http() -> usize {
    let server = serve(|| Pipeline::codec(Http::streaming()).handler(Plaintext));
    let ((request, reply_len), new_date) = (PLAINTEXT, Duration::from_millis(1100));
    count(new_date, exchange(&server, request.repeat(16).as_bytes(), 16 * reply_len))
}

fn broadcasts(members: usize) -> usize {
    let group = ChannelGroup::new();
    let server = serve(move || Pipeline::codec(Lines::new()).handler(Member(group.clone())));
    let mut members: Vec<_> = (0..members).map(|_| server.connect()).collect();
    members.iter_mut().for_each(|member| assert_eq!(member.line(), "ok"));
    count(Duration::ZERO, || {
        members[0].send("a\n");
        members.iter_mut().for_each(|member| assert_eq!(member.line(), "ok"));
    })
}

fn visits(server: &TestServer) -> usize {
    count(Duration::ZERO, || {
        let mut client = server.connect();
        assert_eq!(client.ask("a"), "a");
        client.close_output();
        assert!(client.rest().is_empty());
    })
}
