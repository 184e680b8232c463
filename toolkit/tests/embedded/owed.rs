//! Whatever has been promised is delivered, however the ways of writing and of ending are mixed.

use eddyline::codec::{Lines, Raw};
use eddyline::testing::EmbeddedChannel;
use eddyline::{Binary, ChannelGroup, Context, Handler, Pipeline, Result, To};

use crate::changes::Shout;
use crate::probe::*;

fn layered() -> EmbeddedChannel<Probe> {
    EmbeddedChannel::new(Pipeline::codec(Lines::new()).layer(Shout).handler(Probe::echo()))
}

#[test]
fn asking_about_a_flush_after_the_output_has_ended_gets_an_answer_and_holds_nothing_up() {
    for window in [0, KIB] {
        let mut channel = layered();
        let handle = channel.with_handler(|_, ctx| ctx.handle());
        channel.set_window(window);
        handle.write("last").unwrap();
        handle.shutdown_output();
        channel.embedded_loop().run();
        let flushed = handle.flushed();
        channel.with_handler(|_, ctx| ctx.when_flushed(|_, _| Ok(())));
        channel.set_window(KIB);
        flushed.wait().unwrap();
        channel.close_input();
        assert_eq!((channel.take_text(), reason(&channel)), ("LAST\n.".to_owned(), "peer_closed"));
    }
}

#[test]
fn close_all_reaches_a_layered_member_that_is_behind() {
    let (mut channel, group) = (layered(), ChannelGroup::new());
    channel.with_handler(|_, ctx| ctx.join(&group));
    channel.set_window(0);
    group.broadcast(To::All, vec![b'x'; 100 * KIB]).unwrap();
    group.close_all();
    channel.embedded_loop().run();
    channel.set_window(MIB);
    assert_eq!((channel.take_bytes().len(), channel.is_output_closed()), (100 * KIB + 2, true));
}

struct Endless;

impl Handler for Endless {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, _: &[u8]) -> Result {
        self.writable(ctx)
    }

    fn writable(&mut self, ctx: &mut Context<Self>) -> Result {
        while ctx.is_writable() {
            ctx.write(&[0; KIB]);
        }
        Ok(())
    }
}

#[test]
fn an_endless_stream_does_not_starve_the_mailbox() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Raw).handler(Endless));
    channel.set_window(MIB);
    channel.send("go");
    channel.with_handler(|_, ctx| ctx.handle()).close();
    channel.take_bytes();
    assert!(channel.is_output_closed());
}

#[test]
fn a_close_waits_for_work_however_long_it_takes() {
    let (mut channel, _) = Probe::echo().open();
    let token = channel.with_handler(|_, ctx| (ctx.defer(|_, ctx, _| write(ctx, "done")), ctx.close()).0);
    channel.advance(3600 * SECOND);
    token.complete(());
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("done\n".to_owned(), true));
}

#[test]
fn a_reply_that_is_paced_by_flushes_is_whole_after_the_peers_fin() {
    fn count_down(ctx: &mut Context<Probe>, left: u8) -> Result {
        ctx.write(left.to_string());
        if left > 0 {
            ctx.when_flushed(move |_, ctx| count_down(ctx, left - 1));
        }
        Ok(())
    }
    let (mut channel, _) = Probe::new(|ctx, _| count_down(ctx, 3)).open();
    channel.send("go");
    channel.close_input();
    assert_eq!((channel.take_text(), reason(&channel)), ("3\n2\n1\n0\n".to_owned(), "peer_closed"));
}

#[test]
fn shutdown_output_waits_for_broadcasts_and_for_work_that_queued_mail_begins() {
    let ((mut channel, _), group, (tokens, taken)) =
        (Probe::echo().open(), ChannelGroup::new(), std::sync::mpsc::channel());
    channel.set_window(0);
    channel.with_handler(|_, ctx| {
        ctx.write(vec![b'x'; 100 * KIB]);
        ctx.join(&group);
        ctx.broadcast(&group, To::All, "broadcast");
        let begin = move |_: &mut Probe, ctx: &mut Context<Probe>| {
            tokens.send(ctx.defer(|_, ctx, _| write(ctx, "deferred"))).map_err(|_| unreachable!())
        };
        ctx.handle().execute(begin).unwrap();
        ctx.shutdown_output();
    });
    taken.recv().unwrap().complete(());
    channel.set_window(MIB);
    assert!(channel.take_text().ends_with("x\nbroadcast\ndeferred\n") && channel.is_output_closed());
}

#[test]
fn a_close_with_a_reset_sends_everything_but_no_sign_of_a_clean_end() {
    let mut channel = layered();
    channel.with_handler(|_, ctx| (ctx.write("cut"), ctx.close_with_reset()));
    assert_eq!(
        (channel.take_text(), reason(&channel), channel.is_output_closed()),
        ("CUT\n".to_owned(), "local", false)
    );
}

#[test]
fn a_mailbox_made_once_the_end_of_the_output_is_under_way_refuses_writes() {
    let ((mut channel, log), group) = (Probe::echo().open(), ChannelGroup::<Binary>::new());
    channel.with_handler(|_, ctx| {
        // The broadcast is delivered as a part of the shutdown, which then waits for the continuation.
        ctx.join_with(&group, |_, ctx, _| {
            ctx.when_writable(|probe, ctx| {
                probe.log.push(format!("accepted {}", ctx.handle().write("late").is_ok()));
                Ok(())
            });
            Ok(())
        });
        ctx.broadcast(&group, To::All, "last");
        ctx.shutdown_output();
    });
    assert_eq!(log.take(), ["accepted false"]);
}
