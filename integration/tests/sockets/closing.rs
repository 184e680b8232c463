use std::io::Read;
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use eddyline::testing::wait_until;
use eddyline::{Binary, Bytes, ChannelGroup, Shutdown, To};
use integration::{MIB, Setup, TestServer, echo, in_every_setup, noise, on_bytes, on_line};

const BRIEF: Duration = Duration::from_millis(50);

/// Answers any input with `len` bytes, then closes if told to.
fn downloads(setup: Setup, bootstrap: eddyline::ServerBootstrap, len: usize, close: bool) -> TestServer {
    let reply = Bytes::from(noise(len));
    setup.serve_on(bootstrap, move |_| {
        let reply = reply.clone();
        on_bytes(move |ctx, _| {
            ctx.write(reply.clone());
            if close {
                ctx.close();
            }
        })
    })
}

#[test]
fn a_shutdown_does_not_wait_for_a_client_that_stopped_in_its_handshake() {
    let limits = Shutdown { quiet_period: BRIEF, timeout: Duration::from_secs(8) };
    let server = Setup::TLS.serve_on(Setup::TLS.bootstrap().shutdown(limits), |_| echo());
    let mut half_a_hello = Setup::PLAIN.connect(server.local_addr());
    half_a_hello.send([0x16, 3, 1, 2, 0, 1]);
    wait_until("it is accepted", || server.connections() == 1);
    assert!(server.into_inner().shutdown().is_clean());
}

#[test]
fn a_member_that_closes_gets_nothing_that_is_said_later_in_the_same_turn() {
    let (room, hold) = (ChannelGroup::<Binary>::new(), Arc::new(Barrier::new(2)));
    let held = hold.clone();
    let server = Setup::PLAIN.serve(move |_| {
        let (room, held) = (room.clone(), held.clone());
        on_line(move |ctx, line| {
            ctx.write(line);
            match line {
                "join" => _ = ctx.join(&room),
                "hold" => _ = [held.wait(), held.wait()],
                "bye" => ctx.close(),
                _ => ctx.broadcast(&room, To::All, line.to_owned()),
            }
        })
    });
    let [mut leaver, mut speaker, mut holder] = [(); 3].map(|()| server.connect());
    assert_eq!([leaver.ask("join"), speaker.ask("ready"), leaver.line()], ["join", "ready", "ready"]);
    holder.send("hold\n");
    hold.wait();
    leaver.send("bye\n");
    speaker.send("too late\n");
    hold.wait();
    assert_eq!(leaver.rest_text(), "bye\n");
}

in_every_setup! {
    fn paused_reads_resume_and_the_fin_waits_behind_the_data(setup) {
        let server = setup.serve(|_| echo());
        let (mut client, upload) = (server.connect(), noise(32 * MIB));
        let mut writer = client.writer();
        thread::scope(|scope| {
            scope.spawn(|| {
                writer.send(&upload);
                writer.close_output();
            });
            wait_until("the server is holding replies", || server.buffered_bytes() > 0);
            assert!(server.buffered_bytes() < MIB);
            assert!(client.rest() == upload);
        });
    }

    fn an_early_reply_arrives_whole_during_a_long_upload(setup) {
        let server = downloads(setup, setup.bootstrap(), MIB, true);
        let mut client = server.connect();
        client.send(vec![0; 8 * MIB]);
        assert!(client.rest() == noise(MIB));
    }

    fn a_close_to_a_peer_that_never_reads_ends_in_a_reset(setup) {
        let bootstrap = setup.bootstrap().channel_options(|options| options.stall_timeout(BRIEF));
        let server = downloads(setup, bootstrap, 32 * MIB, true);
        let mut client = server.connect();
        client.send("?");
        client.receive(1);
        wait_until("the server gives up", || server.connections() == 0);
        assert!(client.read_to_end(&mut Vec::new()).is_err() || !setup.has_resets());
    }

    fn a_slow_download_is_not_idle_and_a_stopped_one_is(setup) {
        let timeout = Duration::from_secs(1);
        let bootstrap = setup.bootstrap().channel_options(|options| options.inactivity_timeout(timeout));
        // The first waits in the channel's output, and the second fits in the kernel's.
        let servers = [32 * MIB, 3 * MIB].map(|len| downloads(setup, bootstrap.clone(), len, false));
        let mut clients = servers.each_ref().map(TestServer::connect);
        clients.iter_mut().for_each(|client| client.send("?"));
        let began = Instant::now();
        for step in 1..=60 {
            // The pace is the input here: 200 KB/s, for three timeouts.
            thread::sleep((step * BRIEF).saturating_sub(began.elapsed()));
            clients.iter_mut().for_each(|client| drop(client.receive(10_000)));
        }
        clients[1].send("?");
        clients[1].receive(3 * MIB);
        assert_eq!(servers[0].connections(), 1);
        wait_until("the stopped readers are gone", || servers.iter().all(|server| server.connections() == 0));
    }

    fn a_shutdown_finishes_work_in_flight_and_reports_what_it_forced(setup) {
        let (tokens, taken) = channel();
        let limits = Shutdown { quiet_period: BRIEF, timeout: Duration::from_secs(3) };
        let server = setup.serve_on(setup.bootstrap().shutdown(limits), move |_| {
            let tokens = tokens.clone();
            on_bytes(move |ctx, request| match request {
                b"work" => tokens.send(ctx.defer(|_, ctx, reply: eddyline::Result<&str>| reply.map(|reply| ctx.write(reply)))).unwrap(),
                b"hi\n" => ctx.write(request),
                _ => ctx.write(vec![0; 32 * MIB]),
            })
        });
        let [mut silent, mut working, mut not_reading] = [(); 3].map(|()| server.connect());
        assert_eq!(silent.ask("hi"), "hi");
        working.send("work");
        not_reading.send("download");
        not_reading.receive(1);
        let (token, listener) = (taken.recv().unwrap(), server.local_addr().clone());

        let server = server.into_inner();
        let stopping = thread::spawn(|| server.shutdown());
        assert_eq!(silent.rest_text(), "");
        assert!(!setup.is_listening(&listener));
        token.complete("done");
        assert_eq!(working.rest_text(), "done");
        let report = stopping.join().unwrap();
        assert_eq!((report.forced_channels, report.stuck_loops), (1, 0));
    }
}
