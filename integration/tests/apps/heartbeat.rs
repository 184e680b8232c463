use std::io::{BufRead, BufReader};
use std::process::Stdio;

use integration::{Running, Setup, binary, in_every_setup};

in_every_setup! {
    fn a_silent_client_is_pinged_then_dropped(setup) {
        let app = setup.app("heartbeat-server", &["--interval", "50ms", "--misses", "2"]);
        assert_eq!(app.connect().rest_text(), "PING\nPING\nBYE\n");
    }
}

#[test]
fn the_client_answers_pings_and_finds_a_restarted_server() {
    let mut server = Setup::PLAIN.app("heartbeat-server", &["--interval", "400ms"]);
    let address = server.address().to_owned();
    let mut client = Running(binary("heartbeat-client").arg(&address).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(client.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), format!("connected to {address}"));
    assert_eq!(lines.by_ref().take(5).collect::<Vec<_>>(), ["PING"; 5], "more than it may miss");

    server.terminate();
    assert!(server.wait().success());
    assert!(lines.any(|line| line.contains("Connection refused") && line.contains("trying again in")));
    let _server = Setup::PLAIN.app("heartbeat-server", &["--listen", &address]);
    assert!(lines.any(|line| line.starts_with("connected to")));
    drop(client);
}
