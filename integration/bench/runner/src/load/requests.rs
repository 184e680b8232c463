//! The HTTP requests, and the bodies that they must get.

use std::fmt;

use fastrand::Rng;

use super::Bytes;
use super::exchange::Script;
use super::responses::END;
use super::scripts::{SEED, letters};
use crate::fixture::Files;

const GREETING: &[u8] = b"Hello, World!";

/// An upload starts at one of this many places in the corpus, so that a stale reply is caught.
const UPLOAD_STARTS: usize = 4096;

/// With `Host`, the fifteen headers of a page load in a desktop browser.
const BROWSER_HEADERS: &str = "\
    Connection: keep-alive\r\n\
    sec-ch-ua: \"Chromium\";v=\"140\", \"Not=A?Brand\";v=\"24\", \"Google Chrome\";v=\"140\"\r\n\
    sec-ch-ua-mobile: ?0\r\n\
    sec-ch-ua-platform: \"Linux\"\r\n\
    Upgrade-Insecure-Requests: 1\r\n\
    User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \
        Chrome/140.0.0.0 Safari/537.36\r\n\
    Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\r\n\
    Sec-Fetch-Site: same-origin\r\n\
    Sec-Fetch-Mode: navigate\r\n\
    Sec-Fetch-User: ?1\r\n\
    Sec-Fetch-Dest: document\r\n\
    Accept-Encoding: gzip, deflate, br, zstd\r\n\
    Accept-Language: en-GB,en;q=0.9,de;q=0.8\r\n\
    Cookie: visit=7f3c9a1e5b8d4062a9c4e7f1b3d5a806; theme=dark; consent=necessary\r\n";

#[derive(Debug, Clone, Copy)]
pub enum Request {
    /// `/plaintext`, with `Host` as the only header.
    Plaintext,
    /// `/plaintext`, as a browser asks for it.
    Browser,
    /// This many bytes to `/echo`.
    Upload(usize),
    /// One of these files, at random.
    File(Files),
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plaintext => write!(f, "GET /plaintext"),
            Self::Browser => write!(f, "GET /plaintext with {} headers", BROWSER_HEADERS.lines().count() + 1),
            Self::Upload(size) => write!(f, "POST of {} to /echo", Bytes(*size)),
            Self::File(Files { count: 1, size }) => write!(f, "GET of a {} file", Bytes(*size)),
            Self::File(Files { count, size }) => write!(f, "GET of one of {count} files of {}", Bytes(*size)),
        }
    }
}

pub struct Requests {
    request: Request,
    heads: Vec<String>,
    corpus: Vec<u8>,
    rng: Rng,
}

impl Requests {
    pub fn new(request: Request) -> Self {
        let head = |start: &str, headers: &str| format!("{start} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n");
        let (heads, corpus) = match request {
            Request::Plaintext => (vec![head("GET /plaintext", "")], GREETING.into()),
            Request::Browser => (vec![head("GET /plaintext", BROWSER_HEADERS)], GREETING.into()),
            Request::Upload(size) => {
                (vec![head("POST /echo", &format!("Content-Length: {size}\r\n"))], letters(size + UPLOAD_STARTS))
            }
            Request::File(files) => {
                (files.paths().map(|path| head(&format!("GET /{path}"), "")).collect(), files.corpus())
            }
        };
        Self { request, heads, corpus, rng: Rng::with_seed(SEED) }
    }
}

impl Script for Requests {
    fn next(&mut self, count: usize, requests: &mut Vec<u8>, replies: &mut Vec<u8>) {
        for _ in 0..count {
            let (head, body) = match self.request {
                Request::Plaintext | Request::Browser => (0, &self.corpus[..]),
                Request::Upload(size) => (0, &self.corpus[self.rng.usize(..UPLOAD_STARTS)..][..size]),
                Request::File(files) => {
                    let number = self.rng.usize(..files.count);
                    (number, files.content(&self.corpus, number))
                }
            };
            requests.extend_from_slice(self.heads[head].as_bytes());
            if let Request::Upload(_) = self.request {
                requests.extend_from_slice(body);
            }
            replies.extend_from_slice(body);
            replies.push(END);
        }
    }
}
