use std::io::Write;
use std::time::Duration;

use eddyline::testing::wait_until;
use integration::{MIB, Setup, in_every_setup, run_to_end};
use rustix::process::Signal;

in_every_setup! {
    fn sleepers_on_all_threads_but_one_delay_nobody_else(setup) {
        let mut app = setup.app("offload-server", &["--pool-threads", "3", "--workers", "1"]);
        let mut sleepers = [(); 2].map(|()| app.connect());
        sleepers.iter_mut().for_each(|client| assert_eq!(client.ask("put a 1\nsleep 600000"), "ok"));
        (0..10).for_each(|_| assert_eq!(app.connect().ask("get a"), "1"));
        sleepers.into_iter().for_each(integration::Client::reset);
        if !setup.has_resets() {
            // To this server the sleepers have only finished sending, so their jobs go on.
            app.signal(Signal::KILL);
            app.wait();
        }
    }

    fn sigterm_during_a_job_delivers_its_reply_and_those_behind_it(setup) {
        let mut app = setup.app("offload-server", &["--quiet-period", "20ms"]);
        let mut client = app.connect();
        assert_eq!(client.ask("first\nsleep 500\nput a 1\nget a"), "first");
        app.terminate();
        assert_eq!(client.rest_text(), "slept 500\nok\n1\n");
        assert!(app.wait().success() && !app.stderr().contains("forced"));
    }

    fn a_million_unread_jobs_leave_memory_flat(setup) {
        let app = setup.app("offload-server", &[]);
        let mut client = app.connect();
        client.ask("warm");
        let (before, thousand) = (app.memory("VmHWM"), format!("{:063}\n", 0).repeat(1000));
        client.socket().set_write_timeout(Some(Duration::from_millis(500))).unwrap();
        assert!((0..1000).any(|_| client.write_all(thousand.as_bytes()).is_err()), "the server pushes back");
        assert!(app.memory("VmHWM") - before < 8 * MIB);
        assert_eq!(app.connect().ask("alive"), "alive");
        client.reset();
    }
}

#[test]
fn inline_the_stall_shows_and_the_watchdog_names_the_handler_once() {
    let mut app = Setup::PLAIN.app("offload-server", &["--inline", "--workers", "1"]);
    let (mut sleeper, mut other) = (app.connect(), app.connect());
    assert_eq!([sleeper.ask("put a 1"), other.ask("get a")], ["ok", "1"]);
    let (peer, logged) = (sleeper.socket().local_addr().unwrap().as_socket().unwrap(), app.stderr().len());
    sleeper.send("sleep 1500\nput a 2\n");
    let report = format!("worker-0: blocked for over 100ms in `read` of offload_server::Inline (peer {peer})");
    wait_until("the watchdog reports", || app.stderr()[logged..].contains(&report));
    assert_eq!(other.ask("get a"), "2", "it had to wait for the sleeper");
    assert_eq!(app.stderr()[logged..].matches(&report).count(), 1);
    drop((sleeper, other));
    app.terminate();
    assert!(app.wait().success());
}

#[test]
fn every_acknowledged_put_survives_kill_9() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a b.db");
    let flags = ["--db", path.to_str().unwrap()];
    let mut app = Setup::PLAIN.app("offload-server", &flags);
    let mut clients = [(); 4].map(|()| app.connect());
    for (index, client) in clients.iter_mut().enumerate() {
        client.send((0..500).map(|key| format!("put {index}:{key} value {key}\n")).collect::<String>());
    }
    clients.iter_mut().for_each(|client| assert_eq!(client.receive(3 * 20), "ok\n".repeat(20).as_bytes()));
    app.signal(Signal::KILL);
    app.wait();

    let app = Setup::PLAIN.app("offload-server", &flags);
    let mut reader = app.connect();
    for (index, client) in clients.iter_mut().enumerate() {
        let mut late = Vec::new();
        let _ = std::io::Read::read_to_end(client, &mut late);
        (0..20 + late.len() / 3)
            .for_each(|key| assert_eq!(reader.ask(&format!("get {index}:{key}")), format!("value {key}")));
    }
}

#[test]
fn a_file_that_is_no_database_exits_1_untouched() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&[b'x'; 4096]).unwrap();
    let path = file.path().to_str().unwrap();
    run_to_end("offload-server", &["--db", path])
        .code(1)
        .stderr(format!("error: cannot open {path}: file is not a database\n"));
    assert_eq!(std::fs::read(path).unwrap(), [b'x'; 4096]);
}
