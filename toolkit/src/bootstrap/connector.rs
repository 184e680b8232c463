//! One attempt to connect: look the name up, race its addresses, and turn the winner into a channel.

use std::any::Any;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use socket2::{SockAddr, Socket};

use super::ClientBootstrap;
use crate::channel::{Channel, Lease};
use crate::event_loop::{Flow, LoopContext, Signals, Source, SourceId, Time, TimerId, Work};
use crate::executor::submit_shared;
use crate::pipeline::{Endpoint, Ends, Handler, Observer, Pipeline};
use crate::selector::{Readiness, stream_socket};
use crate::{Address, Error, Refusal, Result};

/// RFC 8305's delay before the next address joins the race.
const STAGGER: Duration = Duration::from_millis(250);

/// Where TCP would keep trying, a Unix socket with a full backlog refuses, and does not say when it has room.
const UNIX_RETRY: Duration = Duration::from_millis(20);

/// Makes a channel of the socket, or reports the failure.
type Finish = Box<dyn FnOnce(&mut LoopContext, Result<(Socket, Ends)>)>;

pub(super) struct Connector {
    id: SourceId,
    settings: ClientBootstrap,
    address: String,
    /// `None` until the lookup has answered.
    untried: Option<VecDeque<SockAddr>>,
    racing: Vec<Socket>,
    last_error: Option<io::Error>,
    next_start: Time,
    deadline: Time,
    timer: TimerId,
    finish: Option<Finish>,
}

impl Connector {
    pub(super) fn start<H: Handler>(
        cx: &mut LoopContext,
        settings: ClientBootstrap,
        address: String,
        lease: Lease,
        factory: impl FnOnce(&mut LoopContext) -> Pipeline<H> + 'static,
        mut observer: impl Observer<H>,
    ) {
        let options = settings.channel_options.clone();
        let layers = settings.layers.clone();
        let factory = move |cx: &mut LoopContext| layers.put_under(factory(cx));
        let alive = Arc::new(());
        let until_finished = alive.clone();
        let finish: Finish = Box::new(move |cx, outcome| {
            drop(until_finished);
            let panicked = || Error::other("the pipeline factory panicked");
            match outcome
                .and_then(|connected| Ok((connected, cx.contain(Work::Factory, factory).ok_or_else(panicked)?)))
            {
                Ok(((socket, ends), pipeline)) => {
                    let id = Channel::open(cx, socket, ends, options, pipeline.erase(), lease);
                    cx.reach(id, |endpoint: &mut Endpoint, _| endpoint.observe(observer));
                }
                Err(error) => observer.ended(cx, error),
            }
        });
        cx.add_source(|cx, id| {
            let known = match address.strip_prefix("unix:") {
                Some(path) => Some(SockAddr::unix(path)),
                None => address.parse::<SocketAddr>().ok().map(|address| Ok(address.into())),
            };
            let untried = known.as_ref().map(|known| known.iter().cloned().collect());
            let last_error = known.and_then(Result::err);
            if untried.is_none() {
                let event_loop = cx.event_loop().clone();
                // A lookup that is still queued when this attempt has ended is skipped.
                let (name, wanted) = (address.clone(), Arc::downgrade(&alive));
                let look_up =
                    move || wanted.upgrade().map_or(Err(Error::Abandoned), |_| Ok(name.to_socket_addrs()?.collect()));
                submit_shared(look_up).then(move |found| {
                    event_loop.post(move |cx| {
                        cx.wake(id, Signals::empty());
                        cx.reach(id, |this: &mut Self, _| this.looked_up(found));
                    });
                });
            }
            let (now, racing, timer, finish) = (cx.clock.read(), Vec::new(), TimerId::NONE, Some(finish));
            let deadline = now + settings.timeout;
            Self { id, settings, address, untried, racing, last_error, next_start: now, deadline, timer, finish }
        });
    }

    fn looked_up(&mut self, found: Result<Vec<SocketAddr>>) {
        let keep = |error| self.last_error = Some(io::Error::other(error));
        self.untried = Some(found.map_err(keep).into_iter().flatten().map(SockAddr::from).collect());
    }

    /// `None` while the race is on.
    fn advance(&mut self, cx: &mut LoopContext) -> Option<io::Result<(Socket, Ends)>> {
        let (now, mut winner) = (cx.clock.recent(), None);
        for socket in std::mem::take(&mut self.racing) {
            match ends_of(&socket) {
                Ok(None) => self.racing.push(socket),
                Ok(Some(ends)) => {
                    cx.deregister(socket.as_fd());
                    winner.get_or_insert((socket, ends));
                }
                Err(error) => {
                    cx.release(socket.as_fd());
                    (self.last_error, self.next_start) = (Some(error), now);
                }
            }
        }
        if winner.is_some() {
            return winner.map(Ok);
        }
        while now >= self.next_start
            && let Some(address) = self.untried.as_mut().and_then(VecDeque::pop_front)
        {
            match self.dial(cx, &address) {
                Ok((socket, Some(ends))) => return Some(Ok((socket, ends))),
                Ok((socket, None)) => {
                    self.racing.push(socket);
                    self.next_start = now + STAGGER;
                }
                Err(error) if address.is_unix() && error.kind() == ErrorKind::WouldBlock => {
                    self.untried.get_or_insert_default().push_front(address);
                    self.next_start = now + UNIX_RETRY;
                }
                Err(error) => self.last_error = Some(error),
            }
        }
        if self.racing.is_empty() && self.untried.as_ref().is_some_and(VecDeque::is_empty) {
            return Some(Err(self.last_error.take().unwrap_or_else(|| io::Error::other("the name has no address"))));
        }
        (now >= self.deadline).then(|| Err(ErrorKind::TimedOut.into()))
    }

    /// A connection within this machine is usually made at once, and then comes with its ends.
    fn dial(&self, cx: &mut LoopContext, address: &SockAddr) -> io::Result<(Socket, Option<Ends>)> {
        let socket = stream_socket(address.domain())?;
        self.settings.socket_options.apply(&socket, !address.is_unix())?;
        self.settings.socket_options.call_hook(&socket)?;
        let ends = match socket.connect(address) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => return Err(error),
            _ => ends_of(&socket)?,
        };
        if ends.is_none() {
            cx.register(socket.as_fd(), self.id, Readiness::WRITABLE)?;
        }
        Ok((socket, ends))
    }
}

/// `None` while the socket is still connecting.
fn ends_of(socket: &Socket) -> io::Result<Option<Ends>> {
    let Ok(peer) = socket.peer_addr() else { return socket.take_error()?.map_or(Ok(None), Err) };
    let (local, peer) = (Address::of(&socket.local_addr()?), Address::of(&peer));
    // Dialling a free port of this machine can pick that same port to dial from, and meet itself.
    if local == peer && local.inet().is_some() {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    Ok(Some(Ends { local: Arc::new(local), peer }))
}

impl Source for Connector {
    fn run(&mut self, cx: &mut LoopContext, signals: Signals) -> Flow {
        cx.cancel(self.timer);
        if signals.contains(Signals::REGISTER) {
            self.racing.retain(|socket| cx.register(socket.as_fd(), self.id, Readiness::WRITABLE).is_ok());
        }
        let outcome = if signals.contains(Signals::TERMINATE) {
            Err(Refusal::Stopped.into())
        } else if let Some(outcome) = self.advance(cx) {
            outcome.map_err(|error| Error::io(format_args!("cannot connect to {}", self.address), error))
        } else {
            let more = self.untried.as_ref().is_some_and(|untried| !untried.is_empty());
            self.timer = cx.signal_at(if more { self.next_start.min(self.deadline) } else { self.deadline }, self.id);
            return Flow::Idle;
        };
        self.racing.iter().for_each(|loser| cx.release(loser.as_fd()));
        if let Some(finish) = self.finish.take() {
            finish(cx, outcome);
        }
        Flow::Done
    }

    fn reachable(&mut self) -> Option<&mut dyn Any> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::EventLoopGroup;
    use crate::event_loop::Promise;

    /// A listener that never answers, because its backlog is full.
    fn black_hole() -> (SocketAddr, impl Sized) {
        let listener = Socket::from(TcpListener::bind("127.0.0.1:0").unwrap());
        listener.listen(0).unwrap();
        let address = listener.local_addr().unwrap().as_socket().unwrap();
        (address, (listener, std::net::TcpStream::connect(address).unwrap()))
    }

    fn race(addresses: Vec<SocketAddr>, timeout: Duration) -> Result<Address> {
        let (group, (completer, promise)) = (EventLoopGroup::builder().threads(1).build()?, Promise::new());
        group.loops()[0].post(move |cx| {
            cx.add_source(|cx, id| Connector {
                id,
                settings: ClientBootstrap::new(),
                address: "a name".to_owned(),
                untried: Some(addresses.into_iter().map(SockAddr::from).collect()),
                racing: Vec::new(),
                last_error: None,
                next_start: Time::default(),
                deadline: cx.clock.read() + timeout,
                timer: TimerId::NONE,
                finish: Some(Box::new(|_, outcome| completer.complete(outcome.map(|(_, ends)| ends.peer)))),
            });
        });
        promise.wait()
    }

    #[test]
    fn addresses_that_refuse_or_never_answer_do_not_hide_one_that_works() {
        let ((silent, _hole), listener) = (black_hole(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (working, refusing) = (listener.local_addr().unwrap(), SocketAddr::from(([127, 0, 0, 2], silent.port())));
        assert_eq!(race(vec![refusing, silent, working], Duration::from_secs(60)).unwrap(), working.into());
    }

    #[test]
    fn an_address_that_never_answers_times_out() {
        let (silent, _hole) = black_hole();
        let error = race(vec![silent], Duration::from_millis(20)).unwrap_err();
        assert_eq!(error.to_string(), "cannot connect to a name: timed out");
    }
}
