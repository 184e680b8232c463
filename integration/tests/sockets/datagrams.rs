use std::net::UdpSocket;
use std::time::Duration;

use eddyline::codec::Lines;
use eddyline::testing::PATIENCE;
use eddyline::{DatagramContext, DatagramHandler, DatagramPeer, Error, Result};
use integration::on_shared_loops;

struct Commands;

impl DatagramHandler for Commands {
    type Codec = Lines;

    fn read(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer, line: &[u8]) -> Result {
        match line {
            b"panic" => panic!("on purpose"),
            b"huge" => return ctx.send_to(from, vec![b'x'; 70_000]),
            b"later" => {
                ctx.schedule(Duration::from_millis(1), move |_, ctx| {
                    let handle = ctx.handle();
                    std::thread::spawn(move || handle.execute(move |_, ctx| ctx.send_to(from, "now")));
                    Ok(())
                });
            }
            _ => ctx.send_to(from, line)?,
        }
        Ok(())
    }

    fn error(&mut self, ctx: &mut DatagramContext<Self>, from: DatagramPeer, error: Error) -> Result {
        ctx.send_to(from, error.to_string())
    }

    fn max_datagram(&self) -> usize {
        20
    }
}

on_shared_loops! {
    fn nothing_carries_over_a_bad_datagram_closes_nothing_and_truncation_is_reported(setup) {
        let mut server = setup.bootstrap().start().unwrap();
        server.listen_datagrams("127.0.0.1:0", |_| (Lines::new().max_length(5), Commands)).unwrap();
        let client = UdpSocket::bind("127.0.0.1:0").unwrap();
        client.set_read_timeout(Some(PATIENCE)).and(client.connect(server.local_addr().to_string())).unwrap();

        let exchanges: [(&str, &[&str]); 8] = [
            ("a\r\nb\nno e", &["a\n", "b\n", "no e\n"]),
            ("c\ntoo long", &["c\n", "frame is longer than the limit of 5 bytes\n"]),
            ("whole\n", &["whole\n"]),
            ("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk", &["frame is longer than the limit of 20 bytes\n"]),
            ("panic", &[]),
            ("huge", &["cannot send 70001 bytes to 127.0.0.1:"]),
            ("later", &["now\n"]),
            ("alive", &["alive\n"]),
        ];
        for (request, replies) in exchanges {
            client.send(request.as_bytes()).unwrap();
            for expected in replies {
                let mut reply = [0; 200];
                let len = client.recv(&mut reply).unwrap();
                assert!(reply[..len].starts_with(expected.as_bytes()), "{request:?} got {}", reply[..len].escape_ascii());
            }
        }
    }
}

#[test]
fn a_wildcard_socket_answers_from_the_address_that_was_asked_even_later() {
    for (wildcard, own, asked) in
        [("0.0.0.0:0", "127.0.0.1", "127.0.0.2"), ("[::]:0", "127.0.0.1", "127.0.0.2"), ("[::]:0", "::1", "::1")]
    {
        let mut server = integration::Setup::PLAIN.bootstrap().start().unwrap();
        server.listen_datagrams(wildcard, |_| (Lines::new(), Commands)).unwrap();
        let (client, port) = (UdpSocket::bind((own, 0)).unwrap(), server.local_addr().inet().unwrap().port());
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        for request in ["now", "later"] {
            client.send_to(request.as_bytes(), (asked, port)).unwrap();
            let (len, from) = client.recv_from(&mut [0; 9]).unwrap();
            assert_eq!((len, from.ip().to_string().as_str()), (4, asked), "{request} on {wildcard}");
        }
    }
}
