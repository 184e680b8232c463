//! The opening handshake.

use data_encoding::BASE64;

use crate::codec::http::{Bodies, Http, Method, Request, Response, StatusCode, Version};
use crate::{Context, Handler, Pipeline};

/// From RFC 6455, section 1.3.
const KEY_SUFFIX: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

/// Decides which requests may become WebSockets.
///
/// A browser lets any page open a WebSocket to any server, with the user's cookies. So a request whose
/// `Origin` is not this server's own gets 403, unless that origin is allowed here.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Handshake {
    origins: Vec<String>,
    protocols: Vec<String>,
}

impl Handshake {
    /// Allows pages from this server, and clients that are not browsers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also allows pages from `origin`, such as `https://example.org`, or with `*` from anywhere.
    pub fn allow_origin(mut self, origin: impl AsRef<str>) -> Self {
        self.origins.push(origin.as_ref().trim_end_matches('/').to_owned());
        self
    }

    /// Offers a subprotocol. The first one added that the client asks for is chosen.
    pub fn protocol(mut self, name: impl Into<String>) -> Self {
        self.protocols.push(name.into());
        self
    }

    /// The subprotocol that `request` would get.
    pub fn protocol_for(&self, request: &Request<'_>) -> Option<&str> {
        // Letter case counts: a browser drops the connection unless it gets back a name that it sent.
        let is_asked =
            |name: &&str| request.headers().items("sec-websocket-protocol").any(|item| item == name.as_bytes());
        self.protocols.iter().map(String::as_str).find(is_asked)
    }

    /// Answers `request`. If that is with 101, it [upgrades](Context::upgrade) the channel to the pipeline
    /// that `pipeline` makes, and returns true. The channel keeps its idle timeouts.
    #[inline(never)]
    pub fn upgrade<B: Bodies, H: Handler<Protocol = Http<B>>, N>(
        &self,
        ctx: &mut Context<H>,
        request: &Request<'_>,
        pipeline: impl FnOnce() -> Pipeline<N>,
    ) -> bool {
        let response = self.respond(request);
        let accepted = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        ctx.write(response);
        if accepted {
            ctx.upgrade(pipeline());
        }
        accepted
    }

    /// The response to `request`: 101, or a refusal that says why.
    pub fn respond(&self, request: &Request<'_>) -> Response<'static> {
        let headers = request.headers();
        let refuse = |status, cause: &str| Response::new(status).text(format!("{status}: {cause}\n"));
        let announce =
            |response: Response<'static>| response.header("Upgrade", "websocket").header("Connection", "Upgrade");
        if !headers.has_token("upgrade", "websocket") || !headers.has_token("connection", "upgrade") {
            return announce(refuse(StatusCode::UPGRADE_REQUIRED, "this is a WebSocket endpoint"));
        }
        if request.method() != Method::GET || request.version() != Version::HTTP_11 || request.has_body() {
            return refuse(StatusCode::BAD_REQUEST, "a WebSocket opens with an HTTP/1.1 GET");
        }
        if headers.get("sec-websocket-version") != Some(b"13") {
            return announce(refuse(StatusCode::UPGRADE_REQUIRED, "the only WebSocket version is 13"))
                .header("Sec-WebSocket-Version", "13");
        }
        let Some(key) =
            headers.get("sec-websocket-key").filter(|key| BASE64.decode(key).is_ok_and(|key| key.len() == 16))
        else {
            return refuse(StatusCode::BAD_REQUEST, "the Sec-WebSocket-Key is malformed");
        };
        if !headers.get_all("origin").all(|origin| self.allows(&String::from_utf8_lossy(origin), request.host())) {
            return refuse(StatusCode::FORBIDDEN, "pages from that origin may not connect");
        }
        let accept = BASE64.encode(&sha1_smol::Sha1::from([key, KEY_SUFFIX].concat()).digest().bytes());
        let response = announce(Response::new(StatusCode::SWITCHING_PROTOCOLS)).header("Sec-WebSocket-Accept", accept);
        self.protocol_for(request)
            .into_iter()
            .fold(response, |response, name| response.header("Sec-WebSocket-Protocol", name))
    }

    /// The scheme is not compared, since TLS may have ended at a proxy.
    fn allows(&self, origin: &str, host: &str) -> bool {
        let is_own = |(scheme, authority): (&str, &str)| {
            let default_port = if scheme.eq_ignore_ascii_case("https") { ":443" } else { ":80" };
            authority.trim_end_matches(default_port).eq_ignore_ascii_case(host.trim_end_matches(default_port))
        };
        origin.split_once("://").is_some_and(is_own)
            || self.origins.iter().any(|other| other == "*" || other.eq_ignore_ascii_case(origin))
    }
}
