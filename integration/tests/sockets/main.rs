//! The toolkit on real threads and real sockets.

mod accept_filter;
mod bootstrap;
mod client;
mod closing;
mod event_loops;
mod observing;
mod offload;
mod threads;
mod tls;
