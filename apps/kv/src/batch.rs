//! Actions that run on one shard together.

use crate::shard::{Action, Key, Shard};

/// The processor fetches about this many entries at once.
pub(crate) const FETCHED_TOGETHER: usize = 16;

/// Room for a usual key and value.
const USUAL_BYTES: usize = 32;

/// Actions, with their keys and values back to back.
#[derive(Clone, Default)]
pub(crate) struct Batch {
    actions: Vec<(Action, u64, usize, usize)>,
    bytes: Vec<u8>,
}

impl Batch {
    pub(crate) fn len(&self) -> usize {
        self.actions.len()
    }

    pub(crate) fn push(&mut self, action: Action, key: Key<'_>, value: &[u8]) {
        if self.actions.is_empty() {
            self.actions.reserve(FETCHED_TOGETHER);
            self.bytes.reserve(FETCHED_TOGETHER * USUAL_BYTES);
        }
        self.actions.push((action, key.hash, key.bytes.len(), value.len()));
        self.bytes.extend_from_slice(key.bytes);
        self.bytes.extend_from_slice(value);
    }

    /// Calls `each` with every action, in order. Finding a key mostly waits for memory, so the entries of several
    /// are fetched first.
    pub(crate) fn run(self, shard: &mut Shard, mut each: impl FnMut(&mut Shard, Action, Key<'_>, &[u8])) {
        let mut rest = &self.bytes[..];
        let mut next = |len| rest.split_off(..len).unwrap_or_default();
        for actions in self.actions.chunks(FETCHED_TOGETHER) {
            actions.iter().for_each(|&(_, hash, ..)| shard.fetch(hash));
            for &(action, hash, key, value) in actions {
                each(shard, action, Key { bytes: next(key), hash }, next(value));
            }
        }
    }
}
