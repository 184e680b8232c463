//! Linking two channels, so that each sends on what the other reads.

use crate::codec::Raw;
use crate::support::opaque_debug;
use crate::{
    Binary, ChannelHandle, ClientBootstrap, CloseReason, Context, Error, Handler, PauseGuard, Pipeline, Refusal, Result,
};

/// One half of a pair of linked channels: the whole of a proxy.
///
/// - Each side reads no faster than the other is read from, so memory is bounded, and the two directions
///   never wait for each other.
/// - A FIN is passed on behind the data. When both directions have ended, both channels close.
/// - A peer gets a FIN only if the other peer sent one. After a break, an idle timeout or a shutdown it is sent
///   what was received and is then reset, so that a cut-off stream does not look complete.
///
/// ```
/// use eddyline::{ClientBootstrap, Relay, ServerBootstrap};
///
/// let client = ClientBootstrap::new();
/// let proxy = ServerBootstrap::new().bind("127.0.0.1:0", move |_| Relay::dial(&client, "127.0.0.1:5432"))?;
/// # eddyline::Result::<()>::Ok(())
/// ```
pub struct Relay {
    side: Side,
    dialled: bool,
}

opaque_debug!(Relay);

enum Side {
    Dialling(Box<(ClientBootstrap, String)>),
    /// With the guard that keeps it from reading, once it is active.
    Waiting {
        _paused: Option<PauseGuard>,
    },
    Linked(ChannelHandle<Relay>),
}

impl Relay {
    /// Connects to `address` on the channel's own loop, and links the two. If that fails, the channel closes.
    pub fn dial(client: &ClientBootstrap, address: impl ToString) -> Pipeline<Self> {
        Self::pipeline(Side::Dialling(Box::new((client.clone(), address.to_string()))))
    }

    /// Reads nothing until another channel is [linked to](Self::linked_to) it. These two are for a proxy
    /// that must answer its client between connecting and relaying, as SOCKS and CONNECT do.
    pub fn waiting() -> Pipeline<Self> {
        Self::pipeline(Side::Waiting { _paused: None })
    }

    /// Links the channel to one that is [waiting](Self::waiting), usually by [`upgrade`](Context::upgrade).
    pub fn linked_to(waiting: ChannelHandle<Self>) -> Pipeline<Self> {
        Self::pipeline(Side::Linked(waiting))
    }

    fn pipeline(side: Side) -> Pipeline<Self> {
        Pipeline::codec(Raw).handler(Self { dialled: matches!(side, Side::Waiting { .. }), side })
    }

    fn link(&mut self, ctx: &mut Context<Self>, other: ChannelHandle<Self>) {
        ctx.reset_unless_shut_down();
        ctx.throttle_by(&other);
        self.side = Side::Linked(other);
    }

    /// Links both sides.
    fn introduce(&mut self, ctx: &mut Context<Self>, other: ChannelHandle<Self>) -> Result {
        let own = ctx.handle();
        self.link(ctx, other.clone());
        Ok(other.execute(|other, ctx| {
            other.link(ctx, own);
            Ok(())
        })?)
    }
}

/// Closes a channel that was dialled for a client who has left since.
struct Unclaimed(Option<ChannelHandle<Relay>>);

impl Handler for Relay {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        match std::mem::replace(&mut self.side, Side::Waiting { _paused: None }) {
            Side::Dialling(dial) => {
                let (client, address) = *dial;
                let token = ctx.defer(|this: &mut Self, ctx, dialled: Result<Unclaimed>| {
                    this.introduce(ctx, dialled?.0.take().ok_or(Error::Abandoned)?)
                });
                let dialled = client.connect_here(ctx.loop_context(), address, |_| Self::waiting());
                dialled.then(|dialled| token.finish(dialled.map(|handle| Unclaimed(Some(handle)))));
            }
            Side::Waiting { .. } => self.side = Side::Waiting { _paused: Some(ctx.pause()) },
            Side::Linked(other) => return self.introduce(ctx, other),
        }
        Ok(())
    }

    #[inline]
    fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
        let Side::Linked(other) = &self.side else { return Err(Error::misuse("a relay read before it was linked")) };
        match ctx.forward(other, bytes) {
            // The other side is ending, and will say how.
            Err(Error::Refused(Refusal::Closed)) => Ok(()),
            outcome => outcome,
        }
    }

    fn input_closed(&mut self, ctx: &mut Context<Self>) -> Result {
        match &self.side {
            // An upstream's TLS stream that ends without close_notify may have been cut. Clients commonly end
            // theirs that way, and still expect an answer.
            _ if self.dialled && ctx.is_input_truncated() => return Err(Error::Truncated),
            Side::Linked(other) => other.shutdown_output(),
            _ => ctx.close(),
        }
        Ok(())
    }

    fn closed(&mut self, _: &mut Context<Self>, reason: &CloseReason) {
        let Side::Linked(other) = std::mem::replace(&mut self.side, Side::Waiting { _paused: None }) else { return };
        if reason.is_graceful() && !matches!(reason, CloseReason::Error(_)) {
            other.close();
        } else {
            other.close_with_reset();
        }
    }
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        self.0.iter().for_each(ChannelHandle::close);
    }
}
