//! Chat members. In a turn every speaker says one line; the next turn starts once all are delivered.
//!
//! A line carries its turn, and a member must hear each other speaker of its room once in that
//! turn, so a line that is lost, repeated, out of order or in the wrong room is an error.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Client;
use super::lines::Lines;
use super::sockets::Sockets;
use super::tally::{Round, Tally};

/// What a speaker sends, with its ending.
const LINE_BYTES: usize = 64;

/// A nick is `m` and the member's number in this many digits.
const NICK_DIGITS: usize = 5;

/// Members who arrive together: few enough for any backlog, and enough to batch the notices.
const ARRIVALS: usize = 100;

/// The silence which shows that the notices of the arrivals are over.
const SETTLED: Duration = Duration::from_millis(300);

/// Starts a line from the server itself.
const NOTICE: &[u8] = b"* ";

/// `members` and `speakers` are counted per room.
#[derive(Debug, Clone, Copy)]
pub struct Crowd {
    pub rooms: usize,
    pub members: usize,
    pub speakers: usize,
}

pub struct Chat {
    sockets: Sockets,
    lines: Vec<Lines>,
    turn: Turn,
}

/// Who must hear what. Members are numbered room by room, and a room's first members speak.
struct Turn {
    crowd: Crowd,
    number: u64,
    /// What every speaker says in this turn.
    line: String,
    /// For each member, and each speaker of its room, the last turn heard.
    heard: Vec<u64>,
    undelivered: usize,
}

impl Chat {
    pub fn connect(sockets: Sockets, crowd: Crowd) -> Result<Self> {
        let members = crowd.rooms * crowd.members;
        let mut chat = Self { sockets, lines: vec![Lines::default(); members], turn: Turn::new(crowd) };
        for arrived in (0..members).step_by(ARRIVALS) {
            chat.admit(ARRIVALS.min(members - arrived))?;
        }
        while chat.sockets.poll(SETTLED, |id, bytes, _| chat.lines[id].split(bytes, |line| chat.turn.hear(id, line)))? {
        }
        Ok(chat)
    }

    fn admit(&mut self, count: usize) -> Result<()> {
        let mut awaited = Vec::new();
        for _ in 0..count {
            let id = self.sockets.connect()?;
            let nick = format!("m{id:0NICK_DIGITS$}");
            let room = format!("room{:05}", id / self.turn.crowd.members);
            self.sockets.get(id).send(format!("/nick {nick}\n/join {room}\n").as_bytes())?;
            awaited.push((id, format!("* you are now {nick}")));
            awaited.push((id, format!("* you are in {room}")));
        }
        while !awaited.is_empty() {
            self.sockets.expect(|id, bytes, _| {
                self.lines[id].split(bytes, |line| {
                    if line.starts_with(b"* you are ") {
                        awaited.retain(|(member, start)| *member != id || !line.starts_with(start.as_bytes()));
                    }
                    self.turn.hear(id, line)
                })
            })?;
        }
        Ok(())
    }

    fn take_turn(&mut self, round: &mut Round) -> Result<()> {
        let Self { sockets, lines, turn } = self;
        let Crowd { rooms, members, speakers } = turn.crowd;
        turn.advance();
        let start = Instant::now();
        for room in 0..rooms {
            for seat in 0..speakers {
                sockets.get(room * members + seat).send(turn.line.as_bytes())?;
            }
        }
        while turn.undelivered > 0 {
            sockets.expect(|id, bytes, _| {
                let before = turn.undelivered;
                lines[id].split(bytes, |line| turn.hear(id, line))?;
                round.count(before - turn.undelivered);
                round.time(before - turn.undelivered, start);
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Client for Chat {
    fn round(&mut self, length: Duration) -> Result<Tally> {
        let mut round = Round::begin(length);
        while round.remaining().is_some() {
            self.take_turn(&mut round)?;
        }
        Ok(round.end())
    }
}

impl Turn {
    fn new(crowd: Crowd) -> Self {
        let heard = vec![0; crowd.rooms * crowd.members * crowd.speakers];
        Self { crowd, number: 0, line: "\n".into(), heard, undelivered: 0 }
    }

    fn advance(&mut self) {
        self.number += 1;
        self.line = format!("{:x>width$}\n", self.number, width = LINE_BYTES - 1);
        self.undelivered = self.crowd.rooms * self.crowd.speakers * (self.crowd.members - 1);
    }

    fn hear(&mut self, member: usize, line: &[u8]) -> Result<()> {
        if line.starts_with(NOTICE) {
            return Ok(());
        }
        let seat = self
            .speaker_seat(member, line)
            .with_context(|| format!("`{}` was not due in turn {}", line.escape_ascii(), self.number))?;
        let heard = &mut self.heard[member * self.crowd.speakers + seat];
        ensure!(*heard < self.number, "`{}` came twice", line.escape_ascii());
        *heard = self.number;
        self.undelivered -= 1;
        Ok(())
    }

    /// The speaker's place in the room, if `line` is one that `member` should hear in this turn.
    fn speaker_seat(&self, member: usize, line: &[u8]) -> Option<usize> {
        let (digits, rest) = line.strip_prefix(b"m")?.split_at_checked(NICK_DIGITS)?;
        let speaker =
            digits.iter().try_fold(0, |number, &digit| Some(number * 10 + char::from(digit).to_digit(10)? as usize))?;
        let seat = speaker.checked_sub(member - member % self.crowd.members)?;
        let said = rest.strip_prefix(b": ") == self.line.as_bytes().strip_suffix(b"\n");
        (said && speaker != member && seat < self.crowd.speakers).then_some(seat)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_turn() -> (Turn, Vec<u8>) {
        let mut turn = Turn::new(Crowd { rooms: 2, members: 3, speakers: 1 });
        turn.advance();
        let line = format!("m00000: {}", turn.line.trim_end()).into_bytes();
        (turn, line)
    }

    #[test]
    fn a_line_counts_once_and_a_notice_never() {
        let (mut turn, line) = first_turn();
        turn.hear(1, b"* m00002 joined").unwrap();
        turn.hear(1, &line).unwrap();
        assert_eq!(turn.undelivered, 3);
        assert!(turn.hear(1, &line).is_err());
    }

    #[test]
    fn a_line_must_not_reach_its_speaker_or_another_room() {
        let (mut turn, line) = first_turn();
        assert!(turn.hear(0, &line).is_err());
        assert!(turn.hear(4, &line).is_err());
    }

    #[test]
    fn a_line_from_an_earlier_turn_is_an_error() {
        let (mut turn, line) = first_turn();
        turn.advance();
        assert!(turn.hear(1, &line).is_err());
    }
}
