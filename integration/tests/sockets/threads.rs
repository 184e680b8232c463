use std::cell::Cell;
use std::collections::HashSet;
use std::io::{Read, Write};
use std::rc::Rc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, ThreadId};
use std::time::Duration;

use eddyline::codec::Lines;
use eddyline::testing::PATIENCE;
use eddyline::{Binary, CloseReason, Context, Handler, LoopContext, LoopLocal, Pipeline, Result, ServerBootstrap};
use integration::{KIB, MIB, echo, in_every_setup, on_line, on_shared_loops};

/// Goes through many kinds of callback, and reports the threads that they ran on.
struct Tour {
    threads: Vec<ThreadId>,
    report: Sender<Vec<ThreadId>>,
}

impl Tour {
    fn note(&mut self) -> Result {
        self.threads.push(thread::current().id());
        Ok(())
    }
}

impl Handler for Tour {
    type Protocol = Binary;

    fn active(&mut self, _: &mut Context<Self>) -> Result {
        self.note()
    }

    fn read(&mut self, ctx: &mut Context<Self>, _: &[u8]) -> Result {
        ctx.schedule(Duration::from_millis(1), |tour, ctx| {
            let (handle, token) = (ctx.handle(), ctx.defer(|tour: &mut Self, _, _| tour.note()));
            thread::spawn(move || {
                handle.execute(|tour, _| tour.note()).unwrap();
                token.complete(());
                handle.close();
            });
            tour.note()
        });
        self.note()
    }

    fn closed(&mut self, _: &mut Context<Self>, _: &CloseReason) {
        self.note().unwrap();
        self.report.send(self.threads.clone()).unwrap();
    }
}

fn repost(cx: &mut LoopContext) {
    let _ = cx.event_loop().execute(repost);
}

on_shared_loops! {
    fn channels_on_a_loop_share_its_state_and_nothing_else(setup) {
        let per_loop = LoopLocal::new(|_| Rc::new(Cell::new(0)));
        let group = setup.group(2).build().unwrap();
        let server = setup.serve_on(ServerBootstrap::new().group(&group), move |cx| {
            let (shared, mut own) = (per_loop.get(cx), 0);
            on_line(move |ctx, _| {
                own += 1;
                shared.set(shared.get() + 1);
                ctx.write(format!("loop {} channel {own}", shared.get()));
            })
        });
        let [mut first, mut other_loop, mut same_loop] = [(); 3].map(|()| server.connect());
        assert_eq!(first.ask(""), "loop 1 channel 1");
        assert_eq!(first.ask(""), "loop 2 channel 2");
        assert_eq!(same_loop.ask(""), "loop 3 channel 1");
        assert_eq!(other_loop.ask(""), "loop 1 channel 1");
    }
}

in_every_setup! {
    fn every_callback_of_a_channel_runs_on_the_thread_that_built_its_pipeline(setup) {
        let (report, reports) = channel();
        let groups = (setup.group(1).build().unwrap(), setup.group(3).build().unwrap());
        let server = setup.serve_on(ServerBootstrap::new().groups(&groups.0, &groups.1), move |_| {
            let threads = vec![thread::current().id()];
            Pipeline::codec(Lines::new()).handler(Tour { threads, report: report.clone() })
        });
        let mut used = HashSet::new();
        for _ in 0..3 {
            let mut client = server.connect();
            client.send("go\n");
            client.rest();
            drop(client);
            let threads = reports.recv_timeout(PATIENCE).unwrap();
            assert_eq!(threads, [threads[0]; 7]);
            used.insert(threads[0]);
        }
        assert_eq!(used.len(), 3);
    }

    fn writes_from_many_threads_arrive_whole_and_in_each_senders_order(setup) {
        const SENDERS: usize = 4;
        const LINES: usize = 5000;
        let line = |sender: usize, number: usize| format!("{sender} {number} {}", "x".repeat(number % 700));
        let server = setup.serve(move |_| {
            on_line(move |ctx, _| {
                for (sender, handle) in std::iter::repeat_n(ctx.handle(), SENDERS).enumerate() {
                    thread::spawn(move || (0..LINES).try_for_each(|number| handle.write_blocking(line(sender, number))));
                }
            })
        });
        let mut client = server.connect();
        client.send("go\n");
        let mut next = [0; SENDERS];
        for _ in 0..SENDERS * LINES {
            let received = client.line();
            let sender: usize = received[..1].parse().unwrap();
            assert_eq!(received, line(sender, next[sender]));
            next[sender] += 1;
        }
    }

    fn a_flood_and_an_endless_task_starve_neither_a_timer_nor_a_quiet_client(setup) {
        let server = setup.serve(|_| {
            on_line(|ctx, line| match line {
                "quiet" => {
                    ctx.schedule(Duration::from_millis(1), |_, ctx| {
                        ctx.write("timer");
                        Ok(())
                    });
                }
                _ => ctx.write(line),
            })
        });
        server.workers().loops()[0].execute(repost).unwrap();
        let mut flood = server.connect();
        let (mut writer, stop) = (flood.writer(), flood.writer());
        thread::scope(|scope| {
            scope.spawn(move || while writer.write_all(&b"x\n".repeat(32 * KIB)).is_ok() {});
            flood.receive(MIB);
            scope.spawn(move || while flood.read(&mut [0; 64 * KIB]).is_ok_and(|len| len > 0) {});
            let mut quiet = server.connect();
            (0..20).for_each(|_| assert_eq!(quiet.ask("quiet"), "timer"));
            stop.socket().shutdown(std::net::Shutdown::Both).unwrap();
        });
    }

    fn a_panic_in_the_factory_costs_only_that_connection(setup) {
        let first = std::sync::atomic::AtomicBool::new(true);
        let server = setup.serve(move |_| {
            assert!(!first.swap(false, std::sync::atomic::Ordering::Relaxed), "on purpose");
            echo()
        });
        assert!(!matches!(server.connect().read(&mut [0]), Ok(1)));
        assert_eq!(server.connect().ask("alive"), "alive");
    }
}
