//! One client's connection.
//!
//! All actions on a key run on that key's loop, in the order that they were asked for. A command on
//! several keys is not atomic across loops.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use eddyline::{Context, Error, EventLoop, Handler, LoopContext, LoopLocal, PauseGuard, Pipeline, Result};

use crate::batch::{Batch, FETCHED_TOGETHER};
use crate::command::{Plan, plan};
use crate::resp::{Reply, Resp, Words};
use crate::shard::{Action, Common, Key, Shard};

/// A few bytes of MGET can ask for kilobytes, so a longer one is served in parts as the client reads.
const KEYS_AT_ONCE: usize = 16;
const KEYS_PER_PART: usize = 1024;

/// Roughly what a key that waits takes besides its bytes.
const COST_PER_KEY: usize = 64;

/// Copying a longer key and value would cost more than fetching its entry with others saves.
const LONGEST_GATHERED: usize = 256;

/// The shards, and the loops that they live on.
#[derive(Clone)]
pub(crate) struct Keyspace {
    loops: Arc<[EventLoop]>,
    shards: LoopLocal<Rc<RefCell<Shard>>>,
    common: Arc<Common>,
}

impl Keyspace {
    pub(crate) fn new(loops: &[EventLoop], max_memory: usize) -> Self {
        let common = Common::new(max_memory);
        let for_shards = common.clone();
        Self { loops: loops.into(), shards: LoopLocal::new(move |_| Shard::new(for_shards.clone())), common }
    }

    pub(crate) fn pipeline(&self, cx: &mut LoopContext) -> Pipeline<Connection> {
        let home = self.loops.iter().position(|event_loop| event_loop == cx.event_loop());
        let home = home.map(|index| (index, (*self.shards.get(cx)).clone()));
        Pipeline::codec(Resp::default()).handler(Connection {
            keyspace: self.clone(),
            home,
            gathered: None,
            sum: 0,
            waiting: None,
            long_get: None,
            long_get_size: 0,
        })
    }
}

pub(crate) struct Connection {
    keyspace: Keyspace,
    /// This loop's own shard, and its index.
    home: Option<(usize, Rc<RefCell<Shard>>)>,
    /// From a read's first command to its end: the next commands, if they are for this loop's shard.
    gathered: Option<Batch>,
    sum: i64,
    /// From the first action for another loop, or reply that has no room, until every reply is written.
    waiting: Option<Box<Waiting>>,
    /// The keys that a long MGET has yet to get, and the guard that keeps later commands behind it.
    long_get: Option<Box<(VecDeque<Vec<u8>>, PauseGuard)>>,
    /// What those keys took when the MGET began.
    long_get_size: usize,
}

#[derive(Default)]
struct Waiting {
    /// What to write, in order: a reply that is known, or else the next answer of that shard.
    order: VecDeque<(Result<Reply<'static>, usize>, Role)>,
    /// These two are by shard.
    batches: Vec<Batch>,
    answers: Vec<VecDeque<Reply<'static>>>,
    unanswered_batches: usize,
    /// The bytes of the keys and values that have been put in the batches.
    copied: usize,
}

/// What an action's answer is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Reply,
    Term,
    LastTerm,
}

impl Connection {
    /// A command on one key. After a read's first, short ones for this loop's shard are gathered and run together.
    fn command(&mut self, ctx: &mut Context<Self>, action: Action, key: &[u8], value: &[u8]) {
        let key = self.keyspace.common.key(key);
        let index = key.shard(self.keyspace.loops.len());
        let is_here = self.home.as_ref().is_some_and(|(home, _)| *home == index);
        let is_short = key.bytes.len() + value.len() <= LONGEST_GATHERED;
        match &mut self.gathered {
            Some(gathered) if is_here && is_short && self.waiting.is_none() => {
                gathered.push(action, key, value);
                if gathered.len() == FETCHED_TOGETHER {
                    self.run_gathered(ctx);
                }
            }
            _ => {
                self.run_gathered(ctx);
                self.act_on(ctx, index, action, key, value, Role::Reply);
                self.gathered = Some(Batch::default());
            }
        }
    }

    fn run_gathered(&mut self, ctx: &mut Context<Self>) {
        let (Some(gathered), Some((_, shard))) = (&mut self.gathered, &self.home) else { return };
        std::mem::take(gathered).run(&mut shard.borrow_mut(), |shard, action, key, value| {
            if is_backed_up(ctx) {
                self.waiting.get_or_insert_default();
            }
            let reply = shard.apply(ctx.loop_context(), action, key, value);
            answer(ctx, &mut self.waiting, &mut self.sum, reply, Role::Reply);
        });
    }

    fn act(&mut self, ctx: &mut Context<Self>, action: Action, key: &[u8], value: &[u8], role: Role) {
        let key = self.keyspace.common.key(key);
        self.act_on(ctx, key.shard(self.keyspace.loops.len()), action, key, value, role);
    }

    fn act_on(
        &mut self,
        ctx: &mut Context<Self>,
        index: usize,
        action: Action,
        key: Key<'_>,
        value: &[u8],
        role: Role,
    ) {
        if let Some((_, shard)) = self.home.as_ref().filter(|(home, _)| *home == index) {
            let mut shard = shard.borrow_mut();
            let reply = shard.apply(ctx.loop_context(), action, key, value);
            return answer(ctx, &mut self.waiting, &mut self.sum, reply, role);
        }
        ctx.reply_later();
        let waiting = self.waiting.get_or_insert_default();
        waiting.batches.resize_with(self.keyspace.loops.len(), Batch::default);
        waiting.batches[index].push(action, key, value);
        waiting.copied += key.bytes.len() + value.len();
        waiting.order.push_back((Err(index), role));
    }

    fn reply(&mut self, ctx: &mut Context<Self>, reply: Reply<'_>) {
        answer(ctx, &mut self.waiting, &mut self.sum, reply, Role::Reply);
    }

    /// Writes the replies that have waited, as fast as the client takes them.
    fn write_waiting(&mut self, ctx: &mut Context<Self>) -> Result {
        let Some(waiting) = self.waiting.as_mut().filter(|waiting| waiting.unanswered_batches == 0) else {
            return Ok(());
        };
        while let Some((source, role)) = waiting.order.pop_front() {
            let reply = source.or_else(|index| waiting.answers[index].pop_front().ok_or(Error::Abandoned))?;
            answer(ctx, &mut None, &mut self.sum, reply, role);
            if is_backed_up(ctx) {
                ctx.when_writable(Self::write_waiting);
                return Ok(());
            }
        }
        self.waiting = None;
        self.read_complete(ctx)
    }

    fn continue_long_get(&mut self, ctx: &mut Context<Self>) -> Result {
        let Some(mut long_get) = self.long_get.take() else { return Ok(()) };
        for key in long_get.0.drain(..long_get.0.len().min(KEYS_PER_PART)) {
            self.act(ctx, Action::Get, &key, b"", Role::Reply);
        }
        self.long_get = Some(long_get).filter(|long_get| !long_get.0.is_empty());
        self.read_complete(ctx)
    }
}

/// Writes `reply`, or queues it if earlier replies are waiting.
fn answer(
    ctx: &mut Context<Connection>,
    waiting: &mut Option<Box<Waiting>>,
    sum: &mut i64,
    reply: Reply<'_>,
    role: Role,
) {
    match (waiting, reply) {
        (Some(waiting), reply) => waiting.order.push_back((Ok(reply.into_owned()), role)),
        (None, Reply::Integer(term)) if role == Role::Term => *sum += term,
        (None, Reply::Integer(term)) if role == Role::LastTerm => ctx.write(Reply::Integer(std::mem::take(sum) + term)),
        (None, reply) => ctx.write(reply),
    }
}

/// A broken connection is not writable either, but the commands that it sent must still run.
fn is_backed_up(ctx: &Context<Connection>) -> bool {
    !ctx.is_writable() && ctx.pending_bytes() > 0
}

fn term(index: usize, count: usize) -> Role {
    if index + 1 == count { Role::LastTerm } else { Role::Term }
}

impl Handler for Connection {
    type Protocol = Resp;

    fn read(&mut self, ctx: &mut Context<Self>, words: Words<'_>) -> Result {
        let mut arguments = words.iter();
        let (name, count) = (arguments.next().unwrap_or_default(), arguments.len());
        let plan = plan(name, arguments.clone());
        if !matches!(plan, Plan::One(..)) {
            self.run_gathered(ctx);
        }
        match plan {
            Plan::Answer(reply) => self.reply(ctx, reply),
            Plan::One(action, key, value) => self.command(ctx, action, key, value),
            Plan::Sum(action) => {
                arguments.enumerate().for_each(|(index, key)| self.act(ctx, action, key, b"", term(index, count)))
            }
            Plan::GetEach => {
                self.reply(ctx, Reply::Array(count));
                if count > KEYS_AT_ONCE {
                    self.long_get_size = arguments.clone().map(|key| key.len() + COST_PER_KEY).sum();
                    self.long_get = Some(Box::new((arguments.map(<[u8]>::to_vec).collect(), ctx.pause())));
                } else {
                    arguments.for_each(|key| self.act(ctx, Action::Get, key, b"", Role::Reply));
                }
            }
            Plan::CountAll => {
                let (shards, no_key) = (self.keyspace.loops.len(), Key { bytes: b"", hash: 0 });
                (0..shards).for_each(|index| self.act_on(ctx, index, Action::Count, no_key, b"", term(index, shards)));
            }
            Plan::Quit => {
                self.reply(ctx, Reply::Status("OK"));
                ctx.close();
            }
            Plan::Refuse => return Err(Error::malformed("this is not an HTTP server")),
        }
        Ok(())
    }

    /// Runs what was gathered, and sends each other loop its batch. Until every reply is written, the channel reads
    /// nothing more.
    fn read_complete(&mut self, ctx: &mut Context<Self>) -> Result {
        self.run_gathered(ctx);
        self.gathered = None;
        let Some(waiting) = &mut self.waiting else {
            if self.long_get.is_some() {
                ctx.when_writable(Self::continue_long_get);
            }
            return Ok(());
        };
        waiting.answers.resize_with(waiting.batches.len(), VecDeque::new);
        for (index, batch) in waiting.batches.drain(..).enumerate().filter(|(_, batch)| batch.len() > 0) {
            waiting.unanswered_batches += 1;
            let token = ctx.defer(move |this: &mut Self, ctx, answers| {
                let waiting = this.waiting.get_or_insert_default();
                waiting.answers[index] = answers?;
                waiting.unanswered_batches -= 1;
                this.write_waiting(ctx)
            });
            let shards = self.keyspace.shards.clone();
            self.keyspace.loops[index].execute(move |cx| {
                let (shard, mut answers) = (shards.get(cx), VecDeque::with_capacity(batch.len()));
                batch.run(&mut shard.borrow_mut(), |shard, action, key, value| {
                    answers.push_back(shard.apply(cx, action, key, value).into_owned());
                });
                token.complete(answers);
            })?;
        }
        if waiting.unanswered_batches == 0 {
            ctx.when_writable(Self::write_waiting);
        }
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        if error.is_peer_fault() && !matches!(error, Error::Truncated) {
            ctx.write(Reply::Error(format!("ERR Protocol error: {error}").into()));
        }
        Err(error)
    }

    fn footprint(&self) -> usize {
        let waiting =
            self.waiting.as_ref().map_or(0, |waiting| waiting.copied + waiting.order.capacity() * COST_PER_KEY);
        waiting + self.long_get.as_ref().map_or(0, |_| self.long_get_size)
    }
}
