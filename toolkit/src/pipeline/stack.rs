//! A codec with its stages, as one nested type.
//!
//! Writes go down through `dyn Sink`, so that a handler names only its protocol and fits any stack
//! that speaks it. In the frame loop every vtable is a constant, and the compiler inlines through them.

use std::any::{Any, TypeId};
use std::hint::cold_path;
use std::marker::PhantomData;

use super::stage::StageCall;
use super::state::Origin;
use super::{ChannelContext, Codec, Idle, In, Output, Protocol, Stage, StageContext, StageWriter};
use crate::Result;

/// Where outbound messages of protocol `P` go.
pub trait Sink<P: Protocol> {
    fn send(&mut self, message: P::Out<'_>, out: &mut Output) -> Result;

    /// The nearest stage or codec of this type.
    fn find(&mut self, part: TypeId) -> Option<&mut dyn Any>;

    /// The codec's `shared_encoding`, if no stage stands in the way.
    fn shared_encoding(&self) -> Option<u64>;
}

/// An event on its way up through the stages.
#[derive(Debug)]
pub enum StageEvent {
    Active,
    Idle(Idle),
    /// A `StageCall` for the stage at this depth.
    Call(usize, Box<dyn Any>),
}

/// A codec and any stages on top of it. Only the toolkit implements this; it lets a function return
/// `PipelineBuilder<impl Stack<Protocol = P>>`.
pub trait Stack: Sink<Self::Protocol> + 'static {
    /// The protocol that a further stage, or the handler, must speak.
    type Protocol: Protocol;

    #[doc(hidden)]
    type Codec: Codec;

    #[doc(hidden)]
    const DEPTH: usize;

    #[doc(hidden)]
    fn codec(&mut self) -> &mut Self::Codec;

    #[doc(hidden)]
    fn total_footprint(&self) -> usize;

    #[doc(hidden)]
    fn next_frame(
        &mut self,
        channel: &mut ChannelContext<'_>,
        input: &mut [u8],
        last: bool,
        emit: impl FnOnce(&mut dyn Sink<Self::Protocol>, &mut ChannelContext<'_>, In<'_, Self::Protocol>),
    ) -> Result<usize>;

    /// Returns the event if no stage consumed it.
    #[doc(hidden)]
    fn event(&mut self, channel: &mut ChannelContext<'_>, event: StageEvent) -> Option<StageEvent>;
}

impl<C: Codec> Sink<C::Protocol> for C {
    #[inline(always)]
    fn send(&mut self, message: <C::Protocol as Protocol>::Out<'_>, out: &mut Output) -> Result {
        self.encode(message, out)
    }

    fn find(&mut self, part: TypeId) -> Option<&mut dyn Any> {
        (part == TypeId::of::<C>()).then_some(self)
    }

    fn shared_encoding(&self) -> Option<u64> {
        Codec::shared_encoding(self)
    }
}

impl<C: Codec> Stack for C {
    type Protocol = C::Protocol;
    type Codec = C;
    const DEPTH: usize = 0;

    fn codec(&mut self) -> &mut C {
        self
    }

    fn total_footprint(&self) -> usize {
        self.footprint()
    }

    #[inline(always)]
    fn next_frame(
        &mut self,
        channel: &mut ChannelContext<'_>,
        input: &mut [u8],
        last: bool,
        emit: impl FnOnce(&mut dyn Sink<C::Protocol>, &mut ChannelContext<'_>, In<'_, C::Protocol>),
    ) -> Result<usize> {
        let mut emitted = false;
        let used = match last {
            false => self.decode(
                input,
                #[inline(always)]
                |codec, message| {
                    emitted = true;
                    emit(codec, channel, message);
                },
            )?,
            true => self.decode_last(input, |codec, message| emit(codec, channel, message))?,
        };
        // Either would repeat a frame or skip input, so it must not pass for "need more".
        assert!(used <= input.len(), "the codec used more bytes than it was given");
        if used == 0 {
            cold_path();
            assert!(!emitted, "the codec emitted a message but used no bytes");
        }
        Ok(used)
    }

    fn event(&mut self, _: &mut ChannelContext<'_>, event: StageEvent) -> Option<StageEvent> {
        Some(event)
    }
}

/// A stage on top of a stack.
pub(super) struct Staged<L, S> {
    pub(super) lower: L,
    pub(super) stage: S,
}

/// The same, borrowed piece by piece while the codec is in `decode`.
struct Through<'a, S: Stage> {
    lower: &'a mut dyn Sink<S::Lower>,
    stage: &'a mut S,
}

impl<'a, S: Stage> Through<'a, S> {
    fn into_part(self, part: TypeId) -> Option<&'a mut dyn Any> {
        if part == TypeId::of::<S>() { Some(self.stage) } else { self.lower.find(part) }
    }
}

impl<S: Stage> Sink<S::Upper> for Through<'_, S> {
    #[inline(always)]
    fn send(&mut self, message: <S::Upper as Protocol>::Out<'_>, out: &mut Output) -> Result {
        self.stage.write(message, &mut StageWriter { sink: self.lower, out })
    }

    fn find(&mut self, part: TypeId) -> Option<&mut dyn Any> {
        Through { lower: self.lower, stage: self.stage }.into_part(part)
    }

    fn shared_encoding(&self) -> Option<u64> {
        self.lower.shared_encoding().filter(|_| S::STATELESS_WRITE)
    }
}

impl<L: Stack, S: Stage<Lower = L::Protocol>> Sink<S::Upper> for Staged<L, S> {
    #[inline(always)]
    fn send(&mut self, message: <S::Upper as Protocol>::Out<'_>, out: &mut Output) -> Result {
        Through { lower: &mut self.lower, stage: &mut self.stage }.send(message, out)
    }

    fn find(&mut self, part: TypeId) -> Option<&mut dyn Any> {
        Through { lower: &mut self.lower, stage: &mut self.stage }.into_part(part)
    }

    fn shared_encoding(&self) -> Option<u64> {
        self.lower.shared_encoding().filter(|_| S::STATELESS_WRITE)
    }
}

impl<L: Stack, S: Stage<Lower = L::Protocol>> Stack for Staged<L, S> {
    type Protocol = S::Upper;
    type Codec = L::Codec;
    const DEPTH: usize = L::DEPTH + 1;

    fn codec(&mut self) -> &mut L::Codec {
        self.lower.codec()
    }

    fn total_footprint(&self) -> usize {
        self.lower.total_footprint() + self.stage.footprint()
    }

    #[inline(always)]
    fn next_frame(
        &mut self,
        channel: &mut ChannelContext<'_>,
        input: &mut [u8],
        last: bool,
        emit: impl FnOnce(&mut dyn Sink<S::Upper>, &mut ChannelContext<'_>, In<'_, S::Upper>),
    ) -> Result<usize> {
        let Self { lower, stage } = self;
        lower.next_frame(
            channel,
            input,
            last,
            #[inline(always)]
            |sink, channel, message| {
                let (depth, frame) = (Self::DEPTH, PhantomData);
                let ctx = &mut StageContext { channel: channel.reborrow(), sink, depth, reading: true, frame };
                match stage.read(ctx, message) {
                    Ok(Some(message)) => emit(&mut Through { lower: sink, stage }, channel, message),
                    Ok(None) => {}
                    Err(error) => channel.state.fail(error, Origin::Message),
                }
            },
        )
    }

    fn event(&mut self, channel: &mut ChannelContext<'_>, event: StageEvent) -> Option<StageEvent> {
        let event = self.lower.event(channel, event)?;
        let (sink, depth, frame) = (&mut self.lower, Self::DEPTH, PhantomData);
        let ctx = &mut StageContext { channel: channel.reborrow(), sink, depth, reading: false, frame };
        let (result, onward) = match event {
            StageEvent::Active => (self.stage.active(ctx), Some(event)),
            StageEvent::Idle(idle) => match self.stage.idle(ctx, idle) {
                Ok(idle) => (Ok(()), idle.map(StageEvent::Idle)),
                Err(error) => (Err(error), None),
            },
            StageEvent::Call(depth, call) if depth == Self::DEPTH => {
                (call.downcast::<StageCall<S>>().map_or(Ok(()), |call| call(&mut self.stage, ctx)), None)
            }
            StageEvent::Call(..) => (Ok(()), Some(event)),
        };
        channel.state.report(result);
        onward
    }
}
