//! The peer's side of a channel.

use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{ChannelOptions, Pipeline};

/// A long input is cut into about this many packets, and a long reply read in as many, to keep a run short.
const MOST_PACKETS: usize = 512;

/// How a peer cuts what it sends into packets, and how fast it reads.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    /// `None` sends everything at once.
    longest_packet: Option<usize>,
    seed: u8,
    /// A slow reader makes the channel pause between frames.
    window: Option<usize>,
}

impl Delivery {
    pub const WHOLE: Self = Self { longest_packet: None, seed: 0, window: None };

    pub(crate) fn new(packets: u8, seed: u8, window: u8) -> Self {
        let window = window.checked_sub(192).map(|bytes| 16 + usize::from(bytes));
        Self { longest_packet: Some(1 << (packets % 10)), seed, window }
    }

    pub fn packets(self, mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        let (mut random, least) = (fastrand::Rng::with_seed(self.seed.into()), bytes.len() / MOST_PACKETS);
        std::iter::from_fn(move || {
            let len = self.longest_packet.map_or(bytes.len(), |most| least + random.usize(1..=most));
            bytes.split_off(..len.min(bytes.len())).filter(|packet| !packet.is_empty())
        })
    }

    pub fn connect<H>(self, event_loop: &EmbeddedLoop, pipeline: Pipeline<H>) -> EmbeddedChannel<H> {
        let Some(window) = self.window else { return event_loop.connect(pipeline) };
        let mut channel = event_loop.connect_with(pipeline, ChannelOptions::default().water_marks(8, 32));
        channel.set_window(window);
        channel
    }

    /// Sends `wire` and FIN, and returns all that comes back. By then the channel must have closed gracefully,
    /// with no help from the clock.
    pub fn exchange<H>(self, channel: &mut EmbeddedChannel<H>, wire: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        for packet in self.packets(wire) {
            channel.send(packet);
            output.append(&mut channel.take_bytes());
        }
        channel.close_input();
        for reads in 0.. {
            if reads == MOST_PACKETS {
                channel.set_window(usize::MAX);
            }
            match channel.take_bytes() {
                bytes if bytes.is_empty() => break,
                bytes => output.extend(bytes),
            }
        }
        let reason = channel.close_reason();
        assert!(reason.as_ref().is_some_and(|reason| reason.is_graceful()), "the channel ended with {reason:?}");
        output
    }

    /// The same, with a channel of its own.
    pub fn run<H>(self, pipeline: Pipeline<H>, wire: &[u8]) -> Vec<u8> {
        self.exchange(&mut self.connect(&EmbeddedLoop::new(), pipeline), wire)
    }
}
