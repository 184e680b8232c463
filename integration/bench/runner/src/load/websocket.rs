//! The WebSocket handshake, and binary messages that must each come back as one frame.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use anyhow::{Result, ensure};
use fastrand::Rng;
use httparse::{EMPTY_HEADER, Response};

use super::exchange::Script;
use super::responses::{MAX_HEADERS, header};
use super::scripts::{CORPUS_BYTES, SEED, letters};

/// The example in RFC 6455, which spares the load a hash.
const KEY: &str = "dGhlIHNhbXBsZSBub25jZQ==";
const ACCEPT: &[u8] = b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";

const FINAL_BINARY: u8 = 0x82;
const MASKED: u8 = 0x80;

pub fn upgrade(stream: &mut TcpStream) -> Result<()> {
    let request = format!(
        "GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {KEY}\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    let (mut reader, mut head) = (BufReader::new(stream), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(reader.read_until(b'\n', &mut head)? > 0, "the server closed during the upgrade");
    }
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut response = Response::new(&mut headers);
    response.parse(&head)?;
    let accepted = response.code == Some(101) && header(&response, "sec-websocket-accept") == Some(ACCEPT);
    ensure!(accepted, "expected an upgrade, but got `{}`", head.escape_ascii());
    ensure!(reader.buffer().is_empty(), "the server sent a frame unasked");
    Ok(())
}

/// Frames made beforehand, so that masking does not slow the load.
pub struct Messages {
    sent_and_due: Vec<(Vec<u8>, Vec<u8>)>,
    rng: Rng,
}

impl Messages {
    pub fn new(size: usize) -> Self {
        let mut rng = Rng::with_seed(SEED);
        let both = |payload| (frame(payload, Some(rng.u32(..).to_be_bytes())), frame(payload, None));
        Self { sent_and_due: letters(CORPUS_BYTES).chunks_exact(size).map(both).collect(), rng }
    }
}

impl Script for Messages {
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>) {
        for _ in 0..count {
            let (sent, due) = &self.sent_and_due[self.rng.usize(..self.sent_and_due.len())];
            requests.extend_from_slice(sent);
            replies.extend_from_slice(due);
        }
    }
}

fn frame(payload: &[u8], mask: Option<[u8; 4]>) -> Vec<u8> {
    let length = (payload.len() as u64).to_be_bytes();
    let (code, extended) = match payload.len() {
        0..126 => (length[7], &[][..]),
        126..65_536 => (126, &length[6..]),
        _ => (127, &length[..]),
    };
    let mut frame = vec![FINAL_BINARY, code | mask.map_or(0, |_| MASKED)];
    frame.extend(extended);
    frame.extend(mask.iter().flatten());
    frame.extend(payload.iter().zip(mask.unwrap_or_default().iter().cycle()).map(|(byte, key)| byte ^ key));
    frame
}
