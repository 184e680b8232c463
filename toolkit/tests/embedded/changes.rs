use eddyline::codec::{FixedLength, Lines};
use eddyline::testing::EmbeddedChannel;
use eddyline::{Context, Error, Layer, LayerContext, Leftover, Pipeline, Refusal, Result};

use crate::probe::*;

/// Echoes lines, and calls `change` after echoing `change`.
fn changes(change: impl Fn(&mut Context<Probe>) + 'static) -> Probe {
    Probe::new(move |ctx, line| {
        ctx.write(line);
        if line == "change" {
            change(ctx);
        }
        Ok(())
    })
}

fn pairs() -> Pipeline<Probe> {
    Pipeline::codec(FixedLength::new(2)).handler(Probe::new(|ctx, pair| write(ctx, format!("[{pair}]"))))
}

#[test]
fn an_upgrade_keeps_the_bytes_that_came_in_the_same_packet() {
    let (mut channel, log) = changes(|ctx| ctx.upgrade(pairs())).open();
    channel.send("a\nchange\n12345");
    channel.send("6");
    assert_eq!(channel.take_text(), "a\nchange\n[12][34][56]");
    assert_eq!(log.take(), ["read a", "read change", "closed upgraded"]);
}

#[test]
fn an_upgrade_awaits_deferred_work_drains_the_mailbox_and_cancels_timers() {
    let (mut channel, _) = Probe::echo().open();
    let (handle, token) = channel.with_handler(|_, ctx| {
        ctx.schedule(SECOND, |_, ctx| write(ctx, "timer"));
        ctx.upgrade(pairs());
        (ctx.handle(), ctx.defer(|_, ctx, _| write(ctx, "deferred")))
    });
    channel.send("12");
    handle.write("mail").unwrap();
    token.complete(());
    assert_eq!(channel.take_text(), "mail\ndeferred\n[12]");

    assert_eq!(handle.write("late").unwrap_err().reason, Refusal::Upgraded);
    assert_eq!(channel.embedded_loop().with(|cx| cx.timer_count()), 0);
}

#[test]
fn a_changed_codec_applies_to_the_very_next_frame() {
    let (mut channel, _) = changes(|ctx| ctx.codec_mut::<Lines>().unwrap().set_max_length(2)).open();
    channel.send("abc\nchange\nabc\n");
    assert_eq!(channel.take_text(), "abc\nchange\noops\n");
}

/// Upper case on the wire and lower case above it. It refuses `!`, and signs off with `.`.
pub(crate) struct Shout;

impl Layer for Shout {
    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        if input.contains(&b'!') {
            ctx.outbound().put("ALERT");
            return Err(Error::malformed("too loud"));
        }
        ctx.inbound().extend(input.to_ascii_lowercase());
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        ctx.outbound().put(data.to_ascii_uppercase());
        Ok(data.len())
    }

    fn output_closed(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.outbound().put(".");
        Ok(())
    }
}

#[test]
fn an_added_layer_cuts_exactly_and_is_fed_the_leftover() {
    let (mut channel, log) = changes(|ctx| ctx.add_layer(Shout, Leftover::Feed)).open();
    channel.set_window(0);
    channel.send("A\nchange\nB\n");
    channel.close_input();
    channel.set_window(KIB);
    assert_eq!(channel.take_text(), "A\nchange\nB\n.");
    assert_eq!(log.take()[..3], ["read A", "read change", "read b"]);
}

#[test]
fn a_frame_that_the_codec_has_begun_does_not_go_through_a_layer_added_later() {
    /// Drops spaces, so the codec would get back less than it has already searched.
    struct Squeeze;

    impl Layer for Squeeze {
        fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
            ctx.inbound().extend(input.iter().filter(|&&byte| byte != b' '));
            Ok(())
        }
    }

    let (mut channel, _) = Probe::echo().open();
    channel.send("a b ");
    channel.with_handler(|_, ctx| ctx.add_layer(Squeeze, Leftover::Feed));
    channel.send("c d\n");
    assert_eq!(channel.take_text(), "a b cd\n");
}

#[test]
fn leftover_input_can_be_rejected_as_starttls_must() {
    let (mut channel, log) = changes(|ctx| ctx.add_layer(Shout, Leftover::Reject)).open();
    channel.send("change\ninjected\n");
    channel.close_input();
    assert_eq!(channel.take_text(), "change\n");
    assert_eq!(log.take(), ["read change", "closed error"]);
}

#[test]
fn a_failing_layer_still_sends_its_own_last_words() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Lines::new()).layer(Shout).handler(Probe::echo()));
    channel.send("a\n");
    channel.send("b!\n");
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("A\nALERT".to_owned(), true));
}

/// Greets, wants one byte back before the handler starts, and lets three bytes out per second.
#[derive(Default)]
struct Gate {
    greeted: bool,
    allowance: usize,
}

impl Layer for Gate {
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.outbound().put("hello?");
        self.wake(ctx)
    }

    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        let greeting = usize::from(!std::mem::replace(&mut self.greeted, true));
        ctx.inbound().extend_from_slice(&input[greeting..]);
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        let len = data.len().min(self.allowance);
        self.allowance -= len;
        ctx.outbound().put(&data[..len]);
        Ok(len)
    }

    fn wake(&mut self, ctx: &mut LayerContext) -> Result {
        self.allowance = 3;
        ctx.wake_after(SECOND);
        Ok(())
    }

    fn is_handshaking(&self) -> bool {
        !self.greeted
    }
}

#[test]
fn stacked_layers_shake_hands_first_and_can_hold_output_back() {
    let probe = Probe::echo();
    let log = probe.log.clone();
    let mut channel =
        EmbeddedChannel::new(Pipeline::codec(Lines::new()).layer(Shout).layer(Gate::default()).handler(probe));
    assert_eq!((channel.take_text(), log.take()), ("HELLO?".to_owned(), vec![]));

    channel.send("#ABCD\n");
    channel.close_input();
    assert_eq!(log.take(), ["active", "read abcd", "input_closed"]);
    assert_eq!(channel.take_text(), "ABC");
    channel.advance(SECOND);
    assert_eq!((channel.take_text(), reason(&channel)), ("D\n.".to_owned(), "peer_closed"));
}

/// Ends the input at a `$`.
struct Terminated;

impl Layer for Terminated {
    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        ctx.inbound().extend(input.iter().take_while(|&&byte| byte != b'$'));
        if input.contains(&b'$') {
            ctx.end_input();
        }
        Ok(())
    }
}

/// Passes nothing up until the input has ended.
struct Hoard(Vec<u8>);

impl Layer for Hoard {
    fn read(&mut self, _: &mut LayerContext, input: &mut [u8]) -> Result {
        self.0.extend_from_slice(input);
        Ok(())
    }

    fn input_closed(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.inbound().extend(&self.0);
        Ok(())
    }

    fn footprint(&self) -> usize {
        self.0.len()
    }
}

#[test]
fn the_layers_above_hear_once_of_an_end_that_a_layer_finds() {
    let mut channel = EmbeddedChannel::new(Probe::echo().pipeline().over(Hoard(Vec::new())).over(Terminated));
    channel.send("a\n$");
    channel.close_input();
    assert_eq!(channel.take_text(), "a\n");
}

#[test]
fn what_a_layer_keeps_counts_toward_the_memory_budget() {
    let event_loop = eddyline::testing::EmbeddedLoop::with_memory_budget(64 * KIB);
    let mut channel = event_loop.connect(Probe::echo().pipeline().over(Hoard(Vec::new())));
    channel.send(vec![0; MIB]);
    assert_eq!(reason(&channel), "over_budget");
}
