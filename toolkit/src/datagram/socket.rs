//! One UDP socket on a loop.

use std::any::Any;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::os::fd::AsFd;

use bytes::Bytes;

use super::{DatagramContext, DatagramHandler, DatagramPeer};
use crate::event_loop::{Flow, LoopContext, Registration, Signals, Source, SourceId, Work};
use crate::selector::Readiness;
use crate::selector::Udp;
use crate::{Codec, Error, Out, Output, Refusal, Result};

/// A flood holds the loop for a few hundred microseconds.
const DATAGRAMS_PER_TURN: usize = 64;

/// A burst of several hundred full-size packets. Each also counts for its place in the queue.
const MAX_QUEUED: usize = 1024 * 1024;
const QUEUE_ENTRY: usize = size_of::<(DatagramPeer, Bytes)>();

pub(crate) struct Datagrams<H: DatagramHandler> {
    handler: H,
    sender: Sender<H::Codec>,
    /// One byte longer than a datagram may be, which is how a longer one shows.
    buffer: Vec<u8>,
    registration: Registration,
    active: bool,
}

pub(super) struct Sender<C> {
    pub(super) id: SourceId,
    socket: Udp,
    /// Never used itself, only cloned.
    codec: C,
    output: Output,
    queue: VecDeque<(DatagramPeer, Bytes)>,
    queued: usize,
}

impl<C: Codec + Clone> Sender<C> {
    #[inline]
    pub(super) fn send(&mut self, cx: &mut LoopContext, to: DatagramPeer, message: Out<'_, C::Protocol>) -> Result {
        self.output.whole_or_nothing(|output| self.codec.clone().encode(message, output))?;
        if let Some(bytes) = self.output.contiguous().filter(|_| self.queue.is_empty())
            && let Some(outcome) = try_send(&self.socket, cx, to, bytes)
        {
            self.output.advance(bytes.len(), drop);
            return outcome;
        }
        let bytes = Bytes::from(std::mem::take(&mut self.output).pieces().collect::<Vec<_>>().concat());
        if self.queued >= MAX_QUEUED {
            return Err(Refusal::Full.into());
        }
        self.queued += QUEUE_ENTRY + bytes.len();
        self.queue.push_back((to, bytes));
        self.flush(cx)
    }

    fn flush(&mut self, cx: &mut LoopContext) -> Result {
        let mut outcome = Ok(());
        while let Some((to, bytes)) = self.queue.front()
            && let Some(sent) = try_send(&self.socket, cx, *to, bytes)
        {
            self.queued -= QUEUE_ENTRY + bytes.len();
            self.queue.pop_front();
            outcome = outcome.and(sent);
        }
        outcome
    }
}

/// `None` if the kernel has no room.
#[inline]
fn try_send(socket: &Udp, cx: &LoopContext, to: DatagramPeer, bytes: &[u8]) -> Option<Result> {
    match socket.send(bytes, to.address, to.asked) {
        Ok(len) => cx.event_loop().counters().bytes_written.add(len as u64),
        Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
        Err(error) => return Some(Err(Error::io(format_args!("cannot send {} bytes to {to}", bytes.len()), error))),
    }
    Some(Ok(()))
}

impl<H: DatagramHandler> Datagrams<H> {
    pub(crate) fn new(id: SourceId, socket: Udp, codec: H::Codec, handler: H) -> Self {
        let buffer = vec![0; handler.max_datagram().min(u16::MAX.into()) + 1];
        let sender = Sender { id, socket, codec, output: Output::default(), queue: VecDeque::new(), queued: 0 };
        Self { handler, sender, buffer, registration: Registration::default(), active: false }
    }

    pub(super) fn visit(
        cx: &mut LoopContext,
        id: SourceId,
        callback: impl FnOnce(&mut H, &mut DatagramContext<H>) -> Result,
    ) {
        cx.reach(id, |this: &mut Self, cx| {
            this.call(cx, Work::Timer, |handler, ctx, _| callback(handler, ctx));
            if !this.sender.queue.is_empty() {
                cx.wake(id, Signals::empty());
            }
        });
    }

    #[inline]
    fn call(
        &mut self,
        cx: &mut LoopContext,
        kind: Work,
        callback: impl FnOnce(&mut H, &mut DatagramContext<H>, &mut [u8]) -> Result,
    ) {
        let Self { handler, sender, buffer, .. } = self;
        cx.show_channel(std::any::type_name::<H>(), &crate::Address::Unnamed);
        let outcome = cx.watch(kind, |cx| callback(handler, &mut DatagramContext { sender, cx }, buffer));
        report::<H>(cx, outcome.flatten());
    }

    /// Returns whether more may be waiting.
    fn read(&mut self, cx: &mut LoopContext) -> bool {
        for _ in 0..DATAGRAMS_PER_TURN {
            if !self.sender.queue.is_empty() {
                return false;
            }
            match self.sender.socket.receive(&mut self.buffer) {
                Ok((len, address, asked)) => {
                    let from = DatagramPeer { address, asked };
                    cx.event_loop().counters().bytes_read.add(len as u64);
                    self.call(cx, Work::Read, |handler, ctx, buffer| {
                        let limit = buffer.len() - 1;
                        let outcome = if len > limit {
                            Err(Error::FrameTooLong { limit })
                        } else {
                            decode(handler, ctx, from, &mut buffer[..len])
                        };
                        outcome.or_else(|error| handler.error(ctx, from, error))
                    });
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                Err(error) => report::<H>(cx, Err(error.into())),
            }
        }
        true
    }
}

#[inline]
fn decode<H: DatagramHandler>(
    handler: &mut H,
    ctx: &mut DatagramContext<H>,
    from: DatagramPeer,
    mut rest: &mut [u8],
) -> Result {
    if rest.is_empty() {
        return handler.read_empty(ctx, from);
    }
    let mut codec = ctx.sender.codec.clone();
    while !rest.is_empty() {
        let mut outcome = Ok(());
        let mut used = codec.decode(rest, |_, message| outcome = handler.read(ctx, from, message))?;
        if used == 0 {
            used = codec.decode_last(rest, |_, message| outcome = handler.read(ctx, from, message))?;
        }
        outcome?;
        rest = if used == 0 { &mut [] } else { &mut rest[used..] };
    }
    Ok(())
}

#[inline]
fn report<H>(cx: &mut LoopContext, outcome: Result) {
    match outcome {
        Ok(()) => {}
        Err(error) if error.is_peer_fault() => {
            log::debug!("a datagram was dropped: {}", error.to_string().escape_debug())
        }
        Err(error) => cx.warn(format_args!("{}: {error}", std::any::type_name::<H>())),
    }
}

impl<H: DatagramHandler> Source for Datagrams<H> {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        self.registration.note(signals);
        if !std::mem::replace(&mut self.active, true) {
            self.call(cx, Work::Active, |handler, ctx, _| handler.active(ctx));
        }
        let flushed = self.sender.flush(cx);
        report::<H>(cx, flushed);
        if signals.intersects(Signals::DRAIN | Signals::TERMINATE) {
            cx.deregister(self.sender.socket.as_fd());
            return Flow::Done;
        }
        let more = self.read(cx);
        let interest = if self.sender.queue.is_empty() { Readiness::READABLE } else { Readiness::WRITABLE };
        let updated = self.registration.update(cx, self.sender.socket.as_fd(), self.sender.id, interest);
        report::<H>(cx, updated.map_err(|error| Error::io("cannot watch a UDP socket", error)));
        if more { Flow::Again } else { Flow::Idle }
    }

    fn reachable(&mut self) -> Option<&mut dyn Any> {
        Some(self)
    }
}
