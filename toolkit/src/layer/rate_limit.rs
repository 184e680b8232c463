//! Limiting how fast one channel's bytes move.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::copying::append;
use crate::{Layer, LayerContext, Result};

/// Allowances grow in steps this far apart: smooth to a person, and few enough to keep writes large.
const TICK: Duration = Duration::from_millis(50);

/// A quiet channel saves up this much of its rate, and a new one begins with it.
const BURST: Duration = Duration::from_secs(1);

/// Allowances are kept in billionths of a byte, so that no rate is rounded.
const PARTS_PER_BYTE: u128 = Duration::from_secs(1).as_nanos();

/// Holds a channel to a number of bytes per second, in each direction.
///
/// Nothing is dropped. Output waits, as if the peer were slow, and input is left in the kernel, which slows
/// the peer. Up to one second's worth passes at once.
///
/// ```
/// use eddyline::{ServerBootstrap, layer::RateLimit};
///
/// let bootstrap = ServerBootstrap::new().layer(|| RateLimit::new().read(64 * 1024).write(1024 * 1024));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RateLimit {
    read: Allowance,
    write: Allowance,
    /// What is left of the last read. There is no other until it has gone.
    waiting: VecDeque<u8>,
    is_ticking: bool,
}

#[derive(Clone, Debug, Default)]
struct Allowance {
    per_second: Option<u64>,
    parts: u128,
    topped_up: Option<Instant>,
}

impl RateLimit {
    /// No limit either way.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits input, to at least 1 byte per second.
    pub fn read(mut self, bytes_per_second: u64) -> Self {
        self.read.per_second = Some(bytes_per_second.max(1));
        self
    }

    /// Limits output, to at least 1 byte per second.
    pub fn write(mut self, bytes_per_second: u64) -> Self {
        self.write.per_second = Some(bytes_per_second.max(1));
        self
    }

    /// Asking again would put off a tick that is already on its way.
    fn tick(&mut self, ctx: &mut LayerContext) {
        if !std::mem::replace(&mut self.is_ticking, true) {
            ctx.wake_after(TICK);
        }
    }

    fn release(&mut self, ctx: &mut LayerContext, len: usize) {
        ctx.inbound().extend(self.waiting.drain(..len));
        match self.waiting.is_empty() {
            true => self.waiting = VecDeque::new(),
            false => self.tick(ctx),
        }
    }
}

impl Allowance {
    /// Spends as much of `wanted` as it can, and returns that.
    fn spend(&mut self, wanted: usize, now: Instant) -> usize {
        let Some(rate) = self.per_second.map(u128::from) else { return wanted };
        let elapsed = self.topped_up.map_or(BURST, |then| BURST.min(now - then));
        if elapsed >= TICK {
            self.parts = (self.parts + rate * elapsed.as_nanos()).min(rate * BURST.as_nanos());
            self.topped_up = Some(now);
        }
        let spent = wanted.min((self.parts / PARTS_PER_BYTE).try_into().unwrap_or(usize::MAX));
        self.parts -= spent as u128 * PARTS_PER_BYTE;
        spent
    }
}

impl Layer for RateLimit {
    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        let len = if self.waiting.is_empty() { self.read.spend(input.len(), ctx.now()) } else { 0 };
        append(ctx.inbound(), &input[..len]);
        if len < input.len() {
            self.waiting.extend(&input[len..]);
            self.tick(ctx);
        }
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        let len = self.write.spend(data.len(), ctx.now());
        ctx.outbound().put_slice(&data[..len]);
        if len < data.len() {
            self.tick(ctx);
        }
        Ok(len)
    }

    /// Something waits only if a lower layer found the end in the same read. It cannot come after the end.
    fn input_closed(&mut self, ctx: &mut LayerContext) -> Result {
        self.release(ctx, self.waiting.len());
        Ok(())
    }

    fn wake(&mut self, ctx: &mut LayerContext) -> Result {
        self.is_ticking = false;
        let len = self.read.spend(self.waiting.len(), ctx.now());
        self.release(ctx, len);
        Ok(())
    }

    fn is_holding_input(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn footprint(&self) -> usize {
        self.waiting.capacity()
    }
}
