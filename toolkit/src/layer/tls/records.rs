//! Driving rustls's unbuffered connections.
//!
//! They decrypt records where the socket's read left them and own no buffer, which saves a copy of each
//! byte and several KiB for each idle connection.

use rustls::CommonState;
use rustls::client::UnbufferedClientConnection;
use rustls::server::UnbufferedServerConnection;
use rustls::unbuffered::{ConnectionState, EncodeError, EncryptError, UnbufferedStatus};

use crate::copying::append;
use crate::{Error, LayerContext, Output, Result};

/// The most plain text in a record.
const RECORD: usize = 16 * 1024;

/// The most that a record adds to it: the header, TLS 1.2's nonce, and the tag.
const RECORD_OVERHEAD: usize = 5 + 8 + 16;

pub(super) enum Connection {
    Server(UnbufferedServerConnection),
    Client(UnbufferedClientConnection),
}

/// What to send once the input has been dealt with, if the handshake allows.
#[derive(Clone, Copy)]
pub(super) enum Outgoing<'a> {
    Nothing,
    Data(&'a [u8]),
    CloseNotify,
}

#[derive(Default)]
pub(super) struct Progress {
    /// How much of the input is done with. The next call's input must begin with the rest.
    pub(super) used: usize,
    /// Whether it held a close_notify.
    pub(super) peer_closed: bool,
}

impl Connection {
    pub(super) fn common(&self) -> &CommonState {
        match self {
            Self::Server(connection) => connection,
            Self::Client(connection) => connection,
        }
    }

    /// Deals with the whole records in `input`, then sends `outgoing`.
    pub(super) fn process(&mut self, ctx: &mut LayerContext, input: &mut [u8], outgoing: Outgoing) -> Result<Progress> {
        let mut progress = Progress::default();
        loop {
            match self.step(ctx, input, outgoing, &mut progress) {
                Ok(true) => {}
                Ok(false) => return Ok(progress),
                Err(error) => {
                    // The alert that tells the peer why.
                    while self.common().wants_write() && self.step(ctx, input, Outgoing::Nothing, &mut progress).is_ok()
                    {
                    }
                    return Err(error);
                }
            }
        }
    }

    fn step(
        &mut self,
        ctx: &mut LayerContext,
        input: &mut [u8],
        outgoing: Outgoing,
        progress: &mut Progress,
    ) -> Result<bool> {
        let input = &mut input[progress.used..];
        match self {
            Self::Server(connection) => act(connection.process_tls_records(input), ctx, outgoing, progress),
            Self::Client(connection) => act(connection.process_tls_records(input), ctx, outgoing, progress),
        }
    }
}

/// Does what rustls asks for, and returns whether it has more to ask.
fn act<D>(
    status: UnbufferedStatus<D>,
    ctx: &mut LayerContext,
    outgoing: Outgoing,
    progress: &mut Progress,
) -> Result<bool> {
    progress.used += status.discard;
    match status.state.map_err(peer_fault)? {
        ConnectionState::ReadTraffic(mut traffic) => {
            while let Some(record) = traffic.next_record() {
                let record = record.map_err(peer_fault)?;
                progress.used += record.discard;
                append(ctx.inbound(), record.payload);
            }
        }
        ConnectionState::EncodeTlsData(mut message) => {
            // Offering no room is how to learn the size.
            if let Err(EncodeError::InsufficientSize(size)) = message.encode(&mut []) {
                ctx.outbound().put_with(size.required_size, |room| message.encode(room)).map_err(Error::other)?;
            }
        }
        ConnectionState::TransmitTlsData(transmit) => transmit.done(),
        ConnectionState::PeerClosed => progress.peer_closed = true,
        ConnectionState::WriteTraffic(mut traffic) => {
            match outgoing {
                Outgoing::Nothing => {}
                Outgoing::Data(data) => seal(ctx.outbound(), data.len(), |room| traffic.encrypt(data, room))?,
                Outgoing::CloseNotify => seal(ctx.outbound(), 0, |room| traffic.queue_close_notify(room))?,
            }
            return Ok(false);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Appends the records for `len` bytes. It takes a second try if rustls has one of its own to send first.
fn seal(out: &mut Output, len: usize, mut encrypt: impl FnMut(&mut [u8]) -> Result<usize, EncryptError>) -> Result {
    match out.put_with(len + (len / RECORD + 1) * RECORD_OVERHEAD, &mut encrypt) {
        Err(EncryptError::InsufficientSize(size)) => out.put_with(size.required_size, encrypt),
        outcome => outcome,
    }
    .map_err(Error::other)
}

fn peer_fault(error: rustls::Error) -> Error {
    Error::malformed(format!("TLS: {error}"))
}
