//! What a request's head means. httparse checks only its syntax.

use std::mem::MaybeUninit;

use httparse::{Header, Status};

use super::decoder::Limits;
use super::terms::{Terms, is_named};
use super::{Fault, Headers, Method, Request, StatusCode, Version, bad};

/// Browsers send about 20, and proxies add a dozen.
pub(super) const MAX_FIELDS: usize = 128;

pub(super) const TOO_MANY_FIELDS: Fault =
    Fault(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "there are too many header fields");
pub(super) const HEAD_TOO_LONG: Fault =
    Fault(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "the header fields are too long");
const TARGET_TOO_LONG: Fault = Fault(StatusCode::URI_TOO_LONG, "the request target is too long");
pub(super) const BODY_TOO_LONG: Fault = Fault(StatusCode::PAYLOAD_TOO_LARGE, "the body is too long");

/// What a request borrows besides its input.
pub(super) struct Space<'a> {
    fields: [MaybeUninit<Header<'a>>; MAX_FIELDS],
    method: Option<Method>,
}

impl Space<'_> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { fields: [const { MaybeUninit::uninit() }; MAX_FIELDS], method: None }
    }
}

/// A whole head.
pub(super) struct Head<'a> {
    pub(super) request: Request<'a>,
    pub(super) terms: Terms,
    pub(super) len: usize,
}

/// `None` if the head is not complete yet.
#[inline(always)]
pub(super) fn parse<'f, 'b: 'f>(
    input: &'b [u8],
    space: &'f mut Space<'b>,
    limits: &Limits,
) -> Result<Option<Head<'f>>, Fault> {
    let Some(Syntax { len, method, target, old, headers }) = syntax(input, &mut space.fields, limits)? else {
        return Ok(None);
    };
    let (mut host, mut has_terms) = (None, old);
    for (name, value) in headers.iter() {
        if !is_named(name, "host") {
            has_terms = has_terms || Terms::are_set_by(name);
        } else if host.replace(value).is_some() {
            return Err(bad("there is more than one Host"));
        }
    }
    let Some(host) = host.or(old.then_some(b"")) else { return Err(bad("there is no Host")) };
    let method = if method == "GET" { &Method::GET } else { other_method(method, &mut space.method)? };
    let (mut host, mut path_and_query) = (checked_host(host)?, target);
    if !target.starts_with('/') || matches!(*method, Method::CONNECT) {
        (host, path_and_query) = split_unusual_target(method, target, host)?;
    }
    let (terms, body_len) = if has_terms { Terms::of(headers, old, limits)? } else { (Terms::USUAL, Some(0)) };

    let (version, trailers) = (if old { Version::HTTP_10 } else { Version::HTTP_11 }, Headers::default());
    let request = Request { method, target, path_and_query, host, version, headers, body_len, body: &[], trailers };
    Ok(Some(Head { request, terms, len }))
}

struct Syntax<'a> {
    len: usize,
    method: &'a str,
    target: &'a str,
    /// Whether it is HTTP/1.0.
    old: bool,
    headers: Headers<'a>,
}

/// As httparse's only caller, this gets it inlined.
#[inline(never)]
fn syntax<'f, 'b: 'f>(
    input: &'b [u8],
    fields: &'f mut [MaybeUninit<Header<'b>>; MAX_FIELDS],
    limits: &Limits,
) -> Result<Option<Syntax<'f>>, Fault> {
    let mut parsed = httparse::Request::new(&mut []);
    let status = parsed.parse_with_uninit_headers(&input[..input.len().min(limits.head)], fields);
    match (status, parsed.method, parsed.path) {
        (Ok(Status::Complete(len)), Some(method), Some(target)) if target.len() <= limits.target => {
            Ok(Some(Syntax { len, method, target, old: parsed.version == Some(0), headers: Headers(parsed.headers) }))
        }
        (status, method, target) => fault(input, status.err(), method, target, limits).map_or(Ok(None), Err),
    }
}

/// What is wrong with a head that was not taken, unless it is only unfinished.
#[cold]
fn fault(
    input: &[u8],
    error: Option<httparse::Error>,
    method: Option<&str>,
    target: Option<&str>,
    limits: &Limits,
) -> Option<Fault> {
    match error {
        _ if target.map_or_else(|| unfinished_target_len(input, method, limits), str::len) > limits.target => {
            Some(TARGET_TOO_LONG)
        }
        None => (input.len() >= limits.head).then_some(HEAD_TOO_LONG),
        Some(httparse::Error::TooManyHeaders) => Some(TOO_MANY_FIELDS),
        Some(httparse::Error::Version) => Some(bad("this server speaks HTTP/1.0 and HTTP/1.1")),
        Some(_) => Some(bad("the request's head is malformed")),
    }
}

fn other_method<'a>(name: &str, place: &'a mut Option<Method>) -> Result<&'a Method, Fault> {
    Ok(place.insert(name.parse().map_err(|_| bad("the method is malformed"))?))
}

/// How far a target went before the input ended or broke off. If that is too far, the request would have been
/// refused had it come more slowly, so whatever follows does not count.
fn unfinished_target_len(input: &[u8], method: Option<&str>, limits: &Limits) -> usize {
    let Some(method) = method else { return 0 };
    let rest = input.iter().take(limits.head).skip(method.len() + 1);
    rest.take_while(|byte| byte.is_ascii_graphic() || !byte.is_ascii()).count()
}

/// Allows what RFC 3986 does in a host and port, so that it is safe to put back into a URL.
#[inline(always)]
fn checked_host(host: &[u8]) -> Result<&[u8], Fault> {
    const ALLOWED: [bool; 256] = super::fields::alphanumeric_or(b"-._~%!$&'()*+,;=:[]");
    let is_allowed = host.iter().fold(true, |all, &byte| all & ALLOWED[usize::from(byte)]);
    if is_allowed { Ok(host) } else { Err(bad("the host is malformed")) }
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
