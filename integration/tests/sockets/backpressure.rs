use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use eddyline::codec::Lines;
use eddyline::testing::wait_until;
use eddyline::{Binary, Context, Handler, Pipeline, Result};
use integration::{KIB, MIB, in_every_setup, on_line};

const CHUNKS: usize = 3000;

fn chunk(number: usize) -> String {
    format!("{number:01000}")
}

/// Streams numbered chunks for as long as the channel is writable.
struct Chunks(usize);

impl Handler for Chunks {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, _: &[u8]) -> Result {
        self.writable(ctx)
    }

    fn writable(&mut self, ctx: &mut Context<Self>) -> Result {
        while self.0 < CHUNKS && ctx.is_writable() {
            ctx.write(chunk(self.0));
            self.0 += 1;
        }
        Ok(())
    }
}

in_every_setup! {
    fn a_packet_of_tiny_requests_for_large_replies_is_decoded_only_as_those_are_read(setup) {
        let decoded = Arc::new(AtomicUsize::new(0));
        let count = decoded.clone();
        let server = setup.serve(move |_| {
            let count = count.clone();
            on_line(move |ctx, _| {
                count.fetch_add(1, Ordering::Relaxed);
                ctx.write(vec![b'x'; MIB - 1]);
            })
        });
        let mut client = server.connect();
        client.send("?\n".repeat(1000));
        client.receive(20 * MIB);
        wait_until("replies wait", || server.buffered_bytes() > 0);
        assert!(server.buffered_bytes() < 4 * MIB && decoded.load(Ordering::Relaxed) < 100);
        client.reset();
    }

    fn with_tiny_water_marks_a_stop_go_reader_gets_every_chunk_in_order(setup) {
        let bootstrap = setup.bootstrap().channel_options(|options| options.water_marks(4, 16));
        let bootstrap = bootstrap.socket_options(|options| options.send_buffer(64 * KIB));
        let server = setup.serve_on(bootstrap, |_| Pipeline::codec(Lines::new()).handler(Chunks(0)));
        let mut client = server.connect();
        client.send("go\n");
        client.close_output();
        for number in 0..CHUNKS {
            if number % 500 == 0 {
                // The pace is the input here: long enough for the socket to fill.
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
            assert_eq!(client.line(), chunk(number));
        }
        assert_eq!(client.rest(), b"");
    }
}
