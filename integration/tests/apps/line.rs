use integration::{KIB, MIB, in_every_setup};

in_every_setup! {
    fn each_line_comes_back_ended_by_lf(setup) {
        let app = setup.app("line-server", &[]);
        let mut client = app.connect();
        client.send(b"unix\ndos\r\n\n\xff\0\nno ending");
        client.close_output();
        assert_eq!(client.rest(), b"unix\ndos\n\n\xff\0\nno ending\n");
    }

    fn a_line_at_the_limit_passes_and_a_longer_one_gets_its_error_whole(setup) {
        for (flags, limit) in [(&[][..], 64 * KIB), (&["--max-line", "1KiB"], KIB)] {
            let app = setup.app("line-server", flags);
            let (mut client, line) = (app.connect(), "x".repeat(limit));
            assert_eq!(client.ask(&format!("{line}\r")), line);
            client.send(format!("{line}x\n"));
            client.send(vec![b'y'; 8 * MIB]);
            assert_eq!(client.rest_text(), "error: line too long\n");
        }
    }
}
