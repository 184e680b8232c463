//! The segments that wait ahead of an output's tail, and their running totals.

use std::collections::VecDeque;

use bytes::Bytes;

use super::Marker;
use crate::pipeline::FileRegion;

/// Never empty.
#[derive(Default)]
pub(super) struct Queue {
    pub(super) segments: VecDeque<Segment>,
    /// The length of all the segments, and how much of the first has been sent.
    pub(super) bytes: usize,
    pub(super) sent: usize,
    /// How much of `bytes` is in files.
    pub(super) in_files: usize,
    /// The unused capacity behind the segments' bytes.
    slack: usize,
}

pub(super) enum Segment {
    /// With the unused capacity behind them, where that is known.
    Bytes(Bytes, usize),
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
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes, _) => Some(bytes),
            Self::File(_) => None,
            Self::Marker(_) => Some(&[]),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes().map_or(self.file_len(), <[u8]>::len)
    }

    fn file_len(&self) -> usize {
        if let Self::File(region) = self { region.len } else { 0 }
    }
}

impl Queue {
    pub(super) fn footprint(&self) -> usize {
        self.bytes - self.in_files + self.slack + self.segments.capacity() * size_of::<Segment>()
    }

    pub(super) fn push(&mut self, segment: Segment) {
        self.bytes += segment.len();
        self.in_files += segment.file_len();
        self.slack += segment.slack();
        self.segments.push_back(segment);
    }

    pub(super) fn forget(&mut self, removed: &Segment) {
        self.bytes -= removed.len();
        self.in_files -= removed.file_len();
        self.slack -= removed.slack();
    }
}
