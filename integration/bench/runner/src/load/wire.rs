//! What lies between a client and its socket.

use std::io::Write;
use std::net::TcpStream;

use anyhow::Result;

use super::responses::Responses;
use super::tls::Connector;
use super::websocket;

const PROXY_HEADER: &[u8] = b"PROXY TCP4 192.0.2.1 192.0.2.2 5000 443\r\n";

#[derive(Debug)]
pub enum Wire {
    Plain,
    /// The client sees only the bodies of the responses.
    Http,
    /// Plain, once the connection has been upgraded.
    WebSocket,
    /// Plain, after a PROXY header.
    Proxied,
    Tls(Connector),
}

/// Translates one connection's bytes.
pub trait Layer {
    /// Appends what the client should see of `arrived`.
    fn decode(&mut self, arrived: &[u8], decoded: &mut Vec<u8>) -> Result<()>;

    /// What to send for `bytes`, built in `encoded` if it differs.
    fn encode<'a>(&mut self, bytes: &'a [u8], _encoded: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        Ok(bytes)
    }
}

impl Wire {
    /// Does any handshake, on a stream that still blocks.
    pub fn open(&self, stream: &mut TcpStream) -> Result<Option<Box<dyn Layer>>> {
        Ok(match self {
            Self::Plain => None,
            Self::Http => Some(Box::new(Responses::default())),
            Self::WebSocket => websocket::upgrade(stream).map(|()| None)?,
            Self::Proxied => stream.write_all(PROXY_HEADER).map(|()| None)?,
            Self::Tls(connector) => Some(Box::new(connector.handshake(stream)?)),
        })
    }
}
