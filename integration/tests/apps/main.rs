//! The example servers, end to end.

mod chat;
mod command_line;
mod demo;
mod echo;
mod heartbeat;
mod http;
mod kernel;
mod kv;
mod line;
mod listening;
mod metrics;
mod offload;
mod proxy;
mod tls;
mod udp;
