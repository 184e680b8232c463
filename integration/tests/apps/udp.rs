use std::net::UdpSocket;

use eddyline::testing::PATIENCE;
use integration::{noise, on_shared_loops, pki, run_to_end};

on_shared_loops! {
    fn each_datagram_comes_back_to_its_sender_whatever_its_size(setup) {
        let mut app = setup.app("udp-echo-server", &[]);
        let clients = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        for (client, datagram) in clients.iter().cycle().zip([0, 1, 1500, 65_507].map(noise)) {
            let mut reply = vec![0; 70_000];
            client.set_read_timeout(Some(PATIENCE)).unwrap();
            client.send_to(&datagram, app.address()).unwrap();
            let (len, from) = client.recv_from(&mut reply).unwrap();
            assert!(reply[..len] == datagram && from == app.socket_addr());
        }
        app.wait_until_asleep();
        run_to_end("udp-echo-server", &["--listen", app.address()]).code(1);
        app.terminate();
        assert!(app.wait().success());
    }
}

#[test]
fn tls_flags_are_refused_rather_than_ignored() {
    run_to_end("udp-echo-server", &pki().flags()).code(1).stderr(predicates::str::contains("this is UDP"));
}
