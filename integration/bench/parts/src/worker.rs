//! A thread of the application's own, which completes deferred work.

use std::sync::mpsc::{self, Sender};
use std::thread;

/// Starts a thread that calls `complete` with each thing that it is sent.
pub fn start<T: Send + 'static>(complete: fn(T)) -> Sender<T> {
    let (sender, work) = mpsc::channel();
    thread::spawn(move || work.into_iter().for_each(complete));
    sender
}
