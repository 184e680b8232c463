//! Reduces HTTP responses to their bodies, however they are framed, each followed by [`END`].
//!
//! A response must be a 200 with a date, and with either a length or chunks.

use std::mem;

use anyhow::{Context, Result, anyhow, bail, ensure};
use httparse::{EMPTY_HEADER, Response, Status};

use super::wire::Layer;

/// No body contains it, so one that is too long or too short cannot pass.
pub const END: u8 = 0;

pub const MAX_HEADERS: usize = 16;

#[derive(Debug, Default)]
pub struct Responses {
    due: Part,
    /// The start of a part that can only be read whole.
    unfinished: Vec<u8>,
}

#[derive(Debug, Default, Clone, Copy)]
enum Part {
    #[default]
    Head,
    Data {
        left: usize,
        chunked: bool,
    },
    ChunkSize,
    ChunkEnd {
        last: bool,
    },
}

impl Layer for Responses {
    fn decode(&mut self, arrived: &[u8], bodies: &mut Vec<u8>) -> Result<()> {
        let mut joined = mem::take(&mut self.unfinished);
        let mut bytes = if joined.is_empty() {
            arrived
        } else {
            joined.extend_from_slice(arrived);
            &joined
        };
        while let Some((length, next)) = self.due.read(bytes, bodies)? {
            if let Part::Head = next {
                bodies.push(END);
            }
            (bytes, self.due) = (&bytes[length..], next);
        }
        self.unfinished.extend_from_slice(bytes);
        Ok(())
    }
}

impl Part {
    /// How many of `bytes` it takes and what is due after them, unless it needs more.
    fn read(self, bytes: &[u8], bodies: &mut Vec<u8>) -> Result<Option<(usize, Self)>> {
        Ok(match self {
            Self::Data { left: 0, chunked: false } => Some((0, Self::Head)),
            Self::Data { left: 0, chunked: true } => Some((0, Self::ChunkEnd { last: false })),
            _ if bytes.is_empty() => None,
            Self::Head => read_head(bytes)?,
            Self::Data { left, chunked } => {
                let length = left.min(bytes.len());
                bodies.extend_from_slice(&bytes[..length]);
                Some((length, Self::Data { left: left - length, chunked }))
            }
            Self::ChunkSize => match httparse::parse_chunk_size(bytes).map_err(|error| anyhow!("{error}"))? {
                Status::Partial => None,
                Status::Complete((length, 0)) => Some((length, Self::ChunkEnd { last: true })),
                Status::Complete((length, size)) => {
                    Some((length, Self::Data { left: size.try_into()?, chunked: true }))
                }
            },
            Self::ChunkEnd { .. } if bytes == b"\r" => None,
            Self::ChunkEnd { last } => {
                ensure!(bytes.starts_with(b"\r\n"), "a chunk does not end where it said");
                Some((2, if last { Self::Head } else { Self::ChunkSize }))
            }
        })
    }
}

fn read_head(bytes: &[u8]) -> Result<Option<(usize, Part)>> {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut response = Response::new(&mut headers);
    let Status::Complete(length) = response.parse(bytes).context("a malformed response")? else {
        return Ok(None);
    };
    let head = bytes[..length].escape_ascii();
    ensure!(
        response.code == Some(200) && header(&response, "date").is_some(),
        "expected a dated 200, but got `{head}`"
    );
    let body = match (header(&response, "content-length"), header(&response, "transfer-encoding")) {
        (Some(size), None) => Part::Data { left: str::from_utf8(size)?.parse()?, chunked: false },
        (None, Some(b"chunked")) => Part::ChunkSize,
        _ => bail!("unclear framing in `{head}`"),
    };
    Ok(Some((length, body)))
}

pub fn header<'a>(response: &Response<'_, 'a>, name: &str) -> Option<&'a [u8]> {
    response.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OK: &str = "HTTP/1.1 200 OK\r\nDate: today\r\n";

    fn bodies(responses: &str, piece: usize) -> Result<Vec<u8>> {
        let (mut layer, mut bodies) = (Responses::default(), Vec::new());
        responses.as_bytes().chunks(piece).try_for_each(|piece| layer.decode(piece, &mut bodies))?;
        Ok(bodies)
    }

    #[test]
    fn both_framings_give_the_body_however_the_bytes_arrive() {
        let responses = format!(
            "{OK}Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n{OK}Content-Length: 3\r\n\r\ndef"
        );
        for piece in 1..=responses.len() {
            assert_eq!(bodies(&responses, piece).unwrap(), b"abc\0def\0");
        }
    }

    #[test]
    fn a_wrong_status_or_framing_or_a_missing_date_is_an_error() {
        for response in [
            "HTTP/1.1 404 Not Found\r\nDate: today\r\nContent-Length: 0\r\n\r\n".to_owned(),
            "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".to_owned(),
            format!("{OK}\r\n"),
            format!("{OK}Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n"),
        ] {
            assert!(bodies(&response, response.len()).is_err(), "{response}");
        }
    }
}
