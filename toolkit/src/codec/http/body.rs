//! Finding the data in a request's body. Unlike in the head, a bare LF ends no line here: parsers that
//! disagree about that are how requests are smuggled.

use std::mem::MaybeUninit;

use httparse::{Header, Status};

use super::decoder::Limits;
use super::head::{BODY_TOO_LONG, HEAD_TOO_LONG, MAX_FIELDS, TOO_MANY_FIELDS};
use super::{Fault, Headers, bad};

/// A chunk's size and its extensions, which nobody uses.
const MAX_CHUNK_LINE: usize = 1024;

pub(super) struct Body {
    state: State,
    /// The data that it has announced so far.
    announced: u64,
    /// The input that it has used.
    pub(super) used: u64,
}

#[derive(Clone, Copy)]
enum State {
    Sized(u64),
    ChunkLine,
    Chunk(u64),
    ChunkEnd,
    /// With how much is known to hold no end of the section.
    Trailers(usize),
}

/// What the input starts with.
pub(super) enum Piece {
    Incomplete,
    Framing(usize),
    Data(usize),
    LastData(usize),
    Trailers(usize),
}

impl Body {
    /// Without a length it is chunked.
    pub(super) fn new(len: Option<u64>) -> Self {
        Self { state: len.map_or(State::ChunkLine, State::Sized), announced: 0, used: 0 }
    }

    pub(super) fn next(&mut self, input: &[u8], limits: &Limits) -> Result<Piece, Fault> {
        let available = |left: u64| left.min(input.len() as u64);
        let (piece, state): (fn(usize) -> Piece, _);
        let len = match self.state {
            _ if input.is_empty() => return Ok(Piece::Incomplete),
            State::Sized(left) => {
                (piece, state) = (
                    if available(left) == left { Piece::LastData } else { Piece::Data },
                    State::Sized(left - available(left)),
                );
                available(left) as usize
            }
            State::Chunk(left) => {
                (piece, state) = (
                    Piece::Data,
                    if available(left) == left { State::ChunkEnd } else { State::Chunk(left - available(left)) },
                );
                available(left) as usize
            }
            State::ChunkEnd if input == b"\r" => return Ok(Piece::Incomplete),
            State::ChunkEnd => {
                (piece, state) = (Piece::Framing, State::ChunkLine);
                input.starts_with(b"\r\n").then_some(2).ok_or(bad("a chunk is longer than it said"))?
            }
            State::ChunkLine => {
                let Some((len, size)) = chunk_line(input)? else { return Ok(Piece::Incomplete) };
                self.announced =
                    self.announced.checked_add(size).filter(|&total| total <= limits.body).ok_or(BODY_TOO_LONG)?;
                (piece, state) = (Piece::Framing, if size == 0 { State::Trailers(0) } else { State::Chunk(size) });
                len
            }
            State::Trailers(scanned) => {
                let Some(len) = trailers_len(input, scanned, limits)? else {
                    self.state = State::Trailers(input.len());
                    return Ok(Piece::Incomplete);
                };
                (piece, state) = (Piece::Trailers, self.state);
                len
            }
        };
        (self.state, self.used) = (state, self.used + len as u64);
        Ok(piece(len))
    }
}

/// The length of the line, and the size that it gives. httparse would take a line with no digits for 0.
fn chunk_line(input: &[u8]) -> Result<Option<(usize, u64)>, Fault> {
    const MALFORMED: Fault = bad("a chunk's size line is malformed");
    let Some(end) = memchr::memchr(b'\n', &input[..input.len().min(MAX_CHUNK_LINE)]) else {
        return if input.len() < MAX_CHUNK_LINE { Ok(None) } else { Err(MALFORMED) };
    };
    let line = input[..end].strip_suffix(b"\r").ok_or(MALFORMED)?;
    let (digits, rest) = line.split_at(line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count());
    let printable = rest.iter().all(|&byte| byte == b'\t' || !byte.is_ascii_control());
    let size = str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let size = size.filter(|_| printable && matches!(rest.trim_ascii_start(), [] | [b';', ..])).ok_or(MALFORMED)?;
    Ok(Some((end + 1, size)))
}

fn trailers_len(input: &[u8], scanned: usize, limits: &Limits) -> Result<Option<usize>, Fault> {
    for end in
        memchr::memchr_iter(b'\n', &input[scanned..]).map(|at| scanned + at + 1).take_while(|&end| end <= limits.head)
    {
        match &input[..end] {
            b"\r\n" | [.., b'\n', b'\r', b'\n'] => return Ok(Some(end)),
            [.., b'\r', b'\n'] => {}
            _ => return Err(bad("a trailer field is malformed")),
        }
    }
    if input.len() < limits.head { Ok(None) } else { Err(HEAD_TOO_LONG) }
}

/// What trailers borrow besides their input.
pub(super) type TrailerSpace<'a> = MaybeUninit<[Header<'a>; MAX_FIELDS]>;

/// The fields of a whole trailer section, or none for an empty slice.
pub(super) fn parse_trailers<'a>(section: &'a [u8], space: &'a mut TrailerSpace<'a>) -> Result<Headers<'a>, Fault> {
    if section.len() <= 2 {
        return Ok(Headers::default());
    }
    match httparse::parse_headers(section, space.write([httparse::EMPTY_HEADER; MAX_FIELDS])) {
        Ok(Status::Complete((_, fields))) => Ok(Headers(fields)),
        Err(httparse::Error::TooManyHeaders) => Err(TOO_MANY_FIELDS),
        _ => Err(bad("a trailer field is malformed")),
    }
}
