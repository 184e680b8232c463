use eddyline::testing::wait_until;
use integration::{App, Client, Setup};

use crate::command_line::SERVERS;
use crate::http::wire::Http;

fn scraper(app: &App) -> Client {
    Client::connect(app.wait_for_line("metrics on http://").trim_end_matches("/metrics").parse().unwrap())
}

fn start(name: &str, flags: &[&str]) -> App {
    Setup::PLAIN.app(name, &[&["--metrics", "127.0.0.1:0", "--workers", "1"], flags].concat())
}

const ONE_CONNECTION: &str = "eddyline_connections{loop=\"worker-0\"} 1\n";

#[test]
fn every_server_serves_its_metrics_and_does_not_count_the_scraper() {
    for name in SERVERS {
        let app = start(name, &[]);
        let (mut scraper, client) = (scraper(&app), (!name.starts_with("udp")).then(|| app.connect()));
        let count = ONE_CONNECTION.replace('1', if client.is_some() { "1" } else { "0" });
        wait_until("the client is counted", || scraper.fetch("GET /metrics", "").text().contains(&count));
        assert_eq!(
            scraper.fetch("HEAD /metrics", "").field("Content-Type"),
            "text/plain; version=0.0.4; charset=utf-8"
        );
        assert_eq!(["POST /metrics", "GET /"].map(|start| scraper.fetch(start, "").status), [405, 404]);
    }
}

#[test]
fn metrics_are_served_while_the_only_worker_is_stuck() {
    let mut app = start("offload-server", &["--inline"]);
    let mut sleeper = app.connect();
    sleeper.send("sleep 600000\n");
    wait_until("the worker is stuck", || app.stderr().contains("in `read` of offload_server::Inline"));
    assert!(scraper(&app).fetch("GET /metrics", "").text().contains(ONE_CONNECTION));
    app.signal(rustix::process::Signal::KILL);
    app.wait();
}
