//! Answers every request with the same bytes, whatever was asked and whatever the date.

use std::mem::MaybeUninit;

use crate::Job;
use crate::connection::Connection;

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n\
    Content-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!";

/// Takes an empty line for the end of a request.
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

/// Finds the end of a request with httparse, and looks at nothing in it. It trusts that none straddles two reads.
#[derive(Default)]
pub struct Httparse {
    replies: Vec<u8>,
}

impl Job for Httparse {
    fn received(&mut self, _: usize, connection: &mut Connection, mut bytes: &[u8]) {
        self.replies.clear();
        while !bytes.is_empty() {
            let fields = &mut [const { MaybeUninit::uninit() }; 16];
            let parsed = httparse::Request::new(&mut []).parse_with_uninit_headers(bytes, fields);
            let Ok(httparse::Status::Complete(length)) = parsed else { panic!("not a whole request: {parsed:?}") };
            self.replies.extend_from_slice(RESPONSE);
            bytes = &bytes[length..];
        }
        connection.write(&self.replies);
    }
}
