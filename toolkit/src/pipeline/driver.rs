//! The one trait object between a channel and its pipeline. The frame loop is on the far side of it,
//! so it is compiled for each pipeline's own types.

use std::any::Any;

use super::stack::StageEvent;
use super::state::Origin;
use super::target::Locate;
use super::{ChannelContext, CloseReason, Codec, Context, Flags, Handler, Output, Stack};
use crate::event_loop::Work;
use crate::{Error, Result};

pub(super) enum Event<'a> {
    Stage(StageEvent),
    InputClosed,
    Writable,
    Draining,
    Error(Error),
    /// The output is about to end.
    Seal(&'a CloseReason),
    Closed(&'a CloseReason),
}

pub(super) trait Driver: Any {
    /// Decodes and handles frames until the input, the `frames` budget or the channel's room runs out, then
    /// tells the handler that the read is complete. Returns the bytes used.
    fn decode(&mut self, channel: &mut ChannelContext<'_>, input: &mut [u8], frames: &mut usize) -> usize;

    fn event(&mut self, channel: &mut ChannelContext<'_>, event: Event<'_>) -> Result;

    /// Asks the codec what it is ready for.
    fn poll(&mut self, channel: &mut ChannelContext<'_>);

    /// What the codec, the stages and the handler say that they keep.
    fn footprint(&self) -> usize;

    fn leaves_messages_intact(&self) -> bool;

    fn handler_name(&self) -> &'static str;

    /// The `Locate` of this pipeline's handler.
    fn locate(&self) -> Box<dyn Any>;
}

pub(super) struct Assembled<S, H> {
    pub(super) stack: S,
    pub(super) handler: H,
}

impl<S: Stack, H: Handler<Protocol = S::Protocol>> Assembled<S, H> {
    const LOCATE: Locate<H> = Locate(|driver| {
        let Self { stack, handler } = driver.downcast_mut()?;
        Some((handler, stack))
    });

    /// Returns the bytes used, or `None` after an error.
    #[inline(always)]
    fn next_frame(&mut self, channel: &mut ChannelContext<'_>, input: &mut [u8], last: bool) -> Option<usize> {
        let used = self.stack.next_frame(
            channel,
            input,
            last,
            #[inline(always)]
            |sink, channel, message| {
                let ctx = &mut Context { channel: channel.reborrow(), sink, locate: Self::LOCATE };
                if let Err(error) = self.handler.read(ctx, message) {
                    channel.state.fail(error, Origin::Message);
                }
            },
        );
        let origin = |codec: &S::Codec| if codec.can_recover() { Origin::Message } else { Origin::Stream };
        used.map_err(|error| channel.state.fail(error, origin(self.stack.codec()))).ok()
    }

    /// The codec wants more than `input`. Returns how much of it is dealt with all the same.
    #[inline(never)]
    fn starved(&mut self, channel: &mut ChannelContext<'_>, input: &mut [u8]) -> Option<usize> {
        let limit = self.stack.codec().max_buffered();
        if input.len() > limit {
            channel.state.fail(Error::FrameTooLong { limit }, Origin::Stream);
        } else if channel.state.flags.contains(Flags::INPUT_ENDED | Flags::INPUT_TRUNCATED) {
            channel.state.fail(Error::Truncated, Origin::Stream);
        } else if channel.state.has(Flags::INPUT_ENDED) {
            return self.next_frame(channel, input, true).map(|used| if used == 0 { input.len() } else { used });
        }
        Some(0)
    }
}

impl<S: Stack, H: Handler<Protocol = S::Protocol>> Driver for Assembled<S, H> {
    fn decode(&mut self, channel: &mut ChannelContext<'_>, input: &mut [u8], frames: &mut usize) -> usize {
        let room = channel.state.options.high_water.saturating_sub(channel.state.replies);
        let full = channel.state.output.len().saturating_add(room);
        let (mut used, mut budget) = (0, *frames);
        let starved = loop {
            let rest = &mut input[used..];
            let step = match self.next_frame(channel, rest, false) {
                Some(0) => self.starved(channel, rest),
                step => step,
            };
            budget -= 1;
            self.poll(channel);
            match step {
                Some(0) => break true,
                Some(len) => used += len,
                None => {}
            }
            if used == input.len() || budget == 0 || channel.state.output.len() > full || !channel.state.can_decode() {
                break false;
            }
        };
        *frames = budget;
        channel.state.flags.set(Flags::UNDECODED, !starved && used < input.len());
        if used > 0 && !channel.state.has(Flags::ABORTED) {
            channel.cx.go_on_to(Work::ReadComplete);
            let ctx = &mut Context { channel: channel.reborrow(), sink: &mut self.stack, locate: Self::LOCATE };
            let result = self.handler.read_complete(ctx);
            self.poll(channel);
            channel.state.report(result);
        }
        used
    }

    fn event(&mut self, channel: &mut ChannelContext<'_>, event: Event<'_>) -> Result {
        let Self { stack, handler } = self;
        let event = match event {
            Event::Stage(event) => match stack.event(channel, event) {
                Some(event) => Event::Stage(event),
                None => return Ok(()),
            },
            Event::Seal(reason) => {
                stack.codec().encode_last(reason, &mut channel.state.output);
                if stack.codec().is_cut_short() {
                    channel.state.flags |= Flags::WANTS_RESET;
                }
                return Ok(());
            }
            Event::Draining => {
                stack.codec().draining();
                Event::Draining
            }
            event => event,
        };
        let ctx = &mut Context { channel: channel.reborrow(), sink: stack, locate: Self::LOCATE };
        match event {
            Event::Stage(StageEvent::Active) => handler.active(ctx),
            Event::Stage(StageEvent::Idle(idle)) => handler.idle(ctx, idle),
            Event::InputClosed => handler.input_closed(ctx),
            Event::Writable => handler.writable(ctx),
            Event::Draining => handler.draining(ctx),
            Event::Error(error) => handler.error(ctx, error),
            Event::Closed(reason) => {
                handler.closed(ctx, reason);
                Ok(())
            }
            Event::Stage(StageEvent::Call(..)) | Event::Seal(_) => Ok(()),
        }
    }

    #[inline(always)]
    fn poll(&mut self, channel: &mut ChannelContext<'_>) {
        let state = match channel.state.has(Flags::OUTPUT_ENDED) {
            false => self.stack.codec().poll(&mut channel.state.output),
            true => self.stack.codec().poll(&mut Output::default()),
        };
        channel.follow(state);
    }

    fn footprint(&self) -> usize {
        self.stack.total_footprint() + self.handler.footprint()
    }

    fn leaves_messages_intact(&self) -> bool {
        S::Codec::LEAVES_MESSAGES_INTACT
    }

    fn handler_name(&self) -> &'static str {
        std::any::type_name::<H>()
    }

    fn locate(&self) -> Box<dyn Any> {
        Box::new(Self::LOCATE)
    }
}
