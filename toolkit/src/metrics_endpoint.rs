//! Serving metrics to Prometheus.

use std::fmt::Display;
use std::time::Duration;

use crate::codec::http::{Http, Method, Request, Response, StatusCode};
use crate::{Context, EventLoopGroup, Handler, Metrics, Pipeline, Result, Server, ServerBootstrap};

/// Scrapers are few, and must not use up the descriptors of the server that they watch.
const MAX_CONNECTIONS: usize = 64;

/// Above the usual scrape intervals, so that a scraper keeps its connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

impl Metrics {
    /// Serves `GET /metrics` on `address` until the returned server is dropped. It runs on a loop of its
    /// own, so it answers while a worker is stuck.
    pub fn serve(self, address: impl Display) -> Result<Server> {
        ServerBootstrap::new()
            .group(&EventLoopGroup::builder().name("metrics").threads(1).watchdog(None).build()?)
            .max_connections(MAX_CONNECTIONS)
            .channel_options(|options| options.inactivity_timeout(IDLE_TIMEOUT))
            .bind(address, move |_| Pipeline::codec(Http::new().max_body(0)).handler(Endpoint(self.clone())))
    }
}

struct Endpoint(Metrics);

impl Handler for Endpoint {
    type Protocol = Http;

    fn read(&mut self, ctx: &mut Context<Self>, request: Request<'_>) -> Result {
        ctx.write(match (request.method(), request.path()) {
            (&Method::GET | &Method::HEAD, "/metrics") => Response::ok()
                .header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                .body(self.0.snapshot().prometheus()),
            (_, "/metrics") => Response::plain(StatusCode::METHOD_NOT_ALLOWED).header("Allow", "GET, HEAD"),
            _ => Response::plain(StatusCode::NOT_FOUND),
        });
        Ok(())
    }
}
