//! The may_minihttp peer, with one worker: `/plaintext`.

use std::io;

use bench_peers::{ANY_PORT, GREETING};
use may_minihttp::{HttpServer, HttpService, Request, Response};

fn main() -> io::Result<()> {
    // The runner chooses the core.
    may::config().set_workers(1).set_worker_pin(false);
    // It neither takes a listener nor tells its port, so it gets one that was free a moment ago.
    let address = std::net::TcpListener::bind(ANY_PORT)?.local_addr()?;
    let server = HttpServer(Plaintext).start(address)?;
    bench_peers::announce(address);
    server.join().map_err(|_| io::Error::other("the acceptor panicked"))
}

#[derive(Clone)]
struct Plaintext;

impl HttpService for Plaintext {
    fn call(&mut self, request: Request, response: &mut Response) -> io::Result<()> {
        match request.path() {
            "/plaintext" => response.header("Content-Type: text/plain").body(GREETING),
            _ => _ = response.status_code(404, "Not Found"),
        }
        Ok(())
    }
}
