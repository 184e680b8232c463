//! The turn's budgets, on a manual clock that the work itself advances.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;
use crate::event_loop::{Flow, Repeat, Source};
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
