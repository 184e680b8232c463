mod budget;

use eddyline::codec::Lines;
use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{Binary, ChannelOptions, Context, Handler, Pipeline, Refusal, Result};

use crate::probe::*;

#[test]
fn unread_replies_stop_decoding_between_frames() {
    let (mut channel, log) = Probe::new(|ctx, _| write(ctx, vec![b'x'; MIB - 1])).open();
    channel.set_window(0);
    channel.send("?\n".repeat(1000));
    assert_eq!(log.count("read"), 1);

    channel.set_window(3 * MIB);
    assert_eq!(log.count("read"), 3);
    assert_eq!(channel.with_handler(|_, ctx| ctx.pending_bytes()), MIB);
}

#[test]
fn a_pause_holds_frames_and_the_fin_behind_them_until_the_last_guard_goes() {
    let (mut channel, log) = Probe::echo().open();
    let (first, second) = channel.with_handler(|_, ctx| (ctx.pause(), ctx.pause()));
    channel.send("a\nb");
    channel.close_input();
    drop(first);
    assert_eq!(channel.take_text(), "");

    std::thread::spawn(|| drop(second)).join().unwrap();
    assert_eq!(channel.take_text(), "a\nb\n");
    assert_eq!(log.take(), ["read a", "read b", "input_closed", "closed peer_closed"]);
}

#[test]
fn a_pause_taken_in_read_stops_the_rest_of_the_packet() {
    let (guards, taken) = std::sync::mpsc::channel();
    let (mut channel, log) = Probe::new(move |ctx, _| guards.send(ctx.pause()).map_err(|_| unreachable!())).open();
    channel.send("a\nb\nc\n");
    assert_eq!(log.take(), ["read a"]);
    drop(taken.recv());
    channel.embedded_loop().run();
    assert_eq!(log.take(), ["read b"]);
}

#[test]
fn pushed_bytes_hold_back_their_producer_and_not_the_channels_reads() {
    let (mut channel, log) = Probe::new(|_, _| Ok(())).open();
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    channel.set_window(0);
    let mut accepted = 0;
    let refused = loop {
        match handle.write(vec![b'x'; KIB - 1]) {
            Ok(()) => accepted += KIB,
            Err(refused) => break refused,
        }
        channel.embedded_loop().run();
    };
    assert_eq!((refused.reason, refused.value.len()), (Refusal::Full, KIB - 1));
    assert!(accepted < 400 * KIB);

    channel.send("still heard\n");
    assert_eq!(log.take(), ["read still heard"]);

    let room = handle.room();
    channel.set_window(MIB);
    room.wait().unwrap();
    assert_eq!(channel.take_bytes().len(), accepted);
}

#[test]
fn a_throttled_channel_reads_no_faster_than_the_other_is_drained() {
    let event_loop = EmbeddedLoop::new();
    let mut sink = event_loop.connect(Probe::echo().pipeline());
    let handle = sink.with_handler(|_, ctx| ctx.handle());
    let to_sink = handle.clone();
    let mut source = event_loop.connect(Probe::new(move |_, line| Ok(to_sink.write(line.to_owned())?)).pipeline());
    source.with_handler(|_, ctx| ctx.throttle_by(&handle));

    let lines: String = (0..4000).map(|number| format!("{number:01000}\n")).collect();
    sink.set_window(0);
    source.send(&lines);
    assert!(lines.len() - source.unread_len() < MIB);

    sink.set_window(8 * MIB);
    assert!(sink.take_text() == lines);
}

/// Writes numbered lines for as long as it may.
struct Count {
    next: u32,
    busy: bool,
}

impl Handler for Count {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, _: &[u8]) -> Result {
        self.writable(ctx)
    }

    fn writable(&mut self, ctx: &mut Context<Self>) -> Result {
        assert!(!std::mem::replace(&mut self.busy, true), "re-entered");
        while self.next < 5000 && ctx.is_writable() {
            ctx.write(self.next.to_string());
            self.next += 1;
        }
        self.busy = false;
        Ok(())
    }
}

#[test]
fn a_stream_reaches_a_stop_go_reader_whole_even_after_its_fin() {
    let pipeline = Pipeline::codec(Lines::new()).handler(Count { next: 0, busy: false });
    let mut channel = EmbeddedChannel::with_options(pipeline, ChannelOptions::default().water_marks(4, 16));
    let (mut random, mut received) = (fastrand::Rng::with_seed(2), String::new());
    channel.set_window(0);
    channel.send("go\n");
    channel.close_input();
    while !channel.is_output_closed() {
        channel.set_window(random.usize(..40));
        received += &channel.take_text();
    }
    received += &channel.take_text();
    assert!(received == (0..5000).map(|number| format!("{number}\n")).collect::<String>());
}

#[test]
fn a_writer_can_learn_when_its_bytes_reach_the_kernel_or_never_will() {
    let (mut channel, log) = Probe::echo().open();
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    channel.set_window(2);
    channel.with_handler(|_, ctx| {
        ctx.write("abc");
        ctx.when_flushed(|probe, _| {
            probe.log.push("flushed");
            Ok(())
        });
    });
    let flushed = handle.flushed();
    assert!(log.take().is_empty());
    channel.set_window(4);
    assert_eq!(log.take(), ["flushed"]);
    flushed.wait().unwrap();

    handle.write("lost").unwrap();
    let flushed = handle.flushed();
    channel.reset();
    assert!(flushed.wait().is_err());
}

#[test]
fn a_packet_of_requests_costs_one_read_and_one_write() {
    let (mut channel, _) = Probe::echo().open();
    for packets in 1..=3 {
        channel.send("line\n".repeat(128));
        assert_eq!(channel.socket_calls(), (packets, packets));
    }
}

#[test]
fn calls_through_a_handle_are_bounded_by_their_number_or_their_stated_size() {
    let mut channel = EmbeddedChannel::new(Probe::new(|_, _| Ok(())).pipeline());
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    assert_eq!((0..1000).take_while(|_| handle.execute(|_, _| Ok(())).is_ok()).count(), 241);
    channel.take_bytes();

    handle.execute_blocking(MIB, |_, ctx| write(ctx, "first")).unwrap();
    assert!(handle.execute(|_, _| Ok(())).is_err());
    let waiting = std::thread::spawn(move || handle.execute_blocking(MIB, |_, ctx| write(ctx, "second")));
    assert_eq!(channel.wait_for_bytes(13), b"first\nsecond\n");
    waiting.join().unwrap().unwrap();
}
