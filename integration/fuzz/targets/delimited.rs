//! `Lines`, `Delimited` and the `Utf8` stage.

#![no_main]

use eddyline::codec::{Delimited, Lines, Utf8};
use eddyline::testing::EmbeddedChannel;
use eddyline::{Binary, Codec, Pipeline, Text};
use fuzz::{Case, Event, Recorder, Watched};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    let (limit, as_text) = (case.limit(64 * 1024), case.flag());
    if case.flag() {
        let crlf = case.flag();
        let codec = || if crlf { Lines::new().crlf() } else { Lines::new() }.max_length(limit);
        let ending = if crlf { "\r\n" } else { "\n" }.into();
        check(&case, codec, &Model { limit, as_text, ending, lines: true });
    } else {
        // Few letters, so that a delimiter often overlaps itself.
        let ending: Vec<u8> = (0..case.pick(&[1, 2, 3, 4, 5])).map(|_| case.pick(b"ab\0")).collect();
        let codec = Delimited::new(ending.clone()).max_length(limit);
        check(&case, || codec.clone(), &Model { limit, as_text, ending, lines: false });
    }
});

fn check<C: Codec<Protocol = Binary>>(case: &Case, codec: impl Fn() -> C, model: &Model) {
    let outcome = case.either_way(|delivery| {
        let start = Pipeline::codec(Watched::new(&codec, model.limit + model.ending.len()));
        if model.as_text {
            let echo = Recorder::<Text, _>::new(|ctx, text| {
                ctx.write(text);
                Some(text.into())
            });
            echo.taking_errors().record(|echo| delivery.run(start.stage(Utf8).handler(echo), &case.wire))
        } else {
            Recorder::echo().record(|echo| delivery.run(start.handler(echo), &case.wire))
        }
    });
    assert_eq!(outcome.events, model.decode(&case.wire));
    let echoes = outcome.messages().flat_map(|frame| [frame, &model.ending]);
    assert_eq!(outcome.output, echoes.flatten().copied().collect::<Vec<_>>());

    // Any frame is written, unless it would not read back as one.
    let written = Recorder::echo().record(|echo| {
        let mut channel = EmbeddedChannel::new(Pipeline::codec(codec()).handler(echo));
        channel.with_handler(|_, ctx| ctx.write(&case.wire[..]));
        channel.take_bytes()
    });
    let framed = [&case.wire[..], &model.ending].concat();
    if model.first_end(&framed).is_some_and(|(at, _)| at >= case.wire.len()) {
        assert_eq!((written.events, written.output), (vec![], framed));
    } else {
        assert_eq!((written.events, written.output), (vec![Event::Refused], vec![]));
    }
}

struct Model {
    limit: usize,
    as_text: bool,
    ending: Vec<u8>,
    lines: bool,
}

impl Model {
    /// Where the first frame's ending starts and ends.
    fn first_end(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        let ending = if self.lines { b"\n" } else { &self.ending[..] };
        bytes.windows(ending.len()).position(|window| window == ending).map(|at| (at, at + ending.len()))
    }

    fn decode(&self, mut bytes: &[u8]) -> Vec<Event<Vec<u8>>> {
        let mut events = Vec::new();
        while let Some((at, next)) = self.first_end(bytes) {
            events.push(self.frame(bytes[..at].strip_suffix(b"\r").filter(|_| self.lines).unwrap_or(&bytes[..at])));
            bytes = &bytes[next..];
        }
        if !bytes.is_empty() {
            events.push(if self.lines || bytes.len() > self.limit { self.frame(bytes) } else { Event::Truncated });
        }
        events
    }

    fn frame(&self, frame: &[u8]) -> Event<Vec<u8>> {
        match str::from_utf8(frame) {
            _ if frame.len() > self.limit => Event::TooLong,
            Err(_) if self.as_text => Event::Malformed,
            _ => Event::Message(frame.to_vec()),
        }
    }
}
