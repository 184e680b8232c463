//! Responses as the handler writes them.

use super::{Fields, StatusCode};
use crate::{FileRegion, Payload};

/// What a handler writes: a [`Response`], then for a [streamed](Response::stream) one its chunks and its end.
#[derive(Clone, Debug)]
pub enum Reply<'a> {
    /// A response, or the head of a streamed one.
    Response(Response<'a>),
    /// The next bytes of a streamed body.
    Chunk(Payload<'a>),
    /// The end of a streamed body, with its trailers. They are sent only if the body is chunked.
    End(Fields),
}

impl<'a> Reply<'a> {
    /// The next bytes of a streamed body.
    pub fn chunk(data: impl Into<Payload<'a>>) -> Self {
        Self::Chunk(data.into())
    }

    /// The end of a streamed body.
    pub fn end() -> Self {
        Self::End(Fields::default())
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Response(Response { fields, body: Content::Full(data), .. }) => fields.len() + data.len(),
            Self::Response(Response { fields, .. }) | Self::End(fields) => fields.len(),
            Self::Chunk(data) => data.len(),
        }
    }
}

/// A status, header fields and a body. A small one allocates nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Response<'a> {
    pub(super) status: StatusCode,
    pub(super) fields: Fields,
    pub(super) body: Content<'a>,
}

#[derive(Clone, Debug)]
pub(super) enum Content<'a> {
    Full(Payload<'a>),
    File(FileRegion),
    Stream(Option<u64>),
}

impl Content<'_> {
    #[inline(always)]
    pub(super) fn len(&self) -> Option<u64> {
        match self {
            Self::Full(data) => Some(data.len() as u64),
            Self::File(region) => Some(region.len()),
            Self::Stream(len) => *len,
        }
    }
}

impl<'a> Response<'a> {
    /// A response with no body yet.
    #[inline(always)]
    pub fn new(status: StatusCode) -> Self {
        Self { status, fields: Fields::default(), body: Content::Full(Payload::default()) }
    }

    /// The same, with 200.
    #[inline(always)]
    pub fn ok() -> Self {
        Self::new(StatusCode::OK)
    }

    /// A response whose body is the name of its status.
    #[inline(never)]
    pub fn plain(status: StatusCode) -> Self {
        Self::new(status).text(format!("{status}\n"))
    }

    /// [Adds](Fields::with) a header field.
    #[inline(always)]
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let Self { status, fields, body } = self;
        Self { status, fields: fields.with(name, value), body }
    }

    /// Sets the body.
    #[inline(always)]
    pub fn body(self, body: impl Into<Payload<'a>>) -> Self {
        self.with_content(Content::Full(body.into()))
    }

    /// Sets the body, as plain UTF-8 text that no browser takes for markup.
    #[inline(always)]
    pub fn text(self, body: impl Into<Payload<'a>>) -> Self {
        self.header("Content-Type", "text/plain; charset=utf-8").header("X-Content-Type-Options", "nosniff").body(body)
    }

    /// Sets the body to part of a file.
    pub fn file(self, region: FileRegion) -> Self {
        self.with_content(Content::File(region))
    }

    /// Says that the body follows as [`Reply::chunk`]s and a [`Reply::end`]. Without a length it is chunked,
    /// or for an HTTP/1.0 client ended by a close.
    ///
    /// For HEAD the chunks are dropped, so write the end at once. Past 1 MiB of them the channel closes.
    pub fn stream(self, len: impl Into<Option<u64>>) -> Self {
        self.with_content(Content::Stream(len.into()))
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// Dropping the old body in place would pin the whole response to memory, and each move would be a copy.
    #[inline(always)]
    fn with_content(self, body: Content<'a>) -> Self {
        let Self { status, fields, body: _old } = self;
        Self { status, fields, body }
    }
}

impl<'a> From<Response<'a>> for Reply<'a> {
    #[inline(always)]
    fn from(response: Response<'a>) -> Self {
        Self::Response(response)
    }
}

impl<'a, B: Into<Payload<'a>>> From<http::Response<B>> for Response<'a> {
    fn from(response: http::Response<B>) -> Self {
        let (head, body) = response.into_parts();
        head.headers
            .iter()
            .fold(Self::new(head.status).body(body), |response, (name, value)| response.header(name.as_str(), value))
    }
}

impl<'a, B: Into<Payload<'a>>> From<http::Response<B>> for Reply<'a> {
    fn from(response: http::Response<B>) -> Self {
        Self::Response(response.into())
    }
}
