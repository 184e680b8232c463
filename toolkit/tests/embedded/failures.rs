use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{Binary, ChannelOptions, Codec, Error, Idle, Output, Payload, Pipeline, Result, Shutdown};

use crate::probe::*;

fn fails_on_bad() -> Probe {
    Probe::new(|ctx, line| if line == "bad" { Err(Error::other("no")) } else { write(ctx, line) })
}

#[test]
fn an_unhandled_error_closes_after_the_earlier_replies() {
    let (mut channel, log) = fails_on_bad().open();
    channel.send("a\nbad\nb\n");
    channel.close_input();
    assert_eq!(channel.take_text(), "a\noops\n");
    assert_eq!(log.take(), ["read a", "read bad", "error no", "closed error"]);
}

#[test]
fn a_handled_error_costs_only_its_message() {
    let (mut channel, _) = fails_on_bad().stubborn().open();
    channel.send(format!("a\nbad\nb\n{}\nc\n", "x".repeat(MIB)));
    assert_eq!(channel.take_text(), "a\noops\nb\noops\nc\n");
}

#[test]
fn nothing_written_after_a_failed_write_goes_out_before_the_handler_knows() {
    let (mut channel, _) = Probe::echo().open();
    channel.with_handler(|_, ctx| ["a", "two\nlines", "b"].into_iter().for_each(|line| ctx.write(line)));
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("a\noops\n".to_owned(), true));
}

#[test]
fn a_panic_in_any_callback_closes_only_its_channel_with_one_closed() {
    let callbacks = ["active", "read", "read_complete", "writable", "idle", "error", "draining", "input_closed"];
    for callback in callbacks.into_iter().chain(["closed", "drop"]) {
        let event_loop = EmbeddedLoop::new();
        let mut neighbour = event_loop.connect(Probe::echo().pipeline());
        let mut probe = fails_on_bad().stubborn();
        probe.panics_in = callback;
        let (log, options) = (probe.log.clone(), ChannelOptions::default().water_marks(0, 0));
        let mut channel = event_loop.connect_with(probe.pipeline(), options.idle_timeout(Idle::Read, SECOND));

        channel.send("a\nbad\n");
        channel.advance(SECOND);
        event_loop.begin_shutdown(Shutdown { quiet_period: 9 * SECOND, timeout: 99 * SECOND });
        channel.close_input();
        if !callbacks.contains(&callback) {
            channel.with_handler(|_, ctx| ctx.close());
        }

        let expected = if callbacks.contains(&callback) { "error" } else { "local" };
        assert_eq!((reason(&channel), log.count("closed")), (expected, 1), "{callback}");
        neighbour.send("alive\n");
        assert_eq!(neighbour.take_text(), "alive\n", "{callback}");
    }
}

/// Never finds a frame, sets no limit, and panics halfway through encoding `boom`.
struct Careless;

impl Codec for Careless {
    type Protocol = Binary;

    fn decode(&mut self, _: &mut [u8], _: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        Ok(0)
    }

    fn encode(&mut self, frame: Payload, out: &mut Output) -> Result {
        out.put("<");
        assert_ne!(&*frame, b"boom");
        out.put(frame);
        Ok(())
    }
}

#[test]
fn a_codec_without_a_limit_gets_one_and_cannot_be_talked_past_it() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Careless).handler(Probe::echo().stubborn()));
    channel.send(vec![0; 16 * MIB]);
    assert_eq!(channel.take_text(), "");
    channel.send("!");
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("<oops".to_owned(), true));
}

#[test]
fn a_panic_while_encoding_leaves_no_half_message() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Careless).handler(Probe::echo()));
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    ["a", "boom"].into_iter().for_each(|frame| handle.write(frame).unwrap());
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("<a".to_owned(), true));
}

#[test]
fn a_number_that_does_not_parse_is_the_peers_fault() {
    let mut channel =
        EmbeddedChannel::new(Probe::new(|ctx, line| write(ctx, line.parse::<u8>()?.to_string())).pipeline());
    channel.send("+7\nseven\n");
    channel.close_input();
    assert_eq!(channel.take_text(), "7\noops\n");
    assert!(matches!(
        channel.close_reason().as_deref(),
        Some(eddyline::CloseReason::Error(eddyline::Error::Malformed(_)))
    ));
}
