//! The example servers, end to end.

mod command_line;
mod echo;
mod heartbeat;
mod kernel;
mod line;
mod offload;
