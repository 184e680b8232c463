//! What a request's head means. httparse checks only its syntax.

use std::hint::cold_path;
use std::mem::MaybeUninit;

use httparse::{Header, Status};

use super::decoder::Limits;
use super::terms::{Terms, is_named};
use super::{Fault, Headers, Method, StatusCode, bad};
use crate::support::both_ends;

/// Browsers send about 20, and proxies add a dozen.
pub(super) const MAX_FIELDS: usize = 128;

pub(super) const TOO_MANY_FIELDS: Fault =
    Fault(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "there are too many header fields");
pub(super) const HEAD_TOO_LONG: Fault =
    Fault(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "the header fields are too long");
const TARGET_TOO_LONG: Fault = Fault(StatusCode::URI_TOO_LONG, "the request target is too long");
pub(super) const BODY_TOO_LONG: Fault = Fault(StatusCode::PAYLOAD_TOO_LARGE, "the body is too long");

/// What a request borrows besides its input.
// The fields take exactly 4 KiB. Behind them, the head's addresses would look to the processor like theirs.
#[repr(C)]
pub(super) struct Space<'a> {
    method: Option<Method>,
    head: MaybeUninit<Head<'a>>,
    fields: [MaybeUninit<Header<'a>>; MAX_FIELDS],
}

impl Space<'_> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { fields: [const { MaybeUninit::uninit() }; MAX_FIELDS], method: None, head: MaybeUninit::uninit() }
    }
}

/// A whole head.
#[derive(Debug)]
pub(super) struct Head<'a> {
    pub(super) method: &'a Method,
    pub(super) target: &'a str,
    /// The target without the scheme and host of an absolute one.
    pub(super) path_and_query: &'a str,
    /// Checked to be ASCII.
    pub(super) host: &'a [u8],
    pub(super) headers: Headers<'a>,
    pub(super) body_len: Option<u64>,
    pub(super) terms: Terms,
    pub(super) len: usize,
}

/// `None` if the head is not complete yet. As httparse's only caller, this gets it inlined.
#[inline(never)]
pub(super) fn parse<'a>(
    input: &'a [u8],
    space: &'a mut Space<'a>,
    limits: &Limits,
) -> Result<Option<&'a Head<'a>>, Fault> {
    let mut parsed = httparse::Request::new(&mut []);
    let status = parsed.parse_with_uninit_headers(&input[..input.len().min(limits.head)], &mut space.fields);
    let Ok(Status::Complete(len)) = status else {
        return fault(input, status.err(), parsed.method, parsed.path, limits).map_or(Ok(None), Err);
    };
    let (method, target) = (parsed.method.unwrap_or_default(), parsed.path.unwrap_or_default());
    if target.len() > limits.target {
        cold_path();
        return Err(TARGET_TOO_LONG);
    }
    let (headers, old) = (Headers(parsed.headers), parsed.version == Some(0));
    let (mut host, mut has_terms) = (None, old);
    for (name, value) in headers.iter() {
        if !is_named(name, "host") {
            has_terms = has_terms || Terms::may_be_set_by(name);
        } else if host.replace(value).is_some() {
            return Err(bad("there is more than one Host"));
        }
    }
    let Some(host) = host.or(old.then_some(b"")) else { return Err(bad("there is no Host")) };
    let (host, body_len, terms) = (checked_host(host)?, Some(0), Terms::empty());

    // It begins as the usual head, and is amended where it differs.
    let head = Head { method: &Method::GET, target, path_and_query: target, host, headers, body_len, terms, len };
    let head = space.head.write(head);
    if method != "GET" {
        head.amend_method(method, &mut space.method)?;
    }
    if !target.starts_with('/') || head.terms.contains(Terms::TUNNEL) {
        head.amend_target()?;
    }
    if has_terms {
        head.amend_terms(old, limits)?;
    }
    Ok(Some(head))
}

impl<'a> Head<'a> {
    #[inline(never)]
    fn amend_method(&mut self, name: &str, place: &'a mut Option<Method>) -> Result<(), Fault> {
        self.method = place.insert(name.parse().map_err(|_| bad("the method is malformed"))?);
        self.terms |= Terms::of_method(self.method);
        Ok(())
    }

    /// Finds the host and the path in a target that is not just a path.
    #[cold]
    fn amend_target(&mut self) -> Result<(), Fault> {
        let Self { method, target, .. } = *self;
        let is_http = |scheme: &str| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
        let has_port =
            target.rsplit_once(':').is_some_and(|(name, port)| !name.is_empty() && port.parse::<u16>().is_ok());
        let (host, path) = match target.split_once("://") {
            _ if method == Method::OPTIONS && target == "*" => return Ok(()),
            _ if method == Method::CONNECT => (if has_port { target } else { "" }, target),
            Some((scheme, rest)) if is_http(scheme) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
            _ => ("", ""),
        };
        if host.is_empty() {
            return Err(bad("the request target is malformed"));
        }
        (self.host, self.path_and_query) = (checked_host(host.as_bytes())?, path);
        Ok(())
    }

    #[inline(never)]
    fn amend_terms(&mut self, old: bool, limits: &Limits) -> Result<(), Fault> {
        let (terms, body_len) = Terms::of_fields(self.headers, old, limits)?;
        (self.terms, self.body_len) = (self.terms | terms, body_len);
        Ok(())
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
    let is_allowed = is_usual_host(host) || host.iter().all(|&byte| ALLOWED[usize::from(byte)]);
    if is_allowed { Ok(host) } else { Err(bad("the host is malformed")) }
}

/// Whether it is 8 to 32 small letters, digits, dots, hyphens and colons, which takes a few vector instructions.
#[inline(always)]
fn is_usual_host(host: &[u8]) -> bool {
    let is_in = |byte: u8, first: u8, last: u8| byte.wrapping_sub(first) <= last - first;
    let is_usual = |byte| is_in(byte, b'a', b'z') | is_in(byte, b'0', b':') | is_in(byte, b'-', b'.');
    let are_usual = |bytes: &[u8; 16]| bytes.iter().fold(true, |all, &byte| all & is_usual(byte));
    match host.first_chunk().zip(host.last_chunk()) {
        None => both_ends(host).is_some_and(|ends| are_usual(&ends)),
        Some((first, last)) => host.len() <= 32 && are_usual(first) && are_usual(last),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_forbidden_byte_is_found_at_every_place_in_a_host_of_any_length() {
        for len in 0..40 {
            for at in 0..=len {
                let host: Vec<_> = (0..len).map(|index| if index == at { b'/' } else { b'a' }).collect();
                assert_eq!(super::checked_host(&host).is_ok(), at == len, "{}", host.escape_ascii());
            }
        }
    }

    #[test]
    fn a_long_host_allows_the_same_bytes_as_a_short_one() {
        for byte in 0..=u8::MAX {
            let verdicts = [1, 12, 24, 40].map(|len| super::checked_host(&vec![byte; len]).is_ok());
            assert_eq!(verdicts, [verdicts[0]; 4], "{byte:#x}");
        }
    }
}
