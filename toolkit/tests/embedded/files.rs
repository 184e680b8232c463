use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use eddyline::codec::Lines;
use eddyline::testing::{EmbeddedChannel, wait_until};
use eddyline::{FileRegion, Layer, LayerContext, Pipeline, Result};

use crate::probe::*;

/// Shows that every byte has passed through it.
struct Invert;

impl Layer for Invert {
    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        data.iter().for_each(|byte| ctx.outbound().put_u8(!byte));
        Ok(data.len())
    }
}

fn file_of(len: usize) -> (Arc<File>, Vec<u8>) {
    let (mut file, mut bytes) = (tempfile::tempfile().unwrap(), vec![0; len]);
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    file.write_all(&bytes).unwrap();
    (Arc::new(file), bytes)
}

/// Answers each line with `region` and then the line.
fn serving(region: FileRegion, layered: bool) -> EmbeddedChannel<Probe> {
    let probe = Probe::new(move |ctx, line| {
        ctx.write_file(region.clone());
        write(ctx, line)
    });
    let start = Pipeline::codec(Lines::new());
    EmbeddedChannel::new(if layered { start.layer(Invert) } else { start }.handler(probe))
}

#[test]
fn regions_keep_their_place_among_other_writes_and_a_close_waits_for_them() {
    let (file, bytes) = file_of(MIB);
    for (layered, len) in [false, true].into_iter().flat_map(|layered| [0, 1, 600 * KIB].map(|len| (layered, len))) {
        let mut channel = serving(FileRegion::new(file.clone(), 7, len as u64), layered);
        channel.set_window(50_000);
        channel.send("a\nb\n");
        channel.close_input();
        let mut expected = [&bytes[7..7 + len], b"a\n", &bytes[7..7 + len], b"b\n"].concat();
        expected.iter_mut().filter(|_| layered).for_each(|byte| *byte = !*byte);
        assert!(channel.wait_for_bytes(expected.len()) == expected, "{len} bytes, layered: {layered}");
        assert_eq!(reason(&channel), "peer_closed");
    }
}

#[test]
fn under_a_layer_the_file_is_read_off_the_loop() {
    let (file, bytes) = file_of(1);
    let mut channel = serving(FileRegion::new(file, 0, 1), true);
    let thread_reads = || {
        let counts = std::fs::read_to_string("/proc/thread-self/io").ok()?;
        counts.lines().find_map(|line| line.strip_prefix("syscr: ")?.parse::<u64>().ok())
    };
    // Looking takes reads of its own, and not every system keeps the count.
    let (Some(first), Some(second)) = (thread_reads(), thread_reads()) else { return };
    channel.send("a\n".repeat(100));
    assert_eq!(channel.wait_for_bytes(300), [!bytes[0], !b'a', !b'\n'].repeat(100));
    assert!(thread_reads().unwrap() - second < second - first + 100);
}

#[test]
fn a_file_that_shrinks_aborts_the_channel_with_no_clean_end() {
    for layered in [false, true] {
        let (file, _) = file_of(4 * MIB);
        let mut channel = serving(FileRegion::new(file.clone(), 0, 4 * MIB as u64), layered);
        channel.set_window(64 * KIB);
        channel.send("a\n");
        let mut received = channel.wait_for_bytes(1).len();
        file.set_len(2 * MIB as u64).unwrap();
        wait_until("the channel ends", || {
            received += channel.take_bytes().len();
            channel.close_reason().is_some()
        });
        assert_eq!((reason(&channel), channel.is_output_closed()), ("broken", false));
        assert!(received <= 2 * MIB);
    }
}
