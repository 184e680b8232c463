use std::sync::mpsc::{Receiver, channel};

use eddyline::testing::EmbeddedChannel;
use eddyline::{ChannelOptions, Deferred, Shutdown};

use crate::probe::*;

/// Defers lines that start with `slow`, and echoes the rest.
fn deferring(options: ChannelOptions) -> (EmbeddedChannel<Probe>, Receiver<Deferred<&'static str>>) {
    let (tokens, taken) = channel();
    let probe = Probe::new(move |ctx, line| match line {
        "slow" => tokens.send(ctx.defer(|_, ctx, reply| write(ctx, reply?))).map_err(|_| unreachable!()),
        _ => write(ctx, line),
    });
    (EmbeddedChannel::with_options(probe.pipeline(), options), taken)
}

#[test]
fn replies_keep_their_order_and_the_peers_fin_waits_for_them() {
    let (mut channel, tokens) = deferring(ChannelOptions::default());
    channel.send("a\nslow\nb\n");
    channel.close_input();
    channel.advance(3600 * SECOND);
    assert_eq!((channel.take_text(), reason(&channel)), ("a\n".to_owned(), "open"));

    let token = tokens.recv().unwrap();
    assert!(token.is_input_closed() && !token.is_closed());
    token.complete("done");
    assert_eq!((channel.take_text(), reason(&channel)), ("done\nb\n".to_owned(), "peer_closed"));
}

#[test]
fn a_raised_limit_lets_replies_overtake_and_still_bounds_the_work() {
    let (mut channel, tokens) = deferring(ChannelOptions::default().max_in_flight(3));
    channel.send("slow\nslow\na\nslow\nslow\n");
    let mut waiting: Vec<_> = tokens.try_iter().collect();
    assert_eq!(waiting.len(), 3);
    waiting.remove(1).complete("second");
    assert_eq!((channel.take_text(), tokens.try_iter().count()), ("a\nsecond\n".to_owned(), 1));
}

#[test]
fn a_dropped_token_is_an_error_and_not_a_hang() {
    let (mut channel, tokens) = deferring(ChannelOptions::default());
    channel.send("slow\n");
    drop(tokens.recv());
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("oops\n".to_owned(), true));
}

#[test]
fn a_result_for_a_closed_channel_never_reaches_the_one_in_its_slot() {
    let (mut channel, tokens) = deferring(ChannelOptions::default());
    channel.send("slow\n");
    let stale = tokens.recv().unwrap();
    channel.reset();
    assert!(stale.is_closed());

    let mut next = channel.embedded_loop().connect(Probe::echo().pipeline());
    let _waiting = next.with_handler(|_, ctx| ctx.defer(|_, ctx, reply: eddyline::Result<&str>| write(ctx, reply?)));
    stale.complete("foreign");
    assert_eq!(next.take_text(), "");
}

#[test]
fn a_shutdown_lets_work_in_flight_and_the_requests_behind_it_finish() {
    let (mut channel, tokens) = deferring(ChannelOptions::default());
    channel.send("slow\nbehind\n");
    channel.embedded_loop().begin_shutdown(Shutdown::default());
    channel.advance(10 * SECOND);
    tokens.recv().unwrap().complete("done");
    assert_eq!(channel.take_text(), "done\nbehind\n");
    channel.advance(2 * SECOND);
    assert_eq!(reason(&channel), "shutdown");
}

#[test]
fn replies_that_are_deferred_one_by_one_share_a_write() {
    let probe = Probe::new(|ctx, line| {
        ctx.defer(|_, ctx, line: eddyline::Result<String>| write(ctx, &line?)).complete(line.to_owned());
        Ok(())
    });
    let mut channel = EmbeddedChannel::new(probe.pipeline());
    channel.send("a\nb\nc\nd\n");
    assert_eq!((channel.take_text().as_str(), channel.socket_calls().1), ("a\nb\nc\nd\n", 1));
}
