//! Taking a nick, which with a link means waiting for Redis to agree.

use eddyline::{Context, Result};

use super::{Member, NICK_CONFIRMED, notify};
use crate::link::Request;
use crate::name::Name;

/// Linked servers draw guests' numbers at random. Each one that is taken adds a digit, up to what fits.
pub(super) const GUEST_DIGITS: std::ops::RangeInclusive<u32> = 4..=18;

/// What follows a change of nick. It is given the old one.
type Renamed = fn(&mut Member, &mut Context<Member>, Name);

impl Member {
    pub(super) fn change_nick(&mut self, ctx: &mut Context<Self>, nick: Name) {
        let refusal = format!("* the name {nick} is taken");
        self.claim(ctx, nick, Self::confirm_nick, |_, ctx| ctx.write(refusal));
    }

    /// Another server gave out `nick` while the link was down, and registered it first.
    pub(crate) fn give_up(&mut self, ctx: &mut Context<Self>, nick: &Name) -> Result {
        if self.seat.as_ref().is_some_and(|seat| seat.nick == *nick) {
            ctx.write(format!("* the name {nick} was taken on another server meanwhile"));
            self.become_guest(ctx, *GUEST_DIGITS.start(), Self::confirm_nick);
        }
        Ok(())
    }

    pub(super) fn become_guest(&mut self, ctx: &mut Context<Self>, digits: u32, then: Renamed) {
        let nick = Name::guest(fastrand::u64(10u64.pow(digits - 1)..10u64.pow(digits)));
        let more = (digits + 1).min(*GUEST_DIGITS.end());
        self.claim(ctx, nick, then, move |member, ctx| member.become_guest(ctx, more, then));
    }

    fn confirm_nick(&mut self, ctx: &mut Context<Self>, old: Name) {
        let Some(seat) = &self.seat else { return };
        ctx.write(format!("{NICK_CONFIRMED}{}", seat.nick));
        if old != seat.nick {
            notify(ctx, seat, format!("* {old} is now {}", seat.nick));
        }
    }

    fn claim(
        &mut self,
        ctx: &mut Context<Self>,
        nick: Name,
        renamed: Renamed,
        taken: impl FnOnce(&mut Self, &mut Context<Self>) + 'static,
    ) {
        if self.seat.is_none() {
            return;
        }
        let Some(link) = self.directory.link() else {
            return match self.rename(nick) {
                Some(old) => renamed(self, ctx, old),
                None => taken(self, ctx),
            };
        };
        if !self.directory.is_free(ctx.id(), &nick) {
            return taken(self, ctx);
        }
        let wanted = nick.clone();
        let token = ctx.defer(move |member: &mut Self, ctx, free: Result<bool>| {
            let free = free?;
            match free.then(|| member.rename(nick)).flatten() {
                Some(old) => renamed(member, ctx, old),
                None if free => {
                    // The link is down, and a neighbour was quicker. The writer must forget the claim.
                    member.reclaim(ctx);
                    taken(member, ctx);
                }
                None => taken(member, ctx),
            }
            Ok(())
        });
        let request = Request::Claim(ctx.id(), wanted, token);
        link.send(ctx, request);
    }

    fn reclaim(&mut self, ctx: &mut Context<Self>) {
        let Some(nick) = self.seat.as_ref().map(|seat| seat.nick.clone()) else { return };
        self.claim(ctx, nick.clone(), |_, _, _| {}, move |member, ctx| _ = member.give_up(ctx, &nick));
    }

    fn rename(&mut self, nick: Name) -> Option<Name> {
        self.directory.rename(self.seat.as_mut()?, nick)
    }
}
