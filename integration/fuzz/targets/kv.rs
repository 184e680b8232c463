//! The key-value server: RESP, inline commands, and the arguments of each command.

#![no_main]

#[path = "../../../apps/kv/src"]
mod app {
    pub(crate) mod batch;
    pub(crate) mod command;
    pub(crate) mod connection;
    pub(crate) mod inline;
    pub(crate) mod pair;
    pub(crate) mod resp;
    pub(crate) mod shard;
}

// They look for each other at the root.
use app::*;
use eddyline::testing::EmbeddedLoop;
use eddyline::{OwnedProtocol, Pipeline};
use fuzz::{Case, Delivery, Event, Recorder, Watched};
use resp::Resp;

const MAX_INLINE: usize = 64 * 1024;
const MAX_REQUEST: usize = 128 << 20;

type Words = Vec<Vec<u8>>;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    let max_memory = case.pick(&[usize::MAX, 500]);
    let events = case.either_way(|delivery| decode(delivery, &case.wire));
    let requests: Vec<_> = events.iter().map_while(Event::message).cloned().collect();
    let (rest, mut expected) = (&mut &case.wire[..], Vec::new());
    while !rest.is_empty() && expected.last() != Some(&None) {
        expected.extend(Some(request(rest)).filter(|words| words != &Some(Vec::new())));
    }
    assert_eq!(events.iter().map(|event| event.message().cloned()).collect::<Vec<_>>(), expected);

    // Each request gets one reply, and nothing that a client sent can pass for another.
    let output = case.either_way(|delivery| serve(delivery, &case.wire, max_memory));
    let ends = |words: &Words| [&b"quit"[..], b"post", b"host:"].contains(&&*words[0].to_ascii_lowercase());
    let owed = requests.len() + usize::from(events.last() == Some(&Event::Malformed));
    let rest = &mut &output[..];
    for _ in 0..requests.iter().position(ends).map_or(owed, |last| last + 1) {
        reply(rest).expect("a reply is missing or malformed");
    }
    assert!(rest.is_empty(), "there are too many replies");
});

fn decode(delivery: Delivery, wire: &[u8]) -> Vec<Event<Words>> {
    let codec = Watched::new(Resp::default, if wire.contains(&b'*') { MAX_REQUEST } else { MAX_INLINE });
    let recorder = Recorder::<Resp, _>::new(|_, words| Some(Resp::to_owned(words)));
    recorder.record(|recorder| delivery.run(Pipeline::codec(codec).handler(recorder), wire)).events
}

fn serve(delivery: Delivery, wire: &[u8], max_memory: usize) -> Vec<u8> {
    let event_loop = EmbeddedLoop::new();
    let keyspace = connection::Keyspace::new(&[event_loop.event_loop().clone()], max_memory);
    delivery.exchange(&mut delivery.connect(&event_loop, event_loop.with(|cx| keyspace.pipeline(cx))), wire)
}

fn line<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    bytes.split_off(..memchr::memchr(b'\n', bytes)? + 1)
}

fn number(kind: u8, bytes: &mut &[u8]) -> Option<i64> {
    let digits = str::from_utf8(line(bytes)?.strip_prefix(&[kind])?.strip_suffix(b"\r\n")?).ok()?;
    digits.parse().ok().filter(|number: &i64| number.to_string() == digits)
}

fn bulk(len: i64, bytes: &mut &[u8]) -> Option<Vec<u8>> {
    Some(bytes.split_off(..usize::try_from(len).ok()? + 2)?.strip_suffix(b"\r\n")?.to_vec())
}

fn reply(bytes: &mut &[u8]) -> Option<()> {
    match *bytes.first()? {
        b'+' | b'-' => line(bytes)?.strip_suffix(b"\r\n").filter(|text| !text.contains(&b'\r')).map(drop),
        b':' => number(b':', bytes).map(drop),
        b'*' => (0..number(b'*', bytes)?).try_for_each(|_| reply(bytes)),
        _ => number(b'$', bytes).and_then(|len| if len == -1 { Some(()) } else { bulk(len, bytes).map(drop) }),
    }
}

/// `None` if it is malformed or unfinished.
fn request(bytes: &mut &[u8]) -> Option<Words> {
    if bytes[0] == b'*' {
        return (0..number(b'*', bytes)?).map(|_| bulk(number(b'$', bytes)?, bytes)).collect();
    }
    let (mut line, mut words) = (line(bytes).filter(|line| line.len() <= MAX_INLINE)?, Vec::new());
    while !line.trim_ascii_start().is_empty() {
        line = line.trim_ascii_start();
        let mut word = line.split_off(..line.iter().position(|byte| b" \t\r\n\x0c\"'".contains(byte))?)?.to_vec();
        if let quote @ (b'"' | b'\'') = *line.split_off_first()? {
            unquote(quote, &mut line, &mut word)?;
        }
        words.push(word);
    }
    Some(words)
}

fn unquote(quote: u8, line: &mut &[u8], word: &mut Vec<u8>) -> Option<()> {
    loop {
        match (*line.split_off_first()?, quote) {
            (byte, _) if byte == quote => return line.first()?.is_ascii_whitespace().then_some(()),
            (b'\\', b'\'') if line.starts_with(b"'") => word.push(*line.split_off_first()?),
            (b'\\', b'"') => word.push(match *line.split_off_first()? {
                b'x' if line.get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) => {
                    u8::from_str_radix(str::from_utf8(line.split_off(..2)?).ok()?, 16).ok()?
                }
                other => b"nrtba".iter().position(|&name| name == other).map_or(other, |at| b"\n\r\t\x08\x07"[at]),
            }),
            (byte, _) => word.push(byte),
        }
    }
}
