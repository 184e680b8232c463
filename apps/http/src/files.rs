//! Static files. All of this blocks, so it runs on a pool.

mod request;

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use eddyline::codec::http::{Response, StatusCode};
use eddyline::{Bytes, Error, FileRegion};
use httpdate::HttpDate;
pub(crate) use request::FileRequest;

/// A smaller body is read at once, so that it leaves in one packet with its head and holds no descriptor.
const SENT_FROM_DISK: u64 = 32 * 1024;

/// How many answers a thread keeps for the requests that wait behind them.
const MAX_SHARED: usize = 32;

/// One pool thread's view of a folder.
pub(crate) struct Files {
    /// The system resolves every path beneath it, so neither `..` nor a symlink leads out.
    root: Dir,
    /// Answers that were read from the disk after `since`. A request that had arrived by then gets the
    /// same one, so a popular file is read once for all who wait, and nobody gets a stale copy.
    shared: HashMap<FileRequest, Response<'static>>,
    since: Instant,
}

impl Files {
    pub(crate) fn open(root: &Path) -> eddyline::Result<Self> {
        let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())
            .map_err(|error| Error::other(format!("cannot open {}: {error}", root.display())))?;
        Ok(Self { root, shared: HashMap::new(), since: Instant::now() })
    }

    pub(crate) fn respond(&mut self, request: FileRequest, arrived: Instant) -> Response<'static> {
        if arrived >= self.since {
            self.shared.clear();
            self.since = Instant::now();
        } else if let Some(response) = self.shared.get(&request) {
            return response.clone();
        }
        self.read(request).unwrap_or_else(|error| {
            let ours = matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EIO));
            Response::plain(if ours { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::NOT_FOUND })
        })
    }

    fn read(&mut self, request: FileRequest) -> io::Result<Response<'static>> {
        let (path, file) = self.find(&request)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() && !request.path.ends_with('/') {
            // So that the relative links in its index resolve inside it.
            let query = request.query.as_ref().map_or_else(String::new, |query| format!("?{query}"));
            let place = format!("{}/{query}", request.path);
            return Ok(Response::plain(StatusCode::MOVED_PERMANENTLY).header("Location", place));
        }
        if !metadata.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        let response = serve(&request, &path, file, &metadata)?;
        if metadata.len() < SENT_FROM_DISK && self.shared.len() < MAX_SHARED {
            self.shared.insert(request, response.clone());
        }
        Ok(response)
    }

    fn find(&self, request: &FileRequest) -> io::Result<(PathBuf, File)> {
        let mut path = request.relative_path().ok_or(ErrorKind::NotFound)?;
        if request.path.ends_with('/') {
            path.push("index.html");
        }
        // Without `O_NONBLOCK`, opening a named pipe would wait for a writer.
        let options = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).clone();
        let file = self.root.open_with(if path.as_os_str().is_empty() { Path::new(".") } else { &path }, &options)?;
        Ok((path, file.into_std()))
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
    file.read_exact_at(&mut body, range.start).map(|()| response.body(Bytes::from(body)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use eddyline::Codec;
    use eddyline::codec::http::Http;

    use super::*;

    #[test]
    fn an_answer_is_shared_only_with_requests_that_arrived_before_it_was_read() -> eddyline::Result {
        let folder = tempfile::tempdir()?;
        let (mut files, path) = (Files::open(folder.path())?, folder.path().join("a"));
        let mut status = |arrived| {
            let (mut head, mut status) = (*b"GET /a HTTP/1.0\r\n\r\n", None);
            let respond = |_: &mut _, request: eddyline::codec::http::Request| {
                status = Some(files.respond(FileRequest::new(&request, ""), arrived).status());
            };
            Http::new().decode(&mut head, respond).map(|_| status)
        };
        fs::write(&path, "text")?;
        let together = Instant::now();
        assert_eq!(status(together)?, Some(StatusCode::OK));
        fs::remove_file(&path)?;
        assert_eq!(status(together - std::time::Duration::from_nanos(1))?, Some(StatusCode::OK));
        assert_eq!(status(Instant::now())?, Some(StatusCode::NOT_FOUND));
        Ok(())
    }
}
