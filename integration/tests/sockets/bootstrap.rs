use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::sync::mpsc::channel;
use std::time::Duration;

use eddyline::testing::wait_until;
use eddyline::{Chooser, EventLoop, LeastConnections, ServerBootstrap};
use integration::{Client, KIB, Setup, TestServer, echo, in_every_setup, on_line, on_shared_loops};

/// A server with three loops that answers with the index of the one that serves.
fn tells_its_loop(setup: Setup, chooser: impl Chooser) -> TestServer {
    let bootstrap = ServerBootstrap::new().group(&setup.group(3).chooser(chooser).build().unwrap());
    setup.serve_on(bootstrap, |cx| {
        let index = cx.event_loop().index();
        on_line(move |ctx, _| ctx.write(index.to_string()))
    })
}

fn served(server: &TestServer) -> (String, Client) {
    let mut client = server.connect();
    (client.ask(""), client)
}

on_shared_loops! {
    fn round_robin_takes_each_loop_in_turn(setup) {
        let server = tells_its_loop(setup, eddyline::RoundRobin::default());
        assert_eq!([(); 4].map(|()| served(&server).0), ["0", "1", "2", "0"]);
    }

    fn least_connections_fills_the_emptiest_loop(setup) {
        let server = tells_its_loop(setup, LeastConnections::default());
        let mut clients: Vec<_> = (0..6).map(|_| served(&server)).collect();
        clients.retain(|(index, _)| index != "1");
        wait_until("two channels have closed", || server.connections() == 4);
        assert_eq!([(); 2].map(|()| served(&server)).map(|(index, _)| index), ["1", "1"]);
    }

    fn a_closure_can_be_the_chooser(setup) {
        let server = tells_its_loop(setup, |loops: &[EventLoop]| loops.len() - 1);
        assert_eq!([(); 2].map(|()| served(&server).0), ["2", "2"]);
    }
}

in_every_setup! {
    fn at_the_cap_connections_wait_until_there_is_room(setup) {
        let server = setup.serve_on(setup.bootstrap().max_connections(2), |_| echo());
        let [mut first, mut second] = [(); 2].map(|()| server.connect());
        assert_eq!([first.ask("1"), second.ask("2")], ["1", "2"]);
        let mut third = server.connect();
        assert_eq!((first.ask("again"), server.connections()), ("again".to_owned(), 2));
        drop(second);
        assert_eq!(third.ask("3"), "3");
    }

    fn peers_that_never_spoke_give_way_to_those_who_wait_and_no_more_than_are_needed(setup) {
        let bootstrap = setup.bootstrap().max_connections(4);
        let server = setup.serve_on(bootstrap.channel_options(|options| options.silence_when_full(Duration::from_secs(1))), |_| echo());
        let mut quiet = server.connect();
        assert_eq!(quiet.ask("once"), "once");
        let silent = [(); 3].map(|()| server.connect());
        wait_until("the server is full", || server.connections() == 4);
        let mut newcomer = server.connect();
        assert_eq!([newcomer.ask("new"), quiet.ask("again")], ["new", "again"]);
        let is_served = |mut client: Client| client.write_all(b"?").and_then(|()| client.read_exact(&mut [0])).is_ok();
        assert_eq!(silent.map(is_served).into_iter().filter(|&served| served).count(), 2);
    }
}

#[test]
fn one_group_carries_listeners_of_both_families_and_each_can_close_alone() {
    let mut server = ServerBootstrap::new().start().unwrap();
    let ends = |_: &mut _| on_line(|ctx, _| ctx.write(format!("{} {}", ctx.peer_addr(), ctx.local_addr())));
    let listeners = ["127.0.0.1:0", "[::1]:0"].map(|address| server.listen(address, ends).unwrap());
    let addresses = listeners.each_ref().map(|listener| listener.local_addr().inet().unwrap());
    let mut clients = addresses.map(Client::connect);
    for (client, address) in clients.iter_mut().zip(addresses) {
        let own = client.socket().local_addr().unwrap().as_socket().unwrap();
        assert_eq!(client.ask(""), format!("{own} {address}"));
    }

    listeners[1].close().wait().unwrap();
    assert!(TcpStream::connect(addresses[1]).is_err());
    assert!(!clients[1].ask("").is_empty() && !Client::connect(addresses[0]).ask("").is_empty());
}

#[test]
fn accepted_sockets_have_no_delay_keep_alive_and_the_chosen_options() {
    let (sender, seen) = channel();
    let report = move |socket: &socket2::Socket| {
        let options = (socket.tcp_nodelay()?, socket.keepalive()?, socket.send_buffer_size()?, socket.tos_v4()?);
        sender.send(options).map_err(std::io::Error::other)
    };
    let bootstrap = ServerBootstrap::new()
        .listener_options(|options| options.backlog(7).with(|listener| listener.set_tos_v4(0x10)))
        .socket_options(|options| options.send_buffer(20 * KIB).with(report));
    let server = bootstrap.bind("127.0.0.1:0", |_| echo()).unwrap();
    let _client = Client::connect(server.local_addr().inet().unwrap());
    // Linux doubles a buffer size, for its own bookkeeping.
    assert_eq!(seen.recv().unwrap(), (true, true, 40 * KIB, 0x10));
}

#[test]
fn a_socket_that_could_never_accept_is_not_adopted() {
    let mut server = Setup::PLAIN.bootstrap().start().unwrap();
    let not_listening = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    for socket in [not_listening, UdpSocket::bind("127.0.0.1:0").unwrap().into()] {
        let error = server.adopt(socket, |_| echo()).unwrap_err();
        assert_eq!(error.to_string(), "cannot adopt a listener: it is not a listening stream socket");
    }
}

#[test]
fn a_keep_alive_time_past_the_systems_limit_is_shortened() {
    let bootstrap = Setup::PLAIN.bootstrap().socket_options(|options| options.keepalive(Duration::from_secs(86_400)));
    assert_eq!(Setup::PLAIN.serve_on(bootstrap, |_| echo()).connect().ask("hi"), "hi");
}
