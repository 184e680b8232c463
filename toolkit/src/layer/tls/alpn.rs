//! Choosing a connection's pipeline by the protocol that TLS agreed on.

use super::Tls;
use crate::codec::Raw;
use crate::{Binary, Context, Error, Handler, LoopContext, Pipeline, Result};

/// A pipeline that waits for the TLS handshake under it, then [upgrades](Context::upgrade) to the one that
/// `choose` returns for the agreed protocol. That is `None` if the client offered none.
///
/// ```no_run
/// # use eddyline::{Binary, Context, Handler, Pipeline, Result, ServerBootstrap, codec::{Lines, Raw}};
/// # struct Echo;
/// # impl Handler for Echo {
/// #     type Protocol = Binary;
/// #     fn read(&mut self, ctx: &mut Context<Self>, frame: &[u8]) -> Result { Ok(ctx.write(frame)) }
/// # }
/// use eddyline::layer::{TlsAcceptor, by_alpn};
///
/// let tls = TlsAcceptor::builder().certificate("cert.pem", "key.pem").alpn(["raw", "lines"]).build()?;
/// let server = ServerBootstrap::new().layer(move || tls.layer()).bind("127.0.0.1:0", |_| {
///     by_alpn(|_, protocol| match protocol {
///         Some(b"raw") => Pipeline::codec(Raw).handler(Echo),
///         _ => Pipeline::codec(Lines::new()).handler(Echo),
///     })
/// })?;
/// # Result::<()>::Ok(())
/// ```
pub fn by_alpn<H>(choose: impl FnOnce(&mut LoopContext, Option<&[u8]>) -> Pipeline<H> + 'static) -> Pipeline {
    Pipeline::codec(Raw).handler(Choosing(Some(Box::new(|cx, protocol| choose(cx, protocol).erase())))).erase()
}

type Choose = dyn FnOnce(&mut LoopContext, Option<&[u8]>) -> Pipeline;

struct Choosing(Option<Box<Choose>>);

impl Handler for Choosing {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        let tls = ctx.layer::<Tls>().ok_or_else(|| Error::misuse("by_alpn needs a TLS layer under it"))?;
        let protocol = tls.alpn_protocol().map(<[u8]>::to_vec);
        if let Some(choose) = self.0.take() {
            let pipeline = choose(ctx.loop_context(), protocol.as_deref());
            ctx.upgrade(pipeline);
        }
        Ok(())
    }

    /// Never called, since decoding waits for the upgrade.
    fn read(&mut self, _: &mut Context<Self>, _: &[u8]) -> Result {
        Ok(())
    }
}
