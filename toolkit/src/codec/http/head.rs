//! What a request's head means. httparse checks only its syntax.

use std::mem::MaybeUninit;

use httparse::{Header, Status};

use super::decoder::Limits;
use super::{Fault, Headers, Method, Request, StatusCode, Version, bad, list};

/// Browsers send about 20, and proxies add a dozen.
pub(super) const MAX_FIELDS: usize = 128;

pub(super) const TOO_MANY_FIELDS: Fault =
    Fault(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "there are too many header fields");
pub(super) const HEAD_TOO_LONG: Fault =
    Fault(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "the header fields are too long");
const TARGET_TOO_LONG: Fault = Fault(StatusCode::URI_TOO_LONG, "the request target is too long");
pub(super) const BODY_TOO_LONG: Fault = Fault(StatusCode::PAYLOAD_TOO_LARGE, "the body is too long");

pub(super) type FieldSpace<'a> = [MaybeUninit<Header<'a>>; MAX_FIELDS];

/// What a head says about the exchange, beyond the request itself.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) len: usize,
    pub(super) keep_alive: bool,
    pub(super) expects_continue: bool,
}

/// `None` if the head is not complete yet.
#[inline(always)]
pub(super) fn parse<'f, 'b: 'f>(
    input: &'b [u8],
    space: &'f mut FieldSpace<'b>,
    limits: &Limits,
) -> Result<Option<(Request<'f>, Terms)>, Fault> {
    let mut parsed = httparse::Request::new(&mut []);
    let status = parsed.parse_with_uninit_headers(&input[..input.len().min(limits.head)], space);
    let (method, target) = (parsed.method.unwrap_or_default(), parsed.path.unwrap_or_default());
    if parsed.path.map_or_else(|| unfinished_target_len(input, parsed.method, limits), str::len) > limits.target {
        return Err(TARGET_TOO_LONG);
    }
    let len = match status {
        Ok(Status::Complete(len)) => len,
        Ok(Status::Partial) => return if input.len() < limits.head { Ok(None) } else { Err(HEAD_TOO_LONG) },
        Err(httparse::Error::TooManyHeaders) => return Err(TOO_MANY_FIELDS),
        Err(httparse::Error::Version) => return Err(bad("this server speaks HTTP/1.0 and HTTP/1.1")),
        Err(_) => return Err(bad("the request's head is malformed")),
    };

    let (old, headers) = (parsed.version == Some(0), Headers(parsed.headers));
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
    let host = fields.host.or(old.then_some(b"")).ok_or(bad("there is no Host"))?;
    let method = match method {
        "GET" => Method::GET,
        _ => Method::from_bytes(method.as_bytes()).map_err(|_| bad("the method is malformed"))?,
    };
    let (mut host, mut path_and_query) = (checked_host(host)?, target);
    if !target.starts_with('/') || matches!(method, Method::CONNECT) {
        (host, path_and_query) = split_unusual_target(&method, target, host)?;
    }
    if fields.expects == Some(false) && !old {
        return Err(Fault(StatusCode::EXPECTATION_FAILED, "the only expectation is 100-continue"));
    }

    let keep_alive = !fields.close && (!old || fields.keep_alive);
    let terms = Terms { len, keep_alive, expects_continue: fields.expects.is_some() && !old && body_len != Some(0) };
    let (version, trailers) = (if old { Version::HTTP_10 } else { Version::HTTP_11 }, Headers::default());
    Ok(Some((Request { method, target, path_and_query, host, version, headers, body_len, body: &[], trailers }, terms)))
}

/// How far a target went before the input ended or broke off. If that is too far, the request would have been
/// refused had it come more slowly, so whatever follows does not count.
#[cold]
fn unfinished_target_len(input: &[u8], method: Option<&str>, limits: &Limits) -> usize {
    let Some(method) = method else { return 0 };
    let rest = input.iter().take(limits.head).skip(method.len() + 1);
    rest.take_while(|byte| byte.is_ascii_graphic() || !byte.is_ascii()).count()
}

/// The fields that the codec acts on.
#[derive(Default)]
struct Known<'a> {
    host: Option<&'a [u8]>,
    content_length: Option<u64>,
    /// Whether the last transfer coding is `chunked`.
    chunked: Option<bool>,
    codings: usize,
    close: bool,
    keep_alive: bool,
    /// Whether all that is expected is `100-continue`.
    expects: Option<bool>,
}

impl<'a> Known<'a> {
    #[inline(always)]
    fn of(headers: Headers<'a>) -> Result<Self, Fault> {
        let mut known = Self::default();
        for (name, value) in headers.iter() {
            let is = |other: &str| name.eq_ignore_ascii_case(other);
            if is("host") {
                known.host.replace(value).map_or(Ok(()), |_| Err(bad("there is more than one Host")))?;
            } else if is("content-length") {
                let len = content_length(value)?;
                if known.content_length.replace(len).is_some_and(|earlier| earlier != len) {
                    return Err(bad("there are different Content-Lengths"));
                }
            } else if is("connection") {
                known.close |= list(value).any(|option| option.eq_ignore_ascii_case(b"close"));
                known.keep_alive |= list(value).any(|option| option.eq_ignore_ascii_case(b"keep-alive"));
            } else if is("transfer-encoding") {
                known.add_codings(value)?;
            } else if is("expect") {
                known.expects = Some(known.expects != Some(false) && value.eq_ignore_ascii_case(b"100-continue"));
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

/// Rust's own parsing would take a leading `+`.
fn content_length(value: &[u8]) -> Result<u64, Fault> {
    let digits =
        str::from_utf8(value).ok().filter(|text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()));
    digits.ok_or(bad("the Content-Length is not a number"))?.parse().map_err(|_| bad("the Content-Length is too large"))
}

/// Allows what RFC 3986 does in a host and port, so that it is safe to put back into a URL.
#[inline(always)]
fn checked_host(host: &[u8]) -> Result<&[u8], Fault> {
    const ALLOWED: [bool; 256] = super::fields::alphanumeric_or(b"-._~%!$&'()*+,;=:[]");
    host.iter().all(|&byte| ALLOWED[usize::from(byte)]).then_some(host).ok_or(bad("the host is malformed"))
}

/// The host and the path of a target that is not just a path.
#[cold]
fn split_unusual_target<'a>(method: &Method, target: &'a str, host: &'a [u8]) -> Result<(&'a [u8], &'a str), Fault> {
    let is_http = |scheme: &str| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    let has_port = target.rsplit_once(':').is_some_and(|(name, port)| !name.is_empty() && port.parse::<u16>().is_ok());
    let (host, path) = match target.split_once("://") {
        _ if method == Method::OPTIONS && target == "*" => return Ok((host, target)),
        _ if method == Method::CONNECT => (if has_port { target } else { "" }, target),
        Some((scheme, rest)) if is_http(scheme) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
        _ => ("", ""),
    };
    if host.is_empty() {
        Err(bad("the request target is malformed"))
    } else {
        Ok((checked_host(host.as_bytes())?, path))
    }
}
