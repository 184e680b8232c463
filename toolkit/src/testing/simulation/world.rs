//! One seed: a loop with a few connections, and the random steps that everything around it takes.

use std::rc::Rc;
use std::time::Duration;

use super::actor::Actor;
use super::connection::{Connection, Room};
use super::dice::{Dice, Event};
use super::frames::{Kind, Script};
use super::has_failed;
use super::layers::Cipher;
use super::selector::ScriptedSelector;
use super::socket::ScriptedSocket;
use crate::channel::Limits;
use crate::event_loop::{LoopContext, Rundown, Time};
use crate::pipeline::{Endpoint, Flags};
use crate::testing::EmbeddedLoop;
use crate::{ChannelGroup, ChannelOptions, Idle, Pipeline, Relay, Shutdown, SlowMember, To};

/// Far more than any seed needs between two steps, so reaching it means that the loop spins.
const MAX_TURNS: usize = 10_000;

/// Far more than it takes to wind a seed down, so reaching it means that something waits for ever.
const MAX_ROUNDS: usize = 1000;

pub(super) struct World {
    event_loop: EmbeddedLoop,
    selector: ScriptedSelector,
    dice: Rc<Dice>,
    room: Rc<Room>,
    connections: Vec<Rc<Connection>>,
    budget: usize,
}

impl World {
    pub(super) fn new(dice: Rc<Dice>) -> Self {
        let selector = ScriptedSelector::new(dice.roll(Event::LevelTriggered, 1));
        let budget = if dice.roll(Event::Budget, 3) { 4 * dice.size() } else { Limits::DEFAULT_BUDGET };
        let group = ChannelGroup::with_limits(8 * dice.size(), SlowMember::DisconnectAfter(Duration::from_secs(2)));
        let event_loop = EmbeddedLoop::with_selector(Box::new(selector.clone()), budget);
        Self { event_loop, selector, dice, room: Rc::new(Room::new(group)), connections: Vec::new(), budget }
    }

    pub(super) fn run(mut self) {
        if self.dice.roll(Event::Relay, 3) {
            self.open_relay()
        } else {
            self.open_actor()
        }
        for _ in 0..self.dice.number(10..100) {
            if has_failed() || self.connections.iter().all(|connection| connection.is_closed()) {
                break;
            }
            self.step();
        }
        if has_failed() {
            return;
        } else if self.dice.roll(Event::Stop, 4) {
            self.let_all_end();
            self.event_loop.stop();
        } else {
            self.wind_down();
        }
        self.check_nothing_is_left();
    }

    fn options(&self) -> ChannelOptions {
        let (dice, high) = (&self.dice, 2 * self.dice.size());
        let options = ChannelOptions::default().max_in_flight(dice.pick(&[1, 1, 3]));
        let options = if dice.one_in(8) { options } else { options.water_marks(dice.number(..=high), high) };
        let options = if dice.one_in(4) { options.frame_timeout(Duration::from_secs(5)) } else { options };
        options.idle_timeout(dice.pick(&Idle::ALL), dice.one_in(4).then_some(Duration::from_secs(10)))
    }

    fn open(&mut self, connection: &Rc<Connection>, pipeline: Pipeline) {
        connection.trace(format_args!("opens: window {}, {:?}", connection.wire().window, connection.options));
        let id = self.event_loop.open(ScriptedSocket::new(connection.clone()), pipeline, connection.options);
        connection.id.set(id).unwrap();
        self.connections.push(connection.clone());
    }

    fn open_actor(&mut self) {
        let layered = self.dice.roll(Event::Handshake, 3);
        let script = Script::new(&self.dice, Some(layered.into()));
        let connection = Connection::new(&self.dice, &self.room, self.options(), script);
        connection.ledger().ending = self.dice.has_occurred(Event::Shutdown);
        let pipeline = Actor::pipeline(&connection).erase();
        self.open(&connection, if layered { pipeline.over(Cipher::new(&connection, true)) } else { pipeline });
    }

    fn open_relay(&mut self) {
        let options = self.options();
        let [near, far] =
            [(); 2].map(|()| Connection::new(&self.dice, &self.room, options, Script::new(&self.dice, None)));
        for (own, other) in [(&near, &far), (&far, &near)] {
            own.partner.set(Rc::downgrade(other)).unwrap();
            (0..other.script.borrow().ends.len()).for_each(|number| own.tap().expect(Kind::Direct, number, true, 0));
        }
        self.open(&far, Relay::waiting().erase());
        let mut handle = None;
        self.event_loop.with(|cx| {
            Endpoint::visit(cx, far.id(), |endpoint, cx| {
                endpoint.with_handler::<Relay>(cx, |_, ctx| Ok(_ = handle.insert(ctx.handle())));
            })
        });
        self.open(&near, Relay::linked_to(handle.unwrap()).erase());
        self.settle();
    }

    fn step(&mut self) {
        let (dice, connection) =
            (self.dice.clone(), self.connections[self.dice.number(..self.connections.len())].clone());
        match dice.number(..32) {
            0..5 => connection.send(dice.size() * dice.pick(&[1, 1, 4, 100])),
            5..9 => connection.receive(dice.size() * dice.pick(&[1, 8])),
            9..14 => _ = self.turn(),
            14..18 => self.settle(),
            18 | 19 => release(&connection),
            20..23 => connection.act_from_afar(),
            23 | 24 if dice.roll(Event::Broadcast, 1) => self.room.broadcast(&dice, |frame| {
                !dice.note_if(Event::GroupFull, self.room.group.broadcast(To::All, frame).is_err())
            }),
            25 => self.advance(Duration::from_millis(1)),
            26 => {
                self.settle();
                self.advance(Duration::from_millis(dice.pick(&[1, 20, 600, 3000, 11_000, 70_000])));
            }
            27 if dice.roll(Event::Fin, 2) => {
                connection.send(usize::MAX);
                connection.send_fin();
            }
            28 if connection.partner().is_none() && dice.roll(Event::EarlyFin, 3) => connection.send_fin(),
            29 if dice.roll(Event::Reset, 3) => connection.reset(),
            30 if dice.roll(Event::Shutdown, 4) => {
                self.let_all_end();
                Rundown::new(vec![self.event_loop.event_loop().clone()]).begin(Shutdown::default());
            }
            31 if dice.roll(Event::CloseAll, 8) => {
                self.let_all_end();
                self.room.group.close_all();
            }
            31 if self.connections.len() < 4 => self.open_actor(),
            _ => {}
        }
    }

    fn let_all_end(&self) {
        self.connections.iter().for_each(|connection| connection.ledger().ending = true);
    }

    /// Turns the loop, unless it would sleep.
    fn turn(&self) -> bool {
        let ready = self.connections.iter().filter(|connection| self.selector.poll(connection)).count() > 0;
        self.event_loop.enter(|cx| {
            if !ready && !cx.has_work() {
                self.check_at_rest(cx);
                return false;
            }
            self.dice.trace(format_args!("turn"));
            cx.turn().unwrap();
            assert!(self.event_loop.limits().buffered_bytes() <= self.budget, "the memory budget is exceeded");
            !has_failed()
        })
    }

    fn settle(&self) {
        assert!((0..MAX_TURNS).any(|_| !self.turn()), "the loop spins");
    }

    /// Each timer on the way fires at its own time. Those that are due at the end race with the next steps.
    fn advance(&self, duration: Duration) {
        let until = self.event_loop.enter(|cx| cx.clock.recent() + duration);
        loop {
            let now = self.event_loop.enter(|cx| {
                let next = cx.next_deadline().map_or(until, |deadline| deadline.min(until));
                cx.clock.advance_to(next);
                cx.clock.recent()
            });
            self.dice.now.set(now - Time::default());
            if now == until || has_failed() {
                return;
            }
            self.settle();
        }
    }

    /// Everyone cooperates from here on, so every channel must end, and long before any timeout.
    fn wind_down(&self) {
        for round in 0..MAX_ROUNDS {
            for connection in &self.connections {
                connection.wire().window += 16 << round.min(16);
                connection.send(usize::MAX);
                connection.send_fin();
                connection.receive(usize::MAX);
                release(connection);
            }
            self.settle();
            if has_failed() || self.connections.iter().all(|connection| connection.is_closed()) {
                return;
            }
            self.advance(Duration::from_millis(1));
        }
        panic!("a channel never ends");
    }

    fn check_at_rest(&self, cx: &mut LoopContext) {
        let any_blocked = self.connections.iter().any(|connection| connection.is_blocked());
        let mut is_closing = |connection: &Connection| {
            let closing = |endpoint: &mut Endpoint, _: &mut _| endpoint.state.has(Flags::WANTS_CLOSE);
            connection.is_closed() || cx.reach(connection.id(), closing).expect("a channel vanished")
        };
        for connection in self.connections.iter().filter(|connection| !connection.is_closed()) {
            connection.check_deadlines();
            match connection.partner() {
                Some(partner) if is_closing(connection) || is_closing(&partner) => {}
                Some(partner) => connection.check_relay_at_rest(&partner),
                None => connection.check_at_rest(is_closing(connection), any_blocked),
            }
        }
    }

    fn check_nothing_is_left(&self) {
        if has_failed() {
            return;
        }
        for connection in &self.connections {
            assert!(connection.is_closed() && Rc::strong_count(connection) == 1, "a socket or a handler is left");
        }
        // A shutdown's own timeout remains, and so do the timers of a loop that has stopped.
        let timers = self.event_loop.enter(|cx| cx.timer_count());
        assert!(
            timers == 0 || self.dice.has_occurred(Event::Shutdown) || self.dice.has_occurred(Event::Stop),
            "a timer outlived its channel"
        );
        assert_eq!((self.room.group.len(), self.event_loop.limits().buffered_bytes()), (0, 0));
    }
}

/// Ends one of the pauses, and one piece of the deferred work.
fn release(connection: &Connection) {
    let (dice, mut ledger) = (&connection.dice, connection.ledger());
    if dice.take(&mut ledger.guards).is_some() {
        connection.trace(format_args!("a pause ends"));
    }
    if let Some(token) = dice.take(&mut ledger.tokens).filter(|_| !dice.roll(Event::Abandon, 6)) {
        connection.trace(format_args!("deferred work ends"));
        token.complete(());
    }
}
