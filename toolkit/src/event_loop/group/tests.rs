//! Faulty and missing selectors, put in by the one seam that opens them.

use std::io::{self, Read, Write};
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::*;
use crate::codec::Raw;
use crate::selector::{Opened, Readiness, Wait};
use crate::testing::{PATIENCE, connect, wait_until};
use crate::{Binary, Context, Handler, Pipeline, ServerBootstrap};

/// A real selector until the fault sets in. From then on it returns at once, and reports nothing.
struct Faulty {
    real: Box<dyn Selector>,
    fault: Arc<AtomicBool>,
    broken: bool,
    selects: Arc<AtomicUsize>,
}

impl Selector for Faulty {
    fn is_level_triggered(&self) -> bool {
        self.real.is_level_triggered()
    }

    fn register(&mut self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        self.real.register(fd, token, interest)
    }

    fn set_interest(&mut self, fd: BorrowedFd<'_>, token: u64, interest: Readiness) -> io::Result<()> {
        self.real.set_interest(fd, token, interest)
    }

    fn deregister(&mut self, fd: BorrowedFd<'_>) -> io::Result<()> {
        self.real.deregister(fd)
    }

    fn select(&mut self, wait: Wait, each: &mut dyn FnMut(u64, Readiness)) -> io::Result<()> {
        self.selects.fetch_add(1, Ordering::SeqCst);
        self.broken = self.broken || self.fault.swap(false, Ordering::SeqCst);
        if self.broken { Ok(()) } else { self.real.select(wait, each) }
    }
}

/// A group of one loop, the switch for its fault, and its count of selects.
fn faulty(transport: Transport, strategy: SelectStrategy) -> (EventLoopGroup, Arc<AtomicBool>, Arc<AtomicUsize>) {
    let (fault, selects) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default());
    let shared = (fault.clone(), selects.clone());
    let open = move || -> io::Result<Opened> {
        let ((real, waker), (fault, selects)) = (transport.open()?, shared.clone());
        Ok((Box::new(Faulty { real, fault, broken: false, selects }), waker))
    };
    let builder = EventLoopGroup::builder().threads(1).select_strategy(strategy);
    (builder.build_on(transport, Arc::new(open)).unwrap(), fault, selects)
}

struct Echo;

impl Handler for Echo {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
        ctx.write(bytes);
        Ok(())
    }
}

#[test]
fn a_selector_that_spins_is_rebuilt_and_no_channel_listener_or_wake_up_is_lost() {
    for transport in [Transport::Edge, Transport::Level] {
        let (group, fault, _) = faulty(transport, SelectStrategy::Block);
        let server =
            ServerBootstrap::new().group(&group).bind("127.0.0.1:0", |_| Pipeline::codec(Raw).handler(Echo)).unwrap();
        let mut clients = vec![connect(server.local_addr().to_string())];
        for round in 1..=3 {
            fault.store(true, Ordering::SeqCst);
            group.next().submit(|_| ()).wait_timeout(PATIENCE).unwrap();
            clients.push(connect(server.local_addr().to_string()));
            clients.iter_mut().for_each(|client| client.write_all(b"!").unwrap());
            wait_until("the selector is rebuilt", || server.metrics().snapshot().loops[0].selector_rebuilds == round);
            clients.iter_mut().for_each(|client| client.read_exact(&mut [0]).unwrap());
            group.next().submit(|_| ()).wait_timeout(PATIENCE).unwrap();
        }
    }
}

#[test]
fn a_busy_waiting_loop_keeps_looking_is_not_taken_for_a_spin_and_a_bounded_one_stops() {
    let (group, _, selects) = faulty(Transport::Edge, SelectStrategy::BusyWait);
    wait_until("it has looked many times", || selects.load(Ordering::SeqCst) > 2000);
    assert_eq!(group.next().submit(|cx| cx.event_loop().counters().selector_rebuilds.get()).wait().unwrap(), 0);

    let (group, _, selects) = faulty(Transport::Edge, SelectStrategy::BusyWaitFor(Duration::from_millis(200)));
    wait_until("it sleeps", || group.next().0.queue.sleep.must_wake());
    assert!(selects.load(Ordering::SeqCst) > 1);
    group.next().0.queue.wake();
}

#[test]
fn a_transport_that_is_not_available_is_named() {
    let missing = Arc::new(|| Err(io::ErrorKind::Unsupported.into()));
    let error = EventLoopGroup::builder().threads(2).build_on(Transport::Level, missing).unwrap_err();
    assert_eq!(error.to_string(), "cannot start 2 worker loops on the level transport: unsupported");
    assert!(Transport::default().is_available());
}
