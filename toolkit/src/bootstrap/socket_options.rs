//! The options of each connection's socket.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};

use crate::support::opaque_debug;

pub(super) type SocketHook = Arc<dyn Fn(&Socket) -> io::Result<()> + Send + Sync>;

/// With the default keep-alive time, a peer that has vanished is noticed within about three minutes.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);

/// Linux refuses more.
const LONGEST_KEEPALIVE: Duration = Duration::from_secs(32_767);

/// The options of each connection's socket.
#[derive(Clone)]
#[must_use]
pub struct SocketOptions {
    nodelay: bool,
    keepalive: Option<Duration>,
    send_buffer: Option<usize>,
    receive_buffer: Option<usize>,
    hook: Option<SocketHook>,
}

opaque_debug!(SocketOptions);

impl Default for SocketOptions {
    fn default() -> Self {
        Self {
            nodelay: true,
            keepalive: Some(Duration::from_secs(60)),
            send_buffer: None,
            receive_buffer: None,
            hook: None,
        }
    }
}

impl SocketOptions {
    /// `TCP_NODELAY`. It is on by default, since the loop already batches writes.
    pub fn nodelay(self, nodelay: bool) -> Self {
        Self { nodelay, ..self }
    }

    /// How long a connection is silent before TCP probes whether the peer is still there. The default
    /// is 60 s.
    pub fn keepalive(self, after: impl Into<Option<Duration>>) -> Self {
        Self { keepalive: after.into(), ..self }
    }

    /// `SO_SNDBUF`. By default the kernel tunes it.
    pub fn send_buffer(self, bytes: usize) -> Self {
        Self { send_buffer: Some(bytes), ..self }
    }

    /// `SO_RCVBUF`. By default the kernel tunes it.
    pub fn receive_buffer(self, bytes: usize) -> Self {
        Self { receive_buffer: Some(bytes), ..self }
    }

    /// Calls `hook` on each socket after the options above, for any other option. An error drops that
    /// connection.
    pub fn with(self, hook: impl Fn(&Socket) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { hook: Some(Arc::new(hook)), ..self }
    }

    pub(super) fn call_hook(&self, socket: &Socket) -> io::Result<()> {
        self.hook.as_ref().map_or(Ok(()), |hook| hook(socket))
    }

    /// Sets all but the hook.
    pub(super) fn apply(&self, socket: &Socket, is_tcp: bool) -> io::Result<()> {
        if is_tcp {
            socket.set_tcp_nodelay(self.nodelay)?;
        }
        if let Some(after) = self.keepalive.filter(|_| is_tcp) {
            let after = after.clamp(Duration::from_secs(1), LONGEST_KEEPALIVE);
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(after).with_interval(KEEPALIVE_INTERVAL))?;
        }
        self.send_buffer.map_or(Ok(()), |bytes| socket.set_send_buffer_size(bytes))?;
        self.receive_buffer.map_or(Ok(()), |bytes| socket.set_recv_buffer_size(bytes))
    }
}
