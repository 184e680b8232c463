//! One member's connection.

mod lists;
mod nicks;

use eddyline::{ChannelId, CloseReason, Context, Error, Handler, Result, Text, To};

use crate::directory::{Directory, Seat};
use crate::link::{LINK_LOST, Request};
use crate::name::Name;
use crate::text::printable;

/// How the line starts that tells a member its new nick.
pub const NICK_CONFIRMED: &str = "* you are now ";

/// How the line starts that tells a member its new room.
pub const ROOM_CONFIRMED: &str = "* you are in ";

const HELP: [&str; 7] = [
    "* /nick NAME  change your name",
    "* /join ROOM  move to a room, which is made if it is new",
    "* /who        list who is in your room",
    "* /rooms      list the largest rooms",
    "* /help       show this",
    "* /quit       leave",
    "* anything else is said to the room; start with // to say something that starts with /",
];

/// The handler of one member's channel.
#[derive(Debug)]
pub struct Member {
    directory: Directory,
    /// From `active` until the member leaves.
    seat: Option<Seat>,
    /// Whether its room has been told of it. With a link, that waits until it has a name.
    greeted: bool,
}

impl Member {
    /// A member of the server that `directory` belongs to.
    pub fn new(directory: &Directory) -> Self {
        Self { directory: directory.clone(), seat: None, greeted: false }
    }

    fn command(&mut self, ctx: &mut Context<Self>, line: &str) {
        let (command, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(seat) = &mut self.seat else { return };
        let name = Name::new(argument.trim().trim_start_matches('#'));
        match (command.to_lowercase().as_str(), name) {
            ("nick", Some(nick)) => self.change_nick(ctx, nick),
            ("join", Some(room)) => {
                if room.room_key() != seat.room.name.room_key() {
                    leave_room(ctx, seat);
                    self.directory.change_room(seat, &room);
                    tell_link(ctx, seat, |id| Request::Move(id, seat.room.name.clone()));
                    enter_room(ctx, seat);
                }
                ctx.write(format!("{ROOM_CONFIRMED}{}", seat.room.name));
            }
            ("nick", None) => ctx.write(format!("* usage: /nick NAME, where {}", Name::RULE)),
            ("join", None) => ctx.write(format!("* usage: /join ROOM, where {}", Name::RULE)),
            ("who", _) => {
                let room = seat.room.name.clone();
                self.list_members(ctx, room);
            }
            ("rooms", _) => self.list_rooms(ctx),
            ("help", _) => HELP.into_iter().for_each(|line| ctx.write(line)),
            ("quit", _) => {
                ctx.write("* bye");
                self.depart(ctx);
                ctx.close();
            }
            _ => ctx.write(format!("* unknown command /{:.32}; /help lists them", printable(command))),
        }
    }

    fn greet(&mut self, ctx: &mut Context<Self>) {
        let Some(seat) = &self.seat else { return };
        self.greeted = true;
        ctx.write(format!("* welcome, {}: this is {}, and /help lists the commands", seat.nick, seat.room.name));
        if seat.link.as_ref().is_some_and(|link| !link.is_up()) {
            ctx.write(LINK_LOST);
        }
        enter_room(ctx, seat);
    }

    fn depart(&mut self, ctx: &mut Context<Self>) {
        if let Some(seat) = self.seat.take() {
            self.directory.depart(&seat);
            tell_link(ctx, &seat, Request::Depart);
            if self.greeted {
                leave_room(ctx, &seat);
            }
        }
    }
}

fn enter_room(ctx: &mut Context<Member>, seat: &Seat) {
    ctx.join(&seat.room.group);
    notify(ctx, seat, format!("* {} joined {}", seat.nick, seat.room.name));
}

fn leave_room(ctx: &mut Context<Member>, seat: &Seat) {
    ctx.leave(&seat.room.group);
    notify(ctx, seat, format!("* {} left {}", seat.nick, seat.room.name));
}

fn notify(ctx: &mut Context<Member>, seat: &Seat, notice: String) {
    if seat.room.wants_notices() {
        tell_others(ctx, seat, notice);
    }
}

fn tell_others(ctx: &mut Context<Member>, seat: &Seat, line: String) {
    tell_link(ctx, seat, |_| Request::Say(seat.room.name.clone(), line.clone()));
    ctx.broadcast(&seat.room.group, To::AllBut(ctx.id()), line);
}

/// Without a link this is one branch, and the request is never made.
#[inline]
fn tell_link(ctx: &mut Context<Member>, seat: &Seat, request: impl FnOnce(ChannelId) -> Request) {
    if let Some(link) = &seat.link {
        let request = request(ctx.id());
        link.send(ctx, request);
    }
}

impl Handler for Member {
    type Protocol = Text;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        if self.directory.link().is_some_and(|link| link.is_swamped()) {
            ctx.write("* the server is too busy; try again later");
            ctx.close();
            return Ok(());
        }
        let seat = self.seat.insert(self.directory.arrive(ctx.id()));
        if let Some(link) = &seat.link {
            let request = Request::Arrive(ctx.handle(), seat.room.name.clone());
            link.send(ctx, request);
            self.become_guest(ctx, *nicks::GUEST_DIGITS.start(), |member, ctx, _| member.greet(ctx));
        } else {
            self.greet(ctx);
        }
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, line: &str) -> Result {
        let line = line.trim_start_matches('\u{feff}');
        let text = match line.trim().strip_prefix('/') {
            Some(text) if text.starts_with('/') => text,
            Some(command) => {
                self.command(ctx, command);
                return Ok(());
            }
            None => line,
        };
        if let Some(seat) = self.seat.as_ref().filter(|_| !text.trim().is_empty()) {
            tell_others(ctx, seat, [seat.nick.as_str(), ": ", &printable(text)].concat());
        }
        Ok(())
    }

    fn error(&mut self, ctx: &mut Context<Self>, error: Error) -> Result {
        match error {
            Error::FrameTooLong { limit } => {
                ctx.write(format!("* not sent: the line is too long; the limit is {limit} bytes"))
            }
            Error::Malformed(cause) => ctx.write(format!("* not sent: {cause}")),
            error => return Err(error),
        }
        Ok(())
    }

    /// A busy room is never quiet.
    fn draining(&mut self, ctx: &mut Context<Self>) -> Result {
        ctx.write("* the server is shutting down");
        ctx.close();
        Ok(())
    }

    fn closed(&mut self, ctx: &mut Context<Self>, _: &CloseReason) {
        self.depart(ctx);
    }
}
