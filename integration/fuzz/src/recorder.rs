//! A handler that notes what reaches it.

use std::cell::RefCell;
use std::rc::Rc;

use eddyline::{Binary, Context, Error, Handler, In, Protocol, Result};

/// What a handler was told.
#[derive(Clone, Debug, PartialEq)]
pub enum Event<M> {
    Message(M),
    TooLong,
    Truncated,
    Malformed,
    /// The encoder would not write a message.
    Refused,
}

impl<M> Event<M> {
    pub fn message(&self) -> Option<&M> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }
}

/// The events of one run, and what the peer was sent.
#[derive(Debug, PartialEq)]
pub struct Outcome<M> {
    pub events: Vec<Event<M>>,
    pub output: Vec<u8>,
}

impl<M> Outcome<M> {
    pub fn messages(&self) -> impl Iterator<Item = &M> {
        self.events.iter().filter_map(Event::message)
    }
}

type Read<P, M> = dyn FnMut(&mut Context<Recorder<P, M>>, In<'_, P>) -> Option<M>;

pub struct Recorder<P: Protocol, M: 'static> {
    events: Rc<RefCell<Vec<Event<M>>>>,
    read: Box<Read<P, M>>,
    takes_errors: bool,
}

impl<P: Protocol, M> Recorder<P, M> {
    /// `read` answers each message, and returns what to note of it.
    pub fn new(read: impl FnMut(&mut Context<Self>, In<'_, P>) -> Option<M> + 'static) -> Self {
        Self { events: Rc::default(), read: Box::new(read), takes_errors: false }
    }

    /// Carries on after an error, if the codec can.
    pub fn taking_errors(self) -> Self {
        Self { takes_errors: true, ..self }
    }

    /// `run` puts the handler in a channel, and returns what the peer was sent.
    pub fn record(self, run: impl FnOnce(Self) -> Vec<u8>) -> Outcome<M> {
        let events = self.events.clone();
        Outcome { output: run(self), events: events.take() }
    }
}

impl Recorder<Binary, Vec<u8>> {
    /// Sends each frame back, and takes errors.
    pub fn echo() -> Self {
        let echo = Self::new(|ctx, frame| {
            ctx.write(frame);
            Some(frame.to_vec())
        });
        echo.taking_errors()
    }
}

impl<P: Protocol, M> Handler for Recorder<P, M> {
    type Protocol = P;

    fn read(&mut self, ctx: &mut Context<Self>, message: In<'_, P>) -> Result {
        let noted = (self.read)(ctx, message);
        self.events.borrow_mut().extend(noted.map(Event::Message));
        Ok(())
    }

    fn error(&mut self, _: &mut Context<Self>, error: Error) -> Result {
        self.events.borrow_mut().push(match &error {
            Error::FrameTooLong { .. } => Event::TooLong,
            Error::Truncated => Event::Truncated,
            Error::Malformed(_) => Event::Malformed,
            Error::Misuse(_) => Event::Refused,
            error => panic!("input led to the error {error:?}"),
        });
        if self.takes_errors { Ok(()) } else { Err(error) }
    }
}
