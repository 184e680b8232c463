//! A plain reader of HTTP messages. It finds where they end and judges nothing.

pub type Fields = Vec<(String, Vec<u8>)>;

#[derive(Debug, PartialEq)]
pub struct Message {
    /// A request's method and target, or a response's status.
    pub start: String,
    pub headers: Fields,
    pub body: Vec<u8>,
    pub trailers: Fields,
}

impl Message {
    /// Takes a request off the front of `bytes`.
    pub fn request(bytes: &mut &[u8]) -> Option<Self> {
        let mut head = httparse::Request::new(&mut []);
        let space = &mut [std::mem::MaybeUninit::uninit(); 256];
        let httparse::Status::Complete(len) = head.parse_with_uninit_headers(bytes, space).ok()? else { return None };
        bytes.split_off(..len)?;
        Self::head(format!("{} {}", head.method?, head.path?), head.headers).with_body(bytes)
    }

    /// Takes a final response off the front of `bytes`. Its date is left out, since that is the wall clock's.
    pub fn response(bytes: &mut &[u8], head_only: bool) -> Option<Self> {
        *bytes = bytes.strip_prefix(b"HTTP/1.1 100 Continue\r\n\r\n").unwrap_or(bytes);
        let space = &mut [httparse::EMPTY_HEADER; 16];
        let mut head = httparse::Response::new(space);
        let httparse::Status::Complete(len) = head.parse(bytes).ok()? else { return None };
        bytes.split_off(..len)?;
        let mut response = Self::head(head.code?.to_string(), head.headers);
        response.headers.retain(|(name, _)| name != "Date");
        if head_only { Some(response) } else { response.with_body(bytes) }
    }

    pub fn header(&self, name: &str) -> Option<String> {
        let (_, value) = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(String::from_utf8_lossy(value).into_owned())
    }

    fn head(start: String, headers: &[httparse::Header]) -> Self {
        Self { start, headers: own(headers), body: Vec::new(), trailers: Vec::new() }
    }

    fn with_body(mut self, bytes: &mut &[u8]) -> Option<Self> {
        if self.header("transfer-encoding").is_none() {
            let len = self.header("content-length").map_or(Some(0), |len| len.parse().ok())?;
            self.body.extend(bytes.split_off(..len)?);
            return Some(self);
        }
        loop {
            let line = bytes.split_off(..memchr::memmem::find(bytes, b"\r\n")? + 2)?;
            let digits = line.split(|&byte| byte == b';').next()?.trim_ascii_end();
            let len = usize::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            if len == 0 {
                break;
            }
            self.body.extend(bytes.split_off(..len)?);
            *bytes = bytes.strip_prefix(b"\r\n")?;
        }
        let space = &mut [httparse::EMPTY_HEADER; 256];
        let httparse::Status::Complete((len, fields)) = httparse::parse_headers(bytes, space).ok()? else {
            return None;
        };
        bytes.split_off(..len)?;
        Some(Self { trailers: own(fields), ..self })
    }
}

fn own(fields: &[httparse::Header]) -> Fields {
    fields.iter().map(|field| (field.name.to_owned(), field.value.to_vec())).collect()
}
