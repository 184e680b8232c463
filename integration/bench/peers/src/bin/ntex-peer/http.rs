//! `/plaintext` and a streamed `/echo`, on the HTTP/1 service with no router and no timers.

use std::io;

use bench_peers::GREETING;
use ntex::http::header::{CONTENT_TYPE, HeaderValue};
use ntex::http::{HttpService, HttpServiceConfig, KeepAlive, Request, Response, StatusCode};
use ntex::io::IoConfig;
use ntex::time::Seconds;
use ntex::{SharedCfg, fn_service};

use crate::{NAME, run};

pub async fn serve(config: IoConfig) -> io::Result<()> {
    let untimed =
        HttpServiceConfig::new().set_keepalive(KeepAlive::Os).set_headers_read_rate(Seconds::ZERO, Seconds::ZERO, 0);
    let server =
        ntex::server::build().listen(NAME, bench_peers::listen()?, async |_| HttpService::h1(fn_service(respond)))?;
    run(server, SharedCfg::new(NAME).add(config).add(untimed)).await
}

async fn respond(mut request: Request) -> io::Result<Response> {
    Ok(match request.path() {
        "/plaintext" => {
            let mut response = Response::with_body(StatusCode::OK, GREETING.into());
            response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("text/plain") });
            response
        }
        "/echo" => Response::Ok().streaming(request.take_payload()),
        _ => Response::new(StatusCode::NOT_FOUND),
    })
}
