use std::time::Duration;

use super::frame::{BINARY, CLOSE, CONTINUATION, PING, PONG, TEXT};
use super::*;
use crate::codec::http::{Http, Request};
use crate::testing::{DecoderVerifier, EmbeddedChannel};
use crate::{ChannelOptions, Context, Error, Handler, Pipeline, Result};

const FIN: u8 = 0x80;

/// The example in RFC 6455, with the `Connection` that Firefox sends.
const OPENING: &str = "GET / HTTP/1.1\r\nHost: h\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n\
    Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
const ACCEPTED: &str = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";

/// A frame as the server sends it.
fn bare(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let len = match payload.as_ref().len() {
        len @ ..126 => vec![len as u8],
        len @ ..65_536 => [&[126][..], &(len as u16).to_be_bytes()].concat(),
        len => [&[127][..], &(len as u64).to_be_bytes()].concat(),
    };
    [&[first][..], &len, payload.as_ref()].concat()
}

/// A frame as a client sends it.
fn masked(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    const MASK: [u8; 4] = [0x37, 0xfa, 0x21, 0x3d];
    let mut frame = bare(first, &payload);
    let payload = frame.split_off(frame.len() - payload.as_ref().len());
    frame[1] |= 0x80;
    frame.extend(MASK.into_iter().chain(payload.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask)));
    frame
}

fn coded(code: u16, reason: impl AsRef<[u8]>) -> Vec<u8> {
    [&code.to_be_bytes(), reason.as_ref()].concat()
}

struct Echo;

impl Handler for Echo {
    type Protocol = WebSocket;

    fn read(&mut self, ctx: &mut Context<Self>, message: Message<'_>) -> Result {
        ctx.write(message);
        Ok(())
    }
}

fn echo(max_message: usize) -> Pipeline<Echo> {
    Pipeline::codec(WebSocket::new().max_message(max_message)).handler(Echo)
}

struct Front(Handshake);

impl Handler for Front {
    type Protocol = Http;

    fn read(&mut self, ctx: &mut Context<Self>, request: Request<'_>) -> Result {
        self.0.upgrade(ctx, &request, || echo(8));
        Ok(())
    }
}

fn front(handshake: Handshake) -> EmbeddedChannel<Front> {
    EmbeddedChannel::new(Pipeline::codec(Http::new()).handler(Front(handshake)))
}

/// What follows the 101 when `frames` follow the opening, and whether FIN does. It must not depend on
/// the split. Messages may be 8 bytes long.
#[track_caller]
fn exchange(frames: &[Vec<u8>]) -> (Vec<u8>, bool) {
    let input = [OPENING.as_bytes(), &frames.concat()].concat();
    let run = |pieces: Vec<&[u8]>| {
        let mut channel = front(Handshake::new());
        pieces.into_iter().for_each(|piece| channel.send(piece));
        (channel.take_bytes().strip_prefix(ACCEPTED.as_bytes()).unwrap().to_vec(), channel.is_output_closed())
    };
    let outcome = run(input.chunks(1).collect());
    (0..input.len()).for_each(|at| assert_eq!(run(vec![&input[..at], &input[at..]]), outcome, "cut at {at}"));
    outcome
}

#[test]
fn a_frame_in_the_same_write_as_the_opening_is_not_lost() {
    assert_eq!(exchange(&[masked(FIN | TEXT, "hi")]), (bare(FIN | TEXT, "hi"), false));
}

#[test]
fn the_http_read_timeout_ends_with_the_upgrade() {
    let mut channel = front(Handshake::new());
    channel.send(OPENING);
    channel.advance(Duration::from_secs(3600));
    assert_eq!((channel.take_text(), channel.is_output_closed()), (ACCEPTED.into(), false));
}

#[test]
fn fragments_are_joined_even_inside_a_character_and_pings_between_them_are_answered() {
    let frames = [
        masked(TEXT, b"caf\xc3"),
        masked(FIN | PING, "longer than a message"),
        masked(CONTINUATION, ""),
        masked(FIN | PONG, "unasked"),
        masked(FIN | PING, ""),
        masked(FIN | CONTINUATION, b"\xa9 ok"),
        masked(FIN | BINARY, b"\xff"),
    ];
    let pongs = [bare(FIN | PONG, "longer than a message"), bare(FIN | PONG, "")].concat();
    assert_eq!(exchange(&frames[..5]), (pongs.clone(), false));
    assert_eq!(exchange(&frames), ([pongs, bare(FIN | TEXT, "café ok"), bare(FIN | BINARY, b"\xff")].concat(), false));

    let verifier = DecoderVerifier::new(WebSocket::new);
    verifier.decodes(frames.concat(), [Message::Text("café ok"), Message::Binary(b"\xff")]);
    verifier.fails(frames[..5].concat(), [Message::Text(""); 0], |error| matches!(error, Error::Truncated));
}

#[test]
fn every_form_of_length_comes_back() {
    let (mut channel, mut random) = (EmbeddedChannel::new(echo(usize::MAX)), fastrand::Rng::with_seed(1));
    for len in [0, 1, 63, 64, 65, 125, 126, 65_535, 65_536, 300_001] {
        let payload: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
        channel.send(masked(FIN | BINARY, &payload));
        assert!(channel.take_bytes() == bare(FIN | BINARY, &payload), "{len}");
    }
}

#[test]
fn a_fault_closes_with_its_code_after_the_earlier_replies() {
    let endless = [&[FIN | BINARY, 0xff][..], &[0xff; 12]].concat();
    let mut cases = vec![
        (vec![bare(FIN | TEXT, "a")], 1002),
        (vec![masked(FIN | 0x40 | TEXT, "a")], 1002),
        (vec![masked(FIN | 0x3, "")], 1002),
        (vec![masked(FIN | 0xb, "")], 1002),
        (vec![masked(PING, "")], 1002),
        (vec![masked(FIN | PING, [0; 126])], 1002),
        (vec![masked(FIN | CONTINUATION, "a")], 1002),
        (vec![masked(TEXT, "a"), masked(FIN | TEXT, "b")], 1002),
        (vec![masked(FIN | CLOSE, [3])], 1002),
        (vec![masked(FIN | TEXT, b"\xed\xa0\x80")], 1007),
        (vec![masked(TEXT, "a"), masked(FIN | CONTINUATION, b"\xc3")], 1007),
        (vec![masked(FIN | CLOSE, coded(1000, b"\xff"))], 1007),
        (vec![masked(FIN | BINARY, [0; 9])[..6].to_vec()], 1009),
        (vec![masked(BINARY, [0; 5]), masked(CONTINUATION, [0; 4])], 1009),
        (vec![endless], 1009),
    ];
    cases.extend(
        [999, 1004, 1005, 1006, 1015, 2999, 5000].map(|code| (vec![masked(FIN | CLOSE, coded(code, ""))], 1002)),
    );
    for (frames, code) in cases {
        let (output, closed) = exchange(&[masked(FIN | TEXT, "a"), frames.concat()]);
        let close = output.strip_prefix(&bare(FIN | TEXT, "a")[..]).unwrap();
        assert_eq!((close, closed), (&bare(FIN | CLOSE, coded(code, &close[4..]))[..], true), "{frames:?}");
    }
}

#[test]
fn the_peers_close_is_echoed_and_nothing_after_it_is_read() {
    for payload in [vec![], coded(1000, ""), coded(1014, "bye"), coded(4999, "r".repeat(123))] {
        let frames = [masked(TEXT, "a"), masked(FIN | CLOSE, &payload), masked(FIN | PING, "")];
        assert_eq!(exchange(&frames), (bare(FIN | CLOSE, &payload), true));
    }
}

#[test]
fn a_handlers_close_frame_is_always_valid() {
    for (code, payload) in [(4000, coded(4000, "é".repeat(61))), (1006, vec![]), (0, vec![])] {
        let mut channel = EmbeddedChannel::new(echo(8));
        channel.with_handler(|_, ctx| ctx.codec_mut::<WebSocket>().unwrap().close_with(code, &"é".repeat(99)));
        assert_eq!((channel.take_bytes(), channel.is_output_closed()), (bare(FIN | CLOSE, payload), true));
    }
}

#[test]
fn any_other_close_says_why() {
    type Act = fn(&mut EmbeddedChannel<Echo>);
    let cases: [(Act, u16); 3] = [
        (|channel| channel.with_handler(|_, ctx| ctx.close()), 1000),
        (|channel| channel.advance(Duration::from_secs(9)), 1001),
        (
            |channel| _ = channel.with_handler(|_, ctx| ctx.schedule(Duration::ZERO, |_, _| Err(Error::other("no")))),
            1011,
        ),
    ];
    for (act, code) in cases {
        let options = ChannelOptions::default().inactivity_timeout(Duration::from_secs(9));
        let mut channel = EmbeddedChannel::with_options(echo(8), options);
        act(&mut channel);
        assert_eq!(channel.take_bytes(), bare(FIN | CLOSE, coded(code, "")));
    }
}

/// The response to the opening, with `from` replaced by `to`.
fn answer(handshake: Handshake, from: &str, to: &str) -> String {
    let mut channel = front(handshake);
    channel.send(OPENING.replacen(from, to, 1));
    channel.take_text()
}

#[test]
fn an_opening_that_is_not_one_is_refused() {
    let cases = [
        (", Upgrade", "", "426"),
        ("WebSocket\r", "h2c\r", "426"),
        (": 13", ": 8", "426"),
        ("GET", "PUT", "400"),
        ("1.1", "1.0", "400"),
        ("dGhl", "", "400"),
        ("Key", "Lock", "400"),
    ];
    for (from, to, status) in cases {
        assert_eq!(&answer(Handshake::new(), from, to)[9..12], status, "{from}");
    }
    assert!(answer(Handshake::new(), ": 13", ": 8").contains("\r\nSec-WebSocket-Version: 13\r\n"));
}

#[test]
fn a_page_from_another_origin_is_refused_unless_allowed() {
    let cases = [
        ("h", "http://H", "https://friend/", "101"),
        ("h:443", "https://h", "https://friend/", "101"),
        ("h:81", "http://h:81", "https://friend/", "101"),
        ("h", "https://friend", "https://friend/", "101"),
        ("h", "http://other", "*", "101"),
        ("h:81", "http://h", "https://friend/", "403"),
        ("h", "http://h.other", "https://friend/", "403"),
        ("h", "http://friend", "https://friend/", "403"),
        ("h", "null", "https://friend/", "403"),
    ];
    for (host, origin, allowed, status) in cases {
        let fields = format!("Host: {host}\r\nOrigin: {origin}");
        assert_eq!(&answer(Handshake::new().allow_origin(allowed), "Host: h", &fields)[9..12], status, "{fields}");
    }
}

#[test]
fn the_subprotocol_is_the_servers_first_that_the_client_named_exactly() {
    for (asked, chosen) in [("b, a", Some("a")), ("A, b", Some("b")), ("c", None)] {
        let fields = format!("Sec-WebSocket-Protocol: {asked}\r\nHost");
        let response = answer(Handshake::new().protocol("a").protocol("b"), "Host", &fields);
        assert_eq!(response.lines().find_map(|line| line.strip_prefix("Sec-WebSocket-Protocol: ")), chosen);
    }
}

#[test]
fn a_quiet_peer_stays_for_as_long_as_it_answers_pings_however_much_it_is_sent() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(WebSocket::new()).stage(KeepAlive::new()).handler(Echo));
    let (half, ping) = (Duration::from_secs(15), bare(FIN | PING, ""));
    for _ in 0..3 {
        channel.advance(half);
        channel.with_handler(|_, ctx| ctx.write("news"));
        channel.advance(half);
        assert_eq!(channel.take_bytes(), [bare(FIN | TEXT, "news"), ping.clone()].concat());
        channel.send(masked(FIN | PONG, ""));
    }
    channel.advance(3 * half);
    assert_eq!(channel.take_bytes(), ping);
    channel.advance(half);
    assert_eq!(channel.take_bytes(), bare(FIN | CLOSE, coded(1001, "")));
}
