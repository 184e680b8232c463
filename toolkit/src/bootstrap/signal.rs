//! Waiting for the request to shut down.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::{Handle, Signals};

use crate::support::opaque_debug;
use crate::{Error, Result};

/// Catches the first SIGTERM or SIGINT. A second one ends the process at once.
///
/// Install it before announcing that the server is ready, so that no early signal is missed.
#[derive(Debug)]
pub struct ShutdownSignal(Signals);

/// Ends a [`ShutdownSignal::wait`] from any thread, for instance from a handler's `shutdown` command.
#[derive(Clone)]
pub struct ShutdownTrigger(Handle);

opaque_debug!(ShutdownTrigger);

impl ShutdownSignal {
    /// Starts catching the signals.
    pub fn install() -> Result<Self> {
        let install = || {
            let seen = Arc::new(AtomicBool::new(false));
            for signal in [SIGTERM, SIGINT] {
                // In this order, so that the first signal arms the second.
                flag::register_conditional_default(signal, seen.clone())?;
                flag::register(signal, seen.clone())?;
            }
            Signals::new([SIGTERM, SIGINT])
        };
        install().map(Self).map_err(|error| Error::io("cannot catch signals", error))
    }

    /// A way to end the wait without a signal.
    pub fn trigger(&self) -> ShutdownTrigger {
        ShutdownTrigger(self.0.handle())
    }

    /// Blocks until a signal arrives or a trigger is pulled.
    pub fn wait(mut self) {
        self.0.forever().next();
    }
}

impl ShutdownTrigger {
    /// Ends the wait, now or as soon as it begins.
    pub fn pull(&self) {
        self.0.close();
    }
}
