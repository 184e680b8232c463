//! What becomes of input at the peer's reset, and when the peer is reset rather than sent a FIN.

use std::cell::RefCell;
use std::rc::Rc;

use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{Binary, ChannelGroup, ChannelOptions, Context, Deferred, Idle, Refusal, Relay, Result, Shutdown, To};

use crate::probe::*;

/// Defers at each line, and leaves the tokens for the test.
fn deferring() -> (Probe, Rc<RefCell<Vec<Deferred<()>>>>) {
    let tokens = Rc::<RefCell<Vec<_>>>::default();
    let kept = tokens.clone();
    let probe = Probe::new(move |ctx, _| {
        kept.borrow_mut().push(ctx.defer(|_, _, outcome| outcome));
        Ok(())
    });
    (probe, tokens)
}

fn relay(event_loop: &EmbeddedLoop, options: ChannelOptions) -> [EmbeddedChannel<Relay>; 2] {
    let mut upstream = event_loop.connect_with(Relay::waiting(), options);
    let waiting = upstream.with_handler(|_, ctx| ctx.handle());
    [event_loop.connect_with(Relay::linked_to(waiting), options), upstream]
}

fn was_reset<H>(channel: &EmbeddedChannel<H>) -> bool {
    channel.close_reason().is_some() && !channel.is_output_closed()
}

#[test]
fn messages_that_arrived_before_a_reset_wait_for_a_pause_to_end_but_writers_do_not() {
    let ((mut channel, log), group) = (Probe::echo().open(), ChannelGroup::<Binary>::new());
    let (guard, handle, _) = channel.with_handler(|_, ctx| (ctx.pause(), ctx.handle(), ctx.join(&group)));
    channel.send("a\nb\ncut of");
    channel.reset();
    assert_eq!((handle.write("late").unwrap_err().reason, group.len()), (Refusal::Closed, 0));
    drop(guard);
    assert_eq!(reason(&channel), "broken");
    assert_eq!(log.take(), ["read a", "read b", "closed broken"]);
}

#[test]
fn messages_that_arrived_before_a_reset_wait_for_deferred_work_as_long_as_it_makes_progress() {
    let (probe, tokens) = deferring();
    let (mut channel, log) = probe.open();
    channel.send("a\nb\nc\n");
    channel.reset();
    for _ in 0..2 {
        channel.advance(29 * SECOND);
        let token = tokens.borrow_mut().pop().unwrap();
        assert!(token.is_input_closed());
        token.complete(());
    }
    assert_eq!(reason(&channel), "broken");
    assert_eq!(log.take(), ["read a", "read b", "read c", "closed broken"]);
}

#[test]
fn a_broken_channel_waits_for_a_pause_only_until_the_stall_timeout() {
    let (mut channel, log) = Probe::echo().open();
    let _guard = channel.with_handler(|_, ctx| ctx.pause());
    channel.set_window(0);
    channel.with_handler(|_, ctx| ctx.write("waits, on a clock of its own"));
    channel.send("a\n");
    channel.advance(20 * SECOND);
    channel.reset();
    channel.advance(29 * SECOND);
    assert_eq!(reason(&channel), "open");
    channel.advance(SECOND);
    assert_eq!(log.take(), ["closed broken"]);
}

#[test]
fn a_broken_channel_does_not_go_on_with_an_endless_reply() {
    fn stream(ctx: &mut Context<Probe>) -> Result {
        ctx.write(vec![0; 100 * KIB]);
        ctx.when_writable(|_, ctx| stream(ctx));
        Ok(())
    }
    let (mut channel, _) = Probe::new(|ctx, _| stream(ctx)).open();
    channel.set_window(KIB);
    channel.send("first\nsecond\n");
    channel.reset();
    assert_eq!(reason(&channel), "broken");
}

#[test]
fn a_forced_channel_is_reset_if_broadcasts_could_be_on_their_way() {
    let (event_loop, group) = (EmbeddedLoop::new(), ChannelGroup::<Binary>::new());
    let [mut member, other] = [(); 2].map(|()| event_loop.connect(Probe::echo().pipeline()));
    member.with_handler(|_, ctx| ctx.join(&group));
    group.broadcast(To::All, "never sent").unwrap();
    event_loop.stop();
    assert_eq!((was_reset(&member), was_reset(&other)), (true, false));
}

#[test]
fn a_relay_passes_on_all_that_arrived_before_a_reset_however_slow_the_reader() {
    let [mut client, mut upstream] = relay(&EmbeddedLoop::new(), ChannelOptions::default());
    client.set_window(64 * KIB);
    upstream.send(vec![7; 4 * MIB]);
    assert!(upstream.unread_len() > 0, "the relay is holding back");
    upstream.reset();
    let received: usize = (0..64).map(|_| client.take_bytes().len()).sum();
    assert_eq!((received, was_reset(&client)), (4 * MIB, true));
}

#[test]
fn a_relay_that_is_cut_short_by_a_timeout_or_a_shutdown_resets_both_peers() {
    let ends: [fn(&EmbeddedLoop); 3] = [
        |event_loop| event_loop.advance(60 * SECOND),
        |event_loop| {
            event_loop.begin_shutdown(Shutdown::default());
            event_loop.advance(2 * SECOND);
        },
        EmbeddedLoop::stop,
    ];
    for end in ends {
        let event_loop = EmbeddedLoop::new();
        let [mut client, mut upstream] =
            relay(&event_loop, ChannelOptions::default().idle_timeout(Idle::Both, 60 * SECOND));
        upstream.send("half a rep");
        end(&event_loop);
        assert_eq!(client.take_text(), "half a rep");
        assert!(was_reset(&client) && was_reset(&upstream));
    }
}
