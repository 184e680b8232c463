//! The segments that wait ahead of an output's tail, and their running totals.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use super::Marker;
use crate::pipeline::FileRegion;

/// The most segments that the spare queue has room for.
const SPARE_SEGMENTS: usize = 16;

thread_local! {
    /// So that output which is sent at once allocates no queue.
    static SPARE: Cell<Option<Box<Queue>>> = const { Cell::new(None) };
}

/// Never empty.
#[derive(Default)]
pub(super) struct Queue {
    pub(super) segments: VecDeque<Segment>,
    /// The length of all the segments, and how much of the first has been sent.
    pub(super) bytes: usize,
    pub(super) sent: usize,
    /// How much of `bytes` is in files.
    pub(super) in_files: usize,
    /// How much of `bytes` is still in the read buffer.
    pub(super) in_place: usize,
    /// The unused capacity behind the segments' bytes.
    slack: usize,
}

pub(super) enum Segment {
    /// With the unused capacity behind them, where that is known.
    Bytes(Bytes, usize),
    /// Part of the read that is [being decoded](super::in_place).
    InPlace(Range<usize>),
    File(FileRegion),
    Marker(Marker),
}

impl Segment {
    pub(super) fn owning(bytes: Vec<u8>) -> Self {
        let slack = bytes.capacity() - bytes.len();
        Self::Bytes(bytes.into(), slack)
    }

    fn slack(&self) -> usize {
        if let Self::Bytes(_, slack) = self { *slack } else { 0 }
    }

    /// `None` for a file.
    pub(super) fn bytes<'a>(&'a self, read: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes, _) => Some(bytes),
            Self::InPlace(part) => Some(&read[part.clone()]),
            Self::File(_) => None,
            Self::Marker(_) => Some(&[]),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes, _) => bytes.len(),
            Self::InPlace(part) => part.len(),
            Self::File(region) => region.len,
            Self::Marker(_) => 0,
        }
    }

    fn len_in_place(&self) -> usize {
        if let Self::InPlace(part) = self { part.len() } else { 0 }
    }

    fn file_len(&self) -> usize {
        if let Self::File(region) = self { region.len } else { 0 }
    }
}

impl Queue {
    /// To be pushed to at once.
    pub(super) fn new() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    /// Keeps an emptied queue for the next output that needs one.
    pub(super) fn recycle(mut self: Box<Self>) {
        if self.segments.capacity() <= SPARE_SEGMENTS {
            self.sent = 0;
            _ = SPARE.try_with(|spare| spare.set(Some(self)));
        }
    }

    pub(super) fn footprint(&self) -> usize {
        self.bytes - self.in_files + self.slack + self.segments.capacity() * size_of::<Segment>()
    }

    pub(super) fn push(&mut self, segment: Segment) {
        self.bytes += segment.len();
        self.in_files += segment.file_len();
        self.in_place += segment.len_in_place();
        self.slack += segment.slack();
        self.segments.push_back(segment);
    }

    pub(super) fn forget(&mut self, removed: &Segment) {
        self.bytes -= removed.len();
        self.in_files -= removed.file_len();
        self.in_place -= removed.len_in_place();
        self.slack -= removed.slack();
    }
}
