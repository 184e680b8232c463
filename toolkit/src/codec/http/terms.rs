//! What a request's fields say about its body and its connection.

use super::decoder::Limits;
use super::head::BODY_TOO_LONG;
use super::{Fault, Headers, StatusCode, bad, list};

/// What a head says about the exchange, beyond the request itself.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) keep_alive: bool,
    pub(super) expects_continue: bool,
}

impl Terms {
    /// Those of an HTTP/1.1 request with no field that [sets](Self::are_set_by) any.
    pub(super) const USUAL: Self = Self { keep_alive: true, expects_continue: false };

    #[inline(always)]
    pub(super) fn are_set_by(name: &str) -> bool {
        Field::named(name).is_some()
    }

    /// Also returns the length of the body, unless it is chunked. `old` stands for HTTP/1.0.
    #[inline(never)]
    pub(super) fn of(headers: Headers<'_>, old: bool, limits: &Limits) -> Result<(Self, Option<u64>), Fault> {
        let fields = Known::of(headers)?;
        let body_len = match (fields.content_length, fields.chunked) {
            (Some(len), None) if len > limits.body => return Err(BODY_TOO_LONG),
            (len, None) => Some(len.unwrap_or(0)),
            (Some(_), Some(_)) => return Err(bad("there is both a Content-Length and a Transfer-Encoding")),
            (None, Some(_)) if old => return Err(bad("HTTP/1.0 has no Transfer-Encoding")),
            (None, Some(false)) => return Err(bad("the last transfer coding is not chunked")),
            (None, Some(true)) if fields.codings > 1 => {
                return Err(Fault(StatusCode::NOT_IMPLEMENTED, "the only transfer coding is chunked"));
            }
            (None, Some(true)) => None,
        };
        if fields.expects == Some(false) && !old {
            return Err(Fault(StatusCode::EXPECTATION_FAILED, "the only expectation is 100-continue"));
        }
        let keep_alive = !fields.close && (!old || fields.keep_alive);
        Ok((Self { keep_alive, expects_continue: fields.expects.is_some() && !old && body_len != Some(0) }, body_len))
    }
}

/// The fields that set terms.
enum Field {
    Connection,
    ContentLength,
    TransferEncoding,
    Expect,
}

impl Field {
    #[inline(always)]
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            _ if is_named(name, "connection") => Self::Connection,
            _ if is_named(name, "content-length") => Self::ContentLength,
            _ if is_named(name, "transfer-encoding") => Self::TransferEncoding,
            _ if is_named(name, "expect") => Self::Expect,
            _ => return None,
        })
    }
}

/// What those fields add up to.
#[derive(Default)]
struct Known {
    content_length: Option<u64>,
    /// Whether the last transfer coding is `chunked`.
    chunked: Option<bool>,
    codings: usize,
    close: bool,
    keep_alive: bool,
    /// Whether all that is expected is `100-continue`.
    expects: Option<bool>,
}

impl Known {
    fn of(headers: Headers<'_>) -> Result<Self, Fault> {
        let mut known = Self::default();
        for (name, value) in headers.iter() {
            match Field::named(name) {
                Some(Field::ContentLength) => {
                    let len = content_length(value)?;
                    if known.content_length.replace(len).is_some_and(|earlier| earlier != len) {
                        return Err(bad("there are different Content-Lengths"));
                    }
                }
                Some(Field::Connection) => {
                    for option in list(value) {
                        known.close |= option.eq_ignore_ascii_case(b"close");
                        known.keep_alive |= option.eq_ignore_ascii_case(b"keep-alive");
                    }
                }
                Some(Field::TransferEncoding) => known.add_codings(value)?,
                Some(Field::Expect) => {
                    known.expects = Some(known.expects != Some(false) && value.eq_ignore_ascii_case(b"100-continue"));
                }
                None => {}
            }
        }
        Ok(known)
    }

    fn add_codings(&mut self, value: &[u8]) -> Result<(), Fault> {
        if list(value).next().is_none() {
            return Err(bad("a Transfer-Encoding is empty"));
        }
        for coding in list(value) {
            if self.chunked.replace(coding.eq_ignore_ascii_case(b"chunked")) == Some(true) {
                return Err(bad("a transfer coding follows chunked"));
            }
            self.codings += 1;
        }
        Ok(())
    }
}

/// For a `name` that is a token, and an `other` of small letters and hyphens. It compares whole words, where
/// `eq_ignore_ascii_case` branches on each byte.
#[inline(always)]
pub(super) fn is_named(name: &str, other: &str) -> bool {
    name.len() == other.len() && name.bytes().zip(other.bytes()).fold(0, |diff, (a, b)| diff | ((a | 0x20) ^ b)) == 0
}

/// Rust's own parsing would take a leading `+`.
fn content_length(value: &[u8]) -> Result<u64, Fault> {
    let digits =
        str::from_utf8(value).ok().filter(|text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()));
    digits.ok_or(bad("the Content-Length is not a number"))?.parse().map_err(|_| bad("the Content-Length is too large"))
}
