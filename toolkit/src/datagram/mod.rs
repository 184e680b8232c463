//! UDP, on the same loops and codecs as streams.
//!
//! - Each datagram is decoded by a fresh clone of the codec, so nothing carries over from one to the next.
//! - An error or a panic costs that datagram only.
//! - While the kernel takes no more replies, no more datagrams are read.

mod context;
mod peer;
mod socket;

pub use context::{DatagramContext, DatagramHandle};
pub use peer::DatagramPeer;
pub(crate) use socket::Datagrams;

use crate::{Codec, Error, In, Result};

/// Reacts to the datagrams of one UDP socket, from any peer. Start one with
/// [`Server::listen_datagrams`](crate::Server::listen_datagrams).
///
/// ```
/// use std::net::UdpSocket;
/// use eddyline::{DatagramContext, DatagramHandler, DatagramPeer, Result, ServerBootstrap, codec::Lines};
///
/// struct Shout;
///
/// impl DatagramHandler for Shout {
///     type Codec = Lines;
///
///     fn read(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer, line: &[u8]) -> Result {
///         ctx.send_to(from, line.to_ascii_uppercase())
///     }
/// }
///
/// let mut server = ServerBootstrap::new().start()?;
/// server.listen_datagrams("127.0.0.1:0", |_| (Lines::new(), Shout))?;
///
/// let (client, mut reply) = (UdpSocket::bind("127.0.0.1:0")?, [0; 3]);
/// client.send_to(b"hi", server.local_addr().to_string())?;
/// client.recv(&mut reply)?;
/// assert_eq!(&reply, b"HI\n");
/// # Result::<()>::Ok(())
/// ```
#[expect(unused_variables, reason = "the names document the defaults' arguments")]
pub trait DatagramHandler: Sized + 'static {
    /// Cuts each datagram into messages, as if it were a whole stream.
    type Codec: Codec + Clone;

    /// A message arrived.
    fn read(
        &mut self,
        ctx: &mut DatagramContext<Self>,
        from: DatagramPeer,
        message: In<'_, <Self::Codec as Codec>::Protocol>,
    ) -> Result;

    /// The first callback.
    fn active(&mut self, ctx: &mut DatagramContext<Self>) -> Result {
        Ok(())
    }

    /// A datagram with no bytes arrived, which no codec can decode.
    fn read_empty(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer) -> Result {
        Ok(())
    }

    /// A datagram from `from` was bad, and the rest of it is dropped. An error that is returned is logged.
    fn error(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer, error: Error) -> Result {
        Err(error)
    }

    /// A longer datagram is never passed on cut short: it is an [`Error::FrameTooLong`]. The default is the
    /// most that UDP can carry.
    fn max_datagram(&self) -> usize {
        u16::MAX.into()
    }
}
