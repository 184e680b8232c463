//! Each line comes back by way of another thread.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;

use bench_parts::worker;
use eddyline::{Binary, BlockingContext, BlockingHandler, Context, Deferred, Error, ExecutorGroup, Handler, Result};

#[derive(Clone)]
pub enum Place {
    Worker(Sender<(Deferred<Vec<u8>>, Vec<u8>)>),
    Pool(ExecutorGroup),
}

impl Place {
    pub fn worker() -> Self {
        Self::Worker(worker::start(|(token, line): (Deferred<_>, _)| token.complete(line)))
    }
}

/// Replies in the order of the requests, since work that is in flight together may finish in any.
pub struct InOrder {
    place: Place,
    answered: usize,
    replies: VecDeque<Option<Vec<u8>>>,
}

impl InOrder {
    pub fn new(place: Place) -> Self {
        Self { place, answered: 0, replies: VecDeque::new() }
    }

    fn answer(&mut self, ctx: &mut Context<Self>, number: usize, reply: Vec<u8>) {
        self.replies[number - self.answered] = Some(reply);
        while let Some(Some(reply)) = self.replies.pop_front_if(|reply| reply.is_some()) {
            self.answered += 1;
            ctx.write(reply);
        }
    }
}

impl Handler for InOrder {
    type Protocol = Binary;

    fn read(&mut self, ctx: &mut Context<Self>, line: &[u8]) -> Result {
        let (number, line) = (self.answered + self.replies.len(), line.to_vec());
        self.replies.push_back(None);
        let then = move |this: &mut Self, ctx: &mut Context<Self>, reply: Result<Vec<u8>>| {
            reply.map(|reply| this.answer(ctx, number, reply))
        };
        match &self.place {
            Place::Worker(worker) => worker.send((ctx.defer(then), line)).map_err(|_| Error::Abandoned)?,
            Place::Pool(pool) => ctx.offload(pool, |_| Ok(line), then),
        }
        Ok(())
    }
}

pub struct BlockingEcho;

impl BlockingHandler for BlockingEcho {
    type Protocol = Binary;
    type State = ();

    fn read(&mut self, ctx: &mut BlockingContext<Self>, line: Vec<u8>) -> Result {
        ctx.write(line)
    }
}
