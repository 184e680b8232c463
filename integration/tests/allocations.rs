//! The main paths allocate nothing per message once they are warm. The count is of the whole process,
//! which is why this is a test binary with one test.

use std::alloc::System;
use std::io::{Read, Write};

use eddyline::{LoopContext, Pipeline, ServerBootstrap};
use integration::{KIB, echo, on_line};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Allocations during 1,000 exchanges, in each of which `request` gets a reply of `reply_len` bytes.
fn allocations<H: 'static>(factory: fn(&mut LoopContext) -> Pipeline<H>, request: &[u8], reply_len: usize) -> usize {
    let with_timer =
        |options: eddyline::ChannelOptions| options.inactivity_timeout(std::time::Duration::from_secs(600));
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
    let region = Region::new(ALLOCATOR);
    (0..1000).for_each(&mut exchange);
    let change = region.change();
    change.allocations + change.reallocations
}

#[test]
fn steady_traffic_allocates_nothing() {
    let lines = |_: &mut LoopContext| on_line(|ctx, line| ctx.write(line));
    assert_eq!(allocations(|_| echo(), &[0; 64], 64), 0, "echo");
    assert_eq!(allocations(|_| echo(), &[0; 16 * KIB], 16 * KIB), 0, "large echo");
    assert_eq!(allocations(lines, "line\n".repeat(128).as_bytes(), 640), 0, "lines");
    assert_eq!(allocations(|_| on_line(|ctx, _| ctx.write("ok")), b"ab\ncd", 3), 0, "lines across reads");
    assert!(allocations(|_| on_line(|ctx, line| ctx.write(line.to_owned())), b"a\n", 2) >= 1000, "the count works");
}
