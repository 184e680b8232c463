//! What the clients need to know of each protocol.

use fastrand::Rng;
use integration::{Client, KIB, UPGRADE, noise};

use crate::wire::{Http, request};

/// The sizes of the files under `/files/`, which are also their names. One is copied, and one is not.
pub(crate) const FILES: [usize; 2] = [KIB, 200 * KIB];

pub(crate) struct Exchange {
    pub(crate) request: Vec<u8>,
    pub(crate) reply: Vec<u8>,
}

pub(crate) struct Dialect {
    /// What a client of this name sends first, and how it waits for the answer.
    pub(crate) opening: fn(&str) -> String,
    pub(crate) opened: fn(&mut Client, &str),
    /// A request of a client of this name, with about so many bytes of content.
    pub(crate) exchange: fn(&mut Rng, &str, usize) -> Exchange,
    /// Reads a reply that should have this length.
    pub(crate) read: fn(&mut Client, usize) -> Vec<u8>,
    /// How a line starts that the server may send unasked.
    pub(crate) aside: Option<&'static str>,
    /// What the server says after the client's FIN.
    pub(crate) farewell: &'static [u8],
    /// Whether replies go to another connection with the same opening.
    pub(crate) has_listener: bool,
}

fn exchange(request: impl Into<Vec<u8>>, reply: impl Into<Vec<u8>>) -> Exchange {
    Exchange { request: request.into(), reply: reply.into() }
}

/// Hexadecimal digits, which are a command in no protocol.
fn text(random: &mut Rng, len: usize) -> String {
    let mut text: String = (0..len.div_ceil(32)).map(|_| format!("{:032x}", random.u128(..))).collect();
    text.truncate(len);
    text
}

fn line_other_than(client: &mut Client, aside: Option<&str>) -> String {
    std::iter::repeat_with(|| client.line()).find(|line| aside.is_none_or(|aside| !line.starts_with(aside))).unwrap()
}

pub(crate) const ECHO: Dialect = Dialect {
    opening: |_| String::new(),
    opened: |_, _| (),
    exchange: |random, _, len| {
        let mut bytes = vec![0; len];
        random.fill(&mut bytes);
        exchange(bytes.clone(), bytes)
    },
    read: Client::receive,
    aside: None,
    farewell: b"",
    has_listener: false,
};

pub(crate) const LINES: Dialect = Dialect {
    exchange: |random, _, len| {
        let line = text(random, len);
        exchange(line.clone() + if random.bool() { "\n" } else { "\r\n" }, line + "\n")
    },
    ..ECHO
};

pub(crate) const HEARTBEAT: Dialect = Dialect {
    exchange: |random, _, len| {
        let line = text(random, len);
        exchange(format!("PONG\n{line}\n"), line)
    },
    read: |client, _| line_other_than(client, HEARTBEAT.aside).into(),
    aside: Some("PING"),
    ..ECHO
};

pub(crate) const OFFLOAD: Dialect = Dialect {
    exchange: |random, name, len| match (random.u8(..16), text(random, len.min(200))) {
        (0, value) => exchange(format!("put {name} {value}\nget {name}\n"), format!("ok\n{value}\n")),
        (1, _) => exchange("sleep 3\n", "slept 3\n"),
        (2, _) => exchange("get nothing\n", "missing\n"),
        _ => (LINES.exchange)(random, name, len),
    },
    ..ECHO
};

pub(crate) const CHAT: Dialect = Dialect {
    opening: |name| format!("/join {name}\n"),
    opened: |client, name| while client.line() != format!("* you are in {name}") {},
    exchange: |random, _, len| {
        let line = text(random, len);
        exchange(format!("{line}\n"), format!("guest: {line}"))
    },
    read: |client, _| {
        let line = line_other_than(client, CHAT.aside);
        let (nick, text) = line.split_once(':').unwrap_or((&line, ""));
        format!("{}:{text}", nick.trim_end_matches(char::is_numeric)).into()
    },
    aside: Some("* "),
    has_listener: true,
    ..ECHO
};

pub(crate) const KV: Dialect = Dialect {
    exchange: |random, name, len| {
        let (key, value) = (format!("{name}-{}", random.u8(..4)), text(random, len));
        let bulk = format!("${len}\r\n{value}\r\n");
        match random.u8(..4) {
            0 => exchange(format!("SET brief-{} 1 PX 200\r\n", random.u32(..)), "+OK\r\n"),
            1 => exchange(format!("SET {key} {len}\r\nINCR {key}\r\n"), format!("+OK\r\n:{}\r\n", len + 1)),
            _ => exchange(
                format!("*3\r\n$3\r\nSET\r\n${}\r\n{key}\r\n{bulk}MGET {key} nothing\r\nDEL {key}\r\n", key.len()),
                format!("+OK\r\n*2\r\n{bulk}$-1\r\n:1\r\n"),
            ),
        }
    },
    ..ECHO
};

pub(crate) const HTTP: Dialect = Dialect {
    exchange: |random, _, len| {
        let get = |target: &str| request(&format!("GET {target}"), "");
        let (body, file) = (text(random, len), FILES[usize::from(len > 8 * KIB)]);
        match random.u8(..7) {
            0 => exchange(get("/plaintext"), "Hello, World!"),
            1 => exchange(get("/slow?ms=2"), "slept 2\n"),
            2 => exchange(get(&format!("/stream?bytes={}", 4 * len)), vec![b'x'; 4 * len]),
            3 | 4 => exchange(get(&format!("/files/{file}")), noise(file)),
            5 => exchange(request("POST /echo", &format!("Content-Length: {len}\r\n")) + &body, body),
            _ => {
                let head = request("POST /echo", "Transfer-Encoding: chunked\r\n");
                exchange(format!("{head}{len:x}\r\n{body}\r\n0\r\n\r\n"), body)
            }
        }
    },
    read: |client, _| {
        let response = client.response();
        assert_eq!(response.status, 200);
        response.body
    },
    ..ECHO
};

pub(crate) const WEBSOCKET: Dialect = Dialect {
    opening: |_| request("GET /ws", UPGRADE),
    opened: |client, _| assert_eq!(client.head().status, 101),
    exchange: |random, _, len| {
        let message = text(random, len).into_bytes();
        let ((first, last), mask) = (message.split_at(len / 2), Some(random.u32(..).to_be_bytes()));
        let (whole, pong) = (frame(0x81, None, &message), frame(0x8a, None, b"?"));
        match random.bool() {
            true => exchange(frame(0x81, mask, &message), whole),
            false => exchange(
                [frame(0x01, mask, first), frame(0x89, mask, b"?"), frame(0x80, mask, last)].concat(),
                [pong, whole].concat(),
            ),
        }
    },
    farewell: b"\x88\x02\x03\xe8",
    ..ECHO
};

/// A WebSocket frame of under 64 KiB. `first` holds the final bit and the opcode.
pub(crate) fn frame(first: u8, mask: Option<[u8; 4]>, payload: &[u8]) -> Vec<u8> {
    let (len, masked) = (u16::try_from(payload.len()).unwrap(), u8::from(mask.is_some()) << 7);
    let mut frame = vec![first, masked | len.min(126) as u8];
    frame.extend(if len < 126 { Vec::new() } else { len.to_be_bytes().into() });
    frame.extend(mask.into_iter().flatten());
    frame.extend(payload.iter().zip(mask.unwrap_or_default().into_iter().cycle()).map(|(byte, key)| byte ^ key));
    frame
}
