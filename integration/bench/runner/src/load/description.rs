//! A load in words, for the report.

use std::fmt;

use super::{Crowd, KIB, Load, MIB, Request};

/// A size in the largest unit that it fills.
pub struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, name) =
            [(MIB, "MiB"), (KIB, "KiB")].into_iter().find(|&(unit, _)| self.0 >= unit).unwrap_or((1, "B"));
        write!(f, "{} {name}", (self.0 as f64 / unit as f64 * 10.0).round() / 10.0)
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.connections();
        match self {
            Self::Echo { connections: 1, depth, size } => {
                write!(f, "1 connection, {depth} × {} in flight", Bytes(*size))
            }
            Self::Echo { depth, size, .. } => {
                write!(f, "{count} connections, {depth} × {} in flight on each", Bytes(*size))
            }
            Self::Straddling { depth, size, .. } => {
                write!(f, "{count} connections, {depth} × {} in each write, cut mid-line", Bytes(*size))
            }
            Self::Trickle { size, piece } => write!(f, "A line of {} in pieces of {}", Bytes(*size), Bytes(*piece)),
            Self::Visits { together } => write!(f, "{together} connections at a time: an open, a line and a close"),
            Self::Floods { floods, size } => {
                write!(f, "{count} connections: a quiet one beside {floods} floods of {size} B lines")
            }
            Self::Idle { .. } => write!(f, "{count} connections that each sent a line"),
            Self::Heartbeat { .. } => write!(f, "{count} connections that answer each PING"),
            Self::Chat(Crowd { rooms, members, speakers }) => {
                write!(
                    f,
                    "{count} connections in {rooms} × {members} seats, {speakers} speaking per room; per delivery"
                )
            }
            Self::Kv { depth, command, keys, .. } => {
                write!(f, "{count} connections, {depth} × {command} in flight on each, {keys} keys")
            }
            Self::Http { depth, request, .. } => {
                write!(f, "{count} connections, {depth} × {request} in flight on each")
            }
            Self::Wrk { connections, depth } => {
                write!(
                    f,
                    "wrk, {}",
                    Self::Http { connections: *connections, depth: *depth, request: Request::Plaintext }
                )
            }
            Self::WebSocket { size, .. } => {
                write!(f, "{count} connections, a binary message of {size} B in flight on each")
            }
            Self::Frames { connections, depth, size, framing } => {
                write!(f, "{}, {framing}", Self::Echo { connections: *connections, depth: *depth, size: *size })
            }
            Self::Proxied(inner) => write!(f, "{inner}, after a PROXY header"),
            Self::Tls(inner) => write!(f, "{inner}, over TLS"),
            Self::Handshakes => write!(f, "One connection at a time: a full TLS handshake, a line and a close"),
            Self::Relayed(inner) => write!(f, "{inner}, relayed to an echo server and back"),
            Self::Datagrams { clients, size } => write!(f, "{clients} UDP clients, {size} B in flight from each"),
            Self::Own(description) => f.write_str(description),
        }
    }
}
