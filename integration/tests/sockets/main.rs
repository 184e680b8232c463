//! The toolkit on real threads and real sockets.

mod bootstrap;
mod client;
mod closing;
mod event_loops;
mod observing;
mod offload;
mod thread_per_channel;
mod threads;
