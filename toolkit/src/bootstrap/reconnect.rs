//! Keeping a connection up.

use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::ClientBootstrap;
use super::connector::Connector;
use crate::event_loop::{EventLoopGroup, LoopContext, Time};
use crate::pipeline::{ChannelHandle, Handler, Observer, Out, Pipeline};
use crate::support::{lock, opaque_debug};
use crate::{Error, Result};

/// A connection that lasted this long starts the back-off afresh. One that is dropped at once does not,
/// or a server that accepts and then closes would be hammered.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);

/// A connection that is dialled again whenever it ends, until it is stopped or its group shuts down.
/// Dropping this does not stop it.
pub struct Reconnect<H: Handler>(Arc<Mutex<Status<H>>>);

opaque_debug!(Reconnect<H> where H: Handler);

struct Status<H: Handler> {
    channel: Option<ChannelHandle<H>>,
    stopped: bool,
}

impl<H: Handler> Reconnect<H> {
    /// The channel, while there is one.
    pub fn channel(&self) -> Option<ChannelHandle<H>> {
        lock(&self.0).channel.clone()
    }

    /// Closes the channel, and dials no more.
    pub fn stop(&self) {
        let mut status = lock(&self.0);
        status.stopped = true;
        status.channel.iter().for_each(ChannelHandle::close);
    }
}

impl<H: Handler> Clone for Reconnect<H> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl ClientBootstrap {
    /// [Connects](Self::connect), and does so again after a [back-off](Self::backoff) whenever that fails
    /// or the channel ends. `factory` builds a fresh pipeline for each connection.
    pub fn reconnect<H: Handler>(
        &self,
        group: &EventLoopGroup,
        address: impl Display,
        factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static,
    ) -> Result<Reconnect<H>>
    where
        Out<'static, H::Protocol>: Send,
    {
        let reconnect = Reconnect(Arc::new(Mutex::new(Status { channel: None, stopped: false })));
        let plan = Plan { settings: self.clone(), address: address.to_string(), factory, reconnect: reconnect.clone() };
        let attempt = Attempt { plan: Arc::new(plan), delay: self.backoff.0, connected: Time::NEVER };
        group.assign()?.execute(|cx| attempt.start(cx))?;
        Ok(reconnect)
    }
}

struct Plan<H: Handler, F> {
    settings: ClientBootstrap,
    address: String,
    factory: F,
    reconnect: Reconnect<H>,
}

struct Attempt<H: Handler, F> {
    plan: Arc<Plan<H, F>>,
    /// What follows if this one fails, before jitter.
    delay: Duration,
    connected: Time,
}

impl<H: Handler, F: Fn(&mut LoopContext) -> Pipeline<H> + 'static> Attempt<H, F> {
    fn is_wanted(&self, cx: &LoopContext) -> bool {
        !lock(&self.plan.reconnect.0).stopped && cx.draining().is_none()
    }

    fn start(self, cx: &mut LoopContext) {
        if self.is_wanted(cx) {
            let plan = self.plan.clone();
            let (settings, address) = (plan.settings.clone(), plan.address.clone());
            let lease = settings.limits.lease().on(cx.event_loop());
            Connector::start(cx, settings, address, lease, move |cx| (plan.factory)(cx), self);
        }
    }
}

impl<H: Handler, F: Fn(&mut LoopContext) -> Pipeline<H> + 'static> Observer<H> for Attempt<H, F> {
    fn active(&mut self, cx: &mut LoopContext, handle: ChannelHandle<H>) -> bool {
        self.connected = self.connected.min(cx.clock.recent());
        let mut status = lock(&self.plan.reconnect.0);
        if status.stopped {
            handle.close();
        }
        status.channel = Some(handle);
        true
    }

    fn ended(&mut self, cx: &mut LoopContext, why: Error) {
        lock(&self.plan.reconnect.0).channel = None;
        if !self.is_wanted(cx) {
            return;
        }
        let (first, longest) = self.plan.settings.backoff;
        let delay = if cx.clock.recent() - self.connected >= HEALTHY_AFTER { first } else { self.delay };
        let next =
            Self { plan: self.plan.clone(), delay: longest.min(delay.saturating_mul(2)), connected: Time::NEVER };
        // Clients that lost the same server must not all come back at the same moment.
        let delay = delay - (delay / 2).mul_f64(fastrand::f64());
        let alive = cx.keep_alive();
        cx.schedule(delay, move |cx| {
            next.start(cx);
            drop(alive);
        });
        self.plan.settings.on_retry.iter().for_each(|report| report(&why, delay));
    }
}
