use integration::{KIB, MIB, in_every_setup, noise};

fn request(words: &[&[u8]]) -> Vec<u8> {
    let strings = words.iter().flat_map(|word| bulk(word));
    format!("*{}\r\n", words.len()).bytes().chain(strings).collect()
}

fn bulk(bytes: &[u8]) -> Vec<u8> {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

in_every_setup! {
    fn a_client_may_write_64_mib_of_commands_before_it_reads(setup) {
        let (app, word) = (setup.app("kv-server", &[]), noise(4 * KIB));
        let mut client = app.connect();
        client.send(request(&[b"ECHO", &word]).repeat(16 * KIB));
        client.close_output();
        assert!(client.rest() == bulk(&word).repeat(16 * KIB));
    }

    fn clients_on_different_loops_count_together_and_each_gets_its_replies_in_order(setup) {
        let app = setup.app("kv-server", &["--workers", "3"]);
        let mut clients = [(); 3].map(|()| app.connect());
        for (own, client) in clients.iter_mut().enumerate() {
            client.send((0..2000).map(|key| format!("set {own}:{key} {key:04}\nincr shared\nget {own}:{key}\n")).collect::<String>());
        }
        for client in &mut clients {
            for key in 0..2000 {
                let [set, _count, len, value] = [(); 4].map(|()| client.line());
                assert_eq!([set, len, value].concat(), format!("+OK\r$4\r{key:04}\r"));
            }
        }
        assert_eq!([clients[0].ask("incr shared"), clients[1].ask("dbsize")], [":6001\r", ":6001\r"]);
    }

    fn a_pipeline_of_large_values_larger_than_the_memory_budget_is_served(setup) {
        let (app, value) = (setup.app("kv-server", &["--memory-budget", "300MiB"]), noise(MIB));
        let (mut client, reply) = (app.connect(), bulk(&value));
        (0..8).for_each(|key| client.send(request(&[b"SET", &[b'a' + key], &value])));
        assert_eq!(client.receive(40), b"+OK\r\n".repeat(8));
        client.send("get a\nget b\nget c\nget d\nget e\nget f\nget g\nget h\n".repeat(50));
        (0..400).for_each(|_| assert!(client.receive(reply.len()) == reply));
    }
}
