//! The header and trailer fields of a response, checked as they are added.
//!
//! All of it is inlined, and nothing lends out the fields while it may unwind. For literal names and values the
//! compiler then makes the checks, and stores the finished lines straight into the reply.

use std::hint::cold_path;

use super::lines::END;
use super::list;
use crate::{Error, Output, Result};

/// Room for the lines of a usual response.
const INLINE: usize = 96;

/// Header or trailer fields to send.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Fields {
    /// The lines as they are sent, each after its line break: the first few, and those that did not fit.
    first: FirstLines,
    rest: Vec<u8>,
    pub(super) marks: Marks,
}

bitflags::bitflags! {
    /// What the encoder must know of some fields.
    #[derive(Clone, Copy, Debug, Default)]
    pub(super) struct Marks: u8 {
        const INVALID = 1;
        const DATED = 1 << 1;
        const CLOSES = 1 << 2;
        /// Not all of them fit among the first lines.
        const SPILLED = 1 << 3;
    }
}

/// In words, because the compiler keeps track of those and would copy runs of bytes about.
#[derive(Clone, Copy, Debug, Default)]
struct FirstLines {
    words: [[u8; 8]; INLINE / 8],
    len: u8,
}

impl Fields {
    /// Adds a field. If the name is no token, or the value has a control character such as CR or LF, writing
    /// the reply is an error, so no value can add a line of its own.
    ///
    /// `Content-Length` and `Transfer-Encoding` are the codec's, and are ignored here. `Connection: close`
    /// closes the channel after the response.
    #[inline(always)]
    pub fn with(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let Self { mut first, mut rest, mut marks } = self;
        let (value, is) = (value.as_ref(), |other: &str| name.eq_ignore_ascii_case(other));
        if !is_field(name, value) {
            marks |= Marks::INVALID;
        } else if is("date") {
            marks |= Marks::DATED;
        }
        if is("connection") && list(value).any(|option| option.eq_ignore_ascii_case(b"close")) {
            marks |= Marks::CLOSES;
        } else if !is("content-length") && !is("transfer-encoding") {
            let line = [b"\r\n", name.as_bytes(), b": ", value];
            if marks.contains(Marks::SPILLED) || !first.append(line) {
                (rest, marks) = (spill(rest, line), marks | Marks::SPILLED);
            }
        }
        Self { first, rest, marks }
    }

    pub(super) fn len(&self) -> usize {
        usize::from(self.first.len) + self.rest.len()
    }

    #[inline(always)]
    pub(super) fn check(&self) -> Result {
        if self.marks.contains(Marks::INVALID) {
            cold_path();
            return Err(Error::misuse("a field's name or value has a character that HTTP forbids"));
        }
        Ok(())
    }

    /// All the lines, in two pieces.
    #[inline(always)]
    pub(super) fn lines(&self) -> (&[u8], &[u8]) {
        let rest: &[u8] = if self.marks.contains(Marks::SPILLED) { &self.rest } else { &[] };
        (&self.first.words.as_flattened()[..self.first.len.into()], rest)
    }

    /// Ends a section with these fields.
    pub(super) fn put_last(&self, out: &mut Output) -> Result {
        self.check()?;
        let (first, rest) = self.lines();
        [first, rest, END].into_iter().for_each(|piece| out.put_slice(piece));
        Ok(())
    }
}

impl FirstLines {
    /// Returns whether there was room.
    #[inline(always)]
    fn append(&mut self, [start, name, colon, value]: [&[u8]; 4]) -> bool {
        let (mut bytes, mut len) = ([0; INLINE], usize::from(self.len));
        let mut put = |piece: &[u8]| {
            let place = bytes.get_mut(len..len + piece.len());
            len += piece.len();
            place.map(|place| place.copy_from_slice(piece)).is_some()
        };
        if !(put(start) && put(name) && put(colon) && put(value)) {
            return false;
        }
        for (word, added) in self.words.iter_mut().zip(bytes.as_chunks().0) {
            *word = (u64::from_ne_bytes(*word) | u64::from_ne_bytes(*added)).to_ne_bytes();
        }
        self.len = len as u8;
        true
    }
}

/// Whether `name` is a token, and `value` has no control character but the tab.
#[inline(always)]
fn is_field(name: &str, value: &[u8]) -> bool {
    const TOKEN: [bool; 256] = alphanumeric_or(b"!#$%&'*+-.^_`|~");
    let bad_name = name.bytes().fold(name.is_empty(), |bad, byte| bad | !TOKEN[usize::from(byte)]);
    !value.iter().fold(bad_name, |bad, &byte| bad | (byte.is_ascii_control() & (byte != b'\t')))
}

fn spill(mut lines: Vec<u8>, line: [&[u8]; 4]) -> Vec<u8> {
    lines.reserve(INLINE);
    line.into_iter().for_each(|piece| lines.extend_from_slice(piece));
    lines
}

/// Which bytes are ASCII letters, digits, or among `others`.
pub(super) const fn alphanumeric_or(others: &[u8]) -> [bool; 256] {
    let (mut table, mut index) = ([false; 256], 0);
    while index < table.len() {
        table[index] |= (index as u8).is_ascii_alphanumeric();
        if index < others.len() {
            table[others[index] as usize] = true;
        }
        index += 1;
    }
    table
}
