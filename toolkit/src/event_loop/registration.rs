//! Keeping a selector up to date with one descriptor.

use std::io;
use std::os::fd::BorrowedFd;

use super::{LoopContext, Signals, SourceId};
use crate::selector::Readiness;

/// What the selector was last told, or `None` if it has yet to be told of the descriptor.
#[derive(Default)]
pub(crate) struct Registration(Option<Readiness>);

impl Registration {
    /// Call this at the start of each run.
    #[inline]
    pub(crate) fn note(&mut self, signals: Signals) {
        if signals.contains(Signals::REGISTER) {
            self.0 = None;
        }
    }

    /// Whether `update` could have anything to do.
    #[inline]
    pub(crate) fn may_change(&self, cx: &LoopContext) -> bool {
        self.0.is_none() || cx.is_level_triggered()
    }

    pub(crate) fn wants(&self, interest: Readiness) -> bool {
        self.0.is_some_and(|known| known.contains(interest))
    }

    /// Call this at the end of each run, with what the source waits for.
    pub(crate) fn update(
        &mut self,
        cx: &mut LoopContext,
        fd: BorrowedFd<'_>,
        id: SourceId,
        interest: Readiness,
    ) -> io::Result<()> {
        match self.0 {
            None => cx.register(fd, id, interest)?,
            Some(known) if known != interest => cx.set_interest(fd, id, interest)?,
            Some(_) => {}
        }
        self.0 = Some(interest);
        Ok(())
    }
}
