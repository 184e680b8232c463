use std::sync::{Arc, Barrier};
use std::time::Duration;

use eddyline::ServerBootstrap;
use eddyline::testing::wait_until;
use integration::{Setup, on_line};

#[test]
fn metrics_count_traffic_and_closes_and_are_there_while_the_loop_is_stuck() {
    let (setup, barrier) = (Setup::PLAIN, Arc::new(Barrier::new(2)));
    let group = setup.group(1).watchdog(Duration::from_millis(200)).build().unwrap();
    let in_handler = barrier.clone();
    let server = setup.serve_on(ServerBootstrap::new().group(&group), move |_| {
        let barrier = in_handler.clone();
        on_line(move |ctx, line| {
            (line == "block").then(|| barrier.wait());
            ctx.write(line);
        })
    });
    let now = || server.metrics().snapshot().loops.remove(0);
    let closed = |reason| now().closed.into_iter().find(|(name, _)| *name == reason).unwrap().1;

    server.connect().ask("four");
    let mut broken = server.connect();
    broken.ask("");
    broken.reset();
    wait_until("both closes are counted", || closed("peer_closed") == 1 && closed("broken") == 1);
    assert_eq!((now().opened, now().bytes_read, now().bytes_written), (2, 6, 6));

    let mut client = server.connect();
    client.ask("");
    wait_until("no stall of the machine's making is left", || !now().stalled);
    let stalls = now().stalls;
    client.send("block\n");
    wait_until("the watchdog notices", || now().stalled);
    (0..3).for_each(|_| group.loops()[0].execute(|_| ()).unwrap());
    group.loops()[0].schedule(Duration::from_secs(3600), |_| ()).unwrap();
    assert_eq!((now().connections, now().queued_tasks), (1, 4));
    assert!(server.metrics().snapshot().prometheus().contains("eddyline_stalled{loop=\"worker-0\"} 1\n"));

    barrier.wait();
    wait_until("the stall is over", || !now().stalled && now().timers == 1 && now().queued_tasks == 0);
    assert!(now().io_time >= Duration::from_millis(200) && !now().task_time.is_zero());
    assert_eq!((client.line(), now().stalls), ("block".to_owned(), stalls + 1));
}
