use eddyline::codec::{Lines, Utf8};
use eddyline::testing::EmbeddedChannel;
use eddyline::{Binary, ChannelOptions, Context, Error, Handler, Idle, Payload, Pipeline, Result, Text};
use eddyline::{Stage, StageContext, StageWriter};

use crate::probe::*;

/// Answers `PING`, pings an idle peer, says hello after a second, and wraps replies in its brackets.
pub(crate) struct Pong(pub(crate) &'static str, pub(crate) &'static str);

impl Stage for Pong {
    type Lower = Binary;
    type Upper = Binary;

    fn read<'a>(&mut self, ctx: &mut StageContext<'a, '_, Self>, line: &'a [u8]) -> Result<Option<&'a [u8]>> {
        if line == b"PING" {
            ctx.write("PONG");
        }
        Ok((line != b"PING").then_some(line))
    }

    fn write(&mut self, line: Payload, next: &mut StageWriter<Self>) -> Result {
        next.write([self.0.as_bytes(), &line, self.1.as_bytes()].concat())
    }

    fn active(&mut self, ctx: &mut StageContext<Self>) -> Result {
        ctx.schedule(SECOND, |stage, ctx| {
            ctx.write(format!("hello{}", stage.1));
            Ok(())
        });
        Ok(())
    }

    fn idle(&mut self, ctx: &mut StageContext<Self>, _: Idle) -> Result<Option<Idle>> {
        ctx.write("PING");
        Ok(None)
    }
}

fn two_stages(options: ChannelOptions) -> EmbeddedChannel<Probe> {
    let pipeline = Pipeline::codec(Lines::new()).stage(Pong("(", ")")).stage(Pong("[", "]")).handler(Probe::echo());
    EmbeddedChannel::with_options(pipeline, options)
}

#[test]
fn stages_answer_by_themselves_and_map_replies_from_the_top_down() {
    let mut channel = two_stages(ChannelOptions::default());
    channel.send("a\nPING\nb\n");
    assert_eq!(channel.take_text(), "([a])\nPONG\n([b])\n");
}

#[test]
fn each_stage_gets_its_own_timers_and_can_keep_idleness_from_the_handler() {
    let mut channel = two_stages(ChannelOptions::default().idle_timeout(Idle::Read, 5 * SECOND));
    channel.advance(5 * SECOND);
    assert_eq!((channel.take_text(), channel.is_output_closed()), ("hello)\n(hello])\nPING\n".to_owned(), false));
}

struct Chars;

impl Handler for Chars {
    type Protocol = Text;

    fn read(&mut self, ctx: &mut Context<Self>, line: &str) -> Result {
        ctx.write(line.chars().count().to_string());
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        ctx.write(error.to_string());
        Ok(())
    }
}

#[test]
fn a_stage_changes_the_type_and_its_error_costs_one_message() {
    let mut channel = EmbeddedChannel::new(Pipeline::codec(Lines::new()).stage(Utf8).handler(Chars));
    channel.send(b"caf\xc3\xa9\n\xff\nab\n");
    assert_eq!(channel.take_text(), "4\ntext is not valid UTF-8\n2\n");
}
