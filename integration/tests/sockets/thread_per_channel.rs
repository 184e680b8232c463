use std::io::Read;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use eddyline::testing::{PATIENCE, wait_until};
use eddyline::{ChannelGroup, ExecutorGroup, LoopMetrics, Server, ServerBootstrap, SlowMember, To};
use integration::{Setup, echo, on_line};

const SETUP: Setup = Setup::THREADS;

fn channel_loops(server: &Server) -> LoopMetrics {
    server.metrics().snapshot().loops.into_iter().find(|metrics| metrics.name == "worker-channel").unwrap()
}

#[test]
fn a_handler_may_block_without_holding_up_others_or_counting_as_idle_or_stalled() {
    let (barrier, timeout) = (Arc::new(Barrier::new(3)), Duration::from_millis(500));
    let group = SETUP.group(1).watchdog(Duration::from_millis(1)).build().unwrap();
    let bootstrap = ServerBootstrap::new().group(&group).channel_options(|options| options.inactivity_timeout(timeout));
    let in_handler = barrier.clone();
    let server = SETUP.serve_on(bootstrap, move |_| {
        let barrier = in_handler.clone();
        on_line(move |ctx, line| {
            (line == "block").then(|| barrier.wait());
            ctx.write(line);
        })
    });
    let mut blocked = [(); 2].map(|()| server.connect());
    blocked.iter_mut().for_each(|client| client.send("block\n"));
    let mut other = server.connect();
    assert_eq!((other.ask("served"), other.rest_text()), ("served".to_owned(), String::new()), "a timeout has passed");

    barrier.wait();
    blocked.iter_mut().for_each(|client| assert_eq!([client.line(), client.ask("on")], ["block", "on"]));
    assert_eq!((channel_loops(&server).stalls, channel_loops(&server).opened), (0, 3));
}

#[test]
fn a_handler_may_wait_for_anything_but_its_own_loop() {
    let pool = ExecutorGroup::builder().threads(1).build().unwrap();
    let server = SETUP.serve(move |cx| {
        let (pool, own) = (pool.clone(), cx.event_loop().clone());
        on_line(move |ctx, _| {
            ctx.write(format!("{} {}", pool.submit(|()| Ok(())).wait().is_ok(), own.submit(|_| ()).wait().is_ok()))
        })
    });
    assert_eq!(server.connect().ask(""), "true false");
}

#[test]
fn at_the_cap_on_threads_connections_wait_and_an_ended_threads_figures_stay() {
    let group = SETUP.group(1).max_channel_threads(2).build().unwrap();
    let server = SETUP.serve_on(ServerBootstrap::new().group(&group), |_| echo());
    let [mut first, mut second, mut third, mut fourth] = [(); 4].map(|()| server.connect());
    assert_eq!([first.ask("1"), second.ask("2")], ["1", "2"]);
    let dialled = SETUP.client().connect(&group, server.local_addr(), |_| echo()).wait();
    assert_eq!(dialled.unwrap_err().to_string(), "the limit of 2 channel threads is reached");

    drop((first, second));
    assert_eq!([third.ask("3"), fourth.ask("4")], ["3", "4"]);
    drop((third, fourth));
    wait_until("the threads have ended", || channel_loops(&server).connections == 0);
    assert_eq!(channel_loops(&server).bytes_read, 8);
}

#[test]
fn a_blocked_member_holds_up_its_group_only_for_the_grace_period() {
    const LINES: usize = 100;
    for slow_member in [SlowMember::DisconnectAfter(Duration::from_millis(50)), SlowMember::Skip] {
        let (group, barrier) = (ChannelGroup::with_limits(1000, slow_member), Arc::new(Barrier::new(2)));
        let shared = (group.clone(), barrier.clone());
        let server = SETUP.serve(move |_| {
            let (group, barrier) = shared.clone();
            on_line(move |ctx, _| {
                ctx.join(&group);
                (0..2).for_each(|_| _ = barrier.wait());
            })
        });
        let mut member = server.connect();
        member.send("block\n");
        barrier.wait();
        for number in 0..LINES {
            group.room().wait_timeout(PATIENCE).unwrap();
            group.broadcast(To::All, number.to_string()).unwrap();
        }
        barrier.wait();

        if slow_member == SlowMember::Skip {
            wait_until("the gap is counted", || group.skipped() > 0);
            group.close_all();
            assert_eq!(member.rest_text().lines().count() + group.skipped() as usize, LINES);
        } else {
            assert_eq!(member.read_to_end(&mut Vec::new()).unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
        }
    }
}
