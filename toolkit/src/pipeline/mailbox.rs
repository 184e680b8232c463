//! The bounded queue through which other threads, and other channels, reach a channel.

use std::any::Any;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use smallvec::SmallVec;

use super::driver::Driver;
use super::footprint::CHARGED_EVERY;
use super::remote::Remote;
use super::target::Locate;
use super::{ChannelContext, Context, Flags, Handler, Out, PauseGuard, Protocol};
use crate::event_loop::{Completer, Promise};
use crate::support::lock;
use crate::{Refusal, Refused, Result};

/// A mailbox with this much in it is full. That keeps a producer ahead of the socket, at a few
/// wake-ups per megabyte. A message of any size fits into one that is not full.
const CAPACITY: usize = 256 * 1024;

/// What a letter counts for on top of its bytes, so that empty ones are bounded too.
const LETTER_SIZE: usize = 64;

pub(super) type Call<H> = Box<dyn FnOnce(&mut H, &mut Context<H>) -> Result + Send>;

enum Letter<H: Handler> {
    Write(Out<'static, H::Protocol>),
    Call(Call<H>),
}

/// A lone letter takes no allocation.
type Letters<H> = SmallVec<[Letter<H>; 1]>;

pub(super) struct Mailbox<H: Handler> {
    pub(super) remote: Arc<Remote>,
    locate: Locate<H>,
    inner: Mutex<Inner<H>>,
    /// These three change only under the lock, and are read without it.
    bytes: AtomicUsize,
    /// The loop has been told that there is mail.
    due: AtomicBool,
    /// A job is at work whose replies the loop will fetch by itself.
    muted: AtomicBool,
}

struct Inner<H: Handler> {
    letters: Letters<H>,
    refusal: Option<Refusal>,
    refuses_writes: bool,
    waiters: Waiters,
    /// Channels that stop reading while this mailbox is full.
    throttled: Vec<Weak<Remote>>,
}

/// Whoever waits for room. Dropping this is not enough for the promises: call `release`.
#[derive(Default)]
pub(super) struct Waiters {
    promises: Vec<Completer<()>>,
    pub(super) paused: Vec<PauseGuard>,
}

impl Waiters {
    pub(super) fn promise(&mut self) -> Promise<()> {
        let (completer, promise) = Promise::new();
        if self.promises.len() == self.promises.capacity() {
            self.promises.retain(Completer::is_awaited);
        }
        self.promises.push(completer);
        promise
    }

    pub(super) fn release(self) {
        self.promises.into_iter().for_each(|completer| completer.complete(Ok(())));
    }
}

impl<H: Handler> Mailbox<H> {
    /// The channel's mailbox, made on first use.
    pub(super) fn of(ctx: &mut Context<H>) -> Arc<Self> {
        if let Some(mailbox) = ctx.state.extras().mailbox.as_ref().and_then(|mailbox| mailbox.as_any().downcast_ref()) {
            return Arc::clone(mailbox);
        }
        let inner = Inner {
            letters: Letters::new(),
            refusal: ctx.state.has(Flags::SEALED).then_some(Refusal::Closed),
            refuses_writes: ctx.state.has(Flags::OUTPUT_ENDED | Flags::SHUTDOWN_PREPARED),
            waiters: Waiters::default(),
            throttled: Vec::new(),
        };
        let (remote, locate) = (ctx.remote().clone(), ctx.locate);
        let mailbox = Arc::new(Self {
            remote,
            locate,
            inner: Mutex::new(inner),
            bytes: 0.into(),
            due: false.into(),
            muted: false.into(),
        });
        ctx.state.extras().mailbox = Some(Rc::new(mailbox.clone()));
        mailbox
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes.load(Ordering::Relaxed) >= CAPACITY
    }

    pub(super) fn is_muted(&self) -> bool {
        self.muted.load(Ordering::Relaxed)
    }

    pub(super) fn mute(&self) {
        let _inner = lock(&self.inner);
        self.muted.store(true, Ordering::Relaxed);
    }

    /// For the channel's own loop, which then finds any mail due. Returns whether it was muted.
    pub(super) fn unmute(&self) -> bool {
        let inner = lock(&self.inner);
        self.due.store(!inner.letters.is_empty(), Ordering::Release);
        self.muted.swap(false, Ordering::Relaxed)
    }

    pub(super) fn is_open_to_writes(&self) -> bool {
        let inner = lock(&self.inner);
        inner.refusal.is_none() && !inner.refuses_writes
    }

    pub(super) fn refusal(&self) -> Option<Refusal> {
        lock(&self.inner).refusal
    }

    /// Posts a message. If it is `quiet` and the mailbox is muted, the loop hears of it only once that is full.
    pub(super) fn write(
        &self,
        message: Out<'static, H::Protocol>,
        quiet: bool,
    ) -> Result<(), Refused<Out<'static, H::Protocol>>> {
        let size = H::Protocol::size(&message);
        let inner = lock(&self.inner);
        let ended = inner.refuses_writes.then_some(Refusal::Closed);
        if let Some(reason) = inner.refusal.or(ended).or(self.is_full().then_some(Refusal::Full)) {
            return Err(Refused { reason, value: message });
        }
        self.push(inner, Letter::Write(message), size, !(quiet && self.is_muted()));
        Ok(())
    }

    pub(super) fn call<F>(&self, size: usize, call: F) -> Result<(), Refused<F>>
    where
        F: FnOnce(&mut H, &mut Context<H>) -> Result + Send + 'static,
    {
        let inner = lock(&self.inner);
        if let Some(reason) = inner.refusal.or(self.is_full().then_some(Refusal::Full)) {
            return Err(Refused { reason, value: call });
        }
        self.push(inner, Letter::Call(Box::new(call)), size.saturating_add(size_of::<F>()), true);
        Ok(())
    }

    /// Posts a call even into a full mailbox, for a sender that then waits for it.
    pub(super) fn call_unbounded(&self, call: Call<H>) -> Result<(), Refusal> {
        let inner = lock(&self.inner);
        inner.refusal.map_or(Ok(()), Err)?;
        self.push(inner, Letter::Call(call), 0, true);
        Ok(())
    }

    /// Posts a call that ends the output, or with `last` the mailbox. It needs no room, as it can
    /// happen only once.
    pub(super) fn end(&self, last: bool, call: Call<H>) {
        let mut inner = lock(&self.inner);
        if inner.refusal.is_none() && (last || !inner.refuses_writes) {
            inner.refuses_writes = true;
            inner.refusal = last.then_some(Refusal::Closed);
            self.push(inner, Letter::Call(call), 0, true);
        }
    }

    fn push(&self, mut inner: MutexGuard<'_, Inner<H>>, letter: Letter<H>, size: usize, wake: bool) {
        inner.letters.push(letter);
        let before = self.bytes.load(Ordering::Relaxed);
        let bytes = before.saturating_add(size).saturating_add(LETTER_SIZE);
        self.bytes.store(bytes, Ordering::Relaxed);
        if self.is_full() && inner.waiters.paused.is_empty() {
            inner.waiters.paused = inner.throttled.iter().filter_map(|other| Some(other.upgrade()?.pause())).collect();
        }
        let falls_due = (wake || self.is_full()) && !self.due.load(Ordering::Relaxed);
        if falls_due {
            self.due.store(true, Ordering::Release);
        }
        // A run also charges the channel for its mail.
        if falls_due || bytes / CHARGED_EVERY > before / CHARGED_EVERY {
            drop(inner);
            self.remote.wake();
        }
    }

    /// Completes when there is room, or no point in waiting for it.
    pub(super) fn room(&self) -> Promise<()> {
        let mut inner = lock(&self.inner);
        match self.is_full() && inner.refusal.is_none() {
            true => inner.waiters.promise().completed_by(Some(&self.remote.event_loop)),
            false => Promise::ready(Ok(())),
        }
    }

    pub(super) fn throttle(&self, other: &Arc<Remote>) {
        let mut inner = lock(&self.inner);
        inner.throttled.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(other));
        inner.throttled.push(Arc::downgrade(other));
        if self.is_full() && inner.refusal.is_none() {
            inner.waiters.paused.push(other.pause());
        }
    }

    fn take(&self) -> Letters<H> {
        let mut inner = lock(&self.inner);
        self.bytes.store(0, Ordering::Relaxed);
        self.due.store(false, Ordering::Relaxed);
        let (letters, waiters) = (std::mem::take(&mut inner.letters), std::mem::take(&mut inner.waiters));
        drop(inner);
        waiters.release();
        letters
    }
}

/// A mailbox as its channel sees it, whatever the handler's type.
pub(super) trait AnyMailbox {
    fn bytes(&self) -> usize;
    fn is_due(&self) -> bool;
    /// Hands over every letter that is there.
    fn deliver(&self, driver: &mut dyn Driver, channel: &mut ChannelContext<'_>) -> Result;
    fn discard(&self);
    fn refuse_writes(&self);
    fn close(&self, refusal: Refusal);
    fn as_any(&self) -> &dyn Any;
}

impl<H: Handler> AnyMailbox for Arc<Mailbox<H>> {
    fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    fn is_due(&self) -> bool {
        self.due.load(Ordering::Acquire)
    }

    fn deliver(&self, driver: &mut dyn Driver, channel: &mut ChannelContext<'_>) -> Result {
        self.locate.run(driver, channel, |handler, ctx| {
            for letter in self.take() {
                match letter {
                    Letter::Write(message) => ctx.write(message),
                    Letter::Call(call) => {
                        let result = call(handler, ctx);
                        ctx.state.report(result);
                    }
                }
            }
            Ok(())
        })
    }

    fn discard(&self) {
        self.take();
    }

    fn refuse_writes(&self) {
        lock(&self.inner).refuses_writes = true;
    }

    fn close(&self, refusal: Refusal) {
        lock(&self.inner).refusal.get_or_insert(refusal);
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
