//! Which file a request asks for, and on what conditions.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use eddyline::codec::http::{Method, Request};
use httpdate::HttpDate;

/// What a job needs of a request.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FileRequest {
    /// The whole path as it was sent, and how much of it is the route.
    pub(super) path: String,
    prefix_len: usize,
    pub(super) query: Option<String>,
    range: Option<String>,
    if_range: Option<String>,
    if_match: Option<String>,
    if_unmodified_since: Option<HttpDate>,
    if_none_match: Option<String>,
    if_modified_since: Option<HttpDate>,
}

impl FileRequest {
    pub(crate) fn new(request: &Request, prefix: &str) -> Self {
        // Several lines of one field mean the same as one list.
        let header = |name| {
            let lines: Vec<_> = request.headers().get_all(name).map(String::from_utf8_lossy).collect();
            (!lines.is_empty()).then(|| lines.join(","))
        };
        let date = |name| header(name)?.parse().ok();
        Self {
            path: request.path().to_owned(),
            prefix_len: prefix.len(),
            query: request.query().map(str::to_owned),
            range: header("range").filter(|_| request.method() == Method::GET),
            if_range: header("if-range"),
            if_match: header("if-match"),
            if_unmodified_since: date("if-unmodified-since"),
            if_none_match: header("if-none-match"),
            if_modified_since: date("if-modified-since"),
        }
    }

    /// `None` if any part of it is hidden, which includes `..`.
    pub(super) fn relative_path(&self) -> Option<PathBuf> {
        let decoded: Vec<u8> = percent_encoding::percent_decode_str(&self.path[self.prefix_len..]).collect();
        let names = decoded.split(|&byte| byte == b'/').filter(|name| !name.is_empty());
        names.map(|name| (name[0] != b'.' && !name.contains(&0)).then(|| OsStr::from_bytes(name))).collect()
    }

    /// A download that resumes with one of these conditions must not get the rest of another file.
    pub(super) fn has_changed(&self, tag: &str, modified: HttpDate) -> bool {
        match &self.if_match {
            Some(tags) => !tags.split(',').map(str::trim).any(|other| other == "*" || other == tag),
            None => self.if_unmodified_since.is_some_and(|since| modified > since),
        }
    }

    pub(super) fn is_cached(&self, tag: &str, modified: HttpDate) -> bool {
        match &self.if_none_match {
            Some(tags) => {
                tags.split(',').map(str::trim).any(|other| other == "*" || other.trim_start_matches("W/") == tag)
            }
            None => self.if_modified_since.is_some_and(|since| modified <= since),
        }
    }

    /// The one range that was asked for, which may be empty. A request for several, or a malformed one,
    /// gets the whole file.
    pub(super) fn range(&self, len: u64, validators: [&str; 2]) -> Option<Range<u64>> {
        let range =
            self.range.as_ref().filter(|_| self.if_range.as_deref().is_none_or(|seen| validators.contains(&seen)))?;
        let (_, range) = range.split_once('=').filter(|(unit, _)| unit.eq_ignore_ascii_case("bytes"))?;
        let number = |text: &str| {
            (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
                .then(|| text.parse().unwrap_or(u64::MAX))
        };
        Some(match range.trim().split_once('-')? {
            ("", suffix) => len.saturating_sub(number(suffix)?)..len,
            (first, "") => number(first)?..len,
            (first, last) => {
                number(first).filter(|&first| Some(first) <= number(last))?..len.min(number(last)?.saturating_add(1))
            }
        })
    }
}
