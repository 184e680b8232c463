//! Adding listeners to a server.

use std::fmt::Display;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};

use socket2::{Socket, Type};

use super::acceptor::{Acceptor, Recipe};
use super::listener::Listening;
use super::{Listener, Server};
use crate::datagram::{DatagramHandler, Datagrams};
use crate::event_loop::{EventLoop, LoopContext, SourceId};
use crate::pipeline::Pipeline;
use crate::selector::Udp;
use crate::{Address, Error, Result};

impl Server {
    /// Listens on `address`: `127.0.0.1:7000`, `[::1]:0`, `localhost:7000`, `unix:PATH`, or `systemd:N` for
    /// an [activated socket](super::activated_sockets).
    ///
    /// `factory` builds each connection's pipeline, on the loop that the channel will live on.
    ///
    /// A Unix socket's file is replaced if a dead server left it, and removed when the listener closes.
    pub fn listen<H>(
        &mut self,
        address: impl Display,
        factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static,
    ) -> Result<Listener> {
        let (listening, address) = self.open(&address.to_string(), Type::STREAM)?;
        self.accept_on(listening, address, factory)
    }

    /// Accepts on a TCP or Unix socket that is already listening, such as one from the previous process.
    pub fn adopt<H>(
        &mut self,
        listener: impl Into<OwnedFd>,
        factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static,
    ) -> Result<Listener> {
        let adopted = Listening::adopt(Socket::from(listener.into()), Type::STREAM, &self.settings.socket_options)
            .and_then(with_address);
        let (listening, address) = adopted.map_err(|error| Error::io("cannot adopt a listener", error))?;
        self.accept_on(listening, address, factory)
    }

    /// Receives UDP on `address`, on the worker loop that the chooser picks. `factory` builds the codec and
    /// the handler there.
    pub fn listen_datagrams<H: DatagramHandler>(
        &mut self,
        address: impl Display,
        factory: impl FnOnce(&mut LoopContext) -> (H::Codec, H) + Send + 'static,
    ) -> Result<Listener> {
        if !self.settings.layers.is_empty() {
            return Err(Error::misuse("layers such as TLS and the PROXY protocol need a stream, and this is UDP"));
        }
        let (listening, address) = self.open(&address.to_string(), Type::DGRAM)?;
        let socket = Udp::new(listening.socket.into())
            .map_err(|error| Error::io(format_args!("cannot listen on {address}"), error))?;
        self.add(address, self.workers.next().clone(), |cx| {
            let (codec, handler) = factory(cx);
            cx.add_source(|_, id| Datagrams::new(id, socket, codec, handler))
        })
    }

    fn open(&self, address: &str, kind: Type) -> Result<(Listening, Address)> {
        let opened =
            self.settings.listener_options.open(address, kind, &self.settings.socket_options).and_then(with_address);
        opened.map_err(|error| Error::io(format_args!("cannot listen on {address}"), error))
    }

    fn accept_on<H>(
        &mut self,
        listening: Listening,
        address: Address,
        factory: impl Fn(&mut LoopContext) -> Pipeline<H> + Send + Sync + 'static,
    ) -> Result<Listener> {
        let (settings, layers) = (&self.settings, self.settings.layers.clone());
        let recipe = Recipe {
            factory: Box::new(move |cx| layers.put_under(factory(cx)).erase()),
            filter: settings.accept_filter.clone(),
            local: Arc::new(address.clone()),
            socket_options: settings.socket_options.clone(),
            inherits_options: listening.passes_on_options,
            channel_options: Arc::new(settings.channel_options),
        };
        // Not the chooser's pick, which would skew the spread of channels over a single group.
        let boss = self.bosses.loops()[self.listeners.len() % self.bosses.loops().len()].clone();
        let (workers, limits) = (self.workers.clone(), self.limits.clone());
        self.add(address, boss, |cx| cx.add_source(|_, id| Acceptor::new(id, listening, recipe, workers, limits)))
    }

    fn add(
        &mut self,
        address: Address,
        event_loop: EventLoop,
        start: impl FnOnce(&mut LoopContext) -> SourceId + Send + 'static,
    ) -> Result<Listener> {
        let source = Arc::new(OnceLock::new());
        let listener = Listener { address, event_loop, source: source.clone() };
        listener.event_loop.execute(move |cx| _ = source.set(start(cx)))?;
        self.listeners.push(listener.clone());
        Ok(listener)
    }
}

fn with_address(listening: Listening) -> io::Result<(Listening, Address)> {
    let address = Address::of(&listening.socket.local_addr()?);
    Ok((listening, address))
}
