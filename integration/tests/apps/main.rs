//! The example servers, end to end.

mod chat;
mod command_line;
mod echo;
mod heartbeat;
mod kernel;
mod kv;
mod line;
mod offload;
mod tls;
