//! A handler that does what a closure says, and logs every callback.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use eddyline::codec::Lines;
use eddyline::testing::EmbeddedChannel;
use eddyline::{Binary, CloseReason, Context, Error, Handler, Idle, Pipeline, Result};

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: usize = 1024 * KIB;

#[derive(Clone, Default)]
pub(crate) struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, entry: impl Into<String>) {
        self.0.borrow_mut().push(entry.into());
    }

    /// The entries since the last call.
    pub(crate) fn take(&self) -> Vec<String> {
        self.0.take()
    }

    /// Takes the entries, and counts those that start with `prefix`.
    pub(crate) fn count(&self, prefix: &str) -> usize {
        self.take().iter().filter(|entry| entry.starts_with(prefix)).count()
    }
}

type OnRead = Box<dyn FnMut(&mut Context<Probe>, &str) -> Result>;

pub(crate) struct Probe {
    pub(crate) log: Log,
    on_read: OnRead,
    /// Carries on after errors, idleness and the peer's FIN.
    pub(crate) stubborn: bool,
    pub(crate) panics_in: &'static str,
}

impl Probe {
    pub(crate) fn new(on_read: impl FnMut(&mut Context<Probe>, &str) -> Result + 'static) -> Self {
        Self { log: Log::default(), on_read: Box::new(on_read), stubborn: false, panics_in: "" }
    }

    pub(crate) fn echo() -> Self {
        Self::new(|ctx, line| write(ctx, line))
    }

    pub(crate) fn stubborn(mut self) -> Self {
        self.stubborn = true;
        self
    }

    pub(crate) fn pipeline(self) -> Pipeline<Self> {
        Pipeline::codec(Lines::new()).handler(self)
    }

    /// Opens a channel, with `active` already taken from the log.
    pub(crate) fn open(self) -> (EmbeddedChannel<Self>, Log) {
        let log = self.log.clone();
        let channel = EmbeddedChannel::new(self.pipeline());
        assert_eq!(log.take(), ["active"]);
        (channel, log)
    }

    fn note(&self, callback: &str, detail: &str) {
        if callback != "read_complete" {
            self.log.push(format!("{callback} {detail}").trim_end());
        }
        assert_ne!(callback, self.panics_in, "on purpose");
    }
}

/// A whole callback that writes one message.
pub(crate) fn write<H: Handler<Protocol = Binary>>(ctx: &mut Context<H>, message: impl AsRef<[u8]>) -> Result {
    ctx.write(message.as_ref());
    Ok(())
}

pub(crate) fn reason<H>(channel: &EmbeddedChannel<H>) -> &'static str {
    channel.close_reason().map_or("open", |reason| reason.name())
}

impl Handler for Probe {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
        let line = String::from_utf8_lossy(line);
        self.note("read", &line);
        (self.on_read)(ctx, &line)
    }

    fn active(&mut self, _: &mut Context<Self>) -> Result {
        self.note("active", "");
        Ok(())
    }

    fn read_complete(&mut self, _: &mut Context<Self>) -> Result {
        self.note("read_complete", "");
        Ok(())
    }

    fn input_closed(&mut self, ctx: &mut Context<Self>) -> Result {
        self.note("input_closed", "");
        if !self.stubborn {
            ctx.close_when_done();
        }
        Ok(())
    }

    fn writable(&mut self, _: &mut Context<Self>) -> Result {
        self.note("writable", "");
        Ok(())
    }

    fn idle(&mut self, ctx: &mut Context<Self>, idle: Idle) -> Result {
        self.note("idle", &format!("{idle:?}"));
        if !self.stubborn {
            ctx.close();
        }
        Ok(())
    }

    fn draining(&mut self, _: &mut Context<Self>) -> Result {
        self.note("draining", "");
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        self.note("error", &error.to_string());
        ctx.write("oops");
        if self.stubborn { Ok(()) } else { Err(error) }
    }

    fn closed(&mut self, _: &mut Context<Self>, reason: &CloseReason) {
        self.note("closed", reason.name());
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        assert_ne!("drop", self.panics_in, "on purpose");
    }
}
