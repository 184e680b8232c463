//! What a request's fields say about its body and its connection.

use super::decoder::Limits;
use super::head::BODY_TOO_LONG;
use super::{Fault, Headers, Method, StatusCode, bad, list};

bitflags::bitflags! {
    /// How an exchange differs from the usual one: HTTP/1.1, kept alive, and answered with a body.
    #[derive(Clone, Copy, Debug, Default)]
    pub(super) struct Terms: u8 {
        const HEAD_ONLY = 1;
        const TUNNEL = 1 << 1;
        /// It speaks HTTP/1.0.
        const OLD_CLIENT = 1 << 2;
        const OWES_CONTINUE = 1 << 3;
        /// No request will follow this one.
        const LAST = 1 << 4;
        /// Nor is the rest of this one wanted.
        const CUT_SHORT = 1 << 5;
        /// The server shuts down. This one outlasts an exchange.
        const DRAINING = 1 << 6;
    }
}

impl Terms {
    pub(super) fn of_method(method: &Method) -> Self {
        match *method {
            Method::HEAD => Self::HEAD_ONLY,
            Method::CONNECT => Self::TUNNEL,
            _ => Self::empty(),
        }
    }

    /// Whether a field may matter to [`of_fields`](Self::of_fields), going by its name's length and first letter.
    #[inline(always)]
    pub(super) fn may_be_set_by(name: &str) -> bool {
        Field::ALL
            .iter()
            .any(|(other, _)| name.len() == other.len() && name.as_bytes()[0] | 0x20 == other.as_bytes()[0])
    }

    /// Also returns the length of the body, unless it is chunked. `old` stands for HTTP/1.0.
    pub(super) fn of_fields(headers: Headers<'_>, old: bool, limits: &Limits) -> Result<(Self, Option<u64>), Fault> {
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
        let mut terms = Self::empty();
        terms.set(Self::OLD_CLIENT, old);
        terms.set(Self::LAST, fields.close || old && !fields.keep_alive);
        terms.set(Self::OWES_CONTINUE, fields.expects.is_some() && !old && body_len != Some(0));
        Ok((terms, body_len))
    }
}

/// The fields that set terms.
#[derive(Clone, Copy)]
enum Field {
    Connection,
    ContentLength,
    TransferEncoding,
    Expect,
}

impl Field {
    const ALL: [(&str, Self); 4] = [
        ("connection", Self::Connection),
        ("content-length", Self::ContentLength),
        ("transfer-encoding", Self::TransferEncoding),
        ("expect", Self::Expect),
    ];

    #[inline(always)]
    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find_map(|(other, field)| is_named(name, other).then_some(field))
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
