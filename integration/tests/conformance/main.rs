//! The servers against real outside programs. Run it with `just conformance`; a missing program fails.

mod http;
mod programs;
mod websocket;
