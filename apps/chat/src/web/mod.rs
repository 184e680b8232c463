//! The web page, and the WebSocket that makes a browser a [`Member`] like any other.

use std::time::Duration;

use eddyline::codec::http::{Http, Method, Request, Response, StatusCode};
use eddyline::codec::websocket::{Handshake, KeepAlive, TextMessages, WebSocket};
use eddyline::{Context, Handler, Idle, Pipeline, Result};

use crate::{Directory, Member};

const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    ("/chat.css", "text/css; charset=utf-8", include_str!("chat.css")),
    ("/chat.js", "text/javascript; charset=utf-8", include_str!("chat.js")),
    ("/icon.svg", "image/svg+xml", include_str!("icon.svg")),
];

/// The page may use its own files and socket, and not even its own script may turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// A connection that says nothing for this long is closed, until it is upgraded.
const SILENCE: Duration = Duration::from_secs(60);

/// No request here needs a body.
const MAX_BODY: u64 = 1024;

/// The pipeline of a browser's connection.
pub fn web_visitor(directory: &Directory, max_line: usize) -> Pipeline<Visitor> {
    Pipeline::codec(Http::new().max_body(MAX_BODY)).handler(Visitor { directory: directory.clone(), max_line })
}

/// Serves the page, until the connection is upgraded.
#[derive(Debug)]
pub struct Visitor {
    directory: Directory,
    max_line: usize,
}

impl Visitor {
    /// A message can hold line feeds. `Member` replaces them, like any control character.
    fn member(&self) -> Pipeline<Member> {
        let codec = WebSocket::new().max_message(self.max_line);
        Pipeline::codec(codec).stage(KeepAlive::new()).stage(TextMessages).handler(Member::new(&self.directory))
    }
}

impl Handler for Visitor {
    type Protocol = Http;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        ctx.configure(|options| options.idle_timeout(Idle::Read, SILENCE));
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result {
        if request.path() == "/ws" {
            Handshake::new().upgrade(ctx, &request, || self.member());
            return Ok(());
        }
        ctx.write(match FILES.into_iter().find(|(path, ..)| *path == request.path()) {
            Some((_, content_type, body)) if matches!(*request.method(), Method::GET | Method::HEAD) => Response::ok()
                .header("Content-Type", content_type)
                .header("Content-Security-Policy", POLICY)
                .header("X-Content-Type-Options", "nosniff")
                .header("Cache-Control", "no-cache")
                .body(body),
            Some(_) => Response::plain(StatusCode::METHOD_NOT_ALLOWED).header("Allow", "GET, HEAD"),
            None => Response::plain(StatusCode::NOT_FOUND),
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests;
