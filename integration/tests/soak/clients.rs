//! Well-behaved clients, which check every byte of every reply.

use integration::Client;

use crate::dialects::{Dialect, Exchange};
use crate::run::{Player, Role};
use crate::target::Target;

pub(crate) struct Session<'a> {
    dialect: &'a Dialect,
    pub(crate) client: Client,
    listener: Option<Client>,
}

impl<'a> Session<'a> {
    pub(crate) fn open(target: &Target, dialect: &'a Dialect, name: &str) -> Self {
        let connect = || {
            let mut client = target.connect();
            client.send((dialect.opening)(name));
            (dialect.opened)(&mut client, name);
            client
        };
        Self { dialect, listener: dialect.has_listener.then(connect), client: connect() }
    }

    pub(crate) fn expect(&mut self, exchange: &Exchange) {
        let reply = (self.dialect.read)(self.listener.as_mut().unwrap_or(&mut self.client), exchange.reply.len());
        assert_same(&reply, &exchange.reply);
    }

    pub(crate) fn ask(&mut self, exchange: &Exchange) {
        self.client.send(&exchange.request);
        self.expect(exchange);
    }

    /// Sends FIN ahead of the last replies, and checks that they come and that nothing follows.
    pub(crate) fn finish(mut self, owed: &[Exchange]) {
        self.client.close_output();
        owed.iter().for_each(|exchange| self.expect(exchange));
        self.listener.iter_mut().for_each(Client::close_output);
        for client in self.listener.iter_mut().chain([&mut self.client]) {
            let rest = client.rest();
            let is_aside = |line: &&[u8]| self.dialect.aside.is_some_and(|aside| line.starts_with(aside.as_bytes()));
            let said: Vec<_> = rest.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_aside(line)).collect();
            assert_same(&said.concat(), self.dialect.farewell);
        }
    }

    /// Sends a few requests in one write.
    fn pipeline(&mut self, player: &mut Player) -> Vec<Exchange> {
        let exchanges: Vec<_> = (0..player.random.u8(1..5)).map(|_| next(player, self.dialect)).collect();
        self.client.send(exchanges.iter().map(|exchange| &exchange.request[..]).collect::<Vec<_>>().concat());
        exchanges
    }
}

pub(crate) fn assert_same(reply: &[u8], expected: &[u8]) {
    if reply != expected {
        let at = reply.iter().zip(expected).take_while(|(one, other)| one == other).count();
        let [reply, expected] = [reply, expected].map(|bytes| bytes[at..bytes.len().min(at + 60)].escape_ascii());
        panic!("a wrong reply: from byte {at} it is \"{reply}\" and not \"{expected}\"");
    }
}

pub(crate) fn next(player: &mut Player, dialect: &Dialect) -> Exchange {
    let size = player.size();
    (dialect.exchange)(&mut player.random, &player.name, size)
}

/// The first reply shows that the server has all the descriptors that the session needs.
fn open<'a>(player: &mut Player, dialect: &'a Dialect) -> Session<'a> {
    player.checked(|player| {
        let mut session = Session::open(player.run.target, dialect, &player.name);
        session.ask(&next(player, dialect));
        session
    })
}

/// Keeps a connection in each dialect from start to end.
pub(crate) const STEADY: Role = Role {
    counts: "checked pipelines",
    rest_ms: 8,
    play: |player| {
        let mut sessions: Vec<_> = player.run.dialects.iter().map(|dialect| open(player, dialect)).collect();
        while player.goes_on() {
            sessions.rotate_left(1);
            let session = &mut sessions[0];
            player.checked(|player| session.pipeline(player).iter().for_each(|exchange| session.expect(exchange)));
        }
        sessions.into_iter().for_each(|session| session.finish(&[]));
    },
};

pub(crate) const CHURN: Role = Role {
    counts: "checked connections",
    rest_ms: 20,
    play: |player| {
        while player.goes_on() {
            let dialect = player.dialect();
            let mut session = open(player, dialect);
            player.checked(|player| {
                let owed = session.pipeline(player);
                session.finish(&owed);
            });
        }
    },
};

/// Sends a request's first bytes one by one, and the rest in ever larger pieces.
pub(crate) const TRICKLE: Role = Role {
    counts: "checked trickles",
    rest_ms: 20,
    play: |player| {
        while player.goes_on() {
            let dialect = player.dialect();
            let (mut session, exchange) = (open(player, dialect), next(player, dialect));
            player.checked(|player| {
                let mut sent = 0;
                while sent < exchange.request.len() {
                    let end = exchange.request.len().min(sent + player.random.usize(1..=1 + sent / 4));
                    session.client.send(&exchange.request[std::mem::replace(&mut sent, end)..end]);
                    player.nap(6);
                }
                session.expect(&exchange);
            });
        }
    },
};
