//! The ways to run a server. A socket test is written once and runs in each.

use std::ops::Deref;

use eddyline::testing::wait_until;
use eddyline::{Address, ClientBootstrap, EventLoopGroup, EventLoopGroupBuilder, LoopContext, Pipeline};
use eddyline::{Server, ServerBootstrap, Transport};

use crate::{Client, pki};

/// One way to run a server.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// What its loops run on.
    pub transport: Transport,
    /// Whether it speaks TLS.
    pub tls: bool,
    /// Whether it listens on a Unix socket.
    pub unix: bool,
}

/// Defines tests that each run once in every [`Setup`].
#[macro_export]
macro_rules! in_every_setup {
    ($($tests:tt)*) => {
        $crate::in_setups!([edge: PLAIN, level: LEVEL, thread_per_channel: THREADS, tls: TLS, unix: UNIX] $($tests)*);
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
    pub const PLAIN: Self = Self { transport: Transport::Edge, tls: false, unix: false };

    /// On the level-triggered transport.
    pub const LEVEL: Self = Self { transport: Transport::Level, ..Self::PLAIN };

    /// With a thread per channel.
    pub const THREADS: Self = Self { transport: Transport::ThreadPerChannel, ..Self::PLAIN };

    /// Over TLS.
    pub const TLS: Self = Self { tls: true, ..Self::PLAIN };

    /// On a Unix socket.
    pub const UNIX: Self = Self { unix: true, ..Self::PLAIN };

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
        let (client, tls) = (ClientBootstrap::new(), self.tls.then(|| pki().connector()));
        tls.into_iter().fold(client, |client, tls| client.layer(move || tls.layer("localhost")))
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
        let tls = self.tls.then(|| pki().acceptor());
        let bootstrap = tls.into_iter().fold(bootstrap, |bootstrap, tls| bootstrap.layer(move || tls.layer()));
        let address = self.unix_address().unwrap_or_else(|| "127.0.0.1:0".to_owned());
        TestServer { server: Some(bootstrap.bind(address, checked).unwrap()), setup: self }
    }

    /// The flags that put an example server in this setup.
    pub(crate) fn flags(self) -> Vec<String> {
        let mut flags = vec![format!("--transport={}", self.transport)];
        flags.extend(self.tls.then(|| pki().flags().map(str::to_owned)).into_iter().flatten());
        flags.extend(self.unix_address().map(|address| format!("--listen={address}")));
        flags
    }

    fn unix_address(self) -> Option<String> {
        let path = || std::env::temp_dir().join(format!("eddyline-{:016x}.sock", fastrand::u64(..)));
        self.unix.then(|| format!("unix:{}", path().display()))
    }

    /// Whether a client can tell a reset from a clean end.
    pub fn has_resets(self) -> bool {
        !self.unix
    }

    /// Whether anything listens at `address`.
    pub fn is_listening(self, address: &Address) -> bool {
        match address {
            Address::Unix(path) => path.exists(),
            _ => std::net::TcpStream::connect(address.to_string()).is_ok(),
        }
    }

    /// Connects to a server of this setup.
    pub fn connect(self, address: &Address) -> Client {
        let client = match address {
            Address::Unix(path) => Client::connect_unix(path),
            _ => Client::connect(address.inet().unwrap()),
        };
        if self.tls { client.with_tls() } else { client }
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
