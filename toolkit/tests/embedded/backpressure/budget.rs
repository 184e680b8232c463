//! What counts toward the memory budget, and who is shed.

use std::sync::mpsc::channel;

use eddyline::codec::{Lines, Raw};
use eddyline::testing::{EmbeddedChannel, EmbeddedLoop};
use eddyline::{Binary, Blocking, BlockingContext, BlockingHandler, ChannelGroup, Codec, Context, Error};
use eddyline::{ExecutorGroup, Handler, Layer, LayerContext, Output, Payload, Pipeline, Result};
use eddyline::{Stage, StageContext, StageWriter, To};

use crate::probe::*;

/// Any part of a pipeline, which says that it keeps all that it has been given.
struct Keeps(usize);

impl Codec for Keeps {
    type Protocol = Binary;

    fn decode(&mut self, input: &mut [u8], _: impl FnOnce(&mut Self, &[u8])) -> Result<usize> {
        self.0 += input.len();
        Ok(input.len())
    }

    fn encode(&mut self, _: Payload, _: &mut Output) -> Result {
        Ok(())
    }

    fn footprint(&self) -> usize {
        self.0
    }
}

impl Stage for Keeps {
    type Lower = Binary;
    type Upper = Binary;

    fn read<'a>(&mut self, _: &mut StageContext<'a, '_, Self>, bytes: &'a [u8]) -> Result<Option<&'a [u8]>> {
        self.0 += bytes.len();
        Ok(None)
    }

    fn write(&mut self, _: Payload, _: &mut StageWriter<Self>) -> Result {
        Ok(())
    }

    fn footprint(&self) -> usize {
        self.0
    }
}

impl Handler for Keeps {
    type Protocol = Binary;

    fn read(&mut self, _: &mut Context<Self>, bytes: &[u8]) -> Result {
        self.0 += bytes.len();
        Ok(())
    }

    fn footprint(&self) -> usize {
        self.0
    }
}

impl Layer for Keeps {
    fn read(&mut self, _: &mut LayerContext, input: &mut [u8]) -> Result {
        self.0 += input.len();
        if self.0 > 64 * KIB { Err(Error::FrameTooLong { limit: 64 * KIB }) } else { Ok(()) }
    }

    fn footprint(&self) -> usize {
        self.0
    }
}

/// A channel whose peer reads nothing.
fn deaf<H>(event_loop: &EmbeddedLoop, pipeline: Pipeline<H>) -> EmbeddedChannel<H> {
    let mut channel = event_loop.connect(pipeline);
    channel.set_window(0);
    channel
}

#[test]
fn what_a_codec_a_stage_a_handler_or_a_failed_layer_keeps_counts() {
    for pipeline in [
        Pipeline::codec(Keeps(0)).handler(Probe::echo()).erase(),
        Pipeline::codec(Raw).stage(Keeps(0)).handler(Probe::echo()).erase(),
        Pipeline::codec(Raw).handler(Keeps(0)).erase(),
        Probe::echo().pipeline().over(Keeps(0)).erase(),
    ] {
        let mut channel = EmbeddedLoop::with_memory_budget(64 * KIB).connect(pipeline);
        channel.send([0; 60 * KIB]);
        assert_eq!(reason(&channel), "open");
        channel.send([0; 10 * KIB]);
        assert_eq!(reason(&channel), "over_budget");
    }
}

#[test]
fn unsent_output_counts_with_its_unused_capacity() {
    let event_loop = EmbeddedLoop::with_memory_budget(150 * KIB);
    let mut channel = deaf(&event_loop, Pipeline::codec(Raw).handler(Probe::echo()));
    let mut roomy = Vec::with_capacity(200 * KIB);
    roomy.resize(100 * KIB, 0);
    channel.with_handler(|_, ctx| ctx.write(roomy));
    assert_eq!(reason(&channel), "over_budget");
}

#[test]
fn mail_counts_while_it_waits_behind_unsent_output() {
    let event_loop = EmbeddedLoop::with_memory_budget(250 * KIB);
    let mut channel = deaf(&event_loop, Pipeline::codec(Raw).handler(Probe::echo()));
    let handle = channel.with_handler(|_, ctx| ctx.handle());
    for (len, outcome) in [(100 * KIB, "open"), (1, "open"), (200 * KIB, "over_budget")] {
        handle.write(vec![0; len]).unwrap();
        event_loop.run();
        assert_eq!(reason(&channel), outcome);
    }
}

#[test]
fn messages_that_wait_for_a_blocking_handler_count() {
    struct Unreached;
    impl BlockingHandler for Unreached {
        type Protocol = Binary;
        type State = ();

        fn read(&mut self, _: &mut BlockingContext<Self>, _: Vec<u8>) -> Result {
            Ok(())
        }
    }
    let (pool, (_go, gate)) = (ExecutorGroup::builder().threads(1).build().unwrap(), channel::<()>());
    let event_loop = EmbeddedLoop::with_memory_budget(64 * KIB);
    let mut busy = event_loop.connect(Probe::echo().pipeline());
    busy.with_handler(|_, ctx| ctx.offload(&pool, move |_| Ok(gate.recv()), |_, _, _| Ok(())));
    let mut channel = event_loop.connect(Pipeline::codec(Lines::new()).handler(Blocking::new(&pool, Unreached)));
    channel.send(("x".repeat(KIB) + "\n").repeat(100));
    assert_eq!(reason(&channel), "over_budget");
}

#[test]
fn a_groups_backlog_counts_for_the_member_who_is_furthest_behind() {
    let (event_loop, group) = (EmbeddedLoop::with_memory_budget(MIB), ChannelGroup::<Binary>::new());
    let [mut early, mut late, mut reader] = [(); 3].map(|()| event_loop.connect(Probe::echo().pipeline()));
    for member in [&mut early, &mut late, &mut reader] {
        member.with_handler(|_, ctx| ctx.join(&group));
    }
    let mut say = |kib: usize| {
        for _ in 0..kib {
            group.broadcast(To::All, vec![b'x'; KIB - 1]).unwrap();
            event_loop.run();
            assert_eq!(reader.take_bytes().len(), KIB);
        }
    };
    early.set_window(0);
    say(300);
    late.set_window(300 * KIB);
    assert_eq!(reason(&early), "open");
    say(250);
    assert_eq!([reason(&early), reason(&late)], ["over_budget", "open"]);
    late.set_window(usize::MAX);
    assert_eq!(late.take_bytes().len(), 550 * KIB);
}

#[test]
fn of_equal_holders_the_one_that_has_held_for_longest_is_shed() {
    let event_loop = EmbeddedLoop::with_memory_budget(128 * KIB);
    let mut channels = [(); 3].map(|()| event_loop.connect(Probe::echo().pipeline()));
    for index in [1, 0, 2] {
        channels[index].send([b'x'; 60 * KIB]);
    }
    assert_eq!(channels.each_ref().map(reason), ["open", "over_budget", "open"]);
}

#[test]
fn a_spent_budget_closes_the_largest_holder_only() {
    let event_loop = EmbeddedLoop::with_memory_budget(MIB);
    let open = || event_loop.connect(Pipeline::codec(Lines::new().max_length(8 * MIB)).handler(Probe::echo()));
    let (mut large, mut medium, mut small) = (open(), open(), open());
    large.send(vec![b'x'; 600 * KIB]);
    assert_eq!(reason(&large), "open");
    medium.send(vec![b'x'; 100 * KIB]);
    small.send("hi\n");

    assert_eq!([reason(&large), reason(&medium), reason(&small)], ["over_budget", "open", "open"]);
    medium.send("\n");
    assert_eq!((medium.take_bytes().len(), small.take_text()), (100 * KIB + 1, "hi\n".to_owned()));
}

#[test]
fn what_deferred_work_writes_counts_before_the_next_task_runs() {
    let event_loop = EmbeddedLoop::with_memory_budget(64 * KIB);
    let (mut channel, log) = (deaf(&event_loop, Probe::echo().pipeline()), Log::default());
    let tokens = channel.with_handler(|_, ctx| {
        [(); 2].map(|()| {
            let log = log.clone();
            ctx.defer(move |_, ctx, _| {
                log.push("written");
                write(ctx, vec![b'x'; 100 * KIB])
            })
        })
    });
    tokens.into_iter().for_each(|token| token.complete(()));
    event_loop.run();
    assert_eq!((reason(&channel), log.count("written")), ("over_budget", 1));
}
