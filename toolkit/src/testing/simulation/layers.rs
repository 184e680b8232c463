//! A layer that garbles the stream if it is given a byte too many or too few, and that takes its time. And one
//! that changes nothing, so that it can come and go at any point.

use std::rc::Rc;
use std::time::Duration;

use super::connection::Connection;
use super::dice::Event;
use super::frames::{Kind, body, framed};
use crate::{Layer, LayerContext, Result};

#[derive(Clone, Default)]
pub(super) struct Keystream(u8);

impl Keystream {
    pub(super) fn apply(&mut self, bytes: &mut [u8]) {
        for byte in bytes {
            self.0 = self.0.wrapping_add(37);
            *byte ^= self.0;
        }
    }
}

pub(super) struct Cipher {
    connection: Rc<Connection>,
    inbound: Keystream,
    outbound: Keystream,
    /// These three last until it is woken.
    napping: bool,
    handshaking: bool,
    holding: bool,
}

impl Cipher {
    pub(super) fn new(connection: &Rc<Connection>, handshaking: bool) -> Self {
        let (inbound, outbound, napping, holding) = Default::default();
        Self { connection: connection.clone(), inbound, outbound, napping, handshaking, holding }
    }

    fn nap(&mut self, ctx: &mut LayerContext) {
        if !std::mem::replace(&mut self.napping, true) {
            self.connection.ledger().napping_layers += 1;
            ctx.wake_after(Duration::from_millis(1));
        }
    }
}

impl Layer for Cipher {
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        ctx.outbound().put(framed(&body(Kind::Layer, 0, 0)));
        if self.handshaking {
            self.nap(ctx);
        }
        Ok(())
    }

    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        self.inbound.apply(input);
        ctx.inbound().extend_from_slice(input);
        if self.connection.dice.roll(Event::LayerHolds, 8) {
            self.holding = true;
            self.nap(ctx);
        }
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        if self.connection.dice.roll(Event::LayerRefuses, 12) {
            self.nap(ctx);
            return Ok(0);
        }
        let mut taken = data[..self.connection.dice.number(1..=2 * data.len()).min(data.len())].to_vec();
        let len = taken.len();
        self.outbound.apply(&mut taken);
        ctx.outbound().put(taken);
        Ok(len)
    }

    fn wake(&mut self, _: &mut LayerContext) -> Result {
        self.connection.ledger().napping_layers -= 1;
        (self.napping, self.handshaking, self.holding) = (false, false, false);
        Ok(())
    }

    fn is_handshaking(&self) -> bool {
        self.handshaking
    }

    fn is_holding_input(&self) -> bool {
        self.holding
    }
}

/// Passes bytes through, and is done after this many reads and writes.
pub(super) struct Visitor(pub(super) usize);

impl Layer for Visitor {
    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        self.0 = self.0.saturating_sub(1);
        ctx.inbound().extend_from_slice(input);
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        self.0 = self.0.saturating_sub(1);
        ctx.outbound().put_slice(data);
        Ok(data.len())
    }

    fn is_done(&self) -> bool {
        self.0 == 0
    }
}
