//! Starting and stopping servers and clients.
//!
//! - A listener accepts from the moment that it is bound, and survives running out of descriptors.
//! - At the connection cap, new connections wait in the kernel's backlog until there is room. Peers
//!   that have never sent a message give way to them.

mod accept_filter;
mod acceptor;
mod activation;
mod base_layers;
mod client_bootstrap;
mod connector;
mod crowding;
mod listen;
mod listener;
mod reconnect;
mod server;
mod server_bootstrap;
mod signal;
mod socket_options;
mod unix;

pub use accept_filter::AcceptFilter;
pub use activation::activated_sockets;
pub use client_bootstrap::ClientBootstrap;
pub use listener::{Listener, ListenerOptions};
pub use reconnect::Reconnect;
pub use server::Server;
pub use server_bootstrap::ServerBootstrap;
pub use signal::{ShutdownSignal, ShutdownTrigger};
pub use socket_options::SocketOptions;
