//! Static files. All of this blocks, so it runs on a pool.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use eddyline::codec::http::{Method, Request, Response, StatusCode};
use eddyline::{Error, FileRegion};
use httpdate::HttpDate;

/// A smaller body is read at once, so that it leaves in one packet with its head and holds no descriptor.
const SENT_FROM_DISK: u64 = 32 * 1024;

/// A folder. The system resolves every path beneath it, so neither `..` nor a symlink leads out.
pub(crate) struct Files(Dir);

/// What a job needs of a request.
pub(crate) struct FileRequest {
    /// The whole path as it was sent, and how much of it is the route.
    path: String,
    prefix_len: usize,
    query: Option<String>,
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
    fn relative_path(&self) -> Option<PathBuf> {
        let decoded: Vec<u8> = percent_encoding::percent_decode_str(&self.path[self.prefix_len..]).collect();
        let names = decoded.split(|&byte| byte == b'/').filter(|name| !name.is_empty());
        names.map(|name| (name[0] != b'.' && !name.contains(&0)).then(|| OsStr::from_bytes(name))).collect()
    }

    /// A download that resumes with one of these conditions must not get the rest of another file.
    fn has_changed(&self, tag: &str, modified: HttpDate) -> bool {
        match &self.if_match {
            Some(tags) => !tags.split(',').map(str::trim).any(|other| other == "*" || other == tag),
            None => self.if_unmodified_since.is_some_and(|since| modified > since),
        }
    }

    fn is_cached(&self, tag: &str, modified: HttpDate) -> bool {
        match &self.if_none_match {
            Some(tags) => {
                tags.split(',').map(str::trim).any(|other| other == "*" || other.trim_start_matches("W/") == tag)
            }
            None => self.if_modified_since.is_some_and(|since| modified <= since),
        }
    }

    /// The one range that was asked for, which may be empty. A request for several, or a malformed one,
    /// gets the whole file.
    fn range(&self, len: u64, validators: [&str; 2]) -> Option<Range<u64>> {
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

impl Files {
    pub(crate) fn open(root: &Path) -> eddyline::Result<Self> {
        let opened = Dir::open_ambient_dir(root, cap_std::ambient_authority());
        opened.map(Self).map_err(|error| Error::other(format!("cannot open {}: {error}", root.display())))
    }

    pub(crate) fn respond(&self, request: &FileRequest) -> Response<'static> {
        self.try_respond(request).unwrap_or_else(|error| {
            let ours = matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EIO));
            Response::plain(if ours { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::NOT_FOUND })
        })
    }

    fn try_respond(&self, request: &FileRequest) -> io::Result<Response<'static>> {
        let mut path = request.relative_path().ok_or(ErrorKind::NotFound)?;
        if request.path.ends_with('/') {
            path.push("index.html");
        }
        // Without `O_NONBLOCK`, opening a named pipe would wait for a writer.
        let options = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).clone();
        let file =
            self.0.open_with(if path.as_os_str().is_empty() { Path::new(".") } else { &path }, &options)?.into_std();
        let metadata = file.metadata()?;
        if metadata.is_dir() && !request.path.ends_with('/') {
            // So that the relative links in its index resolve inside it.
            let query = request.query.as_ref().map_or_else(String::new, |query| format!("?{query}"));
            let place = format!("{}/{query}", request.path);
            return Ok(Response::plain(StatusCode::MOVED_PERMANENTLY).header("Location", place));
        }
        if metadata.is_file() { serve(request, &path, file, &metadata) } else { Err(ErrorKind::NotFound.into()) }
    }
}

fn serve(request: &FileRequest, path: &Path, file: File, metadata: &Metadata) -> io::Result<Response<'static>> {
    let (len, modified) = (metadata.len(), HttpDate::from(metadata.modified()?.min(SystemTime::now()).max(UNIX_EPOCH)));
    let (tag, date) = (format!("\"{:x}.{:x}-{len:x}\"", metadata.mtime(), metadata.mtime_nsec()), modified.to_string());
    let response = |status| Response::new(status).header("ETag", &tag).header("Last-Modified", &date);
    if request.has_changed(&tag, modified) {
        return Ok(Response::plain(StatusCode::PRECONDITION_FAILED));
    }
    if request.is_cached(&tag, modified) {
        return Ok(response(StatusCode::NOT_MODIFIED));
    }
    let (response, range) = match request.range(len, [&tag, &date]).filter(|_| len > 0) {
        None => (response(StatusCode::OK), 0..len),
        Some(range) if range.is_empty() => {
            return Ok(
                Response::plain(StatusCode::RANGE_NOT_SATISFIABLE).header("Content-Range", format!("bytes */{len}"))
            );
        }
        Some(range) => {
            let place = format!("bytes {}-{}/{len}", range.start, range.end - 1);
            (response(StatusCode::PARTIAL_CONTENT).header("Content-Range", place), range)
        }
    };
    let kind = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    let kind = [kind, if kind.starts_with("text/") { "; charset=utf-8" } else { "" }].concat();
    let response = response
        .header("Content-Type", kind)
        .header("X-Content-Type-Options", "nosniff")
        .header("Accept-Ranges", "bytes");

    let len = range.end - range.start;
    if len >= SENT_FROM_DISK {
        return Ok(response.file(FileRegion::new(file, range.start, len)));
    }
    let mut body = vec![0; len as usize];
    file.read_exact_at(&mut body, range.start).map(|()| response.body(body))
}
