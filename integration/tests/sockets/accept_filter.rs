use std::io::Read;
use std::net::TcpStream;

use eddyline::AcceptFilter;
use eddyline::testing::{PATIENCE, wait_until};
use integration::{Setup, TestServer, echo};

fn serve(filter: AcceptFilter) -> TestServer {
    Setup::PLAIN.serve_on(Setup::PLAIN.bootstrap().accept_filter(filter), |_| echo())
}

/// The reset may come before `connect` has returned.
#[track_caller]
fn assert_refuses(server: &TestServer) {
    let outcome = TcpStream::connect(server.local_addr().inet().unwrap())
        .and_then(|mut stream| stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.read(&mut [0])));
    assert_eq!(outcome.unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
}

#[test]
fn a_peer_must_be_allowed_and_not_denied() {
    let loopback = AcceptFilter::new().allow("127.0.0.0/8").unwrap();
    assert_eq!(serve(loopback.clone()).connect().ask("hi"), "hi");
    assert_refuses(&serve(loopback.deny("127.0.0.1").unwrap()));
    assert_refuses(&serve(AcceptFilter::new().allow("192.0.2.0/24").unwrap()));
}

#[test]
fn an_address_at_its_cap_is_refused_until_one_of_its_channels_ends() {
    let server = serve(AcceptFilter::new().max_per_address(2));
    let [mut first, mut second] = [server.connect(), server.connect()];
    assert_eq!([first.ask("1"), second.ask("2")], ["1", "2"]);
    assert_refuses(&server);
    drop(first);
    wait_until("the first has gone", || server.connections() == 1);
    assert_eq!(server.connect().ask("3"), "3");
}
