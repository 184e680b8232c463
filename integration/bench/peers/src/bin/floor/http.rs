//! Answers every empty line with the same bytes, whatever was asked and whatever the date.

use crate::Job;
use crate::connection::Connection;

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n\
    Content-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!";

#[derive(Default)]
pub struct Http {
    replies: Vec<u8>,
}

impl Job for Http {
    fn received(&mut self, _: usize, connection: &mut Connection, bytes: &[u8]) {
        self.replies.clear();
        connection.split_lines(bytes, |line| {
            if line == b"\r" {
                self.replies.extend_from_slice(RESPONSE);
            }
        });
        connection.write(&self.replies);
    }
}
