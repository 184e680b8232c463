//! A seeded simulation of the real loop, channel and pipeline, against scripted sockets and a manual clock.
//!
//! A seed decides everything: which kinds of event can happen at all, what the peers send, what each system
//! call returns, and what the handlers do in each callback. `just simulate` sets the variables that are read here.

mod actions;
mod actor;
mod connection;
mod dice;
mod frames;
mod layers;
mod selector;
mod socket;
mod verdicts;
mod world;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;
use std::{env, panic, thread};

use dice::{Dice, Event};
use world::World;

use crate::CloseReason;
use crate::support::catch;

/// The default count, and enough for every kind of event to occur.
const SEEDS: u64 = 3000;

thread_local! {
    /// The loop contains panics, its own and those of a check in a callback, so a hook has to note them.
    static FIRST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

fn note_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let _ = FIRST_PANIC.try_with(|first| _ = first.borrow_mut().get_or_insert_with(|| info.to_string()));
        report(info);
    }));
}

fn has_failed() -> bool {
    FIRST_PANIC.with_borrow(Option::is_some)
}

/// Returns the kinds of event and of close that occurred, as bits.
fn run_seed(seed: u64, traced: bool) -> Result<(u64, u64), String> {
    let dice = Rc::new(Dice::new(seed, traced));
    let _ = catch(|| World::new(dice.clone()).run());
    FIRST_PANIC.take().map_or(Ok((dice.occurred.get(), dice.reasons.get())), Err)
}

#[test]
fn every_seed_keeps_the_promises() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().expect("a number"));
    let (count, first) = (setting("SIMULATE_COUNT", SEEDS), setting("SIMULATE_FIRST", 0));
    let (next, end, began) = (AtomicU64::new(first), first + count, Instant::now());
    note_panics();

    let work = || {
        let (mut events, mut reasons) = (0, 0);
        loop {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if seed >= end {
                return Ok((events, reasons));
            }
            let seen = run_seed(seed, count == 1).map_err(|fault| (seed, fault));
            let seen = seen.inspect_err(|_| next.store(end, Ordering::Relaxed))?;
            (events, reasons) = (events | seen.0, reasons | seen.1);
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let outcomes: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    if let Some((seed, fault)) = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).min() {
        panic!("seed {seed} {fault}\nreplay it, with a trace: just simulate 1 {seed}");
    }
    println!("{count} seeds from {first} passed in {:.1?} on {cores} cores", began.elapsed());

    let (events, reasons) = outcomes.iter().flatten().fold((0, 0), |all, seen| (all.0 | seen.0, all.1 | seen.1));
    let events = Event::ALL.iter().filter(|event| events & event.bit() == 0).map(|event| format!("{event:?}"));
    let reasons = CloseReason::NAMES.iter().enumerate().filter(|(index, _)| reasons & 1 << index == 0);
    let missing: Vec<_> = events.chain(reasons.map(|(_, name)| format!("closed({name})"))).collect();
    assert!(count < SEEDS || missing.is_empty(), "these never occurred: {missing:?}");
}
