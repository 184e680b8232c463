//! Checks every interleaving of the loop's real sleep handshake. loom cannot see crossbeam's atomics, so
//! a counter with the weakest ordering stands in for the task queue.

#[path = "../../toolkit/src/event_loop/sleep.rs"]
mod sleep;

use loom::sync::atomic::{self, AtomicUsize, Ordering};
use loom::sync::{Arc, Condvar, Mutex};
use loom::thread;
use sleep::Sleep;

#[derive(Default)]
struct Model {
    sleep: Sleep,
    pushed: AtomicUsize,
    /// Like an eventfd, it stays set until a select sees it.
    signalled: Mutex<bool>,
    selector: Condvar,
}

/// A lost wake-up leaves the loop blocked for ever, which loom reports as a deadlock.
fn check(producers: usize, tasks_each: usize) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || {
        let model = Arc::new(Model::default());
        for _ in 0..producers {
            let model = model.clone();
            thread::spawn(move || {
                for _ in 0..tasks_each {
                    model.pushed.fetch_add(1, Ordering::Relaxed);
                    if model.sleep.must_wake() {
                        *model.signalled.lock().unwrap() = true;
                        model.selector.notify_one();
                    }
                }
            });
        }
        let mut ran = 0;
        while ran < producers * tasks_each {
            if model.sleep.may_block(|| model.pushed.load(Ordering::Relaxed) > ran) {
                let mut signalled = model.signalled.lock().unwrap();
                while !std::mem::take(&mut *signalled) {
                    signalled = model.selector.wait(signalled).unwrap();
                }
            }
            model.sleep.woke();
            ran = model.pushed.load(Ordering::Relaxed);
        }
    });
}

#[test]
fn no_wake_up_is_lost() {
    check(1, 3);
    check(2, 1);
}
