//! Responses as the handler writes them.

use smallvec::SmallVec;

use super::{StatusCode, list};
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
            Self::Response(Response { fields, body: Content::Full(data), .. }) => fields.text.len() + data.len(),
            Self::Response(Response { fields, .. }) | Self::End(fields) => fields.text.len(),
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
    pub fn plain(status: StatusCode) -> Self {
        Self::new(status).text(format!("{status}\n"))
    }

    /// [Adds](Fields::with) a header field.
    #[inline(always)]
    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.fields.add(name, value.as_ref());
        self
    }

    /// Sets the body.
    #[inline(always)]
    pub fn body(mut self, body: impl Into<Payload<'a>>) -> Self {
        self.body = Content::Full(body.into());
        self
    }

    /// Sets the body, as plain UTF-8 text that no browser takes for markup.
    pub fn text(self, body: impl Into<Payload<'a>>) -> Self {
        self.header("Content-Type", "text/plain; charset=utf-8").header("X-Content-Type-Options", "nosniff").body(body)
    }

    /// Sets the body to part of a file.
    pub fn file(self, region: FileRegion) -> Self {
        Self { body: Content::File(region), ..self }
    }

    /// Says that the body follows as [`Reply::chunk`]s and a [`Reply::end`]. Without a length it is chunked,
    /// or for an HTTP/1.0 client ended by a close.
    ///
    /// For HEAD the chunks are dropped, so write the end at once. Past 1 MiB of them the channel closes.
    pub fn stream(self, len: impl Into<Option<u64>>) -> Self {
        Self { body: Content::Stream(len.into()), ..self }
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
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

/// Header or trailer fields to send.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Fields {
    /// The lines as they are sent.
    pub(super) text: SmallVec<[u8; 96]>,
    pub(super) invalid: bool,
    pub(super) has_date: bool,
    pub(super) closes: bool,
}

impl Fields {
    /// Adds a field. If the name is no token, or the value has a control character such as CR or LF, writing
    /// the reply is an error, so no value can add a line of its own.
    ///
    /// `Content-Length` and `Transfer-Encoding` are the codec's, and are ignored here. `Connection: close`
    /// closes the channel after the response.
    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.add(name, value.as_ref());
        self
    }

    /// Inlined, so that for literal arguments the checks are made by the compiler.
    #[inline(always)]
    fn add(&mut self, name: &str, value: &[u8]) {
        const TOKEN: [bool; 256] = alphanumeric_or(b"!#$%&'*+-.^_`|~");
        let bad_name = name.bytes().fold(name.is_empty(), |bad, byte| bad | !TOKEN[usize::from(byte)]);
        self.invalid |= value.iter().fold(bad_name, |bad, &byte| bad | (byte.is_ascii_control() & (byte != b'\t')));
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        self.has_date |= is("date");
        if is("connection") && list(value).any(|option| option.eq_ignore_ascii_case(b"close")) {
            self.closes = true;
        } else if !is("content-length") && !is("transfer-encoding") {
            // A short line is put together first, so that a literal one is a single constant to append.
            let (pieces, mut short) = ([name.as_bytes(), b": ", value, b"\r\n"], [0; 64]);
            let Some(line) = short.get_mut(..name.len() + value.len() + 4) else {
                return pieces.into_iter().for_each(|piece| self.text.extend_from_slice(piece));
            };
            let mut rest = &mut *line;
            for piece in pieces {
                rest.split_off_mut(..piece.len()).into_iter().for_each(|place| place.copy_from_slice(piece));
            }
            match self.text.is_empty() {
                true => self.text = SmallVec::from_slice(line),
                false => self.text.extend_from_slice(line),
            }
        }
    }
}

/// Which bytes are ASCII letters, digits, or among `others`.
pub(super) const fn alphanumeric_or(others: &[u8]) -> [bool; 256] {
    let (mut table, mut index) = ([false; 256], 0);
    while index < table.len() {
        table[index] |= (index as u8).is_ascii_alphanumeric();
        if index < others.len() {
            table[others[index] as usize] = true;
        }
        index += 1;
    }
    table
}
