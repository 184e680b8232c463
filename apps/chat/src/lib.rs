//! Groups across loops: each room is a `ChannelGroup`, so a line reaches members on every loop with no
//! lock. Only changing a name or a room takes one.

mod directory;
mod link;
mod member;
mod name;
mod text;
mod web;

pub use directory::Directory;
use eddyline::Pipeline;
use eddyline::codec::{Lines, Utf8};
pub use link::RedisUrl;
pub use member::{Member, NICK_CONFIRMED, ROOM_CONFIRMED};
pub use text::printable;
pub use web::{Visitor, web_visitor};

/// The pipeline of a member who talks in plain lines.
pub fn line_member(directory: &Directory, max_line: usize) -> Pipeline<Member> {
    Pipeline::codec(Lines::new().max_length(max_line)).stage(Utf8).handler(Member::new(directory))
}

#[cfg(test)]
mod tests;
