use std::cell::Cell;
use std::rc::Rc;

use eddyline::codec::Lines;
use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{Binary, ChannelGroup, Codec, Output, Payload, Pipeline, Refusal, Result, SlowMember, Text, To};

use crate::changes::Shout;
use crate::probe::*;

struct Room {
    event_loop: EmbeddedLoop,
    group: ChannelGroup<Binary>,
}

impl Room {
    fn new(group: ChannelGroup<Binary>) -> Self {
        Self { event_loop: EmbeddedLoop::new(), group }
    }

    fn relay(&self) -> Probe {
        let group = self.group.clone();
        Probe::new(move |ctx, line| {
            ctx.broadcast(&group, To::AllBut(ctx.id()), line.to_owned());
            Ok(())
        })
    }

    fn admit(&self, pipeline: Pipeline<Probe>) -> EmbeddedChannel<Probe> {
        let mut channel = self.event_loop.connect(pipeline);
        assert!(channel.with_handler(|_, ctx| ctx.join(&self.group) && !ctx.join(&self.group)));
        channel
    }

    fn members<const N: usize>(&self) -> [EmbeddedChannel<Probe>; N] {
        [(); N].map(|()| self.admit(self.relay().pipeline()))
    }

    fn say(&self, to: To, text: &'static str) {
        self.group.broadcast(to, text).unwrap();
    }
}

fn numbered(lines: usize) -> String {
    (0..lines).map(|number| format!("{number:0999}\n")).collect()
}

#[test]
fn a_broadcast_goes_to_all_to_all_but_one_or_to_those_that_match() {
    let room = Room::new(ChannelGroup::new());
    let mut members = room.members::<3>();
    let ids = members.each_mut().map(|member| member.with_handler(|_, ctx| ctx.id()));
    room.say(To::All, "all");
    room.say(To::AllBut(ids[0]), "not 0");
    room.say(To::matching(move |id| id == ids[2]), "only 2");
    room.say(To::All, "two\nlines");
    room.say(To::All, "end");
    let expected = ["all\nend\n", "all\nnot 0\nend\n", "all\nnot 0\nonly 2\nend\n"];
    assert_eq!(members.each_mut().map(EmbeddedChannel::take_text), expected);
    assert!(members.iter().all(|member| member.socket_calls().1 == 1), "a batch is one write");
}

#[test]
fn a_member_gets_what_is_broadcast_between_its_join_and_its_close() {
    let room = Room::new(ChannelGroup::new());
    let [mut early] = room.members();
    let mut late = room.event_loop.connect(room.relay().pipeline());
    late.with_handler(|_, ctx| {
        ctx.broadcast(&room.group, To::All, "before");
        ctx.join(&room.group);
        ctx.broadcast(&room.group, To::All, "during");
        ctx.close();
    });
    room.say(To::All, "after");
    assert_eq!([early.take_text(), late.take_text()], ["before\nduring\nafter\n", "during\n"]);
    assert_eq!(room.group.len(), 1);
}

#[test]
fn members_leave_by_asking_by_upgrading_and_by_breaking_and_close_all_keeps_its_place() {
    let room = Room::new(ChannelGroup::new());
    let [mut asks, mut upgrades, mut breaks, mut stays] = room.members();
    asks.with_handler(|_, ctx| ctx.handle()).leave(&room.group).unwrap();
    upgrades.with_handler(|_, ctx| ctx.upgrade(Probe::echo().pipeline()));
    breaks.reset();
    assert_eq!(room.group.len(), 1);

    room.say(To::All, "bye");
    room.group.close_all();
    room.say(To::All, "too late");
    assert_eq!([asks.take_text(), upgrades.take_text(), stays.take_text()], ["", "", "bye\n"]);
    assert!(stays.is_output_closed() && !asks.is_output_closed() && room.group.is_empty());
}

/// Lines, with a count of the calls to `encode`.
struct Counted {
    calls: Rc<Cell<usize>>,
    shared: bool,
}

impl Codec for Counted {
    type Protocol = Binary;

    fn decode(&mut self, _: &mut [u8], _: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        Ok(0)
    }

    fn encode(&mut self, line: Payload, out: &mut Output) -> Result {
        self.calls.set(self.calls.get() + 1);
        Lines::new().encode(line, out)
    }

    fn shared_encoding(&self) -> Option<u64> {
        self.shared.then_some(0)
    }
}

#[test]
fn a_stateless_encoding_is_made_once_and_still_passes_each_members_layers() {
    for (shared, expected_calls) in [(true, 1), (false, 100)] {
        let (room, calls) = (Room::new(ChannelGroup::new()), Rc::new(Cell::new(0)));
        let counted = || Pipeline::codec(Counted { calls: calls.clone(), shared });
        let mut plain: Vec<_> = (0..99).map(|_| room.admit(counted().handler(Probe::echo()))).collect();
        let mut layered = room.admit(counted().layer(Shout).handler(Probe::echo()));
        let mut lines =
            [Lines::new(), Lines::new().crlf()].map(|codec| room.admit(Pipeline::codec(codec).handler(Probe::echo())));

        room.say(To::All, "hi");
        assert!(plain.iter_mut().all(|member| member.take_text() == "hi\n"));
        assert_eq!((layered.take_text(), calls.get()), ("HI\n".to_owned(), expected_calls));
        assert_eq!(lines.each_mut().map(EmbeddedChannel::take_text), ["hi\n", "hi\r\n"]);
    }
}

#[test]
fn a_handler_can_take_the_broadcasts_itself_and_leave_between_two() {
    let (group, (mut channel, _)) = (ChannelGroup::<Text>::new(), Probe::echo().open());
    let own = group.clone();
    channel.with_handler(|_, ctx| {
        ctx.join_with(&group, move |_, ctx, text| {
            assert!(text != "last" || ctx.leave(&own));
            write(ctx, text.to_uppercase())
        })
    });
    ["first", "last", "unseen"].into_iter().for_each(|text| group.broadcast(To::All, text).unwrap());
    assert_eq!(channel.take_text(), "FIRST\nLAST\n");
}

#[test]
fn a_flood_waits_for_a_slow_reader_and_only_briefly_for_a_dead_one() {
    let room = Room::new(ChannelGroup::new());
    let ([mut sender, mut fast, mut slow, mut dead], flood) = (room.members(), numbered(8000));
    slow.set_window(50 * KIB);
    dead.set_window(100 * KIB);
    sender.send(&flood);
    assert!(flood.len() - sender.unread_len() < 2 * MIB);
    assert_eq!(room.group.broadcast(To::All, "more").unwrap_err().reason, Refusal::Full);

    let mut slowly = String::new();
    for tenths in 1..=200 {
        slowly += &slow.take_text();
        room.event_loop.advance(SECOND / 10);
        assert_eq!(reason(&dead), if tenths < 20 { "open" } else { "too_slow" });
    }
    assert!(slowly == flood && fast.take_text() == flood);
    assert!(dead.take_text() == flood[..100 * KIB]);
    room.group.room().wait().unwrap();
    assert_eq!(
        room.event_loop.with(|cx| cx.timer_count()),
        2,
        "only the slow reader's stall timer and the sender's frame timer are left"
    );
}

#[test]
fn a_group_can_skip_instead_and_counts_what_was_missed() {
    let room = Room::new(ChannelGroup::with_limits(MIB, SlowMember::Skip));
    let ([mut sender, mut fast, mut stuck], flood) = (room.members(), numbered(5000));
    stuck.set_window(0);
    sender.send(&flood);
    assert!(fast.take_text() == flood);
    stuck.set_window(8 * MIB);
    let received = stuck.take_text().lines().count();
    assert!(received < 2000);
    assert_eq!((room.group.skipped(), reason(&stuck)), (5000 - received as u64, "open"));
}

#[test]
fn publishers_go_on_when_the_last_member_of_a_full_group_leaves() {
    let room = Room::new(ChannelGroup::new());
    let ([mut dead], mut outsider) = (room.members(), room.event_loop.connect(room.relay().pipeline()));
    dead.set_window(0);
    outsider.send(numbered(4000));
    assert!(outsider.unread_len() > 0);
    dead.reset();
    assert_eq!(outsider.unread_len(), 0);
}

#[test]
fn a_large_room_waits_briefly_for_the_rest_of_a_burst_and_never_for_a_lone_message() {
    let room = Room::new(ChannelGroup::new());
    let mut members: [_; 200] = room.members();
    room.say(To::All, "lone");
    assert!(members.iter_mut().all(|member| member.take_text() == "lone\n"));
    room.say(To::All, "a");
    room.say(To::All, "b");
    assert_eq!(members[0].take_text(), "");
    room.say(To::All, "c");
    room.event_loop.advance(std::time::Duration::from_micros(100));
    assert!(members.iter_mut().all(|member| member.take_text() == "a\nb\nc\n"));

    // Right after a burst, one message may be the start of the next.
    room.say(To::All, "d");
    assert_eq!(members[0].take_text(), "");
    room.event_loop.advance(std::time::Duration::from_micros(100));
    room.say(To::All, "lone");
    assert!(members.iter_mut().all(|member| member.take_text() == "d\nlone\n"));
}

#[test]
fn a_broadcast_that_the_socket_takes_only_in_part_arrives_whole_and_before_the_next() {
    let room = Room::new(ChannelGroup::new());
    for window in 0..=7 {
        let [mut member] = room.members();
        member.set_window(window);
        room.say(To::All, "first");
        room.event_loop.run();
        room.say(To::All, "second");
        room.event_loop.run();
        member.set_window(usize::MAX);
        assert_eq!(member.take_text(), "first\nsecond\n");
    }
}

#[test]
fn a_huge_broadcast_is_not_given_to_the_socket_in_one_call() {
    let room = Room::new(ChannelGroup::new());
    let [mut member] = room.members();
    room.group.broadcast(To::All, vec![b'x'; 900_000]).unwrap();
    assert_eq!(member.take_bytes().len(), 900_001);
    assert_eq!(member.socket_calls().1, 2);
}
