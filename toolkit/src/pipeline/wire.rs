//! A channel's output as its socket sees it: after the layers, and against the water marks.

use super::layers::Layers;
use super::state::Extras;
use super::{Endpoint, Flags, Output};
use crate::event_loop::LoopContext;

impl Endpoint {
    /// The output nearest the socket.
    #[inline]
    pub(crate) fn wire(&mut self) -> &mut Output {
        if !self.state.has_layers() {
            return &mut self.state.output;
        }
        self.state.extras.as_mut().and_then(|extras| extras.layers.wire()).unwrap_or(&mut self.state.output)
    }

    /// From the socket's end up.
    pub(super) fn outputs(&mut self) -> impl Iterator<Item = &mut Output> {
        let layers = self.state.extras.iter_mut().flat_map(|extras| extras.layers.outputs());
        layers.chain([&mut self.state.output])
    }

    #[inline]
    pub(crate) fn has_wire_output(&self, socket_sends_files: bool) -> bool {
        let wire = self.state.layers().and_then(Layers::lowest).unwrap_or(&self.state.output);
        !wire.is_empty() && (socket_sends_files || wire.front_file().is_none())
    }

    /// Makes ready for a write to the socket.
    #[inline(always)]
    pub(crate) fn before_write(&mut self, cx: &mut LoopContext) {
        if self.state.pending() > self.state.options.high_water {
            self.state.flags |= Flags::UNWRITABLE;
        }
        self.write_through_layers(cx);
    }

    /// The kernel has taken the first `len` bytes of the wire.
    #[inline(always)]
    pub(crate) fn written(&mut self, cx: &mut LoopContext, len: usize) {
        self.wire().advance(len, |marker| marker(cx));
        if let Some(layers) = self.state.layers_mut() {
            layers.recount();
        }
        let (pending, low_water) = (self.state.pending(), self.state.options.low_water);
        // Replies are taken to be the last bytes out, which errs on the side of pausing.
        self.state.replies = self.state.replies.min(pending);
        if self.state.replies <= low_water {
            self.state.flags -= Flags::BACKPRESSURED;
        }
        if pending <= low_water && self.state.take(Flags::UNWRITABLE) {
            self.state.flags |= Flags::TELL_WRITABLE;
        }
    }

    /// Whether ending now could leave out something that was meant for the peer.
    pub(crate) fn may_owe_output(&self) -> bool {
        let has_mail = |extras: &Extras| extras.mailbox.as_ref().is_some_and(|mailbox| mailbox.bytes() > 0);
        let on_its_way = |extras: &Extras| has_mail(extras) || !extras.groups.is_empty();
        self.state.pending() > 0
            || self.state.in_flight() > 0
            || !self.state.has(Flags::OUTPUT_ENDED) && self.state.extras.as_deref().is_some_and(on_its_way)
    }

    /// Whether the output has ended and all of it has reached the kernel.
    #[inline]
    pub(crate) fn is_output_finished(&self) -> bool {
        self.state.has(Flags::OUTPUT_ENDED)
            && self.state.output.is_empty()
            && self.state.extras.as_ref().is_none_or(|extras| extras.layers.are_finished())
    }

    /// Nothing can be sent any more, though input that has arrived may still be read.
    pub(crate) fn discard_output(&mut self) {
        self.state.flags |= Flags::OUTPUT_ENDED | Flags::OUTPUT_LOST;
        self.state.flags -= Flags::BACKPRESSURED;
        (self.state.output, self.state.replies) = (Output::default(), 0);
        let extras = self.state.extras();
        extras.layers.discard_from(0);
        extras.mailbox.iter().for_each(|mailbox| mailbox.refuse_writes());
    }
}
