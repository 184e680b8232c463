//! The lines of a response's head that the codec writes by itself.
//!
//! Each line brings the line break before it, so that none needs a further append to end it.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use super::StatusCode;
use crate::Output;
use crate::event_loop::wall_clock::unix_seconds;

/// Ends the last line, and the section.
pub(super) const END: &[u8] = b"\r\n\r\n";

type DateLine = [u8; "\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT".len()];

thread_local! {
    static DATED_AT: Cell<u64> = const { Cell::new(u64::MAX) };
    // Out of a `Cell` it would be copied twice, and the second copy would wait for the first.
    static DATE_LINE: RefCell<DateLine> = const { RefCell::new([0; _]) };
}

#[inline(always)]
pub(super) fn put_status_line(status: StatusCode, out: &mut Output) {
    if status == StatusCode::OK { out.put_slice(b"HTTP/1.1 200 OK") } else { put_other_status_line(status, out) }
}

#[cold]
fn put_other_status_line(status: StatusCode, out: &mut Output) {
    ["HTTP/1.1 ", status.as_str(), " ", status.canonical_reason().unwrap_or("")]
        .into_iter()
        .for_each(|piece| out.put_slice(piece.as_bytes()));
}

#[inline(always)]
pub(super) fn put_date(out: &mut Output) {
    let now = unix_seconds();
    if DATED_AT.get() != now {
        format_date(now);
    }
    DATE_LINE.with_borrow(|line| out.put_slice(line));
}

#[cold]
fn format_date(seconds: u64) {
    let mut line: DateLine = [0; _];
    // It cannot fail: every date has the same length.
    let _ = write!(&mut line[..], "\r\nDate: {}", httpdate::HttpDate::from(UNIX_EPOCH + Duration::from_secs(seconds)));
    DATE_LINE.set(line);
    DATED_AT.set(seconds);
}

#[inline(always)]
pub(super) fn put_content_length(len: u64, out: &mut Output) {
    out.put_slice(b"\r\nContent-Length: ");
    out.put_slice(itoa::Buffer::new().format(len).as_bytes());
}
