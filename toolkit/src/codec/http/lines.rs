//! The lines of a response's head that the codec writes by itself.

use std::cell::RefCell;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use super::StatusCode;
use crate::Output;
use crate::event_loop::wall_clock::unix_seconds;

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
    const LINE: usize = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n".len();
    thread_local! {
        static CACHED: RefCell<(u64, [u8; LINE])> = const { RefCell::new((u64::MAX, [0; LINE])) };
    }
    CACHED.with_borrow_mut(|(cached, line)| {
        let now = unix_seconds();
        if *cached != now {
            *cached = now;
            format_date(now, line);
        }
        out.put_slice(line);
    });
}

#[cold]
fn format_date(seconds: u64, mut line: &mut [u8]) {
    // It cannot fail: every date has the same length.
    let _ = write!(line, "Date: {}\r\n", httpdate::HttpDate::from(UNIX_EPOCH + Duration::from_secs(seconds)));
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
