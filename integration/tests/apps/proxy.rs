use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use eddyline::testing::{PATIENCE, wait_until};
use integration::{MIB, Setup, binary_with_descriptors, in_every_setup, noise, pki};

in_every_setup! {
    fn bytes_and_fin_pass_both_ways_to_an_upstream_of_the_same_kind(setup) {
        let upstream = setup.app("echo-server", &[]);
        let mut flags = vec!["--upstream", upstream.address()];
        let authority = pki().ca.as_str();
        flags.extend(setup.tls.then_some(["--upstream-ca", authority]).into_iter().flatten());
        let (app, data) = (setup.app("proxy-server", &flags), noise(5 * MIB));
        let mut client = app.connect();
        let mut writer = client.writer();
        thread::scope(|scope| {
            scope.spawn(|| {
                writer.send(&data);
                writer.close_output();
            });
            assert!(client.rest() == data);
        });
    }
}

#[test]
fn an_upstream_whose_certificate_is_not_trusted_gets_nothing() {
    let upstream = Setup::TLS.app("echo-server", &[]);
    let app = Setup::PLAIN.app("proxy-server", &["--upstream", upstream.address(), "--upstream-tls"]);
    let mut client = app.connect();
    client.send("secret");
    assert_eq!(client.rest_text(), "");
    wait_until("the cause is logged", || app.stderr().contains("UnknownIssuer"));
}

#[test]
fn a_gibibyte_each_way_with_both_directions_congested_stays_under_24_mib() {
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let app = Setup::PLAIN.app("proxy-server", &["--upstream", &upstream.local_addr().unwrap().to_string()]);
    let ends: [TcpStream; 2] = [eddyline::testing::connect(app.address()), upstream.accept().unwrap().0];
    let (block, both_blocked) = (noise(MIB), Barrier::new(4));
    let (block, both_blocked) = (&block, &both_blocked);
    thread::scope(|scope| {
        for mut end in &ends {
            scope.spawn(move || {
                // Nobody reads until both writers have been pushed back.
                end.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
                let mut sent = 0;
                while let Ok(len) = end.write(&block[sent % MIB..]) {
                    sent += len;
                }
                both_blocked.wait();
                end.set_write_timeout(Some(PATIENCE)).unwrap();
                end.write_all(&block[sent % MIB..]).unwrap();
                (sent / MIB + 1..1024).for_each(|_| end.write_all(block).unwrap());
                end.shutdown(Shutdown::Write).unwrap();
            });
            scope.spawn(move || {
                both_blocked.wait();
                end.set_read_timeout(Some(PATIENCE)).unwrap();
                let mut received = vec![0; MIB];
                for _ in 0..1024 {
                    // The pace is the input here: slower than the writer.
                    thread::sleep(Duration::from_millis(2));
                    end.read_exact(&mut received).unwrap();
                    assert!(received == *block);
                }
                assert_eq!(end.read(&mut received).unwrap(), 0);
            });
        }
    });
    assert!(app.memory("VmHWM") < 24 * MIB, "{}", app.memory("VmHWM"));
}

#[test]
fn the_connection_cap_leaves_out_the_descriptors_that_the_loops_have_taken() {
    let upstream = Setup::PLAIN.app("echo-server", &[]);
    let flags = ["--upstream", upstream.address(), "--workers", "16"];
    let app = Setup::PLAIN.app_from(binary_with_descriptors("proxy-server", 128).args(flags));
    let mut clients = Vec::new();
    app.while_stopped(|| {
        clients.extend((0..80).map(|_| app.connect()));
        clients.iter_mut().for_each(|client| client.send("hi\n"));
    });
    wait_until("it is full", || app.stderr().contains("not accepting"));
    clients.into_iter().for_each(|mut client| assert_eq!(client.line(), "hi"));
    assert!(!app.stderr().contains("Too many open files"), "{}", app.stderr());
}
