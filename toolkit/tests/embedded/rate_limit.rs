use eddyline::codec::Raw;
use eddyline::layer::RateLimit;
use eddyline::testing::EmbeddedChannel;
use eddyline::{ChannelOptions, Pipeline};

use crate::probe::*;

fn echo(limit: RateLimit) -> Pipeline<Probe> {
    Pipeline::codec(Raw).layer(limit).handler(Probe::echo())
}

#[test]
fn each_direction_moves_at_its_rate_and_loses_nothing_at_the_close() {
    let text: String = (0..1000).map(|number| format!("{number:9}\n")).collect();
    for limit in [RateLimit::new().read(1000), RateLimit::new().write(1000), RateLimit::new().read(1000).write(1000)] {
        let mut channel = EmbeddedChannel::new(echo(limit));
        channel.send(&text);
        channel.close_input();
        for second in text.as_bytes().chunks(1000) {
            assert_eq!(channel.take_bytes(), second);
            channel.advance(SECOND);
        }
        assert_eq!(reason(&channel), "peer_closed");
    }
}

#[test]
fn excess_input_stays_in_the_kernel_and_is_not_the_peers_silence() {
    let options = ChannelOptions::default().idle_timeout(eddyline::Idle::Read, SECOND);
    let mut channel = EmbeddedChannel::with_options(echo(RateLimit::new().read(3)), options);
    channel.send(vec![b'a'; MIB]);
    channel.advance(10 * SECOND);
    assert_eq!((channel.take_bytes().len(), channel.is_output_closed()), (33, false));
    assert!(channel.unread_len() >= MIB - 260 * KIB, "one read was made");
}

#[test]
fn a_quiet_channel_has_no_timer_and_saves_up_only_one_second() {
    let mut channel = EmbeddedChannel::new(echo(RateLimit::new().write(100)));
    channel.send([b'a'; 150]);
    channel.advance(3600 * SECOND);
    assert_eq!((channel.take_bytes().len(), channel.embedded_loop().with(|cx| cx.timer_count())), (150, 0));
    channel.send([b'a'; 500]);
    assert_eq!(channel.take_bytes().len(), 100);
}
