use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

use eddyline::testing::{PATIENCE, wait_until};
use eddyline::{Error, EventLoop, EventLoopGroup, LoopContext, Refusal, Repeat, Shutdown};
use integration::in_every_setup;

const MILLISECOND: Duration = Duration::from_millis(1);

in_every_setup! {
    fn tasks_run_on_the_named_thread_in_each_producers_order(setup) {
        let group = setup.group(1).name("edge-case").build().unwrap();
        let (sender, received) = channel();
        thread::scope(|scope| {
            for producer in 0..3 {
                let (event_loop, sender) = (&group.loops()[0], sender.clone());
                scope.spawn(move || {
                    for number in 0..10_000 {
                        let sender = sender.clone();
                        event_loop.execute(move |_| sender.send((producer, number)).unwrap()).unwrap();
                    }
                });
            }
        });
        let mut next = [0; 3];
        for (producer, number) in received.iter().take(30_000) {
            assert_eq!(number, next[producer]);
            next[producer] += 1;
        }
        let name = group.loops()[0].submit(|_| thread::current().name().map(str::to_owned)).wait().unwrap();
        assert_eq!(name.unwrap(), "edge-case-0");
    }

    fn no_wake_up_is_lost_when_each_task_waits_for_the_last(setup) {
        let group = setup.group(1).build().unwrap();
        for number in 0..20_000 {
            assert_eq!(group.loops()[0].submit(move |_| number).wait_timeout(PATIENCE).unwrap(), number);
        }
    }

    fn waiting_on_a_loops_own_thread_is_an_error(setup) {
        let group = setup.group(1).build().unwrap();
        let waited = group.loops()[0].submit(|cx| cx.event_loop().submit(|_| ()).wait()).wait().unwrap();
        assert!(matches!(waited, Err(Error::Misuse(_))));
        assert!(EventLoop::current().is_none());
    }

    fn a_panic_in_a_task_or_a_timer_leaves_the_loop_running(setup) {
        let group = setup.group(1).build().unwrap();
        let event_loop = &group.loops()[0];
        event_loop.execute(|_| panic!("on purpose")).unwrap();
        event_loop.schedule_repeating(Repeat::fixed_rate(MILLISECOND), |_| panic!("on purpose")).unwrap();
        let outcome = event_loop.submit::<()>(|_| panic!("on purpose")).wait();
        assert!(matches!(outcome, Err(Error::Panicked(message)) if message == "on purpose"));
        wait_until("the timer has ended", || event_loop.submit(|cx| cx.timer_count()).wait().unwrap() == 0);
    }

    fn a_timer_from_another_thread_is_never_early_and_can_be_cancelled(setup) {
        let group = setup.group(1).build().unwrap();
        let (event_loop, (sender, fired)) = (&group.loops()[0], channel());
        let distant = event_loop.schedule(Duration::MAX, |_| unreachable!()).unwrap();
        for delay in [Duration::from_micros(300), 20 * MILLISECOND] {
            let (sender, asked) = (sender.clone(), Instant::now());
            event_loop.schedule(delay, move |_| sender.send(asked.elapsed()).unwrap()).unwrap();
            assert!(fired.recv_timeout(PATIENCE).unwrap() >= delay);
        }
        let tick = move |_: &mut LoopContext| sender.send(Duration::ZERO).unwrap();
        let repeating = event_loop.schedule_repeating(Repeat::fixed_delay(MILLISECOND), tick).unwrap();
        assert_eq!(fired.iter().take(3).count(), 3);
        repeating.cancel();
        distant.cancel();
        assert_eq!(event_loop.submit(|cx| cx.timer_count()).wait().unwrap(), 0);
    }

    fn every_accepted_task_runs_and_a_stopped_loop_hands_the_next_one_back(setup) {
        let group = setup.group(1).build().unwrap();
        let (event_loop, (sender, ran)) = (group.loops()[0].clone(), channel());
        let producer = thread::spawn(move || {
            let mut accepted = 0;
            loop {
                let sender = sender.clone();
                match event_loop.execute(move |_| sender.send(()).unwrap()) {
                    Ok(()) => accepted += 1,
                    Err(refused) if refused.reason == Refusal::Stopped => return accepted,
                    Err(_) => thread::yield_now(),
                }
            }
        });
        ran.recv().unwrap();
        assert!(group.shutdown(Shutdown::default()).is_clean());
        assert_eq!(producer.join().unwrap(), 1 + ran.iter().count());
        assert!(matches!(group.loops()[0].submit(|_| ()).wait(), Err(Error::Refused(Refusal::Stopped))));
    }

    fn the_task_queue_is_bounded_and_a_stuck_loop_is_reported(setup) {
        let group = setup.group(1).build().unwrap();
        let (event_loop, (release, blocked), (started, running)) = (&group.loops()[0], channel::<()>(), channel());
        event_loop.execute(move |_| assert!(started.send(()).is_ok() && blocked.recv().is_err())).unwrap();
        running.recv().unwrap();
        assert_eq!((0..).take_while(|_| event_loop.execute(|_| ()).is_ok()).count(), 1 << 20);
        assert_eq!(group.shutdown(Shutdown::NOW).stuck_loops, 1);
        drop(release);
    }
}

#[test]
fn impossible_settings_are_named() {
    let error = |builder: eddyline::EventLoopGroupBuilder| builder.build().unwrap_err().to_string();
    assert_eq!(error(EventLoopGroup::builder().threads(0)), "a group needs from 1 to 4096 threads, not 0");
    assert_eq!(error(EventLoopGroup::builder().io_ratio(101)), "io_ratio must be from 1 to 100, not 101");
}
