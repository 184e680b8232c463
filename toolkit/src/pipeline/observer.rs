//! Lets whoever dialled a connection hear what becomes of it.

use std::marker::PhantomData;

use super::driver::Driver;
use super::target::Locate;
use super::{ChannelContext, ChannelHandle, Endpoint, Handler};
use crate::event_loop::LoopContext;
use crate::{Error, Result};

/// Hears of a channel whose first handler is an `H`.
pub(crate) trait Observer<H: Handler>: 'static {
    /// The handler is about to become active. Returns whether `ended` is still wanted.
    fn active(&mut self, cx: &mut LoopContext, handle: ChannelHandle<H>) -> bool;

    /// The attempt failed, or the channel has ended.
    fn ended(&mut self, cx: &mut LoopContext, why: Error);
}

pub(super) trait AnyObserver {
    fn active(&mut self, driver: &mut dyn Driver, channel: &mut ChannelContext<'_>) -> bool;
    fn ended(&mut self, cx: &mut LoopContext, why: Error);
}

struct Typed<H, O>(O, PhantomData<H>);

impl<H: Handler, O: Observer<H>> AnyObserver for Typed<H, O> {
    fn active(&mut self, driver: &mut dyn Driver, channel: &mut ChannelContext<'_>) -> bool {
        let mut wanted = true;
        if let Ok(locate) = driver.locate().downcast::<Locate<H>>() {
            let _: Result = locate.run(driver, channel, |_, ctx| {
                let handle = ctx.handle();
                wanted = self.0.active(ctx.cx, handle);
                Ok(())
            });
        }
        wanted
    }

    fn ended(&mut self, cx: &mut LoopContext, why: Error) {
        self.0.ended(cx, why);
    }
}

impl Endpoint {
    pub(crate) fn observe<H: Handler>(&mut self, observer: impl Observer<H>) {
        self.state.extras().observer = Some(Box::new(Typed(observer, PhantomData)));
    }

    pub(super) fn tell_observer_active(&mut self, cx: &mut LoopContext) {
        let Some(mut observer) = self.state.extras.as_mut().and_then(|extras| extras.observer.take()) else { return };
        if observer.active(&mut *self.driver, &mut ChannelContext { state: &mut self.state, cx }) {
            self.state.extras().observer = Some(observer);
        }
    }
}
