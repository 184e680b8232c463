//! One loop's share of the keys.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use ahash::RandomState;
use eddyline::{LoopContext, TimerId};
use hashbrown::HashTable;

use crate::pair::Pair;
use crate::resp::{Reply, integer};

pub(crate) const NOT_AN_INTEGER: &str = "ERR value is not an integer or out of range";
const OUT_OF_MEMORY: &str = "OOM command not allowed when used memory > 'maxmemory'.";

/// What an entry costs besides its bytes: its share of the table, and the allocator's header.
const ENTRY_COST: usize = 160;

/// And what an expiry adds to that.
const EXPIRY_COST: usize = 224;

/// A table that grows moves all of its entries at once, which for a million would stall the loop.
const TABLES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Get,
    Set {
        ttl_ms: Option<i64>,
    },
    Add(i64),
    Expire {
        ttl_ms: i64,
    },
    Ttl,
    Delete,
    Exists,
    /// Counts the keys, and takes none.
    Count,
}

/// A key with its hash, which both picks the shard and finds the entry.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) hash: u64,
}

impl Key<'_> {
    /// A table uses the hash's lowest bits and its highest seven, so this and `shard` use those in between.
    fn table(self) -> usize {
        (self.hash >> 24) as usize % TABLES
    }

    pub(crate) fn shard(self, shards: usize) -> usize {
        ((u64::from((self.hash >> 32) as u16) * shards as u64) >> 16) as usize
    }
}

/// What all the shards share.
pub(crate) struct Common {
    /// Seeded at random, so that clients cannot choose keys that collide.
    hasher: RandomState,
    max_memory: usize,
    memory: AtomicUsize,
}

impl Common {
    pub(crate) fn new(max_memory: usize) -> Arc<Self> {
        Arc::new(Self { hasher: RandomState::new(), max_memory, memory: AtomicUsize::new(0) })
    }

    pub(crate) fn key<'a>(&self, bytes: &'a [u8]) -> Key<'a> {
        Key { bytes, hash: self.hasher.hash_one(bytes) }
    }

    /// Returns whether there was room. Shrinking always has room.
    fn resize(&self, old: usize, new: usize) -> bool {
        let change = |used: usize| Some(used - old + new).filter(|&used| new < old || used <= self.max_memory);
        old == new || self.memory.fetch_update(Ordering::Relaxed, Ordering::Relaxed, change).is_ok()
    }
}

#[repr(align(64))]
struct Entry {
    pair: Pair,
    expiry: Option<Box<(Instant, TimerId)>>,
}

impl Entry {
    fn key(&self) -> &[u8] {
        self.pair.key()
    }

    fn cost(&self) -> usize {
        cost(self.pair.len(), self.expiry.is_some())
    }
}

fn cost(len: usize, expires: bool) -> usize {
    len + ENTRY_COST + if expires { EXPIRY_COST } else { 0 }
}

pub(crate) struct Shard {
    /// For timers to find it by.
    this: Weak<RefCell<Self>>,
    common: Arc<Common>,
    tables: [HashTable<Entry>; TABLES],
}

impl Shard {
    pub(crate) fn new(common: Arc<Common>) -> Rc<RefCell<Self>> {
        let tables = [const { HashTable::new() }; TABLES];
        Rc::new_cyclic(|this| RefCell::new(Self { this: this.clone(), common, tables }))
    }

    pub(crate) fn apply(&mut self, cx: &mut LoopContext, action: Action, key: Key<'_>, value: &[u8]) -> Reply<'_> {
        self.try_apply(cx, action, key, value).unwrap_or_else(|error| Reply::Error(error.into()))
    }

    /// Brings the entry that `hash` probably belongs to into the processor's cache.
    pub(crate) fn fetch(&self, hash: u64) {
        let entry = self.tables[Key { bytes: b"", hash }.table()].iter_hash(hash).next();
        std::hint::black_box(entry.map(|entry| entry.expiry.is_some()));
    }

    fn try_apply(
        &mut self,
        cx: &mut LoopContext,
        action: Action,
        key: Key<'_>,
        value: &[u8],
    ) -> Result<Reply<'_>, &'static str> {
        Ok(match action {
            Action::Get => self.find(cx, key).map_or(Reply::Null, |entry| Reply::Bulk(entry.pair.payload())),
            Action::Set { ttl_ms } => {
                self.store(cx, key, Some(value), ttl_ms.map(|ms| Duration::from_millis(ms.unsigned_abs())))?;
                Reply::Status("OK")
            }
            Action::Add(amount) => {
                let entry = self.find(cx, key);
                let ttl = entry.and_then(|entry| ttl(cx, entry));
                let old = entry.map_or(Some(0), |entry| integer(entry.pair.value())).ok_or(NOT_AN_INTEGER)?;
                let new = old.checked_add(amount).ok_or("ERR increment or decrement would overflow")?;
                self.store(cx, key, Some(itoa::Buffer::new().format(new).as_bytes()), ttl)?;
                Reply::Integer(new)
            }
            Action::Expire { ttl_ms: ms @ 1.. } if self.find(cx, key).is_some() => {
                self.store(cx, key, None, Some(Duration::from_millis(ms.unsigned_abs())))?;
                Reply::Integer(1)
            }
            Action::Expire { .. } | Action::Delete => {
                let existed = self.find(cx, key).is_some();
                self.remove(cx, key);
                Reply::Integer(existed.into())
            }
            Action::Ttl => {
                let seconds = |left: Duration| ((left.as_millis() + 500) / 1000) as i64;
                Reply::Integer(self.find(cx, key).map_or(-2, |entry| ttl(cx, entry).map_or(-1, seconds)))
            }
            Action::Exists => Reply::Integer(self.find(cx, key).is_some().into()),
            Action::Count => Reply::Integer(self.tables.iter().map(HashTable::len).sum::<usize>() as i64),
        })
    }

    /// A timer can be late, so an entry is gone from its deadline on, whether or not it is still stored.
    fn find(&self, cx: &LoopContext, key: Key<'_>) -> Option<&Entry> {
        self.tables[key.table()]
            .find(key.hash, |entry| entry.key() == key.bytes)
            .filter(|entry| ttl(cx, entry) != Some(Duration::ZERO))
    }

    /// Without a `value`, the entry keeps the one that it has.
    fn store(
        &mut self,
        cx: &mut LoopContext,
        key: Key<'_>,
        value: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<(), &'static str> {
        let old = self.tables[key.table()].find_mut(key.hash, |entry| entry.key() == key.bytes);
        let pair = match (value, &old) {
            (None, Some(old)) => old.pair.clone(),
            _ => Pair::new(key.bytes, value.unwrap_or_default()),
        };
        if !self.common.resize(old.as_deref().map_or(0, Entry::cost), cost(pair.len(), ttl.is_some())) {
            return Err(OUT_OF_MEMORY);
        }
        let expiry = ttl.map(|ttl| {
            let (shard, hash, pair) = (self.this.clone(), key.hash, pair.clone());
            let remove = move |cx: &mut _| {
                shard.upgrade().iter().for_each(|shard| shard.borrow_mut().remove(cx, Key { bytes: pair.key(), hash }))
            };
            Box::new((cx.now() + ttl, cx.schedule(ttl, remove)))
        });
        let new = Entry { pair, expiry };
        match old {
            Some(old) => cancel_expiry(cx, std::mem::replace(old, new)),
            None => {
                _ = self.tables[key.table()].insert_unique(key.hash, new, |entry| self.common.key(entry.key()).hash)
            }
        }
        Ok(())
    }

    fn remove(&mut self, cx: &mut LoopContext, key: Key<'_>) {
        let table = &mut self.tables[key.table()];
        if let Ok(entry) = table.find_entry(key.hash, |entry| entry.key() == key.bytes) {
            let (entry, _) = entry.remove();
            self.common.resize(entry.cost(), 0);
            cancel_expiry(cx, entry);
        }
        if table.len() < table.capacity() / 8 {
            table.shrink_to(2 * table.len(), |entry| self.common.key(entry.key()).hash);
        }
    }
}

fn ttl(cx: &LoopContext, entry: &Entry) -> Option<Duration> {
    entry.expiry.as_ref().map(|expiry| expiry.0.saturating_duration_since(cx.now()))
}

fn cancel_expiry(cx: &mut LoopContext, entry: Entry) {
    if let Some(expiry) = entry.expiry {
        cx.cancel(expiry.1);
    }
}
