//! The turn's budgets, on a manual clock that the work itself advances.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;
use crate::event_loop::{Flow, Repeat, Source};
use crate::selector::Readiness;
use crate::testing::EmbeddedLoop;

const IO: Duration = Duration::from_millis(1);
const TASK: Duration = Duration::from_micros(10);

fn spend(cx: &mut LoopContext, time: Duration) {
    cx.clock.advance_to(cx.clock.recent() + time);
}

/// Always has more I/O to do, and takes `cost` for each run.
struct Flood {
    cost: Duration,
    runs: Rc<Cell<u32>>,
}

impl Source for Flood {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        spend(cx, self.cost);
        self.runs.set(self.runs.get() + 1);
        if signals.contains(Signals::TERMINATE) { Flow::Done } else { Flow::Again }
    }
}

fn repost(cx: &mut LoopContext, runs: Arc<AtomicU32>) {
    spend(cx, TASK);
    runs.fetch_add(1, Ordering::Relaxed);
    cx.event_loop().post(|cx| repost(cx, runs));
}

/// The time that one turn gives an endless task, beside I/O that takes `io`.
fn task_time_per_turn(ratio: u8, io: Duration) -> Duration {
    const TURNS: u32 = 10;
    EmbeddedLoop::new().with(|cx| {
        cx.io_ratio = IoRatio::new(ratio).unwrap();
        let (io_runs, task_runs) = (Rc::new(Cell::new(0)), Arc::new(AtomicU32::new(0)));
        cx.add_source(|_, _| Flood { cost: io, runs: io_runs.clone() });
        cx.turn().unwrap();
        repost(cx, task_runs.clone());
        (0..TURNS).for_each(|_| cx.turn().unwrap());
        assert_eq!(io_runs.get(), 1 + TURNS, "I/O runs every turn");
        let time = TASK * (task_runs.load(Ordering::Relaxed) - 1) / TURNS;
        cx.stop();
        time
    })
}

#[test]
fn io_ratio_sets_the_tasks_share_of_a_busy_loop() {
    let overshoot = TASK * TASKS_PER_CLOCK_READ as u32;
    for (ratio, expected) in [(20, 4 * IO), (50, IO), (80, IO / 4)] {
        let time = task_time_per_turn(ratio, IO);
        assert!((expected..=expected + overshoot).contains(&time), "{time:?} at {ratio}");
    }
}

#[test]
fn neither_side_starves_at_the_extremes() {
    assert!(task_time_per_turn(1, IO) < MAX_TASK_TIME + IO);
    assert!(task_time_per_turn(99, Duration::ZERO) >= MIN_TASK_TIME);
    assert_eq!(task_time_per_turn(100, IO), TASK, "100 runs only what was queued when the phase began");
}

/// When a timer fires, in ms, if its first run takes 25 ms.
fn firings(repeat: Repeat) -> Vec<u128> {
    let (event_loop, times) = (EmbeddedLoop::new(), Rc::new(RefCell::new(Vec::new())));
    let seen = times.clone();
    event_loop.with(|cx| {
        cx.schedule_repeating(repeat, move |cx| {
            seen.borrow_mut().push((cx.clock.recent() - Time::default()).as_millis());
            spend(cx, Duration::from_millis(if seen.borrow().len() == 1 { 25 } else { 1 }));
        })
    });
    event_loop.advance(Duration::from_millis(65));
    times.take()
}

#[test]
fn a_fixed_rate_does_not_drift_and_skips_missed_ticks() {
    assert_eq!(firings(Repeat::fixed_rate(Duration::from_millis(10))), [10, 40, 50, 60]);
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_each_run() {
    assert_eq!(firings(Repeat::fixed_delay(Duration::from_millis(10))), [10, 45, 56]);
}

#[test]
fn a_turn_reads_only_so_much_and_those_left_over_go_first_in_the_next() {
    struct Reader(usize, Rc<RefCell<Vec<usize>>>);
    impl Source for Reader {
        fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
            cx.event_loop().counters().bytes_read.add(READ_PER_TURN / 2);
            self.1.borrow_mut().push(self.0);
            if signals.contains(Signals::TERMINATE) { Flow::Done } else { Flow::Again }
        }
    }
    EmbeddedLoop::new().with(|cx| {
        let runs = Rc::new(RefCell::default());
        for index in 0..3 {
            cx.add_source(|_, _| Reader(index, runs.clone()));
        }
        for expected in [&[0, 1, 2][..], &[0, 1], &[2, 0], &[1, 2]] {
            cx.turn().unwrap();
            assert_eq!(runs.take(), expected);
        }
        cx.stop();
    });
}

/// Notes its number for each run, and the negative for each flush.
struct TwoHalves(i32, Rc<RefCell<Vec<i32>>>);

impl Source for TwoHalves {
    fn run(&mut self, _: &mut LoopContext, signals: Signals) -> Flow {
        self.1.borrow_mut().push(self.0);
        match signals {
            _ if signals.contains(Signals::TERMINATE) => Flow::Done,
            _ if signals.contains(Signals::AMONG_OTHERS) => Flow::Halfway,
            _ => Flow::Idle,
        }
    }

    fn flush(&mut self, _: &mut LoopContext, _: Signals) -> Flow {
        self.1.borrow_mut().push(-self.0);
        Flow::Idle
    }
}

/// What one turn does with `count` sources that are all readable.
fn steps_of_a_turn(count: i32) -> Vec<i32> {
    EmbeddedLoop::new().with(|cx| {
        let steps = Rc::new(RefCell::default());
        let ids: Vec<_> = (1..=count).map(|number| cx.add_source(|_, _| TwoHalves(number, steps.clone()))).collect();
        cx.turn().unwrap();
        steps.take();
        ids.iter().for_each(|id| cx.sources.selected(id.token(), Readiness::READABLE));
        cx.turn().unwrap();
        let steps = steps.take();
        cx.stop();
        steps
    })
}

#[test]
fn ready_sources_read_in_a_row_and_then_write_in_the_same_order_and_turn() {
    assert_eq!(steps_of_a_turn(1), [1], "one that is alone does not stop halfway");
    assert_eq!(steps_of_a_turn(3), [1, 2, 3, -1, -2, -3]);
    let row = READS_IN_A_ROW as i32;
    let expected = (1..=row).chain((1..=row).map(|number| -number)).chain([row + 1, row + 2, -row - 1, -row - 2]);
    assert_eq!(steps_of_a_turn(row + 2), Vec::from_iter(expected));
}

#[test]
fn a_small_reply_waits_for_one_flood_at_most() {
    EmbeddedLoop::new().with(|cx| {
        struct Quiet(Rc<Cell<u32>>, Rc<Cell<u32>>);
        impl Source for Quiet {
            fn run(&mut self, _: &mut LoopContext, signals: Signals) -> Flow {
                if signals.contains(Signals::TERMINATE) { Flow::Done } else { Flow::Halfway }
            }

            fn flush(&mut self, _: &mut LoopContext, _: Signals) -> Flow {
                self.1.set(self.0.get());
                Flow::Idle
            }
        }
        let (runs, before_the_reply) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(0)));
        for _ in 0..10 {
            cx.add_source(|_, _| Flood { cost: IO, runs: runs.clone() });
        }
        cx.turn().unwrap();
        cx.add_source(|_, _| Quiet(runs.clone(), before_the_reply.clone()));
        cx.sources.batch_woken();
        runs.set(0);
        cx.turn().unwrap();
        assert_eq!((before_the_reply.get(), runs.get()), (1, 10));
        cx.stop();
    });
}

#[test]
fn corked_output_waits_two_idle_turns_for_each_channel() {
    EmbeddedLoop::new().with(|cx| {
        let steps = Rc::new(RefCell::default());
        let ids = [1, 2, 3].map(|number| cx.add_source(|_, _| TwoHalves(number, steps.clone())));
        cx.turn().unwrap();
        steps.take();
        ids.into_iter().for_each(|id| cx.uncork_soon(id));
        for _ in 1..2 * ids.len() {
            cx.turn().unwrap();
            assert!(steps.take().is_empty() && cx.has_work());
        }
        cx.turn().unwrap();
        assert_eq!(steps.take(), [1, 2, 3]);
        cx.stop();
    });
}
