use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use eddyline::testing::{PATIENCE, wait_until};
use eddyline::{ClientBootstrap, Relay};
use integration::{MIB, Setup, TestServer, echo, in_every_setup, noise, on_line};

/// A proxy, and the listener that it relays to.
fn proxy(setup: Setup, idle: Option<Duration>) -> (TestServer, TcpListener) {
    let (upstream, client) = (TcpListener::bind("127.0.0.1:0").unwrap(), ClientBootstrap::new());
    let (address, bootstrap) = (upstream.local_addr().unwrap(), setup.bootstrap());
    let bootstrap = bootstrap.channel_options(|options| options.inactivity_timeout(idle));
    (setup.serve_on(bootstrap, move |_| Relay::dial(&client, address)), upstream)
}

fn accept(upstream: &TcpListener) -> TcpStream {
    let (stream, _) = upstream.accept().unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn rest(mut stream: &TcpStream) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map(|_| bytes)
}

fn assert_cut_short(setup: Setup, mut client: impl Read) {
    let end = client.read(&mut [0]).map_err(|error| error.kind());
    assert_eq!(end, if setup.has_resets() { Err(ErrorKind::ConnectionReset) } else { Ok(0) });
}

fn wait_until_both_sides_have_closed(server: &TestServer) {
    wait_until("both sides close", || server.metrics().snapshot().loops.iter().all(|one| one.connections == 0));
}

in_every_setup! {
    fn an_upstream_may_speak_first_and_answer_after_the_clients_fin(setup) {
        let (server, upstream) = proxy(setup, None);
        let (mut client, data) = (server.connect(), noise(12 * MIB));
        let mut far = accept(&upstream);
        far.write_all(b"hello\n").unwrap();
        assert_eq!(client.line(), "hello");
        thread::scope(|scope| {
            scope.spawn(move || (&far).write_all(&rest(&far).unwrap()).unwrap());
            client.send(&data);
            client.close_output();
            assert!(client.rest() == data);
        });
        wait_until_both_sides_have_closed(&server);
    }

    fn an_upstreams_fin_ends_only_its_own_direction(setup) {
        let (server, upstream) = proxy(setup, None);
        let mut client = server.connect();
        let far = accept(&upstream);
        far.shutdown(Shutdown::Write).unwrap();
        assert_eq!(client.rest_text(), "");
        client.send("still heard");
        client.close_output();
        assert_eq!(rest(&far).unwrap(), b"still heard");
        wait_until_both_sides_have_closed(&server);
    }

    fn an_upstream_that_never_closes_is_given_up_at_the_idle_timeout(setup) {
        let (server, upstream) = proxy(setup, Some(Duration::from_millis(500)));
        let mut client = server.connect();
        client.close_output();
        let far = accept(&upstream);
        assert_eq!(rest(&far).unwrap(), b"");
        assert_cut_short(setup, client);
        wait_until_both_sides_have_closed(&server);
    }

    fn an_upstream_that_refuses_closes_the_client(setup) {
        // Nothing listens there, since the listener took only 127.0.0.1.
        let (port, client) = (TcpListener::bind("127.0.0.1:0").unwrap(), ClientBootstrap::new());
        let address = format!("127.0.0.2:{}", port.local_addr().unwrap().port());
        let server = setup.serve(move |_| Relay::dial(&client, &address));
        assert_eq!(server.connect().rest_text(), "");
        wait_until_both_sides_have_closed(&server);
    }

    fn a_reset_is_passed_on_as_a_reset_behind_the_data(setup) {
        let (server, upstream) = proxy(setup, None);
        let mut client = server.connect();
        let mut far = accept(&upstream);
        client.send("hi");
        far.read_exact(&mut [0; 2]).unwrap();
        // More than the client's receive buffer takes, so that the rest waits in the proxy's send queue.
        let last_words = noise(if setup.unix { 1000 } else { MIB });
        let read = || server.metrics().snapshot().loops.iter().map(|one| one.bytes_read).sum::<u64>();
        let before = read();
        far.write_all(&last_words).unwrap();
        wait_until("the proxy has it all", || read() >= before + last_words.len() as u64);
        socket2::SockRef::from(&far).set_linger(Some(Duration::ZERO)).unwrap();
        drop(far);
        assert!(client.receive(last_words.len()) == last_words);
        assert_cut_short(setup, client);
        wait_until_both_sides_have_closed(&server);
    }

    fn urgent_data_amid_bulk_neither_stalls_nor_cuts_the_stream(setup) {
        let (server, upstream) = proxy(setup, None);
        let (mut client, data) = (server.connect(), noise(4 * MIB));
        let far = accept(&upstream);
        thread::scope(|scope| {
            scope.spawn(|| {
                let (before, after) = data.split_at(data.len() / 2);
                (&far).write_all(before).unwrap();
                socket2::SockRef::from(&far).send_out_of_band(b"!").unwrap();
                (&far).write_all(after).unwrap();
                far.shutdown(Shutdown::Write).unwrap();
            });
            assert!(client.rest() == data);
        });
    }

    fn a_handler_can_answer_between_connecting_and_relaying(setup) {
        let upstream = setup.serve(|_| echo());
        let server = setup.serve(move |_| {
            on_line(move |ctx, address| {
                let dialled = setup.client().connect_here(ctx.loop_context(), address, |_| Relay::waiting());
                ctx.when(dialled, |_, ctx, waiting| {
                    ctx.write("connected");
                    ctx.upgrade(Relay::linked_to(waiting?));
                    Ok(())
                });
            })
        });
        let mut client = server.connect();
        client.send(format!("{}\nin the same packet", upstream.local_addr()));
        client.close_output();
        assert_eq!(client.rest_text(), "connected\nin the same packet");
    }
}
