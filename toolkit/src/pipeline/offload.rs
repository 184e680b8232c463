//! Running one job off the loop.

use super::remote::Remote;
use super::{Context, Deferred, Flags, Handler, PauseGuard};
use crate::Result;
use crate::executor::{ExecutorGroup, Overflow};
use crate::support::opaque_debug;

/// What a job has on its pool thread.
pub struct Job<'a, S> {
    /// This thread's state.
    pub state: &'a mut S,
    remote: &'a Remote,
}

opaque_debug!(Job<'_, S> where S);

impl<S> Job<'_, S> {
    /// See [`Deferred::is_closed`]. A long job can stop early on it.
    pub fn is_closed(&self) -> bool {
        self.remote.is_closed()
    }

    /// See [`Deferred::is_input_closed`].
    pub fn is_input_closed(&self) -> bool {
        self.remote.is_input_closed()
    }
}

impl<H: Handler> Context<'_, H> {
    /// Runs `job` on `executors`, then `then` on this loop with its result or its panic. It is
    /// [`defer`](Self::defer) with the token handed to a pool, and keeps the same order.
    ///
    /// If the pool is full, the channel stops reading until the job has a place. To stream a result,
    /// move a [`handle`](Self::handle) into the job and call
    /// [`write_blocking`](super::ChannelHandle::write_blocking).
    ///
    /// ```
    /// use eddyline::{Binary, Context, ExecutorGroup, Handler, Pipeline, Result, codec::Lines};
    ///
    /// struct Sizes(ExecutorGroup);
    ///
    /// impl Handler for Sizes {
    ///     type Protocol = Binary;
    ///
    ///     fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
    ///         let line = line.to_vec();
    ///         ctx.offload(&self.0, move |_| Ok(line.len()), |_, ctx, len| {
    ///             ctx.write(len?.to_string());
    ///             Ok(())
    ///         });
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let sizes = Sizes(ExecutorGroup::builder().build()?);
    /// let mut channel = eddyline::testing::EmbeddedChannel::new(Pipeline::codec(Lines::new()).handler(sizes));
    /// channel.send("four\nsix...\n");
    /// assert_eq!(channel.wait_for_bytes(4), b"4\n6\n");
    /// # Result::<()>::Ok(())
    /// ```
    #[inline(never)]
    pub fn offload<S, T: Send + 'static>(
        &mut self,
        executors: &ExecutorGroup<S>,
        job: impl FnOnce(&mut Job<S>) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut H, &mut Context<H>, Result<T>) -> Result + 'static,
    ) {
        let token = self.defer(then);
        let job = |token: &Deferred<T>, state: &mut S| job(&mut Job { state, remote: &token.remote });
        let channel = &mut self.channel;
        let retiring = channel.state.has(Flags::RETIRING);
        let remote = &channel.state.extras().remote;
        let overflow = || Box::new(remote.as_ref().filter(|_| !retiring).map(|remote| remote.pause())) as _;
        executors.offload(channel.cx, token, job, Deferred::finish, overflow);
    }
}

/// `None` is a job from `closed`, which must run although its channel has gone.
impl Overflow for Option<PauseGuard> {
    fn is_abandoned(&self) -> bool {
        self.as_ref().is_some_and(PauseGuard::is_closed)
    }
}
