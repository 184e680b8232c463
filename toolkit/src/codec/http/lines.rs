//! The lines of a response's head that the codec writes by itself.

use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use super::StatusCode;
use crate::Output;
use crate::event_loop::wall_clock::unix_seconds;

const DATE: usize = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n".len();

thread_local! {
    static DATE_LINE: Cell<[u8; DATE]> = const { Cell::new([0; DATE]) };
    /// The second that it shows.
    static DATE_OF_LINE: Cell<u64> = const { Cell::new(u64::MAX) };
}

#[inline(always)]
pub(super) fn put_status_line(status: StatusCode, out: &mut Output) {
    if status == StatusCode::OK { out.put_slice(b"HTTP/1.1 200 OK\r\n") } else { put_other_status_line(status, out) }
}

#[cold]
fn put_other_status_line(status: StatusCode, out: &mut Output) {
    ["HTTP/1.1 ", status.as_str(), " ", status.canonical_reason().unwrap_or(""), "\r\n"]
        .into_iter()
        .for_each(|piece| out.put_slice(piece.as_bytes()));
}

#[inline(always)]
pub(super) fn put_date(out: &mut Output) {
    if DATE_OF_LINE.get() != unix_seconds() {
        renew_date();
    }
    out.put_slice(&DATE_LINE.get());
}

#[inline(always)]
pub(super) fn put_content_length(len: u64, out: &mut Output) {
    out.put_slice(b"Content-Length: ");
    // Byte by byte, since there are too few for a call to copy them to pay.
    for digit in itoa::Buffer::new().format(len).bytes() {
        out.put_u8(digit);
    }
    out.put_slice(b"\r\n");
}

#[cold]
fn renew_date() {
    let (mut line, now) = ([0; DATE], unix_seconds());
    // It cannot fail: every date has the same length.
    let _ = write!(&mut line[..], "Date: {}\r\n", httpdate::HttpDate::from(UNIX_EPOCH + Duration::from_secs(now)));
    DATE_LINE.set(line);
    DATE_OF_LINE.set(now);
}
