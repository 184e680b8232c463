use std::time::Duration;

use eddyline::testing::EmbeddedLoop;
use eddyline::{Idle, Repeat};

use crate::probe::*;

const INSTANT: Duration = Duration::from_nanos(1);

#[test]
fn timers_fire_in_order_never_early_and_not_once_cancelled() {
    let (mut channel, _) = Probe::echo().open();
    let cancelled = channel.with_handler(|_, ctx| {
        ctx.schedule(2 * SECOND, |_, ctx| write(ctx, "later"));
        ctx.schedule(SECOND, |_, ctx| write(ctx, "first"));
        ctx.schedule(SECOND, |_, ctx| write(ctx, "second"));
        ctx.schedule(SECOND, |_, ctx| write(ctx, "cancelled"))
    });
    assert!(channel.with_handler(|_, ctx| ctx.cancel(cancelled) && !ctx.cancel(cancelled)));
    channel.advance(SECOND - INSTANT);
    assert_eq!(channel.take_text(), "");
    channel.advance(SECOND + INSTANT);
    assert_eq!(channel.take_text(), "first\nsecond\nlater\n");
}

#[test]
fn closing_frees_a_channels_timers() {
    let event_loop = EmbeddedLoop::new();
    let mut channels: Vec<_> = (0..20_000).map(|_| event_loop.connect(Probe::echo().pipeline())).collect();
    for channel in &mut channels {
        channel.with_handler(|_, ctx| {
            ctx.schedule(3600 * SECOND, |_, _| Ok(()));
            ctx.schedule_repeating(Repeat::fixed_rate(3600 * SECOND), |_, _| Ok(()));
            ctx.configure(|options| options.inactivity_timeout(3600 * SECOND));
        });
    }
    assert_eq!(event_loop.with(|cx| cx.timer_count()), 60_000);
    channels.iter_mut().for_each(|channel| channel.close_input());
    assert_eq!(event_loop.with(|cx| cx.timer_count()), 0);
}

#[test]
fn each_kind_of_idleness_is_put_off_by_its_own_activity_and_repeats() {
    for (kind, after_read, after_write) in [(Idle::Read, 0, 1), (Idle::Write, 1, 0), (Idle::Both, 0, 0)] {
        let (mut channel, log) = Probe::new(|_, _| Ok(())).stubborn().open();
        channel.with_handler(|_, ctx| ctx.configure(|options| options.idle_timeout(kind, 10 * SECOND)));
        channel.advance(5 * SECOND);
        channel.send("part of a line");
        channel.advance(5 * SECOND);
        assert_eq!(log.count("idle"), after_read, "{kind:?}");

        channel.with_handler(|_, ctx| ctx.configure(|options| options.idle_timeout(kind, 4 * SECOND)));
        channel.advance(3 * SECOND);
        channel.with_handler(|_, ctx| ctx.write("news"));
        channel.advance(SECOND);
        assert_eq!(log.count("idle"), after_write, "{kind:?}");

        channel.advance(40 * SECOND);
        assert_eq!(log.count(&format!("idle {kind:?}")), 10);
        channel.with_handler(|_, ctx| ctx.configure(|options| options.idle_timeout(kind, None)));
        channel.advance(40 * SECOND);
        assert_eq!(log.count("idle"), 0);
    }
}

#[test]
fn our_own_pause_or_work_is_not_the_peers_silence() {
    let (mut channel, log) = Probe::echo().open();
    channel.with_handler(|_, ctx| ctx.configure(|options| options.inactivity_timeout(10 * SECOND)));
    let guard = channel.with_handler(|_, ctx| ctx.pause());
    channel.advance(95 * SECOND);
    drop(guard);
    channel.advance(9 * SECOND);
    let token = channel.with_handler(|_, ctx| ctx.defer(|_, _, done| done));
    channel.advance(95 * SECOND);
    token.complete(());
    channel.advance(9 * SECOND);
    assert_eq!(log.count("idle"), 0);
    channel.advance(SECOND);
    assert_eq!(log.count("idle"), 1);
}

#[test]
fn neither_trickling_nor_being_written_to_puts_off_the_end_of_a_frame() {
    let (mut channel, log) = Probe::echo().stubborn().open();
    channel.advance(100_000 * SECOND);
    for _ in 0..10 {
        assert_eq!(log.count("error"), 0);
        channel.send("x");
        channel.with_handler(|_, ctx| ctx.write("news"));
        channel.advance(30 * SECOND);
    }
    assert_eq!(log.take(), [format!("error {}", eddyline::Error::FrameTimedOut)]);
    assert!(channel.is_output_closed());
}

#[test]
fn a_frame_has_more_time_once_it_has_grown_or_followed_another_or_waited_for_us() {
    let (mut channel, log) = Probe::echo().open();
    // Past where the short form of the time wraps.
    channel.advance(Duration::from_millis(u32::MAX.into()) - SECOND);
    for piece in ["a", &"b".repeat(16 * KIB), "\nc", "\nd"] {
        channel.send(piece);
        channel.advance(299 * SECOND);
    }
    let guard = channel.with_handler(|_, ctx| ctx.pause());
    channel.advance(1000 * SECOND);
    drop(guard);
    channel.advance(299 * SECOND);
    channel.send("\n");
    channel.advance(100_000 * SECOND);
    assert_eq!((log.count("error"), channel.is_output_closed()), (0, false));
}

#[test]
fn an_upgrade_frees_the_old_handlers_timers() {
    let (mut channel, _) = Probe::echo().open();
    channel.with_handler(|_, ctx| {
        ctx.schedule(3600 * SECOND, |_, _| Ok(()));
        ctx.upgrade(Probe::echo().pipeline());
    });
    assert_eq!(channel.embedded_loop().with(|cx| cx.timer_count()), 0);
}
