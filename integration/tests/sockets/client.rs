use std::net::SocketAddr;
use std::sync::mpsc::channel;
use std::time::Duration;

use eddyline::testing::{PATIENCE, wait_until};
use eddyline::{ClientBootstrap, Error, ServerBootstrap};
use integration::{Setup, echo, in_every_setup, on_line};
use socket2::{Domain, Socket, Type};

/// A port that is ours, and refuses connections.
fn refusing() -> (SocketAddr, Socket) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_reuse_address(true).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    (socket.local_addr().unwrap().as_socket().unwrap(), socket)
}

in_every_setup! {
    fn a_client_on_the_servers_own_group_runs_the_same_kind_of_pipeline(setup) {
        let (server, (heard, lines)) = (setup.serve(|_| echo()), channel());
        let pipeline = move |_: &mut _| on_line(move |_, line| heard.send(line.to_owned()).unwrap());
        let channel = setup.client().connect(server.workers(), server.local_addr(), pipeline).wait().unwrap();
        channel.write("there and back").unwrap();
        assert_eq!(lines.recv_timeout(PATIENCE).unwrap(), "there and back");
        channel.close();
    }

    fn a_handler_dials_on_its_own_loop_and_later_messages_wait(setup) {
        let upstream = setup.serve(|_| echo());
        let address = upstream.local_addr().clone();
        let server = setup.serve(move |_| {
            let address = address.clone();
            on_line(move |ctx, line| {
                if line != "dial" {
                    return ctx.write(line);
                }
                let dialled = setup.client().connect_here(ctx.loop_context(), &address, |_| echo());
                ctx.when(dialled, |_, ctx, channel| {
                    let channel = channel?;
                    ctx.write(format!("same loop: {}", channel.event_loop().in_event_loop()));
                    channel.close();
                    Ok(())
                });
            })
        });
        let mut client = server.connect();
        assert_eq!([client.ask("dial\nnext"), client.line()], ["same loop: true", "next"]);
    }
}

#[test]
fn a_name_is_looked_up_and_the_dialled_socket_has_no_delay() {
    let (server, (report, nodelay)) = (Setup::PLAIN.serve(|_| echo()), channel());
    let hook = move |socket: &Socket| report.send(socket.tcp_nodelay()?).map_err(std::io::Error::other);
    let client = ClientBootstrap::new().socket_options(|options| options.with(hook));
    let address = format!("localhost:{}", server.local_addr().inet().unwrap().port());
    client.connect(server.workers(), address, |_| echo()).wait().unwrap().close();
    assert!(nodelay.recv().unwrap());
}

#[test]
fn a_failure_names_the_address_and_the_cause() {
    let (group, (address, _port)) = (Setup::PLAIN.group(1).build().unwrap(), refusing());
    let fail = |address: String| ClientBootstrap::new().connect(&group, address, |_| echo()).wait().unwrap_err();
    let refused = fail(address.to_string());
    assert!(refused.to_string().starts_with(&format!("cannot connect to {address}: Connection refused")));
    assert!(matches!(refused, Error::Io(error) if error.kind() == std::io::ErrorKind::ConnectionRefused));
    assert_eq!(fail("no port".to_owned()).to_string(), "cannot connect to no port: invalid socket address");
    wait_until("the attempts are over", || group.loops()[0].connections() == 0);
}

#[test]
fn reconnect_backs_off_with_jitter_finds_the_server_again_and_stops() {
    let (group, (address, _port), (report, delays)) = (Setup::PLAIN.group(1).build().unwrap(), refusing(), channel());
    let first = Duration::from_millis(2);
    let client = ClientBootstrap::new().backoff(first, 8 * first).on_retry(move |_, delay| report.send(delay).unwrap());
    let connection = client.reconnect(&group, address, |_| echo()).unwrap();
    let seen: Vec<_> = delays.iter().take(6).collect();
    for (delay, most) in seen.iter().zip([1, 2, 4, 8, 8, 8].map(|times| times * first)) {
        assert!((most / 2..=most).contains(delay), "{seen:?}");
    }
    assert!(seen[3] != seen[4] || seen[4] != seen[5]);

    for _ in 0..2 {
        let server = ServerBootstrap::new().bind(address, |_| echo()).unwrap();
        wait_until("the client is connected", || server.connections() == 1 && connection.channel().is_some());
    }
    connection.stop();
    let timers = || group.loops()[0].submit(|cx| cx.timer_count()).wait().unwrap();
    wait_until("it dials no more", || connection.channel().is_none() && timers() == 0);
}

#[test]
fn a_unix_socket_with_a_full_backlog_is_waited_for() {
    let (group, folder, (report, attempts)) =
        (Setup::PLAIN.group(1).build().unwrap(), tempfile::tempdir().unwrap(), channel());
    let path = folder.path().join("full.sock");
    let listener = Socket::from(std::os::unix::net::UnixListener::bind(&path).unwrap());
    listener.listen(0).unwrap();
    let _in_the_backlog = integration::Client::connect_unix(&path);
    let client = ClientBootstrap::new()
        .socket_options(|options| options.with(move |_| report.send(()).map_err(std::io::Error::other)));
    let dialled = client.connect(&group, format!("unix:{}", path.display()), |_| echo());
    (0..2).for_each(|_| attempts.recv_timeout(PATIENCE).unwrap());
    listener.accept().unwrap();
    dialled.wait().unwrap().close();
}
