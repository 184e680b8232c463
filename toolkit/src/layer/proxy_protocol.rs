//! HAProxy's PROXY protocol, by which a proxy says whose connection it relays.

use std::net::SocketAddr;
use std::time::Duration;

use ppp::{v1, v2};

use super::{OPENING_TIMEOUT, too_slow};
use crate::{Error, Layer, LayerContext, Result};

/// The specification's limit on a version 1 line, with its CRLF.
const MAX_V1_LENGTH: usize = 107;

/// Version 2 allows 64 KiB. Proxies send a few hundred bytes, unless they add a client's certificate.
const DEFAULT_MAX_LENGTH: usize = 4096;

/// Takes a PROXY header, version 1 or 2, off the start of a connection. The handler then becomes active,
/// with the original addresses as its [peer's](crate::ChannelContext::peer_addr) and
/// [its own](crate::ChannelContext::local_addr), and the layer leaves the channel.
///
/// The header is required, and is believed: let only the proxy connect, for instance with an
/// [`AcceptFilter`](crate::AcceptFilter). It goes under TLS.
///
/// ```
/// # use eddyline::{Binary, Context, Handler, Pipeline, Result, codec::Lines};
/// use eddyline::layer::ProxyProtocol;
///
/// struct WhoAmI;
///
/// impl Handler for WhoAmI {
///     type Protocol = Binary;
///
///     fn read(&mut self, ctx: &mut Context<Self>, _: &[u8]) -> Result {
///         ctx.write(ctx.peer_addr().to_string());
///         Ok(())
///     }
/// }
///
/// let pipeline = Pipeline::codec(Lines::new()).layer(ProxyProtocol::new()).handler(WhoAmI);
/// let mut channel = eddyline::testing::EmbeddedChannel::new(pipeline);
/// channel.send("PROXY TCP4 192.0.2.1 192.0.2.2 5000 443\r\nwho?\n");
/// assert_eq!(channel.take_text(), "192.0.2.1:5000\n");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProxyProtocol {
    max_length: usize,
    timeout: Duration,
    /// The header so far, and `None` once it has been read.
    unfinished: Option<Vec<u8>>,
}

struct Header {
    len: usize,
    /// The source and the destination. A proxy's own health check has none.
    ends: Option<(SocketAddr, SocketAddr)>,
}

impl Default for ProxyProtocol {
    fn default() -> Self {
        Self { max_length: DEFAULT_MAX_LENGTH, timeout: OPENING_TIMEOUT, unfinished: Some(Vec::new()) }
    }
}

impl ProxyProtocol {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The longest header. The default is 4 KiB.
    pub fn max_length(self, bytes: usize) -> Self {
        Self { max_length: bytes, ..self }
    }

    /// How long the header may take to arrive. The default is 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

impl Layer for ProxyProtocol {
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.wake_after(self.timeout);
        Ok(())
    }

    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        let mut used = 0;
        if let Some(bytes) = &mut self.unfinished {
            let (before, limit) = (bytes.len(), self.max_length);
            bytes.extend_from_slice(&input[..input.len().min(limit - before)]);
            let Some(header) = parse(bytes)? else {
                return if bytes.len() < limit { Ok(()) } else { Err(Error::FrameTooLong { limit }) };
            };
            if let Some((source, destination)) = header.ends {
                ctx.set_peer_addr(source.into());
                ctx.set_local_addr(destination.into());
            }
            ctx.wake_after(None);
            (used, self.unfinished) = (header.len - before, None);
        }
        ctx.inbound().extend_from_slice(&input[used..]);
        Ok(())
    }

    fn input_closed(&mut self, _: &mut LayerContext) -> Result {
        // Connecting and leaving without a word is how ports are checked.
        if self.unfinished.as_ref().is_none_or(Vec::is_empty) { Ok(()) } else { Err(Error::Truncated) }
    }

    fn wake(&mut self, _: &mut LayerContext) -> Result {
        Err(too_slow("the PROXY header", self.timeout))
    }

    fn is_handshaking(&self) -> bool {
        self.unfinished.is_some()
    }

    fn is_done(&self) -> bool {
        self.unfinished.is_none()
    }

    fn footprint(&self) -> usize {
        self.unfinished.as_ref().map_or(0, Vec::capacity)
    }
}

/// `None` if more is needed.
fn parse(bytes: &[u8]) -> Result<Option<Header>> {
    let may_begin = |prefix: &[u8]| bytes.iter().zip(prefix).all(|(byte, expected)| byte == expected);
    if may_begin(v2::PROTOCOL_PREFIX) {
        parse_v2(bytes)
    } else if may_begin(b"PROXY ") {
        parse_v1(bytes)
    } else {
        Err(Error::malformed("the connection does not begin with a PROXY header"))
    }
}

fn parse_v1(bytes: &[u8]) -> Result<Option<Header>> {
    // The parser takes some unfinished lines for bad ones, so it only gets whole ones.
    let Some(end) = memchr::memchr(b'\n', &bytes[..bytes.len().min(MAX_V1_LENGTH)]) else {
        return if bytes.len() < MAX_V1_LENGTH { Ok(None) } else { Err(Error::FrameTooLong { limit: MAX_V1_LENGTH }) };
    };
    let line = &bytes[..=end];
    // Anything may follow UNKNOWN, but the parser takes only a few fields.
    if line.starts_with(b"PROXY UNKNOWN ") && line.ends_with(b"\r\n") {
        return Ok(Some(Header { len: line.len(), ends: None }));
    }
    let header = v1::Header::try_from(line).map_err(bad_header)?;
    if !header.header.ends_with(v1::PROTOCOL_SUFFIX) {
        return Err(bad_header("the line does not end in CRLF"));
    }
    let ends = match header.addresses {
        v1::Addresses::Tcp4(ends) => Some(ipv4_ends(ends)),
        v1::Addresses::Tcp6(ends) => Some(ipv6_ends(ends)),
        v1::Addresses::Unknown => None,
    };
    Ok(Some(Header { len: line.len(), ends }))
}

fn parse_v2(bytes: &[u8]) -> Result<Option<Header>> {
    let header = match v2::Header::try_from(bytes) {
        Err(v2::ParseError::Incomplete(_) | v2::ParseError::Partial(..)) => return Ok(None),
        header => header.map_err(bad_header)?,
    };
    let ends = match (header.command, header.addresses) {
        (v2::Command::Proxy, v2::Addresses::IPv4(ends)) => Some(ipv4_ends(ends)),
        (v2::Command::Proxy, v2::Addresses::IPv6(ends)) => Some(ipv6_ends(ends)),
        _ => None,
    };
    Ok(Some(Header { len: header.len(), ends }))
}

fn ipv4_ends(ends: v1::IPv4) -> (SocketAddr, SocketAddr) {
    ((ends.source_address, ends.source_port).into(), (ends.destination_address, ends.destination_port).into())
}

fn ipv6_ends(ends: v1::IPv6) -> (SocketAddr, SocketAddr) {
    ((ends.source_address, ends.source_port).into(), (ends.destination_address, ends.destination_port).into())
}

fn bad_header(why: impl std::fmt::Display) -> Error {
    Error::malformed(format!("bad PROXY header: {why}"))
}
