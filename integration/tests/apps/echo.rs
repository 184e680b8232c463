use std::thread;

use integration::{MIB, in_every_setup, noise};

in_every_setup! {
    fn bytes_come_back_unchanged_then_fin(setup) {
        let app = setup.app("echo-server", &[]);
        for upload in [0, 1, 65_536, 5 * MIB + 1].map(noise) {
            let mut client = app.connect();
            let mut writer = client.writer();
            thread::scope(|scope| {
                scope.spawn(|| {
                    writer.send(&upload);
                    writer.close_output();
                });
                assert!(client.rest() == upload);
            });
        }
    }

    fn a_silent_client_is_closed_at_the_idle_timeout(setup) {
        let app = setup.app("echo-server", &["--idle-timeout", "300ms"]);
        assert_eq!(app.connect().rest_text(), "");
    }

    fn sigterm_closes_a_silent_client_cleanly_and_exits_0(setup) {
        let mut app = setup.app("echo-server", &["--quiet-period", "50ms"]);
        let mut client = app.connect();
        client.ask("hi");
        app.terminate();
        assert_eq!(client.rest_text(), "");
        assert!(app.wait().success() && !app.stderr().contains("forced"));
    }
}
