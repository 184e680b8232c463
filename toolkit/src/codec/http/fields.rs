//! The header and trailer fields of a response, checked as they are added.

use smallvec::SmallVec;

use super::list;

/// Header or trailer fields to send.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Fields {
    /// The lines as they are sent.
    pub(super) text: SmallVec<[u8; 96]>,
    pub(super) invalid: bool,
    pub(super) has_date: bool,
    pub(super) closes: bool,
}

impl Fields {
    /// Adds a field. If the name is no token, or the value has a control character such as CR or LF, writing
    /// the reply is an error, so no value can add a line of its own.
    ///
    /// `Content-Length` and `Transfer-Encoding` are the codec's, and are ignored here. `Connection: close`
    /// closes the channel after the response.
    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.add(name, value.as_ref());
        self
    }

    /// Inlined, so that for literal arguments the checks are made by the compiler.
    #[inline(always)]
    pub(super) fn add(&mut self, name: &str, value: &[u8]) {
        const TOKEN: [bool; 256] = alphanumeric_or(b"!#$%&'*+-.^_`|~");
        let bad_name = name.bytes().fold(name.is_empty(), |bad, byte| bad | !TOKEN[usize::from(byte)]);
        self.invalid |= value.iter().fold(bad_name, |bad, &byte| bad | (byte.is_ascii_control() & (byte != b'\t')));
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        self.has_date |= is("date");
        if is("connection") && list(value).any(|option| option.eq_ignore_ascii_case(b"close")) {
            self.closes = true;
        } else if !is("content-length") && !is("transfer-encoding") {
            // A short line is put together first, so that a literal one is a single constant to append.
            let (pieces, mut short) = ([name.as_bytes(), b": ", value, b"\r\n"], [0; 64]);
            let Some(line) = short.get_mut(..name.len() + value.len() + 4) else {
                return pieces.into_iter().for_each(|piece| self.text.extend_from_slice(piece));
            };
            let mut rest = &mut *line;
            for piece in pieces {
                rest.split_off_mut(..piece.len()).into_iter().for_each(|place| place.copy_from_slice(piece));
            }
            match self.text.is_empty() {
                true => self.text = SmallVec::from_slice(line),
                false => self.text.extend_from_slice(line),
            }
        }
    }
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
