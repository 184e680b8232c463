//! Logging a channel's bytes.

use std::fmt::{self, Display};

use log::Level;

use crate::copying::append;
use crate::{Layer, LayerContext, Result};

/// Shows most protocols' headers, and keeps a bulk transfer from becoming five times its size in log.
const DEFAULT_MAX_DUMP: usize = 1024;

const BYTES_PER_ROW: usize = 16;

/// Logs what passes through it, with a hex dump that is safe to show on a terminal.
///
/// Above TLS it logs plain text, secrets included. The log's target is `eddyline::layer::logging`.
///
/// ```
/// use eddyline::{ServerBootstrap, layer::Logging};
///
/// let bootstrap = ServerBootstrap::new().layer(|| Logging::new().level(log::Level::Info));
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Logging {
    level: Level,
    max_dump: usize,
}

impl Default for Logging {
    fn default() -> Self {
        Self { level: Level::Debug, max_dump: DEFAULT_MAX_DUMP }
    }
}

impl Logging {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The level to log at. The default is `Debug`.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// How many bytes of each read and write are shown. The default is 1 KiB, and 0 logs only their sizes.
    pub fn max_dump(self, bytes: usize) -> Self {
        Self { max_dump: bytes, ..self }
    }

    fn note(&self, ctx: &LayerContext, event: impl Display) {
        log::log!(self.level, "{} {event}", ctx.peer_addr());
    }

    fn dump(&self, ctx: &LayerContext, verb: &str, bytes: &[u8]) {
        let shown = HexDump(&bytes[..bytes.len().min(self.max_dump)]);
        self.note(ctx, format_args!("{verb} {} bytes{shown}", bytes.len()));
    }
}

impl Layer for Logging {
    fn start(&mut self, ctx: &mut LayerContext) -> Result {
        self.note(ctx, "opened");
        Ok(())
    }

    fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
        self.dump(ctx, "read", input);
        append(ctx.inbound(), input);
        Ok(())
    }

    fn write(&mut self, ctx: &mut LayerContext, data: &[u8]) -> Result<usize> {
        self.dump(ctx, "wrote", data);
        ctx.outbound().put_slice(data);
        Ok(data.len())
    }

    fn input_closed(&mut self, ctx: &mut LayerContext) -> Result {
        self.note(ctx, "input closed");
        Ok(())
    }

    fn output_closed(&mut self, ctx: &mut LayerContext) -> Result {
        self.note(ctx, "output closed");
        Ok(())
    }
}

/// Each row begins with a line break.
struct HexDump<'a>(&'a [u8]);

impl Display for HexDump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, row) in self.0.chunks(BYTES_PER_ROW).enumerate() {
            write!(f, "\n{:08x} ", index * BYTES_PER_ROW)?;
            row.iter().try_for_each(|byte| write!(f, " {byte:02x}"))?;
            write!(f, "{:1$}  |", "", 3 * (BYTES_PER_ROW - row.len()))?;
            let printable = |&byte: &u8| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' };
            row.iter().map(printable).chain(['|']).try_for_each(|letter| write!(f, "{letter}"))?;
        }
        Ok(())
    }
}
