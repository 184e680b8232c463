//! A connection that comes back under the same name and in the same room.

use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use chat::{NICK_CONFIRMED, ROOM_CONFIRMED, printable};
use eddyline::codec::Lines;
use eddyline::{Binary, ChannelHandle, ClientBootstrap, CloseReason, Context, Error, EventLoopGroup, Handler};
use eddyline::{Pipeline, Reconnect, Result, Shutdown};

/// How long piped input waits for a connection.
const PATIENCE: Duration = Duration::from_secs(30);

/// Far above the longest line that a server relays by default.
const MAX_LINE: usize = 16 * 1024 * 1024;

pub(crate) struct Session {
    group: EventLoopGroup,
    connection: Reconnect<Link>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    channel: Option<ChannelHandle<Link>>,
    nick: Option<String>,
    room: Option<String>,
    /// The user is leaving, so the end of the connection is no news.
    leaving: bool,
}

impl Session {
    /// Everything to show goes to `screen`.
    pub(crate) fn start(
        server: String,
        nick: Option<String>,
        room: Option<String>,
        screen: SyncSender<String>,
    ) -> Result<Self> {
        let shared =
            Arc::new(Shared { state: Mutex::new(State { nick, room, ..State::default() }), changed: Condvar::new() });
        // This loop serves one connection, so it may as well wait for a slow screen.
        let group = EventLoopGroup::builder().threads(1).watchdog(None).build()?;
        let (link, notices) = (Link { shared: shared.clone(), screen }, shared.clone());
        let retry_screen = link.screen.clone();
        let connection = ClientBootstrap::new()
            .on_retry(move |error, delay| {
                if !notices.state.lock().unwrap().leaving {
                    let _ = retry_screen.send(format!("* {error}; trying again in {delay:.0?}"));
                }
            })
            .reconnect(&group, server, move |_| {
                Pipeline::codec(Lines::new().max_length(MAX_LINE)).handler(link.clone())
            })?;
        Ok(Self { group, connection, shared })
    }

    pub(crate) fn send(&self, line: Vec<u8>) -> Result {
        let channel = self.shared.state.lock().unwrap().channel.clone();
        channel.ok_or_else(|| Error::other("there is no connection"))?.write_blocking(line)
    }

    pub(crate) fn send_when_connected(&self, line: Vec<u8>) -> Result {
        loop {
            let down = |state: &mut State| state.channel.as_ref().is_none_or(ChannelHandle::is_closed);
            if self
                .shared
                .changed
                .wait_timeout_while(self.shared.state.lock().unwrap(), PATIENCE, down)
                .unwrap()
                .1
                .timed_out()
            {
                return Err(Error::other(format!("there has been no connection for {PATIENCE:?}")));
            }
            if self.send(line.clone()).is_ok() {
                return Ok(());
            }
        }
    }

    /// Ends our side, and waits until the server has answered all that was sent.
    pub(crate) fn finish(self) {
        let mut state = self.shared.state.lock().unwrap();
        state.leaving = true;
        state.channel.iter().for_each(ChannelHandle::shutdown_output);
        drop(self.shared.changed.wait_timeout_while(state, PATIENCE, |state| state.channel.is_some()));
        self.connection.stop();
        self.group.shutdown(Shutdown::NOW);
    }
}

#[derive(Clone)]
struct Link {
    shared: Arc<Shared>,
    screen: SyncSender<String>,
}

impl Handler for Link {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        let mut state = self.shared.state.lock().unwrap();
        state.nick.iter().for_each(|nick| ctx.write(format!("/nick {}", printable(nick))));
        state.room.iter().for_each(|room| ctx.write(format!("/join {}", printable(room))));
        state.channel = Some(ctx.handle());
        self.shared.changed.notify_all();
        Ok(())
    }

    fn read(&mut self, _: &mut Context<Self>, line: &[u8]) -> Result {
        let line = printable(&String::from_utf8_lossy(line)).into_owned();
        if let Some(nick) = line.strip_prefix(NICK_CONFIRMED) {
            self.shared.state.lock().unwrap().nick = Some(nick.to_owned());
        } else if let Some(room) = line.strip_prefix(ROOM_CONFIRMED) {
            self.shared.state.lock().unwrap().room = Some(room.to_owned());
        }
        // Input is still sent if nobody reads the output.
        let _ = self.screen.send(line);
        Ok(())
    }

    fn closed(&mut self, _: &mut Context<Self>, _: &CloseReason) {
        self.shared.state.lock().unwrap().channel = None;
        self.shared.changed.notify_all();
    }
}
