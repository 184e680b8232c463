//! The thread that connects to Redis and listens to the other servers.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use eddyline::To;
use redis::{Connection, Msg, RedisResult};

use super::registry::Registry;
use super::writer::Session;
use super::{Event, REPORT_EVERY, RedisUrl};
use crate::directory::Directory;
use crate::text::printable;

/// The wait between attempts, in milliseconds: well within a lease, and spread so that servers do not all
/// come back at once.
const RETRY_MS: std::ops::Range<u64> = 250..750;

pub(super) struct Reader {
    pub(super) url: RedisUrl,
    pub(super) registry: Registry,
    pub(super) directory: Directory,
    pub(super) queue: Sender<Event>,
}

impl Reader {
    /// Connecting is done here so that the writer, which members wait for, never waits for an absent Redis.
    pub(super) fn run(self, first_attempt: Sender<Infallible>) {
        let mut first_attempt = Some(first_attempt);
        loop {
            let outcome = self.connect().and_then(|(subscription, heard)| {
                first_attempt = None;
                self.listen(subscription, &heard)
            });
            let cause = outcome.map_or_else(|error| error.to_string(), |()| "the session has ended".into());
            if self.queue.send(Event::Lost(cause)).is_err() {
                return;
            }
            first_attempt = None;
            thread::sleep(Duration::from_millis(fastrand::u64(RETRY_MS)));
        }
    }

    /// Subscribes first, so that nothing is missed once the writer has told members that the link is up.
    fn connect(&self) -> RedisResult<(Connection, Arc<AtomicU64>)> {
        let mut subscription = self.url.connect()?;
        subscription.send_packed_command(&self.registry.subscribe().get_packed_command())?;
        subscription.recv_response()?.extract_error()?;
        let heard = Arc::<AtomicU64>::default();
        let session = Session { connection: self.url.connect()?, heard: heard.clone() };
        let _ = self.queue.send(Event::Connected(Box::new(session)));
        Ok((subscription, heard))
    }

    /// Each renewal of a lease is published, so a read that times out means that the link is lost.
    fn listen(&self, mut subscription: Connection, heard: &Arc<AtomicU64>) -> RedisResult<()> {
        let mut reported = 0;
        while Session::lasts(heard) {
            let Some(message) = Msg::from_owned_value(subscription.recv_response()?) else { continue };
            let message = String::from_utf8_lossy(message.get_payload_bytes());
            let Ok(mark) = message.parse::<u64>() else {
                self.deliver(&message);
                continue;
            };
            heard.store(mark, Ordering::Relaxed);
            if mark.abs_diff(reported) >= REPORT_EVERY as u64 {
                reported = mark;
                let _ = self.queue.send(Event::Heard);
            }
        }
        Ok(())
    }

    fn deliver(&self, message: &str) {
        if let Some((room_key, line)) = self.registry.foreign_line(message)
            && let Some(room) = self.directory.room(room_key)
            && (!line.starts_with("* ") || room.wants_notices())
        {
            // Anything with access to Redis can publish. The wait ends when a slow member is disconnected,
            // and fails only if the loops have stopped.
            let _ = room.group.broadcast_blocking(To::All, printable(line).into_owned());
        }
    }
}
