//! Just enough of an HTTP client.

use integration::Client;

/// A request's head. `start` is the method and the target, and each of `fields` ends in CRLF.
pub(crate) fn request(start: &str, fields: &str) -> String {
    format!("{start} HTTP/1.1\r\nHost: h\r\n{fields}\r\n")
}

pub(crate) struct Response {
    pub(crate) status: u16,
    fields: Vec<String>,
    pub(crate) body: Vec<u8>,
}

impl Response {
    /// Empty if there is none.
    pub(crate) fn field(&self, name: &str) -> &str {
        self.fields.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("").trim_end()
    }

    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub(crate) trait Http {
    /// The next response, leaving its body unread.
    fn head(&mut self) -> Response;

    /// The next chunk's data, which is empty at the end.
    fn chunk(&mut self) -> Vec<u8>;

    fn response(&mut self) -> Response;

    /// Sends a [`request`], and reads its response.
    fn fetch(&mut self, start: &str, fields: &str) -> Response;
}

impl Http for Client {
    fn head(&mut self) -> Response {
        let status = self.line().strip_prefix("HTTP/1.1 ").unwrap()[..3].parse().unwrap();
        let fields = std::iter::repeat_with(|| self.line()).take_while(|line| line != "\r").collect();
        Response { status, fields, body: Vec::new() }
    }

    fn chunk(&mut self) -> Vec<u8> {
        let len = usize::from_str_radix(self.line().trim_end(), 16).unwrap();
        let data = self.receive(len);
        assert_eq!(self.line(), "\r");
        data
    }

    fn response(&mut self) -> Response {
        let head = self.head();
        let body = match head.field("Transfer-Encoding") {
            "chunked" => {
                std::iter::repeat_with(|| self.chunk()).take_while(|data| !data.is_empty()).collect::<Vec<_>>().concat()
            }
            _ => self.receive(head.field("Content-Length").parse().unwrap_or(0)),
        };
        Response { body, ..head }
    }

    fn fetch(&mut self, start: &str, fields: &str) -> Response {
        self.send(request(start, fields));
        if start.starts_with("HEAD ") { self.head() } else { self.response() }
    }
}
