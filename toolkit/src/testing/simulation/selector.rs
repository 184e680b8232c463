//! Readiness, reported as sparingly as the real selectors may.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};

use super::connection::Connection;
use super::dice::Event;
use crate::selector::{Readiness, Selector, Wait};
use crate::support::lock;

#[derive(Clone)]
pub(super) struct ScriptedSelector {
    level_triggered: bool,
    table: Arc<Mutex<Table>>,
}

#[derive(Default)]
struct Table {
    /// By token.
    interests: BTreeMap<u64, Readiness>,
    ready: Vec<(u64, Readiness)>,
}

impl ScriptedSelector {
    pub(super) fn new(level_triggered: bool) -> Self {
        Self { level_triggered, table: Arc::default() }
    }

    /// Has the next select report what is to be said of `connection`. Returns whether there is anything.
    pub(super) fn poll(&self, connection: &Connection) -> bool {
        let (token, mut table) = (connection.id().token(), lock(&self.table));
        let Some(&interest) = table.interests.get(&token).filter(|_| !connection.is_closed()) else { return false };
        let (state, hung_up) = connection.readiness();
        let both = Readiness::READABLE | Readiness::WRITABLE;
        let mut report = if !self.level_triggered {
            let edges = std::mem::take(&mut connection.kernel().edges);
            if edges.intersects(state & Readiness::READABLE) { state & (edges | !both) } else { state & edges }
        } else {
            // Without interest in reading or writing there is one report. A FIN is named only if it comes alone.
            let wanted = state & interest;
            let report = if wanted.intersects(both) { wanted & both } else { wanted };
            if !interest.intersects(both) && (hung_up || !report.is_empty()) {
                table.interests.remove(&token);
            }
            if hung_up { state | both } else { report }
        };
        if connection.dice.roll(Event::Spurious, 40) {
            report |= connection.dice.pick(&[Readiness::READABLE, Readiness::WRITABLE]);
        }
        if !report.is_empty() {
            connection.trace(format_args!("{report:?}"));
            table.ready.push((token, report));
        }
        !report.is_empty()
    }
}

impl Selector for ScriptedSelector {
    fn is_level_triggered(&self) -> bool {
        self.level_triggered
    }

    fn register(&mut self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        self.set_interest(fd, token, interest)
    }

    fn set_interest(&mut self, _: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        lock(&self.table).interests.insert(token, interest);
        Ok(())
    }

    fn deregister(&mut self, _: BorrowedFd<'_>) -> io::Result<()> {
        Ok(())
    }

    fn select(&mut self, _: Wait, each: &mut dyn FnMut(u64, Readiness)) -> io::Result<()> {
        lock(&self.table).ready.drain(..).for_each(|(token, readiness)| each(token, readiness));
        Ok(())
    }
}
