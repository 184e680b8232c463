//! The toolkit on real threads and real sockets.

mod bootstrap;
mod closing;
mod event_loops;
mod threads;
