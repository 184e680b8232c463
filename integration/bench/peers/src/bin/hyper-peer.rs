//! The hyper peer: `/plaintext` and a streamed `/echo`, with no router and no timers.

use std::convert::Infallible;
use std::io;

use bench_peers::GREETING;
use bench_peers::tasks::{self, Result};
use bytes::Bytes;
use clap::Parser;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

#[derive(Parser, Clone, Copy, PartialEq)]
enum Shape {
    /// Copies all ready responses together, and flushes once.
    Http,
    /// Writes bodies from where they lie.
    HttpBulk,
}

fn main() -> io::Result<()> {
    let shape = Shape::parse();
    tasks::run(tasks::serve(|stream| connection(stream, shape)))
}

async fn connection(stream: TcpStream, shape: Shape) -> Result {
    let service = service_fn(async |request| Ok::<_, Infallible>(respond(request)));
    let mut builder = http1::Builder::new();
    Ok(builder.pipeline_flush(shape == Shape::Http).serve_connection(TokioIo::new(stream), service).await?)
}

fn respond(request: Request<Incoming>) -> Response<Either<Full<Bytes>, Incoming>> {
    let mut response = Response::new(Either::Left(Full::default()));
    match request.uri().path() {
        "/plaintext" => {
            response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("text/plain") });
            *response.body_mut() = Either::Left(Full::from(GREETING));
        }
        "/echo" => *response.body_mut() = Either::Right(request.into_body()),
        _ => *response.status_mut() = StatusCode::NOT_FOUND,
    }
    response
}
