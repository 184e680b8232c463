//! The main paths allocate nothing per message once they are warm. The count is of the whole process,
//! which is why this is a test binary with one test.

use std::alloc::System;
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use eddyline::codec::http::{Http, Part, Response, StreamingHttp};
use eddyline::{Context, Handler, LoopContext, Pipeline, Result, ServerBootstrap};
use integration::{KIB, echo, on_line};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

type Factory<H> = fn(&mut LoopContext) -> Pipeline<H>;

/// Allocations during 1,000 exchanges, in each of which `request` gets a reply of `reply_len` bytes.
fn allocations<H: 'static>(factory: Factory<H>, request: &[u8], reply_len: usize) -> usize {
    allocations_over(Duration::ZERO, factory, request, reply_len)
}

/// The same, with more exchanges until `least` has passed.
fn allocations_over<H: 'static>(least: Duration, factory: Factory<H>, request: &[u8], reply_len: usize) -> usize {
    let with_timer = |options: eddyline::ChannelOptions| options.inactivity_timeout(Duration::from_secs(600));
    let server = ServerBootstrap::new().channel_options(with_timer).bind("127.0.0.1:0", factory).unwrap();
    let mut client = eddyline::testing::connect(server.local_addr().inet().unwrap());
    let mut reply = vec![0; reply_len];
    let mut exchange = |_| {
        client.write_all(request).unwrap();
        client.read_exact(&mut reply).unwrap();
    };
    // Every loop has started by the time that it has run a task.
    server.workers().loops().iter().for_each(|event_loop| event_loop.submit(|_| ()).wait().unwrap());
    (0..1000).for_each(&mut exchange);
    let (region, began) = (Region::new(ALLOCATOR), Instant::now());
    (0..).take_while(|&done| done < 1000 || began.elapsed() < least).for_each(&mut exchange);
    let change = region.change();
    change.allocations + change.reallocations
}

struct Plaintext;

impl Handler for Plaintext {
    type Protocol = StreamingHttp;

    fn read(&mut self, ctx: &mut Context<Self>, _: Part) -> Result {
        ctx.write(Response::ok().header("Content-Type", "text/plain").body("Hello, World!"));
        Ok(())
    }
}

#[test]
fn steady_traffic_allocates_nothing() {
    let lines = |_: &mut LoopContext| on_line(|ctx, line| ctx.write(line));
    assert_eq!(allocations(|_| echo(), &[0; 64], 64), 0, "echo");
    assert_eq!(allocations(|_| echo(), &[0; 16 * KIB], 16 * KIB), 0, "large echo");
    assert_eq!(allocations(lines, "line\n".repeat(128).as_bytes(), 640), 0, "lines");
    assert_eq!(allocations(|_| on_line(|ctx, _| ctx.write("ok")), b"ab\ncd", 3), 0, "lines across reads");
    let http = |_: &mut LoopContext| Pipeline::codec(Http::streaming()).handler(Plaintext);
    let (get, new_date) = ("GET /plaintext HTTP/1.1\r\nHost: h\r\n\r\n".repeat(16), Duration::from_millis(1100));
    assert_eq!(allocations_over(new_date, http, get.as_bytes(), 16 * 115), 0, "HTTP");
    assert!(allocations(|_| on_line(|ctx, line| ctx.write(line.to_owned())), b"a\n", 2) >= 1000, "the count works");
}
