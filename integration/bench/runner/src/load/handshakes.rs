//! TLS connections one after another. Each has one line come back, and is closed in good order.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustls::StreamOwned;

use super::Client;
use super::exchange::{Script, mismatch};
use super::scripts::Echoes;
use super::sockets::dial;
use super::tally::{Round, Tally};
use super::tls::Connector;

const LINE: usize = 64;

pub struct Handshakes {
    port: u16,
    connector: Connector,
    script: Echoes,
}

impl Handshakes {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self { port, connector: Connector::new()?, script: Echoes::new(LINE) })
    }

    fn visit(&mut self) -> Result<()> {
        let (mut request, mut due, mut arrived) = (Vec::new(), Vec::new(), Vec::new());
        self.script.next(1, &mut request, &mut due);
        let mut socket = dial(self.port)?;
        let mut stream = StreamOwned::new(self.connector.handshake(&mut socket)?, socket);
        stream.write_all(&request)?;
        stream.conn.send_close_notify();
        stream.flush()?;
        stream.read_to_end(&mut arrived).context("the server did not close in good order")?;
        ensure!(arrived == due, mismatch(&due, &arrived));
        Ok(())
    }
}

impl Client for Handshakes {
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let mut round = Round::begin(length);
        while round.remaining().is_some() {
            let start = Instant::now();
            self.visit()?;
            round.count(1);
            round.time(1, start);
        }
        Ok(round.end())
    }
}
