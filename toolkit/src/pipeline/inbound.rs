//! The way in: from the bytes of one read to the handler's `read`.

use super::output::InPlace;
use super::state::Origin;
use super::{Endpoint, Flags};
use crate::Error;
use crate::copying::append;
use crate::event_loop::{LoopContext, Work};

/// Each such step of a frame earns the peer another frame timeout, so a large one may take a slow link.
const FRAME_STEP: usize = 16 * 1024;

impl Endpoint {
    /// Whether the socket should be read.
    #[inline(always)]
    pub(crate) fn wants_input(&self) -> bool {
        let state = &self.state;
        if state.has(Flags::WANTS_CLOSE) {
            // To be discarded, so that a peer that writes before it reads gets as far as reading.
            true
        } else if state.has(Flags::INPUT_ENDED | Flags::LAYER_HOLDS_INPUT) {
            false
        } else {
            // A handshake goes on even if decoding cannot, since what stops that may be waiting for it.
            state.can_decode() && !state.has(Flags::UNDECODED)
                || self.is_handshaking() && self.held.is_empty() && !state.is_paused()
        }
    }

    /// Whether held input can be decoded now.
    #[inline]
    pub(crate) fn can_decode_held(&self) -> bool {
        self.state.has(Flags::UNDECODED) && self.state.can_decode()
    }

    /// Whether the peer has begun a frame, and only its silence keeps that from ending.
    #[inline]
    pub(crate) fn awaits_rest_of_frame(&self) -> bool {
        !self.held.is_empty() && !self.state.has(Flags::UNDECODED | Flags::LAYER_HOLDS_INPUT) && self.state.can_decode()
    }

    pub(crate) fn frame_timed_out(&mut self) {
        self.state.fail(Error::FrameTimedOut, Origin::Stream);
    }

    /// Takes the input in `buffer[start..]`. The bytes before `start` are free to overwrite.
    #[inline]
    pub(crate) fn receive(&mut self, cx: &mut LoopContext, buffer: &mut [u8], start: usize, frames: &mut usize) {
        let steps = self.held.bytes().len() / FRAME_STEP;
        self.take_in(cx, buffer, start, frames);
        self.state.flags -= Flags::STILL_SILENT;
        if self.held.bytes().len() / FRAME_STEP > steps {
            self.state.flags -= Flags::FRAME_TIMED;
        }
    }

    /// Lets replies refer to `buffer` if the codec allows it, until [`let_go_of`](Self::let_go_of).
    #[cold]
    pub(crate) fn refer_to(&self, buffer: &[u8]) -> Option<InPlace> {
        self.driver.leaves_messages_intact().then(|| self.state.output.refer_to(buffer))
    }

    /// Whether any reply refers to the read buffer, and writing is what comes next.
    pub(crate) fn can_write_in_place(&self) -> bool {
        self.state.output.refers_to_read() && !self.state.has_layers() && self.is_settled()
    }

    /// Copies what has not been sent from `buffer`.
    pub(crate) fn let_go_of(&mut self, buffer: &[u8]) {
        // A layer that was added meanwhile has taken the output over.
        self.outputs().for_each(|output| output.copy_in(buffer));
    }

    #[inline]
    fn take_in(&mut self, cx: &mut LoopContext, buffer: &mut [u8], start: usize, frames: &mut usize) {
        if self.state.has_layers() {
            self.read_through_layers(cx, &mut buffer[start..]);
        } else if self.state.has(Flags::WANTS_CLOSE) {
            return;
        } else if let Some(from) = start.checked_sub(self.held.bytes().len()) {
            // The usual case: frames are decoded where they landed, behind a short unfinished one.
            if from < start {
                buffer[from..start].copy_from_slice(self.held.bytes());
                self.held.clear(&mut cx.buffers);
            }
            let used = self.decode(cx, &mut buffer[from..], frames);
            return self.hold(cx, &buffer[from + used..]);
        } else {
            self.hold(cx, &buffer[start..]);
            self.state.flags |= Flags::UNDECODED;
        }
        if self.can_decode_held() {
            self.decode_held(cx, frames);
        }
    }

    /// The peer has ended its stream.
    pub(crate) fn end_of_input(&mut self, cx: &mut LoopContext) {
        self.hung_up();
        self.end_layers_input(cx);
        self.state.flags |= Flags::INPUT_ENDED | Flags::UNDECODED;
    }

    pub(crate) fn decode_held(&mut self, cx: &mut LoopContext, frames: &mut usize) {
        let mut held = std::mem::take(&mut self.held);
        let used = self.decode(cx, held.bytes(), frames);
        held.consume(used, &mut cx.buffers);
        self.held = held;
    }

    #[inline]
    fn hold(&mut self, cx: &mut LoopContext, bytes: &[u8]) {
        if !bytes.is_empty() {
            append(self.held.grow(bytes.len(), &mut cx.buffers), bytes);
        }
    }

    #[inline]
    fn decode(&mut self, cx: &mut LoopContext, input: &mut [u8], frames: &mut usize) -> usize {
        let (before, mut used) = (self.state.pending(), input.len());
        self.state.flags -= Flags::UNDECODED;
        if !input.is_empty() {
            self.call_driver(cx, Work::Read, |driver, channel| used = driver.decode(channel, input, frames));
        }
        if used > 0 {
            self.state.flags = (self.state.flags | Flags::HEARD) - Flags::FRAME_TIMED;
        }
        self.state.count_replies(before);
        if self.state.in_flight() == 0 {
            self.state.flags -= Flags::REPLIES_LATER;
        }
        used
    }
}
