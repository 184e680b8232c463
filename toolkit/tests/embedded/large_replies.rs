//! A large reply that borrows from its message is sent from the read buffer, which nobody can tell.

use eddyline::codec::{Delimited, FixedLength, LengthPrefixed, Lines, Raw};
use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{Binary, Codec, Context, Error, Handler, Leftover, Output, Payload, Pipeline, Result};

use crate::changes::Shout;
use crate::probe::{KIB, MIB, reason, write};

const LARGE: usize = 40 * KIB;

struct OnFrame(fn(&mut Context<Self>, &[u8]) -> Result);

const ECHO: OnFrame = OnFrame(|ctx, frame| write(ctx, frame));

impl Handler for OnFrame {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, frame: &[u8]) -> Result {
        self.0(ctx, frame)
    }

    fn error(&mut self, ctx: &mut Context<Self>, _: Error) -> Result {
        write(ctx, "oops")
    }
}

fn letters(seed: u64, len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u8(b'a'..=b'z')).collect()
}

/// Checks the reply to `input` for peers that take none, some or all of it before the read buffer is used again.
#[track_caller]
fn assert_replies<H>(pipeline: impl Fn() -> Pipeline<H>, input: &[u8], expected: &[u8]) {
    for window in [0, 1, LARGE - 1, LARGE, LARGE + 7, 2 * LARGE + 100, MIB] {
        let event_loop = EmbeddedLoop::new();
        let mut channel = event_loop.connect(pipeline());
        channel.set_window(window);
        channel.send(input);
        event_loop.connect(Pipeline::codec(Raw).handler(ECHO)).send(vec![0; 256 * KIB]);
        channel.set_window(MIB);
        assert!(channel.take_bytes() == expected, "with a window of {window}");
    }
}

/// Large and small frames, which come back as they went.
#[track_caller]
fn assert_echoes<H>(pipeline: impl Fn() -> Pipeline<H>, frame: impl Fn(&[u8]) -> Vec<u8>) {
    let input = [LARGE, 3, LARGE, LARGE, 5].into_iter().zip(0..).flat_map(|(len, seed)| frame(&letters(seed, len)));
    let input: Vec<_> = input.collect();
    assert_replies(pipeline, &input, &input);
}

#[test]
fn every_framing_echoes_whole_however_little_the_peer_takes() {
    assert_echoes(|| Pipeline::codec(Raw).handler(ECHO), <[u8]>::to_vec);
    assert_echoes(|| Pipeline::codec(Lines::new()).handler(ECHO), |body| [body, b"\n"].concat());
    assert_echoes(|| Pipeline::codec(Delimited::new("--")).handler(ECHO), |body| [body, b"--"].concat());
    assert_echoes(|| Pipeline::codec(FixedLength::new(LARGE)).handler(ECHO), |body| body.repeat(body.len() / LARGE));
    let prefixed = |body: &[u8]| [&(body.len() as u32).to_be_bytes(), body].concat();
    assert_echoes(|| Pipeline::codec(LengthPrefixed::new()).handler(ECHO), prefixed);
}

#[test]
fn overlapping_parts_keep_their_order_among_other_writes() {
    let handler = || {
        OnFrame(|ctx, frame| {
            ctx.write(&frame[7..]);
            ctx.write("|");
            ctx.write(frame.to_vec());
            write(ctx, frame)
        })
    };
    let input = letters(1, LARGE);
    let expected = [&input[7..], b"|", &input, &input].concat();
    assert_replies(|| Pipeline::codec(Raw).handler(handler()), &input, &expected);
}

#[test]
fn a_codec_may_wipe_a_message_once_it_has_been_handled() {
    struct Wiping(Raw);

    impl Codec for Wiping {
        type Protocol = Binary;

        fn decode(&mut self, input: &mut [u8], emit: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
            emit(self, input);
            input.fill(0);
            Ok(input.len())
        }

        fn encode(&mut self, bytes: Payload, out: &mut Output) -> Result {
            self.0.encode(bytes, out)
        }
    }

    assert_echoes(|| Pipeline::codec(Wiping(Raw)).handler(ECHO), <[u8]>::to_vec);
}

#[test]
fn a_layer_that_is_added_between_two_replies_gets_only_the_second() {
    let handler = || {
        OnFrame(|ctx, frame| {
            ctx.write(frame);
            ctx.add_layer(Shout, Leftover::Feed);
            write(ctx, frame)
        })
    };
    let input = letters(1, LARGE);
    let expected = [input.clone(), input.to_ascii_uppercase()].concat();
    assert_replies(|| Pipeline::codec(Raw).handler(handler()), &input, &expected);
}

#[test]
fn a_reply_outlives_an_error_or_a_panic_that_follows_it() {
    let input = letters(1, LARGE);
    let failing = || OnFrame(|ctx, frame| write(ctx, frame).and(Err(Error::malformed("on purpose"))));
    assert_replies(|| Pipeline::codec(Raw).handler(failing()), &input, &[&input[..], b"oops"].concat());

    let panicking = || {
        OnFrame(|ctx, frame| {
            ctx.write(frame);
            ctx.add_layer(Shout, Leftover::Feed);
            ctx.write(frame);
            panic!("on purpose")
        })
    };
    let expected = [&input[..], &input.to_ascii_uppercase(), b"."].concat();
    assert_replies(|| Pipeline::codec(Raw).handler(panicking()), &input, &expected);
}

#[test]
fn an_abort_drops_the_reply() {
    let aborting = OnFrame(|ctx, frame| write(ctx, frame).map(|()| ctx.abort()));
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Raw).handler(aborting));
    channel.send(letters(1, LARGE));
    assert_eq!((channel.take_bytes().len(), reason(&channel)), (0, "aborted"));
}

#[test]
fn the_replies_to_one_read_leave_in_one_write() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Lines::new()).handler(ECHO));
    channel.send([&b"a\n"[..], &letters(1, LARGE), b"\nb\n"].concat());
    assert_eq!(channel.socket_calls().1, 1);
}

#[cfg(feature = "websocket")]
#[test]
fn websocket_messages_are_echoed_as_they_were_unmasked_and_joined() {
    use eddyline::codec::websocket::{Message, WebSocket};

    struct Messages;

    impl Handler for Messages {
        type Protocol = WebSocket;

        fn read(&mut self, ctx: &mut Context<Self>, message: Message) -> Result {
            ctx.write(message);
            Ok(())
        }
    }

    let header = |first: u8, masked: u8, len: usize| [&[first, masked | 126], &(len as u16).to_be_bytes()[..]].concat();
    let frame = |first, body: &[u8]| {
        [header(first, 0x80, body.len()), vec![1; 4], body.iter().map(|byte| byte ^ 1).collect()].concat()
    };
    let (one, two) = (letters(1, LARGE), letters(2, LARGE));
    let input = [frame(0x02, &one[..KIB]), frame(0x80, &one[KIB..]), frame(0x82, &two)].concat();
    let expected = [header(0x82, 0, LARGE), one, header(0x82, 0, LARGE), two].concat();
    assert_replies(|| Pipeline::codec(WebSocket::new()).handler(Messages), &input, &expected);
}

#[cfg(feature = "http")]
#[test]
fn pipelined_http_bodies_are_echoed_as_they_were_gathered() {
    use eddyline::codec::http::{Http, Request, Response};

    struct Bodies;

    impl Handler for Bodies {
        type Protocol = Http;

        fn read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result {
            ctx.write(Response::ok().header("Date", "today").body(request.body()));
            Ok(())
        }
    }

    let [one, two] = [1, 2].map(|seed| String::from_utf8(letters(seed, LARGE)).unwrap());
    let (post, (first, rest)) = ("POST / HTTP/1.1\r\nHost: h\r\n", one.split_at(1));
    let chunks = format!("1\r\n{first}\r\n{:x}\r\n{rest}\r\n0\r\n\r\n", rest.len());
    let input = format!("{post}Transfer-Encoding: chunked\r\n\r\n{chunks}{post}Content-Length: {LARGE}\r\n\r\n{two}");
    let reply = |body| format!("HTTP/1.1 200 OK\r\nDate: today\r\nContent-Length: {LARGE}\r\n\r\n{body}");
    let expected = [one, two].map(reply).concat();
    assert_replies(|| Pipeline::codec(Http::new()).handler(Bodies), input.as_bytes(), expected.as_bytes());
}
