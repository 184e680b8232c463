//! The broadcasts that some member of one loop has yet to get: a linked list of batches, each kept alive
//! by the members that have not passed it.

use std::any::TypeId;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;

use super::lane::{Envelope, Lane};
use super::{SharedProtocol, To};
use crate::pipeline::state::ChannelState;
use crate::pipeline::{ChannelId, Output};

/// Channels with the same pipeline type and the same codec settings encode alike.
pub(super) type Encoding = (TypeId, u64);

/// A place in the log.
pub(super) struct Cursor<P: SharedProtocol> {
    link: Rc<Link<P>>,
    index: usize,
    /// The size of everything before it.
    pub(super) offset: u64,
    /// And the number of broadcasts.
    pub(super) count: u64,
}

/// Empty at the end of the log.
struct Link<P: SharedProtocol>(OnceCell<(Batch<P>, Rc<Link<P>>)>);

pub(super) struct Batch<P: SharedProtocol> {
    pub(super) envelopes: Vec<Arc<Envelope<P>>>,
    /// The tokens of this loop's members that some of them are not for, sorted. `None` if it takes more than that
    /// to tell.
    left_out: Option<Vec<u64>>,
    encoded: RefCell<Vec<(Encoding, Rc<Encoded>)>>,
    size: usize,
    lane: Arc<Lane<P>>,
}

/// A batch's messages back to back, and where each starts.
pub(super) struct Encoded {
    bytes: Bytes,
    bounds: Vec<usize>,
}

/// The bytes of some of those messages in a row.
pub(super) struct Run {
    encoded: Rc<Encoded>,
    part: Range<usize>,
}

impl<P: SharedProtocol> Cursor<P> {
    pub(super) fn new() -> Self {
        Self { link: Rc::new(Link(OnceCell::new())), index: 0, offset: 0, count: 0 }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.link.0.get().is_none()
    }

    /// For the cursor at the end: appends what has arrived in `lane`, and moves past it. Returns whether
    /// there was anything.
    pub(super) fn append_from(&mut self, lane: &Arc<Lane<P>>) -> bool {
        let envelopes = lane.take();
        if envelopes.is_empty() {
            return false;
        }
        let size = envelopes.iter().map(|envelope| envelope.size).sum();
        let end = Self { offset: self.offset + size as u64, count: self.count + envelopes.len() as u64, ..Self::new() };
        let left_out = left_out(&envelopes, lane.event_loop.id());
        let batch = Batch { left_out, envelopes, encoded: RefCell::default(), size, lane: lane.clone() };
        self.link.0.get_or_init(|| (batch, end.link.clone()));
        *self = end;
        true
    }

    /// Moves past about `size` bytes of broadcasts, and gives them to `each`, batch by batch.
    pub(super) fn advance(&mut self, size: usize, mut each: impl FnMut(&Batch<P>, Range<usize>)) {
        let until = self.offset.saturating_add(size as u64);
        while let Some((batch, next)) = self.link.0.get().filter(|_| self.offset < until) {
            let start = self.index;
            if start == 0 && self.offset + batch.size as u64 <= until {
                (self.index, self.offset) = (batch.envelopes.len(), self.offset + batch.size as u64);
            }
            while let Some(envelope) = batch.envelopes.get(self.index).filter(|_| self.offset < until) {
                (self.index, self.offset) = (self.index + 1, self.offset + envelope.size as u64);
            }
            self.count += (self.index - start) as u64;
            each(batch, start..self.index);
            if self.index == batch.envelopes.len() {
                (self.link, self.index) = (next.clone(), 0);
            }
        }
    }
}

impl<P: SharedProtocol> Clone for Cursor<P> {
    fn clone(&self) -> Self {
        Self { link: self.link.clone(), ..*self }
    }
}

fn left_out<P: SharedProtocol>(envelopes: &[Arc<Envelope<P>>], event_loop: u64) -> Option<Vec<u64>> {
    let mut members = Vec::new();
    for envelope in envelopes {
        match (&envelope.to, &envelope.message) {
            (To::AllBut(member), Some(_)) if member.event_loop == event_loop => members.push(member.source.token()),
            (To::All | To::AllBut(_), Some(_)) => {}
            _ => return None,
        }
    }
    members.sort_unstable();
    Some(members)
}

impl<P: SharedProtocol> Batch<P> {
    /// Whether it is known, without a look at each, that all are messages for `member`.
    #[inline]
    pub(super) fn is_all_for(&self, member: ChannelId) -> bool {
        self.left_out.as_ref().is_some_and(|members| members.binary_search(&member.source.token()).is_err())
    }

    /// The batch in `encoding`, which the first member to ask for it makes with `encode`.
    pub(super) fn encoded(&self, encoding: Encoding, mut encode: impl FnMut(&Envelope<P>, &mut Output)) -> Rc<Encoded> {
        if let Some((_, encoded)) = self.encoded.borrow().iter().find(|(known, _)| *known == encoding) {
            return encoded.clone();
        }
        let (mut out, mut bounds) = (Output::with_capacity(self.size), Vec::with_capacity(1 + self.envelopes.len()));
        bounds.push(0);
        for envelope in &self.envelopes {
            encode(envelope, &mut out);
            bounds.push(out.len());
        }
        let encoded = Rc::new(Encoded { bytes: out.into_bytes(), bounds });
        self.encoded.borrow_mut().push((encoding, encoded.clone()));
        encoded
    }
}

impl Run {
    #[inline]
    pub(super) fn new(encoded: Rc<Encoded>, messages: Range<usize>) -> Self {
        Self { part: encoded.bounds[messages.start]..encoded.bounds[messages.end], encoded }
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.encoded.bytes[self.part.clone()]
    }

    /// Writes all but the first `sent` bytes to a channel.
    #[inline]
    pub(super) fn put(self, sent: usize, channel: &mut ChannelState) {
        if channel.takes_writes() {
            channel.output.put_part(&self.encoded.bytes, self.part.start + sent..self.part.end);
        }
    }
}

impl<P: SharedProtocol> Drop for Batch<P> {
    fn drop(&mut self) {
        self.lane.backlog.fetch_sub(self.size, Ordering::Relaxed);
    }
}

impl<P: SharedProtocol> Drop for Link<P> {
    /// In a loop, since recursion through a long log would overflow the stack.
    fn drop(&mut self) {
        let mut content = self.0.take();
        while let Some((_, next)) = content {
            content = Rc::into_inner(next).and_then(|mut link| link.0.take());
        }
    }
}
