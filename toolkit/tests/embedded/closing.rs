use eddyline::testing::EmbeddedChannel;
use eddyline::{Layer, LayerContext, Leftover, Refusal, Result, Shutdown};

use crate::probe::*;

fn says_bye(len: usize) -> Probe {
    Probe::new(move |ctx, _| {
        ctx.write(vec![b'x'; len - 1]);
        ctx.close();
        Ok(())
    })
}

#[test]
fn close_flushes_then_sends_fin_then_discards_input_until_the_peers_fin() {
    let (mut channel, log) = says_bye(MIB).open();
    channel.set_window(KIB);
    channel.send("quit\nignored\n");
    channel.send(vec![b'y'; 4 * MIB]);
    assert_eq!((channel.unread_len(), channel.is_output_closed()), (0, false));

    channel.set_window(2 * MIB);
    assert_eq!((channel.take_bytes().len(), channel.is_output_closed()), (MIB, true));
    assert_eq!(log.take(), ["read quit"]);
    channel.close_input();
    assert_eq!(log.take(), ["closed local"]);
}

#[test]
fn a_close_waits_only_so_long_for_a_silent_peer_and_for_one_that_keeps_sending() {
    for (chatty, seconds) in [(false, 2), (true, 30)] {
        let (mut channel, _) = says_bye(4).open();
        channel.send("quit\n");
        for _ in 0..seconds {
            assert_eq!(reason(&channel), "open");
            channel.send(if chatty { "more" } else { "" });
            channel.advance(SECOND);
        }
        assert_eq!(reason(&channel), "local");
    }
}

#[test]
fn a_close_that_makes_no_progress_becomes_an_abort() {
    let (mut channel, log) = says_bye(32 * MIB).open();
    channel.set_window(KIB);
    channel.send("quit\n");
    for _ in 0..5 {
        channel.advance(29 * SECOND);
        assert_eq!(channel.take_bytes().len(), KIB, "any progress earns another wait");
    }
    channel.advance(30 * SECOND);
    assert_eq!(log.take(), ["read quit", "closed stalled"]);
    assert!(!channel.is_output_closed(), "a cut-off reply must not end in a clean FIN");
}

#[test]
fn after_shutdown_output_the_channel_still_reads_and_closes_at_the_peers_fin() {
    let (mut channel, log) = Probe::echo().stubborn().open();
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    handle.write("last").unwrap();
    handle.shutdown_output();
    assert_eq!(handle.write("late").unwrap_err().reason, Refusal::Closed);
    assert!(channel.is_output_closed());

    channel.send("heard\n");
    channel.close_input();
    assert_eq!(channel.take_text(), "last\n");
    assert_eq!(log.take(), ["read heard", "input_closed", "closed peer_closed"]);
}

#[test]
fn a_handler_may_stay_open_after_the_peers_fin_and_hears_of_it_once() {
    let (mut channel, log) = Probe::echo().stubborn().open();
    channel.close_input();
    channel.close_input();
    channel.with_handler(|_, ctx| ctx.write("still here"));
    assert_eq!((channel.take_text(), log.take()), ("still here\n".to_owned(), vec!["input_closed".to_owned()]));
}

#[test]
fn abort_drops_the_output_and_a_handle_can_ask_for_it_past_a_full_mailbox() {
    let (mut channel, log) = Probe::echo().open();
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    channel.set_window(0);
    while handle.write(vec![0; 64 * KIB]).is_ok() {
        channel.embedded_loop().run();
    }
    handle.abort();
    assert_eq!((reason(&channel), log.count("closed")), ("aborted", 1));
    assert_eq!(handle.write("late").unwrap_err().reason, Refusal::Closed);
}

#[test]
fn a_handles_close_comes_after_its_writes() {
    let (mut channel, _) = Probe::echo().open();
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    handle.write("a").unwrap();
    handle.execute(|_, ctx| write(ctx, "b")).unwrap();
    handle.close();
    assert!(handle.is_closed() && handle.write("c").is_err());
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("a\nb\n".to_owned(), true));
}

#[test]
fn a_reset_is_seen_while_paused() {
    let (mut channel, log) = Probe::echo().open();
    let _guard = channel.with_handler(|_, ctx| ctx.pause());
    channel.reset();
    assert_eq!(log.take(), ["closed broken"]);
}

#[test]
fn messages_that_arrived_before_a_reset_are_read_but_an_unfinished_one_is_not() {
    let (mut channel, log) = Probe::echo().open();
    let guard = channel.with_handler(|_, ctx| ctx.pause());
    channel.send("a\nb\ncut of");
    drop(guard);
    channel.reset();
    assert_eq!(log.take(), ["read a", "read b", "closed broken"]);
}

#[test]
fn a_shutdown_tells_the_handler_and_closes_the_channel_once_it_is_quiet() {
    let (mut channel, log) = Probe::echo().open();
    channel.advance(60 * SECOND);
    channel.embedded_loop().begin_shutdown(Shutdown::default());
    channel.advance(SECOND);
    channel.send("late\n");
    channel.advance(SECOND);
    assert_eq!(log.take(), ["draining", "read late"]);
    channel.advance(SECOND);
    assert_eq!((channel.take_text(), log.take()), ("late\n".to_owned(), vec!["closed shutdown".to_owned()]));
}

/// Greets when it starts, and answers each read by itself.
struct Talkative;

impl Layer for Talkative {
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.outbound().put("hello\n");
        Ok(())
    }

    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        ctx.outbound().put("ack\n");
        ctx.inbound().extend_from_slice(input);
        Ok(())
    }
}

#[test]
fn what_was_written_behind_a_new_layer_is_sent_though_the_callback_then_panics() {
    let probe = Probe::new(|ctx, _| {
        ctx.add_layer(Talkative, Leftover::Feed);
        ctx.write("last");
        panic!("on purpose");
    });
    let (mut channel, _) = probe.open();
    channel.send("go\n");
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("hello\nlast\n".to_owned(), true));
}

#[test]
fn what_a_layer_puts_out_after_the_end_of_the_output_is_dropped() {
    let mut channel = EmbeddedChannel::new(Probe::echo().pipeline().over(Talkative));
    channel.with_handler(|_, ctx| ctx.shutdown_output());
    channel.send("a\n");
    channel.with_handler(|_, ctx| ctx.add_layer(Talkative, Leftover::Feed));
    channel.send("b\n");
    channel.close_input();
    assert_eq!((channel.take_text(), reason(&channel)), ("hello\n".to_owned(), "peer_closed"));
}
