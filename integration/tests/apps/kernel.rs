//! Faults that need a process of its own: signals, descriptor limits, and its CPU and memory.

use std::io::{Read, Write};

use eddyline::testing::wait_until;
use integration::{KIB, Setup, in_every_setup, on_shared_loops};

use crate::command_line::log_lines;

in_every_setup! {
    fn data_and_fin_in_one_event_are_both_seen(setup) {
        let app = setup.app("echo-server", &[]);
        let mut client = app.connect();
        client.ask("hi");
        app.while_stopped(|| {
            client.send("last");
            client.close_output();
        });
        assert_eq!(client.rest_text(), "last");
    }

    fn interrupted_selects_do_not_put_off_a_timer(setup) {
        let app = setup.app("echo-server", &["--idle-timeout", "500ms"]);
        let mut client = app.connect();
        client.socket().set_nonblocking(true).unwrap();
        wait_until("the idle timeout fires", || {
            app.while_stopped(|| ());
            matches!(client.read(&mut [0]), Ok(0))
        });
    }

    fn a_server_that_ran_out_of_descriptors_serves_the_queue_and_logs_once(setup) {
        let app = setup.app("echo-server", &[]);
        app.limit_descriptors(45 * setup.descriptors_per_channel());
        let mut clients: Vec<_> = (0..100).map(|_| app.connect()).collect();
        wait_until("accepting has failed", || app.stderr().contains("Too many open files"));
        assert_eq!(clients[0].ask("served"), "served");
        clients.drain(..60);
        clients.iter_mut().for_each(|client| assert_eq!(client.ask("queued"), "queued"));
        assert_eq!(log_lines(&app), 1);
    }

    fn a_server_sleeps_when_idle_and_when_a_half_closed_peer_does_not_read(setup) {
        let app = setup.app("echo-server", &[]);
        let mut client = app.connect();
        client.ask("hi");
        app.wait_until_asleep();

        client.socket().set_write_timeout(Some(std::time::Duration::from_millis(200))).unwrap();
        while client.write_all(&[0; 64 * KIB]).is_ok() {}
        client.socket().shutdown(std::net::Shutdown::Write).unwrap();
        app.wait_until_asleep();
        assert!(app.extra_descriptors() > 0);
        client.reset();
        wait_until("the reset is seen", || app.extra_descriptors() == 0);
    }
}

on_shared_loops! {
    fn urgent_data_neither_hides_the_input_behind_it_nor_spins_the_loop(setup) {
        let app = setup.app("echo-server", &[]);
        let mut client = app.connect();
        client.ask("hi");
        app.while_stopped(|| {
            client.send("before ");
            client.socket().send_out_of_band(b"!").unwrap();
            client.send("after\n");
        });
        assert_eq!(client.line(), "before after");
        client.socket().send_out_of_band(b"!").unwrap();
        app.wait_until_asleep();
    }
}

#[test]
fn an_idle_connection_keeps_no_buffer_whatever_it_has_sent() {
    const CONNECTIONS: usize = 400;
    let app = Setup::PLAIN.app("line-server", &["--workers", "1", "--max-line", "1MiB"]);
    let (line, mut reply) = ([&[b'x'; 256 * KIB][..], b"\n"].concat(), vec![0; 256 * KIB + 1]);
    let mut talk = |_| {
        let mut client = app.connect();
        client.send(&line);
        client.read_exact(&mut reply).unwrap();
        client
    };
    let _warm: Vec<_> = (0..50).map(&mut talk).collect();
    let before = app.memory("RssAnon");
    let _idle: Vec<_> = (0..CONNECTIONS).map(&mut talk).collect();
    // The allocator may keep a few of the large buffers that it was given back.
    assert!(app.memory("RssAnon").saturating_sub(before) < CONNECTIONS * 400 + 2048 * KIB);
}
