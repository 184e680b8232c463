//! Acting on what a codec says of itself between frames.

use std::time::Duration;

use super::state::Origin;
use super::{ChannelContext, CloseReason, CodecState, Flags};
use crate::Error;

impl ChannelContext<'_> {
    #[inline(always)]
    pub(super) fn follow(&mut self, state: CodecState) {
        if state != CodecState::Ready || self.state.has(Flags::CODEC_WAITS | Flags::CODEC_EXPECTS) {
            self.follow_change(state);
        }
    }

    #[inline(never)]
    fn follow_change(&mut self, state: CodecState) {
        self.state.flags.set(Flags::CODEC_WAITS, state == CodecState::Waiting);
        let expected = match state {
            CodecState::Expecting { within, milestone } => Some((within, milestone)),
            _ => None,
        };
        if self.state.has(Flags::CODEC_EXPECTS) {
            let unchanged = |&mut (_, standing): &mut _| expected.is_some_and(|(_, milestone)| milestone == standing);
            let Some((timer, _)) = self.state.extras().frame_timer.take_if(|timer| !unchanged(timer)) else { return };
            self.cancel(timer);
            self.state.flags -= Flags::CODEC_EXPECTS;
        }
        if let Some((within, milestone)) = expected {
            self.expect(within, milestone);
        } else if state == CodecState::Finished {
            self.state.close(CloseReason::Local);
        }
    }

    fn expect(&mut self, within: Duration, milestone: u64) {
        let timer = self.schedule_call(within, move |_, channel| {
            // The delay may be ours.
            if channel.state.is_holding_back() {
                channel.expect(within, milestone);
            } else if !channel.state.has(Flags::WANTS_CLOSE) {
                channel.state.fail(Error::FrameTimedOut, Origin::Stream);
            }
            Ok(())
        });
        self.state.extras().frame_timer = Some((timer, milestone));
        self.state.flags |= Flags::CODEC_EXPECTS;
    }
}
