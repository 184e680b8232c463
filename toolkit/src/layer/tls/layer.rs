//! One connection's TLS.

use std::mem;
use std::time::Duration;

use rustls::CommonState;

use super::records::{Connection, Outgoing, Progress};
use super::sni;
use crate::layer::too_slow;
use crate::pipeline::Flags;
use crate::support::opaque_debug;
use crate::{Error, Layer, LayerContext, Result};

/// A record's header, whose last two bytes are the length of the rest.
const HEADER: usize = 5;

/// rustls takes handshake messages of up to 64 KiB, and leaves their records with us until they are whole.
const MAX_UNFINISHED: usize = 96 * 1024;

/// The TLS layer of one connection, from a [`TlsAcceptor`](super::TlsAcceptor) or a
/// [`TlsConnector`](super::TlsConnector).
///
/// The handler becomes active when the handshake has ended, and can then ask what was agreed:
///
/// ```
/// use eddyline::{ChannelContext, layer::Tls};
///
/// fn is_known_client(ctx: &ChannelContext) -> bool {
///     ctx.layer::<Tls>().is_some_and(|tls| tls.peer_certificates().next().is_some())
/// }
/// ```
///
/// Closing sends close_notify, and the peer's ends the input. If the stream ends without one, its whole
/// frames are still read and answered, but an unfinished one is an [`Error::Truncated`].
#[must_use]
pub struct Tls {
    /// Or why there is none, which is reported when the layer starts.
    connection: Result<Connection, Box<str>>,
    /// Input that rustls cannot use until more arrives.
    unfinished: Vec<u8>,
    server_name: Option<Box<str>>,
    timeout: Duration,
    phase: Phase,
}

opaque_debug!(Tls);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// A server that has heard nothing yet.
    Waiting,
    Handshaking,
    /// Our output ended before the handshake did.
    Abandoned,
    Established,
    /// The peer has sent close_notify.
    PeerClosed,
}

impl Tls {
    pub(super) fn new(connection: Result<Connection, String>, timeout: Duration) -> Self {
        let phase = if let Ok(Connection::Server(_)) = connection { Phase::Waiting } else { Phase::Handshaking };
        Self { connection: connection.map_err(Box::from), unfinished: Vec::new(), server_name: None, timeout, phase }
    }

    /// On a server, the name that the client asked for by SNI, in lower case.
    pub fn server_name(&self) -> Option<&str> {
        self.server_name.as_deref()
    }

    /// The protocol that was agreed by ALPN.
    pub fn alpn_protocol(&self) -> Option<&[u8]> {
        self.agreed()?.alpn_protocol()
    }

    /// The peer's verified chain in DER, its own certificate first. It is empty if a client sent none.
    pub fn peer_certificates(&self) -> impl Iterator<Item = &[u8]> {
        self.agreed().and_then(CommonState::peer_certificates).into_iter().flatten().map(AsRef::as_ref)
    }

    /// Until the handshake has ended, the peer has proved nothing.
    fn agreed(&self) -> Option<&CommonState> {
        let is_agreed = matches!(self.phase, Phase::Established | Phase::PeerClosed);
        self.connection.as_ref().ok().filter(|_| is_agreed).map(Connection::common)
    }

    fn process(&mut self, ctx: &mut LayerContext, input: &mut [u8], outgoing: Outgoing) -> Result<usize> {
        let connection = self.connection.as_mut().map_err(|why| Error::misuse(why.to_string()))?;
        let len = input.len();
        let Progress { used, peer_closed } = match self.phase {
            Phase::Handshaking => sni::noting_name(&mut self.server_name, || connection.process(ctx, input, outgoing)),
            _ => connection.process(ctx, input, outgoing),
        }?;
        if self.phase == Phase::Handshaking && !connection.common().is_handshaking() {
            self.phase = Phase::Established;
            ctx.wake_after(None);
        }
        if peer_closed {
            self.phase = Phase::PeerClosed;
            ctx.end_input();
        }
        // Whatever follows a close_notify is to be ignored.
        Ok(if self.phase == Phase::PeerClosed { len } else { used })
    }

    /// rustls remembers places in the unfinished input, so it must see that even to send.
    fn process_unfinished(&mut self, ctx: &mut LayerContext, outgoing: Outgoing) -> Result {
        let mut bytes = mem::take(&mut self.unfinished);
        let used = self.process(ctx, &mut bytes, outgoing)?;
        if used == bytes.len() {
            ctx.cx.buffers.give(bytes);
        } else {
            bytes.drain(..used);
            self.unfinished = bytes;
        }
        Ok(())
    }
}

/// How many more bytes would complete the header or the record that `bytes` begins, if that is unfinished.
fn missing(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.first_chunk::<HEADER>().map_or(0, |&[.., high, low]| u16::from_be_bytes([high, low]));
    (HEADER + usize::from(rest)).checked_sub(bytes.len()).filter(|&missing| missing > 0)
}

fn left_early() -> Error {
    Error::malformed("the connection ended during the TLS handshake")
}

impl Layer for Tls {
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.wake_after(self.timeout);
        self.process_unfinished(ctx, Outgoing::Nothing)
    }

    fn read(&mut self, ctx: &mut LayerContext, mut input: &mut [u8]) -> Result {
        match self.phase {
            Phase::Waiting => self.phase = Phase::Handshaking,
            Phase::Abandoned => return Err(left_early()),
            _ => {}
        }
        // Only the record that straddles two reads is copied.
        while !self.unfinished.is_empty() && !input.is_empty() {
            let len = missing(&self.unfinished).unwrap_or(usize::MAX).min(input.len());
            self.unfinished.extend_from_slice(&input[..len]);
            input = &mut input[len..];
            self.process_unfinished(ctx, Outgoing::Nothing)?;
        }
        if !input.is_empty() {
            let used = self.process(ctx, input, Outgoing::Nothing)?;
            let rest = &input[used..];
            if !rest.is_empty() {
                self.unfinished = ctx.cx.buffers.take(rest.len());
                self.unfinished.extend_from_slice(rest);
            }
        }
        if self.unfinished.len() > MAX_UNFINISHED {
            return Err(Error::FrameTooLong { limit: MAX_UNFINISHED });
        }
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        match self.phase {
            Phase::Waiting | Phase::Handshaking => Ok(0),
            Phase::Abandoned => Err(left_early()),
            Phase::Established | Phase::PeerClosed => {
                self.process_unfinished(ctx, Outgoing::Data(data)).map(|()| data.len())
            }
        }
    }

    fn input_closed(&mut self, ctx: &mut LayerContext) -> Result {
        match self.phase {
            // Connecting and leaving without a word is how ports are checked.
            Phase::Waiting if ctx.state.has(Flags::INACTIVE) => {}
            Phase::Waiting | Phase::Handshaking => return Err(left_early()),
            Phase::Abandoned | Phase::PeerClosed => {}
            Phase::Established => ctx.mark_input_truncated(),
        }
        Ok(())
    }

    fn output_closed(&mut self, ctx: &mut LayerContext) -> Result {
        if self.agreed().is_some() {
            return self.process_unfinished(ctx, Outgoing::CloseNotify);
        }
        self.phase = Phase::Abandoned;
        ctx.wake_after(None);
        Ok(())
    }

    fn wake(&mut self, _: &mut LayerContext) -> Result {
        Err(too_slow("the TLS handshake", self.timeout))
    }

    fn is_handshaking(&self) -> bool {
        matches!(self.phase, Phase::Waiting | Phase::Handshaking)
    }

    fn footprint(&self) -> usize {
        self.unfinished.capacity()
    }
}
