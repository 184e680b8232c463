//! The WebSocket handshake, and the frames that follow it.

#![no_main]

use eddyline::Pipeline;
use eddyline::codec::http::Http;
use eddyline::codec::websocket::{Handshake, Message, WebSocket};
use fuzz::{Case, Event, Recorder, Watched, http};

/// The example of RFC 6455, which is also where the answer to its key comes from.
const OPENING: &str = "GET / HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
                       Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";

/// An opcode and a payload.
type Frame = (u8, Vec<u8>);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    let limit = case.limit(16 << 20);
    if case.flag() {
        case.wire = client_frames(&case.wire);
    }
    // The input starts at the first frame, or at one of the handshake's lines.
    let lines = case.pick(&[7, 7, 7, 7, 7, 7, 6, 6, 5, 4, 2, 0]);
    case.wire.splice(..0, OPENING.split_inclusive('\n').take(lines).flat_map(str::bytes));
    // Fragments wait with their headers, so past this bound they may be refused unless they come at once.
    let most_held = 2 * limit + 64 * 1024;
    case.wire.truncate(most_held);

    let (response, events, frames) = case.either_way(|delivery| {
        let echo = Recorder::<WebSocket, _>::new(|ctx, message| {
            ctx.write(message);
            Some(match message {
                Message::Text(text) => (1, text.into()),
                Message::Binary(bytes) => (2, bytes.into()),
            })
        });
        let outcome = echo.record(|echo| {
            let codec = Watched::new(|| WebSocket::new().max_message(limit), most_held);
            let mut next = Some(Pipeline::codec(codec).handler(echo));
            let front = Recorder::<Http, ()>::new(move |ctx, request| {
                let handshake = Handshake::new().allow_origin("https://friend").protocol("chat");
                if !handshake.upgrade(ctx, &request, || next.take().expect("there is one upgrade")) {
                    ctx.close();
                }
                None
            });
            delivery.run(Pipeline::codec(Http::new()).handler(front), &case.wire)
        });
        let output = &mut &outcome.output[..];
        let response = http::Message::response(output, true).filter(|response| response.start == "101");
        let frames = if response.is_some() { server_frames(output) } else { Vec::new() };
        (response, outcome.events, frames)
    });

    let Some(response) = response else { return assert!(lines < 7 && events.is_empty()) };
    let wire = &mut &case.wire[..];
    check_handshake(&http::Message::request(wire).expect("what was accepted is a request"), &response);
    assert!(lines < 6 || response.header("sec-websocket-accept").as_deref() == Some(ACCEPT));

    let mut model = Model { limit, events: Vec::new(), frames: Vec::new() };
    let (close, replies) = frames.split_last().expect("a Close frame is sent");
    match model.decode(wire) {
        Ok(payload) => assert_eq!(*close, (8, payload)),
        Err(code) => {
            assert!(close.0 == 8 && close.1.starts_with(&code.to_be_bytes()), "{close:?} is not for {code}");
            model.events.push(match code {
                1008 => Event::Truncated,
                1009 => Event::TooLong,
                _ => Event::Malformed,
            });
        }
    }
    assert_eq!((events, replies), (model.events, &model.frames[..]));
});

/// Reads `script` as frames whose headers are right, which random bytes seldom are for long. Each has a byte for
/// its kind, one for its length and its mask, and then its payload.
fn client_frames(mut script: &[u8]) -> Vec<u8> {
    const KINDS: [u8; 12] = [0x81, 0x82, 0x01, 0x02, 0x02, 0x00, 0x00, 0x80, 0x80, 0x89, 0x8a, 0x88];
    let mut wire = Vec::new();
    while let Some(&[kind, size]) = script.split_off(..2) {
        let (len, mask) = (usize::from(if size < 240 { size % 8 } else { size }).min(script.len()), [size, 1, 2, kind]);
        wire.extend([KINDS[usize::from(kind) % KINDS.len()], if len < 126 { 0x80 + len as u8 } else { 0xfe }]);
        wire.extend((len as u16).to_be_bytes().into_iter().filter(|_| len >= 126).chain(mask));
        wire.extend(script.split_off(..len).unwrap().iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    }
    wire
}

fn check_handshake(request: &http::Message, response: &http::Message) {
    let field = |name| request.header(name).unwrap_or_default().to_ascii_lowercase();
    assert!(request.start.starts_with("GET ") && field("upgrade").contains("websocket"));
    assert!(field("sec-websocket-version") == "13" && field("sec-websocket-key").len() == 24);
    assert!(response.header("sec-websocket-protocol").is_none_or(|name| name == "chat"));

    // An absolute target would stand in for the Host field.
    if request.header("origin").is_some() && request.start.starts_with("GET /") {
        let name = |authority: &str| authority.split(':').next().map(str::to_owned);
        let is_own = field("origin").split_once("://").is_some_and(|(_, rest)| name(rest) == name(&field("host")));
        assert!(is_own || field("origin") == "https://friend", "another site's page was let in");
    }
}

/// The length that follows a frame's first two bytes, the second of which is `short`.
fn payload_len(short: u8, bytes: &mut &[u8]) -> Option<u64> {
    let width = match short % 128 {
        126 => 2,
        127 => 8,
        len => return Some(len.into()),
    };
    Some(bytes.split_off(..width)?.iter().fold(0, |len, &byte| len * 256 + u64::from(byte)))
}

fn server_frames(bytes: &mut &[u8]) -> Vec<Frame> {
    let mut frames = Vec::new();
    while let Some(&[first @ 0x80..=0x8f, second @ ..0x80]) = bytes.split_off(..2) {
        let len = payload_len(second, bytes).expect("a length is whole");
        assert_eq!(second, if len < 126 { len as u8 } else { 126 + u8::from(len > 0xffff) }, "it is not the shortest");
        frames.push((first % 16, bytes.split_off(..len as usize).expect("a payload is whole").to_vec()));
    }
    assert!(bytes.is_empty(), "something other than a frame was sent");
    frames
}

/// An echo server, by RFC 6455.
struct Model {
    limit: usize,
    events: Vec<Event<Frame>>,
    frames: Vec<Frame>,
}

impl Model {
    /// Returns the payload of its Close frame, or the code of the peer's fault.
    fn decode(&mut self, bytes: &mut &[u8]) -> Result<Vec<u8>, u16> {
        let require = |holds: bool, code: u16| holds.then_some(()).ok_or(code);
        let mut message: Option<Frame> = None;
        while !bytes.is_empty() || message.is_some() {
            let Some(&[first, second]) = bytes.split_off(..2) else { return Err(1008) };
            let (is_final, opcode) = (first >= 128, first % 128);
            require(second >= 128 && (opcode <= 2 || matches!(opcode, 8..=10) && is_final && second < 254), 1002)?;
            let (len, mask) = payload_len(second, bytes).zip(bytes.split_off(..4)).ok_or(1008_u16)?;
            if opcode <= 2 {
                require((opcode == 0) == message.is_some(), 1002)?;
                let (_, joined) = message.get_or_insert((opcode, Vec::new()));
                require(len.saturating_add(joined.len() as u64) <= self.limit as u64, 1009)?;
            }
            let masked = bytes.split_off(..len as usize).ok_or(1008_u16)?;
            let payload: Vec<u8> = masked.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
            match (opcode, &mut message) {
                (8, _) if payload.is_empty() => return Ok(payload),
                (8, _) => {
                    let (&code, reason) = payload.split_first_chunk().ok_or(1002_u16)?;
                    require(matches!(u16::from_be_bytes(code), 1000..=1003 | 1007..=1014 | 3000..=4999), 1002)?;
                    return require(str::from_utf8(reason).is_ok(), 1007).map(|()| payload);
                }
                (9, _) => self.frames.push((10, payload)),
                (..=2, Some((_, joined))) => joined.extend(payload),
                _ => {}
            }
            if let Some(message) = message.take_if(|_| opcode <= 2 && is_final) {
                require(message.0 == 2 || str::from_utf8(&message.1).is_ok(), 1007)?;
                self.events.push(Event::Message(message.clone()));
                self.frames.push(message);
            }
        }
        Ok(1000_u16.to_be_bytes().into())
    }
}
