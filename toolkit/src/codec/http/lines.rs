//! The lines of a response's head that the codec writes by itself.
//!
//! Each line brings the line break before it, so that none needs a further piece to end it.

use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use super::StatusCode;
use crate::Output;
use crate::event_loop::wall_clock::unix_seconds;

/// Ends the last line, and the section.
pub(super) const END: &[u8] = b"\r\n\r\n";

type Date = [u8; "Sun, 06 Nov 1994 08:49:37 GMT".len()];

/// In words, because an array would be copied twice on its way out of a `Cell`.
type DateWords = [u64; 4];

thread_local! {
    /// With the second that it stands for.
    static DATE: Cell<(u64, DateWords)> = const { Cell::new((u64::MAX, [0; _])) };
}

#[cold]
pub(super) fn put_status_line(status: StatusCode, out: &mut Output) {
    ["HTTP/1.1 ", status.as_str(), " ", status.canonical_reason().unwrap_or("")]
        .into_iter()
        .for_each(|piece| out.put_slice(piece.as_bytes()));
}

#[inline(always)]
pub(super) fn date() -> Date {
    let now = unix_seconds();
    if DATE.get().0 != now {
        format_date(now);
    }
    let [a, b, c, d] = DATE.get().1;
    let words = [a.to_ne_bytes(), b.to_ne_bytes(), c.to_ne_bytes(), d.to_ne_bytes()];
    let mut date = [0; _];
    date.copy_from_slice(&words.as_flattened()[..size_of::<Date>()]);
    date
}

#[cold]
fn format_date(seconds: u64) {
    let mut words = [[0; 8]; _];
    // It cannot fail: every date has the same length.
    let _ = write!(words.as_flattened_mut(), "{}", httpdate::HttpDate::from(UNIX_EPOCH + Duration::from_secs(seconds)));
    DATE.set((seconds, words.map(u64::from_ne_bytes)));
}
