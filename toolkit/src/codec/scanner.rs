//! The search for a frame's end that lines and other delimiters share.

use crate::{Error, Result};

/// Far above a line that a person or a text protocol writes, and cheap to hold on many connections.
const DEFAULT_MAX_LENGTH: usize = 64 * 1024;

/// A way to end a frame.
pub(super) trait Ending {
    /// The length of what `find` looks for.
    fn width(&self) -> usize;

    fn find(&self, bytes: &[u8]) -> Option<usize>;

    /// The length of the frame in `bytes`, which the ending follows.
    fn frame_len(&self, bytes: &[u8]) -> usize {
        bytes.len()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Scanner {
    pub(super) max_length: usize,
    /// How much of the input is known to hold no ending, so that none is searched twice.
    scanned: u32,
    /// The frame at hand is too long. That was reported, and it is being skipped.
    skipping: bool,
}

impl Scanner {
    pub(super) const fn new() -> Self {
        Self { max_length: DEFAULT_MAX_LENGTH, scanned: 0, skipping: false }
    }

    /// Returns the bytes to use up, and the length of the frame that they start with, if they do.
    #[inline(always)]
    pub(super) fn scan(&mut self, input: &[u8], ending: &impl Ending) -> Result<(usize, Option<usize>)> {
        let from = std::mem::take(&mut self.scanned) as usize;
        let found = ending.find(&input[from..]).map(|at| from + at);
        // The last bytes may be the start of an ending.
        let end = found.unwrap_or(input.len().saturating_sub(ending.width() - 1));
        if self.skipping {
            self.skipping = found.is_none();
            return Ok((found.map_or(end, |at| at + ending.width()), None));
        }
        let len = ending.frame_len(&input[..end]);
        self.check(len)?;
        if found.is_none() {
            self.scanned = end.try_into().unwrap_or(u32::MAX);
            return Ok((0, None));
        }
        Ok((end + ending.width(), Some(len)))
    }

    /// Whether `input`, which no ending will follow, is a frame rather than the rest of a skipped one.
    pub(super) fn is_last_frame(&mut self, input: &[u8]) -> Result<bool> {
        self.scanned = 0;
        Ok(!self.skipping && self.check(input.len()).map(|()| true)?)
    }

    /// Drops the frame at hand.
    pub(super) fn skip(&mut self) {
        self.skipping = true;
    }

    #[inline]
    fn check(&mut self, len: usize) -> Result {
        if len > self.max_length {
            self.skip();
            return Err(Error::FrameTooLong { limit: self.max_length });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Never found, and counts the bytes that it is shown.
    struct Counting(Cell<usize>);

    impl Ending for Counting {
        fn width(&self) -> usize {
            2
        }

        fn find(&self, bytes: &[u8]) -> Option<usize> {
            self.0.set(self.0.get() + bytes.len());
            None
        }
    }

    #[test]
    fn a_frame_that_arrives_byte_by_byte_is_searched_in_linear_time() {
        let (mut scanner, ending, input) = (Scanner::new(), Counting(Cell::new(0)), [0; 10_000]);
        (1..=input.len()).for_each(|len| assert_eq!(scanner.scan(&input[..len], &ending).unwrap(), (0, None)));
        assert!(ending.0.get() <= 2 * input.len());
    }
}
