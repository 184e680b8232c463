//! The server's side of WebSocket, by RFC 6455.
//!
//! The codec joins fragments, answers pings, checks UTF-8, and does the close handshake. It unmasks and
//! joins in the read buffer, so a message is never copied out. There are no extensions.
//!
//! ```
//! use eddyline::codec::http::{Http, Request};
//! use eddyline::codec::websocket::{Handshake, KeepAlive, Message, WebSocket};
//! use eddyline::{Context, Handler, Pipeline, Result};
//!
//! struct Front;
//!
//! impl Handler for Front {
//!     type Protocol = Http;
//!
//!     fn read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result {
//!         let echo = || Pipeline::codec(WebSocket::new()).stage(KeepAlive::new()).handler(Echo);
//!         Handshake::new().upgrade(ctx, &request, echo);
//!         Ok(())
//!     }
//! }
//!
//! struct Echo;
//!
//! impl Handler for Echo {
//!     type Protocol = WebSocket;
//!
//!     fn read(&mut self, ctx: &mut Context<Self>, message: Message) -> Result {
//!         ctx.write(message);
//!         Ok(())
//!     }
//! }
//! ```

mod codec;
mod frame;
mod handshake;
mod keep_alive;
mod message;

pub use codec::WebSocket;
pub use handshake::Handshake;
pub use keep_alive::KeepAlive;
pub use message::{Message, Outgoing, TextMessages};

#[cfg(test)]
mod tests;
