//! The ways to run a server. A socket test is written once and runs in each.

use std::ops::Deref;

use eddyline::testing::wait_until;
use eddyline::{Address, ClientBootstrap, EventLoopGroup, EventLoopGroupBuilder, LoopContext, Pipeline};
use eddyline::{Server, ServerBootstrap, Transport};

use crate::Client;

/// One way to run a server.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// What its loops run on.
    pub transport: Transport,
}

/// Defines tests that each run once in every [`Setup`].
#[macro_export]
macro_rules! in_every_setup {
    ($($tests:tt)*) => {
        $crate::in_setups!([edge: PLAIN, level: LEVEL, thread_per_channel: THREADS] $($tests)*);
    };
}

/// The same, for tests of what the channels of one loop share.
#[macro_export]
macro_rules! on_shared_loops {
    ($($tests:tt)*) => {
        $crate::in_setups!([edge: PLAIN, level: LEVEL] $($tests)*);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! in_setups {
    ($setups:tt $(fn $name:ident($setup:ident) $body:block)*) => {$(
        fn $name($setup: $crate::Setup) $body
        $crate::in_setups!(@one $name $setups);
    )*};
    (@one $name:ident [$($label:ident: $constant:ident),+]) => {
        mod $name {$(
            #[test]
            fn $label() {
                super::$name($crate::Setup::$constant);
            }
        )+}
    };
}

impl Setup {
    /// The defaults, which also serve for a test that does not depend on the setup.
    pub const PLAIN: Self = Self { transport: Transport::Edge };

    /// On the level-triggered transport.
    pub const LEVEL: Self = Self { transport: Transport::Level };

    /// With a thread per channel.
    pub const THREADS: Self = Self { transport: Transport::ThreadPerChannel };

    /// How many descriptors the server opens for each channel.
    pub fn descriptors_per_channel(self) -> usize {
        if self.transport == Transport::ThreadPerChannel { 3 } else { 1 }
    }

    /// Begins a group of `threads` loops.
    pub fn group(self, threads: usize) -> EventLoopGroupBuilder {
        EventLoopGroup::builder().threads(threads).transport(self.transport)
    }

    /// A bootstrap with one loop that both accepts and serves.
    pub fn bootstrap(self) -> ServerBootstrap {
        ServerBootstrap::new().group(&self.group(1).build().unwrap())
    }

    /// A bootstrap for clients of this setup's servers.
    pub fn client(self) -> ClientBootstrap {
        ClientBootstrap::new()
    }

    /// Starts a server on one loop.
    pub fn serve<H>(self, factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static) -> TestServer {
        self.serve_on(self.bootstrap(), factory)
    }

    /// Starts a server from `bootstrap`. Each channel asserts that it runs on this setup's transport.
    pub fn serve_on<H>(
        self,
        bootstrap: ServerBootstrap,
        factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static,
    ) -> TestServer {
        let checked = move |cx: &mut LoopContext| {
            assert_eq!(cx.event_loop().transport(), self.transport);
            assert_eq!(cx.event_loop().is_dedicated(), self.transport == Transport::ThreadPerChannel);
            factory(cx)
        };
        TestServer { server: Some(bootstrap.bind("127.0.0.1:0", checked).unwrap()), setup: self }
    }

    /// The flags that put an example server in this setup.
    pub(crate) fn flags(self) -> Vec<String> {
        vec![format!("--transport={}", self.transport)]
    }

    /// Whether a client can tell a reset from a clean end.
    pub fn has_resets(self) -> bool {
        true
    }

    /// Whether anything listens at `address`.
    pub fn is_listening(self, address: &Address) -> bool {
        std::net::TcpStream::connect(address.inet().unwrap()).is_ok()
    }

    /// Connects to a server of this setup.
    pub fn connect(self, address: &Address) -> Client {
        Client::connect(address.inet().unwrap())
    }
}

/// A server in the test's process. Dropping it checks that every channel has ended.
#[derive(Debug)]
pub struct TestServer {
    server: Option<Server>,
    setup: Setup,
}

impl TestServer {
    /// Connects to it.
    pub fn connect(&self) -> Client {
        self.setup.connect(self.local_addr())
    }

    /// The server itself, to shut down.
    pub fn into_inner(mut self) -> Server {
        self.server.take().unwrap()
    }
}

impl Deref for TestServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        self.server.as_ref().unwrap()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        if let Some(server) = self.server.as_ref().filter(|_| !std::thread::panicking()) {
            wait_until("every descriptor and buffer is freed", || server.connections() + server.buffered_bytes() == 0);
        }
    }
}
