//! Requests as the handler sees them.

use super::head::Head;
use super::terms::Terms;
use super::{Method, Version, list};
use crate::support::find_near;
use crate::{Error, Result};

/// A request, borrowed from the read buffer.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub(super) head: &'a Head<'a>,
    pub(super) body: &'a [u8],
    pub(super) trailers: Headers<'a>,
}

impl<'a> Request<'a> {
    #[inline]
    pub(super) fn new(head: &'a Head<'a>, body: &'a [u8]) -> Self {
        Self { head, body, trailers: Headers::default() }
    }

    /// The method.
    #[inline]
    pub fn method(&self) -> &Method {
        self.head.method
    }

    /// The request target, exactly as it was sent.
    pub fn target(&self) -> &'a str {
        self.head.target
    }

    /// The target's path, still percent-encoded, also when the target is a whole URL.
    #[inline(always)]
    pub fn path(&self) -> &'a str {
        let end = find_near(b'?', self.head.path_and_query.as_bytes()).unwrap_or(self.head.path_and_query.len());
        if end == 0 { "/" } else { &self.head.path_and_query[..end] }
    }

    /// What follows the `?`, still percent-encoded.
    pub fn query(&self) -> Option<&'a str> {
        self.head.path_and_query.split_once('?').map(|(_, query)| query)
    }

    /// The host and any port, from an absolute target or else from `Host`. HTTP/1.0 may have neither.
    pub fn host(&self) -> &'a str {
        str::from_utf8(self.head.host).unwrap_or_default()
    }

    /// HTTP/1.0 or HTTP/1.1.
    pub fn version(&self) -> Version {
        if self.head.terms.contains(Terms::OLD_CLIENT) { Version::HTTP_10 } else { Version::HTTP_11 }
    }

    /// The header fields.
    pub fn headers(&self) -> Headers<'a> {
        self.head.headers
    }

    /// The body, with any chunking undone. It is empty in a [`Part::Head`].
    pub fn body(&self) -> &'a [u8] {
        self.body
    }

    /// The length of the body, unless it is chunked.
    pub fn content_length(&self) -> Option<u64> {
        self.head.body_len
    }

    /// Whether a body was announced. If so, [`Part::Body`]s follow a [`Part::Head`].
    #[inline]
    pub fn has_body(&self) -> bool {
        self.head.body_len != Some(0)
    }

    /// The fields after a chunked body. They are kept apart from the headers, as they must be.
    pub fn trailers(&self) -> Headers<'a> {
        self.trailers
    }

    /// A copy that borrows nothing.
    pub fn to_owned(&self) -> OwnedRequest {
        let own = |fields: Headers<'_>| fields.iter().map(|(name, value)| (name.to_owned(), value.to_vec())).collect();
        OwnedRequest {
            method: self.head.method.clone(),
            target: self.head.target.to_owned(),
            path: self.path().to_owned(),
            version: self.version(),
            headers: own(self.head.headers),
            body: self.body.to_vec(),
            trailers: own(self.trailers),
        }
    }
}

/// Header or trailer fields, in the order that they were sent. Names match in any letter case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Headers<'a>(pub(super) &'a [httparse::Header<'a>]);

impl<'a> Headers<'a> {
    /// Every name and value.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        self.0.iter().map(|field| (field.name, field.value))
    }

    /// Every value of `name`.
    pub fn get_all(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The first value of `name`.
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        self.get_all(name).next()
    }

    /// The first value of `name`, if it is UTF-8.
    pub fn text(self, name: &str) -> Option<&'a str> {
        str::from_utf8(self.get(name)?).ok()
    }

    /// Whether the comma-separated values of `name` include `token`, in any letter case.
    pub fn has_token(self, name: &str, token: &str) -> bool {
        self.items(name).any(|item| item.eq_ignore_ascii_case(token.as_bytes()))
    }

    pub(crate) fn items(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.get_all(name).flat_map(list)
    }
}

/// A piece of a request, from [`Http::streaming`](super::Http::streaming).
#[derive(Clone, Debug)]
pub enum Part<'a> {
    /// All of a request but its body. The response may begin now.
    Head(Request<'a>),
    /// The next piece of the body. They keep coming even if the response is already complete.
    Body(BodyPart<'a>),
}

/// A piece of a request's body.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BodyPart<'a> {
    /// The bytes, with any chunking undone. The last piece may have none.
    pub data: &'a [u8],
    /// Whether this ends the body.
    pub is_last: bool,
    /// With the last piece, any fields that followed a chunked body.
    pub trailers: Headers<'a>,
}

/// A request that can go to another thread. `try_into` makes an `http::Request` of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OwnedRequest {
    /// See [`Request::method`].
    pub method: Method,
    /// See [`Request::target`].
    pub target: String,
    /// See [`Request::path`].
    pub path: String,
    /// See [`Request::version`].
    pub version: Version,
    /// See [`Request::headers`].
    pub headers: Vec<(String, Vec<u8>)>,
    /// See [`Request::body`].
    pub body: Vec<u8>,
    /// See [`Request::trailers`].
    pub trailers: Vec<(String, Vec<u8>)>,
}

impl TryFrom<OwnedRequest> for http::Request<Vec<u8>> {
    type Error = Error;

    /// It fails for a target that `http::Uri` rejects. Trailers are left out.
    fn try_from(request: OwnedRequest) -> Result<Self> {
        let start = http::Request::builder().method(request.method).uri(request.target).version(request.version);
        let head = request.headers.into_iter().fold(start, |head, (name, value)| head.header(name, value));
        head.body(request.body).map_err(|error| Error::malformed(error.to_string()))
    }
}

impl TryFrom<Request<'_>> for http::Request<Vec<u8>> {
    type Error = Error;

    fn try_from(request: Request<'_>) -> Result<Self> {
        request.to_owned().try_into()
    }
}
