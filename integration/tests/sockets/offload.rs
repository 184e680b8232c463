use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier, RwLock};
use std::time::Duration;

use eddyline::testing::{PATIENCE, wait_until};
use eddyline::{Context, Error, ExecutorGroup, Job, Metrics, Refusal, Result};
use integration::{KIB, MIB, OnRead, Setup, TestServer, in_every_setup, on_line};

fn pool(threads: usize) -> ExecutorGroup {
    ExecutorGroup::builder().threads(threads).build().unwrap()
}

fn load<S>(pool: &ExecutorGroup<S>) -> (usize, usize) {
    let pools = Metrics::new().executors(pool).snapshot().pools;
    (pools[0].queued_jobs, pools[0].running_jobs)
}

fn reply(_: &mut OnRead, ctx: &mut Context<OnRead>, outcome: Result<String>) -> Result {
    ctx.write(outcome.unwrap_or_else(|error| error.to_string()));
    Ok(())
}

/// Answers each line with what `job` makes of it on `pool`.
fn offloading(
    setup: Setup,
    pool: &ExecutorGroup,
    in_flight: usize,
    job: impl Fn(&mut Job<()>, String) -> String + Clone + Send + Sync + 'static,
) -> TestServer {
    let (bootstrap, pool) =
        (setup.bootstrap().channel_options(|options| options.max_in_flight(in_flight)), pool.clone());
    setup.serve_on(bootstrap, move |_| {
        let (pool, job) = (pool.clone(), job.clone());
        on_line(move |ctx, line| {
            let (job, line) = (job.clone(), line.to_owned());
            ctx.offload(&pool, move |context| Ok(job(context, line)), reply);
        })
    })
}

/// Echoes, but `wait` first takes the gate's read lock.
fn gated(gate: &Arc<RwLock<()>>) -> impl Fn(&mut Job<()>, String) -> String + Clone + use<> {
    let gate = gate.clone();
    move |_, line| {
        drop((line == "wait").then(|| gate.read()));
        line
    }
}

in_every_setup! {
    fn no_wake_up_is_lost_in_strictly_sequential_offloads(setup) {
        let server = offloading(setup, &pool(4), 1, |_, line| line);
        let mut client = server.connect();
        (0..20_000).map(|number| number.to_string()).for_each(|line| assert_eq!(client.ask(&line), line));
    }

    fn with_all_threads_but_one_blocked_other_connections_are_answered(setup) {
        let (pool, gate) = (pool(4), Arc::default());
        let server = offloading(setup, &pool, 1, gated(&gate));
        let closed = gate.write();
        let mut blocked = [(); 3].map(|()| server.connect());
        blocked.iter_mut().for_each(|client| client.send("a\nwait\nb\n"));
        blocked.iter_mut().for_each(|client| client.close_output());
        wait_until("three jobs block", || load(&pool) == (0, 3));
        (0..20).for_each(|_| assert_eq!(server.connect().ask("quick"), "quick"));
        drop(closed);
        blocked.iter_mut().for_each(|client| assert_eq!(client.rest_text(), "a\nwait\nb\n"));
    }

    fn a_raised_limit_gives_replies_as_they_are_ready(setup) {
        let gate = Arc::default();
        let server = offloading(setup, &pool(2), 8, gated(&gate));
        let (closed, mut client) = (gate.write(), server.connect());
        assert_eq!(client.ask("wait\nquick"), "quick");
        drop(closed);
        assert_eq!(client.line(), "wait");
    }

    fn a_full_pool_pauses_the_channel_and_never_the_loop(setup) {
        let (pool, gate) = (ExecutorGroup::builder().threads(1).queue_limit(4).build().unwrap(), Arc::default());
        let server = offloading(setup, &pool, 1000, gated(&gate));
        let (closed, mut client) = (gate.write(), server.connect());
        client.send("wait\n".repeat(500));
        wait_until("the queue and one more are waiting", || load(&pool) == (5, 1));
        server.workers().loops()[0].submit(|_| ()).wait_timeout(PATIENCE).unwrap();
        assert_eq!(load(&pool), (5, 1));
        assert!(matches!(pool.submit(|()| Ok(())).wait(), Err(Error::Refused(Refusal::Full))));
        drop(closed);
        assert_eq!(client.receive(2500), "wait\n".repeat(500).as_bytes());
    }

    fn a_panicking_job_fails_only_its_own_request(setup) {
        let server = offloading(setup, &pool(1), 1, |_, line| if line == "panic" { panic!("on purpose") } else { line });
        let mut client = server.connect();
        assert_eq!([client.ask("panic"), client.ask("next")], ["panicked: on purpose", "next"]);
    }

    fn a_job_sees_that_its_client_has_gone_and_its_reply_reaches_nobody_else(setup) {
        let (started, running) = channel();
        let server = offloading(setup, &pool(1), 1, move |job, line| {
            if line == "wait" {
                started.send(()).unwrap();
                wait_until("the client has gone", || job.is_input_closed());
            }
            line
        });
        let mut leaver = server.connect();
        leaver.send("wait\n");
        running.recv().unwrap();
        leaver.reset();
        assert_eq!(server.connect().ask("mine"), "mine");
    }

    fn a_job_sees_a_fin_that_is_behind_unread_input(setup) {
        let (started, running) = channel();
        let server = offloading(setup, &pool(1), 1, move |job, line| {
            if line == "wait" {
                started.send(()).unwrap();
                wait_until("the FIN is seen", || job.is_input_closed());
            }
            line
        });
        let mut client = server.connect();
        client.send("wait\n");
        running.recv().unwrap();
        client.send("unread\n");
        client.close_output();
        assert_eq!(client.rest_text(), "wait\nunread\n");
    }

    fn jobs_stream_in_bounded_memory_and_slow_readers_do_not_occupy_the_pool(setup) {
        const LINES: usize = 2000;
        let pool = pool(2);
        let executors = pool.clone();
        let server = setup.serve(move |_| {
            let pool = executors.clone();
            on_line(move |ctx, line| {
                let (handle, lines) = (ctx.handle(), if line == "stream" { LINES } else { 0 });
                let stream = move |_: &mut Job<()>| (0..lines).try_for_each(|_| handle.write_blocking(vec![b'x'; 16 * KIB - 1]));
                ctx.offload(&pool, move |job| stream(job).map(|()| "done".to_owned()), reply);
            })
        });
        let mut slow = [(); 6].map(|()| server.connect());
        slow.iter_mut().for_each(|client| client.send("stream\n"));
        wait_until("every stream has begun", || load(&pool) == (0, 6));
        assert_eq!(server.connect().ask("quick"), "done");
        assert!(server.buffered_bytes() < 6 * MIB);

        let [mut finisher, rest @ ..] = slow;
        assert!(finisher.receive(LINES * 16 * KIB + 5).ends_with(b"x\ndone\n"));
        rest.into_iter().for_each(integration::Client::reset);
        wait_until("the abandoned streams end", || load(&pool) == (0, 0));
    }
}

#[test]
fn each_thread_has_its_own_state_which_a_panic_renews() {
    let built = AtomicUsize::new(0);
    let pool =
        ExecutorGroup::builder().name("db").threads(2).build_with(move || Ok(built.fetch_add(1, Ordering::Relaxed)));
    let pool = pool.unwrap();
    let both_states = || {
        let barrier = Arc::new(Barrier::new(2));
        let job = move |state: &mut usize| {
            barrier.wait();
            assert_eq!(std::thread::current().name(), Some("db"));
            Ok(*state)
        };
        let mut states = [pool.submit(job.clone()), pool.submit(job)].map(|promise| promise.wait().unwrap());
        states.sort();
        states
    };
    assert_eq!(both_states(), [0, 1]);
    assert!(matches!(pool.submit::<()>(|_| panic!("on purpose")).wait(), Err(Error::Panicked(_))));
    assert_eq!(both_states()[1], 2);
}

#[test]
fn a_shutdown_runs_the_queue_until_its_timeout_and_answers_the_rest() {
    let (pool, (release, blocked)) = (pool(1), channel::<()>());
    let [done, _stuck, never] = [
        pool.submit(|()| Ok(())),
        pool.submit(move |()| blocked.recv().map_err(Error::other)),
        pool.submit(|()| Ok(())),
    ];
    wait_until("the second job runs", || load(&pool) == (1, 1));
    assert_eq!(pool.shutdown(Duration::ZERO), 2);
    done.wait().unwrap();
    for refused in [never, pool.submit(|()| Ok(()))] {
        assert!(matches!(refused.wait(), Err(Error::Refused(Refusal::Stopped))));
    }
    drop(release);
    assert_eq!(pool.shutdown(PATIENCE), 0);
}
