//! The numbered frames that go both ways: what a peer will send, and the check on what it is sent.

use std::collections::VecDeque;
use std::sync::LazyLock;

use super::dice::{Dice, Event};
use super::layers::Keystream;

const PREFIX: usize = 4;
/// The kind and the number.
const HEAD: usize = 5;

/// Frames of one kind keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Direct,
    Mail,
    Broadcast,
    /// What follows it has been through one more cipher.
    Layer,
}

fn filling(number: usize, len: usize) -> &'static [u8] {
    static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut noise = vec![0; Dice::LARGEST + 256];
        fastrand::Rng::with_seed(0).fill(&mut noise);
        noise
    });
    &NOISE[number % 256..][..len]
}

pub(super) fn body(kind: Kind, number: usize, len: usize) -> Vec<u8> {
    [&[kind as u8][..], &(number as u32).to_be_bytes(), filling(number, len)].concat()
}

pub(super) fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

pub(super) fn parse(body: &[u8]) -> (Kind, usize) {
    let number = u32::from_be_bytes(body[1..HEAD].try_into().unwrap()) as usize;
    assert!(body[HEAD..] == *filling(number, body.len() - HEAD), "frame {number} is corrupt");
    ([Kind::Direct, Kind::Mail, Kind::Broadcast, Kind::Layer][usize::from(body[0])], number)
}

/// All that a peer has to say.
#[derive(Default)]
pub(super) struct Script {
    pub(super) bytes: Vec<u8>,
    /// Where each frame ends.
    pub(super) ends: Vec<usize>,
    pub(super) sent: usize,
}

impl Script {
    /// `ciphers` is how many it starts with, or `None` if it is never to ask for any.
    pub(super) fn new(dice: &Dice, ciphers: Option<usize>) -> Self {
        let (mut script, mut keys) = (Self::default(), vec![Keystream::default(); ciphers.unwrap_or(0)]);
        // More than a channel may decode in one turn.
        let flood = dice.roll(Event::Flood, 150);
        for number in 0..if flood { 1500 } else { dice.number(..12) } {
            let layer = ciphers.is_some() && keys.len() < 3 && dice.roll(Event::AddLayer, 10);
            let kind = if layer { Kind::Layer } else { Kind::Direct };
            let mut frame = framed(&body(kind, number, if flood { 0 } else { dice.size() }));
            keys.iter_mut().for_each(|key| key.apply(&mut frame));
            keys.extend(layer.then(Keystream::default));
            script.bytes.append(&mut frame);
            script.ends.push(script.bytes.len());
        }
        script
    }

    /// How many whole frames the first `len` bytes hold.
    pub(super) fn frames_in(&self, len: usize) -> usize {
        self.ends.partition_point(|&end| end <= len)
    }
}

#[derive(Debug)]
pub(super) struct Owed {
    pub(super) number: usize,
    /// Otherwise it raced with the end of the stream or of a membership, and may be left out.
    pub(super) required: bool,
    /// Its length, if a limit applies to it: it is mail, or was written in `read`.
    pub(super) counted: usize,
}

/// Checks the bytes that a channel hands to the kernel against those that it owes.
#[derive(Default)]
pub(super) struct Tap {
    /// By `Kind`.
    pub(super) owed: [VecDeque<Owed>; 3],
    unfinished: Vec<u8>,
    keys: Vec<Keystream>,
}

impl Tap {
    pub(super) fn expect(&mut self, kind: Kind, number: usize, required: bool, counted: usize) {
        self.owed[kind as usize].push_back(Owed { number, required, counted });
    }

    pub(super) fn waive(&mut self, kind: Kind) {
        self.owed[kind as usize].iter_mut().for_each(|owed| owed.required = false);
    }

    /// The counted bytes that are unsent, but for the first frame, which may be all but sent.
    pub(super) fn backlog(&self, kind: Kind) -> usize {
        self.owed[kind as usize].iter().skip(1).map(|owed| owed.counted).sum()
    }

    pub(super) fn feed(&mut self, mut bytes: Vec<u8>) {
        self.keys.iter_mut().for_each(|key| key.apply(&mut bytes));
        self.unfinished.append(&mut bytes);
        let mut rest = &mut self.unfinished[..];
        while let Some(len) = rest.first_chunk().map(|prefix| u32::from_be_bytes(*prefix) as usize) {
            assert!((HEAD..=HEAD + Dice::LARGEST).contains(&len), "the output has lost its framing");
            if rest.len() < PREFIX + len {
                break;
            }
            let (kind, number) = parse(&rest[PREFIX..][..len]);
            rest = &mut rest[PREFIX + len..];
            if kind == Kind::Layer {
                self.keys.push_mut(Keystream::default()).apply(rest);
                continue;
            }
            let owed = &mut self.owed[kind as usize];
            while owed.pop_front_if(|owed| !owed.required && owed.number < number).is_some() {}
            assert_eq!(Some(number), owed.pop_front().map(|owed| owed.number), "a {kind:?} frame is out of place");
        }
        let left = rest.len();
        self.unfinished.drain(..self.unfinished.len() - left);
    }

    #[track_caller]
    pub(super) fn assert_nothing_owed(&self, when: &str) {
        let owes = self.owed.iter().flatten().any(|owed| owed.required);
        assert!(!owes && self.unfinished.is_empty(), "output is missing {when}: {:?}", self.owed);
    }
}
