//! `/who` and `/rooms`, from Redis if the link is up, and otherwise from this server's directory.

use std::cmp::Reverse;

use eddyline::{Context, Deferred};

use super::Member;
use crate::directory::Directory;
use crate::link::Request;
use crate::name::Name;

const NICKS_PER_LINE: usize = 100;

impl Member {
    pub(super) fn list_members(&self, ctx: &mut Context<Self>, room: Name) {
        let asked = room.clone();
        self.look_up(
            ctx,
            |token| Request::Who(asked, token),
            move |directory, ctx, shared| {
                let mut nicks = shared.unwrap_or_else(|| directory.who(&room));
                nicks.sort_unstable();
                for nicks in nicks.chunks(NICKS_PER_LINE) {
                    let nicks: Vec<_> = nicks.iter().map(Name::as_str).collect();
                    ctx.write(format!("* in {room}: {}", nicks.join(", ")));
                }
            },
        );
    }

    pub(super) fn list_rooms(&self, ctx: &mut Context<Self>) {
        self.look_up(ctx, Request::Rooms, |directory, ctx, shared| {
            let mut rooms = shared.unwrap_or_else(|| directory.largest_rooms());
            rooms.sort_by_key(|(room, size)| (Reverse(*size), room.clone()));
            let rooms: Vec<_> = rooms.iter().map(|(room, size)| format!("{room} ({size})")).collect();
            ctx.write(format!("* rooms: {}", rooms.join(", ")));
        });
    }

    fn look_up<T: Send + 'static>(
        &self,
        ctx: &mut Context<Self>,
        request: impl FnOnce(Deferred<Option<T>>) -> Request,
        show: impl FnOnce(&Directory, &mut Context<Self>, Option<T>) + 'static,
    ) {
        let Some(link) = self.directory.link() else { return show(&self.directory, ctx, None) };
        let token = ctx.defer(|member: &mut Self, ctx, found| found.map(|found| show(&member.directory, ctx, found)));
        link.send(ctx, request(token));
    }
}
