use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use eddyline::codec::Lines;
use eddyline::testing::{EmbeddedChannel, wait_until};
use eddyline::{Binary, Blocking, BlockingContext, BlockingHandler, Error, ExecutorGroup, Metrics, Pipeline, Result};

use crate::probe::*;
use crate::stages::Pong;

/// Echoes, except for a few commands. `wait` blocks until the test lets it go.
struct Worker {
    seen: Sender<String>,
    go: Receiver<()>,
}

impl BlockingHandler for Worker {
    type Protocol = Binary;
    type State = ();

    fn read(&mut self, ctx: &mut BlockingContext<Self>, line: Vec<u8>) -> Result {
        self.seen.send(String::from_utf8_lossy(&line).into()).unwrap();
        match &line[..] {
            b"wait" => self.go.recv().map_err(Error::other)?,
            b"big" => return ctx.write(vec![b'x'; MIB - 1]),
            b"bad" => return Err(Error::other("no")),
            b"torn" => return ctx.write("a\nb"),
            b"panic" => panic!("on purpose"),
            b"quit" => ctx.close(),
            _ => {}
        }
        ctx.write(line)
    }

    fn error(&mut self, ctx: &mut BlockingContext<Self>, error: Error) -> Result {
        ctx.write(format!("error: {error}"))
    }
}

struct Rig {
    channel: EmbeddedChannel<Blocking<Worker>>,
    seen: Receiver<String>,
    go: Sender<()>,
    pool: ExecutorGroup,
}

impl Rig {
    fn new() -> Self {
        let (pool, (report, seen), (go, gate)) =
            (ExecutorGroup::builder().threads(2).build().unwrap(), channel(), channel());
        let handler = Blocking::new(&pool, Worker { seen: report, go: gate });
        let channel =
            EmbeddedChannel::new(Pipeline::codec(Lines::new().max_length(8)).stage(Pong("", "")).handler(handler));
        Self { channel, seen, go, pool }
    }

    /// Sends `input` and FIN, and returns all of the output.
    fn exchange(input: &str) -> String {
        let mut channel = Self::new();
        channel.channel.send(input);
        channel.channel.close_input();
        wait_until("the channel closes", || channel.channel.close_reason().is_some());
        channel.channel.take_text()
    }
}

#[test]
fn a_stages_reply_and_a_codecs_error_wait_their_turn() {
    assert_eq!(Rig::exchange("a\nPING\nb\nPING\nPING\nc"), "a\nPONG\nb\nPONG\nPONG\nc\n");
    let too_long = "error: frame is longer than the limit of 8 bytes";
    assert_eq!(Rig::exchange("a\nfar too long\nbad\nb\n"), format!("a\n{too_long}\nerror: no\nb\n"));
}

#[test]
fn a_panic_a_close_or_a_failed_write_ends_the_channel_after_the_earlier_replies() {
    assert_eq!(Rig::exchange("a\npanic\nb\n"), "a\n");
    assert_eq!(Rig::exchange("a\nquit\nb\n"), "a\nquit\n");
    assert_eq!(Rig::exchange("a\ntorn\nb\n"), "a\n");
}

#[test]
fn a_slow_message_does_not_hold_back_the_replies_before_it() {
    let mut rig = Rig::new();
    rig.channel.send("a\nwait\nb\n");
    assert_eq!(rig.seen.iter().take(2).collect::<Vec<_>>(), ["a", "wait"]);
    rig.channel.advance(Duration::from_millis(10));
    assert_eq!(rig.channel.take_text(), "a\n");
    rig.go.send(()).unwrap();
    assert_eq!(rig.channel.wait_for_bytes(7), b"wait\nb\n");
}

#[test]
fn unread_replies_stop_the_batch_and_free_the_thread() {
    let mut rig = Rig::new();
    rig.channel.set_window(0);
    rig.channel.send("big\n".repeat(50));
    let metrics = Metrics::new().executors(&rig.pool);
    wait_until("the pool is free", || {
        let congested = !rig.channel.with_handler(|_, ctx| ctx.is_writable());
        congested && metrics.snapshot().pools.iter().all(|pool| pool.running_jobs + pool.queued_jobs == 0)
    });
    assert!(rig.seen.try_iter().count() <= 3);
    rig.channel.set_window(2 * MIB);
    assert_eq!(rig.channel.wait_for_bytes(50 * MIB).len(), 50 * MIB);
}

#[test]
fn messages_that_are_read_while_the_handler_is_away_keep_their_place() {
    let mut rig = Rig::new();
    rig.channel.with_handler(|_, ctx| ctx.configure(|options| options.max_in_flight(4)));
    rig.channel.send("wait\n");
    rig.channel.send("next\n");
    rig.go.send(()).unwrap();
    assert_eq!(rig.channel.wait_for_bytes(10), b"wait\nnext\n");
}
