//! The toolkit on real threads and real sockets.

mod accept_filter;
mod backpressure;
mod bootstrap;
mod client;
mod closing;
mod datagrams;
mod event_loops;
mod files;
mod observing;
mod offload;
mod relay;
mod thread_per_channel;
mod threads;
mod tls;
