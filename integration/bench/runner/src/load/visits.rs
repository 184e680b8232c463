//! Short connections, plain or in TLS. Each has one line come back, and is closed in good order.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustls::StreamOwned;

use super::Client;
use super::dial::dial;
use super::exchange::{Script, mismatch};
use super::scripts::Echoes;
use super::tally::{Round, Tally};
use super::tls::Connector;

const LINE: usize = 64;

pub struct Visits {
    port: u16,
    together: usize,
    connector: Option<Connector>,
    script: Echoes,
}

/// A connection that has said all that it will.
struct Visit {
    start: Instant,
    stream: Box<dyn Read>,
    due: Vec<u8>,
}

impl Visits {
    pub fn new(port: u16, together: usize, connector: Option<Connector>) -> Self {
        Self { port, together, connector, script: Echoes::new(LINE) }
    }

    fn begin(&mut self) -> Result<Visit> {
        let (start, mut request, mut due) = (Instant::now(), Vec::new(), Vec::new());
        self.script.next(1, &mut request, &mut due);
        let mut socket = dial(self.port)?;
        let Some(connector) = &self.connector else {
            socket.write_all(&request)?;
            socket.shutdown(Shutdown::Write)?;
            return Ok(Visit { start, stream: Box::new(socket), due });
        };
        let mut stream = StreamOwned::new(connector.handshake(&mut socket)?, socket);
        stream.write_all(&request)?;
        stream.conn.send_close_notify();
        stream.flush()?;
        Ok(Visit { start, stream: Box::new(stream), due })
    }
}

impl Client for Visits {
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let mut round = Round::begin(length);
        while round.remaining().is_some() {
            let visits = (0..self.together).map(|_| self.begin()).collect::<Result<Vec<_>>>()?;
            for Visit { start, mut stream, due } in visits {
                let mut arrived = Vec::new();
                stream.read_to_end(&mut arrived).context("the server did not close in good order")?;
                ensure!(arrived == due, mismatch(&due, &arrived));
                round.count(1);
                round.time(1, start);
            }
        }
        Ok(round.end())
    }
}
