use eddyline::layer::ProxyProtocol;
use eddyline::testing::EmbeddedChannel;

use crate::probe::*;

fn open() -> (EmbeddedChannel<Probe>, Log) {
    let probe = Probe::new(|ctx, line| write(ctx, format!("{} {} {line}", ctx.peer_addr(), ctx.local_addr())));
    let log = probe.log.clone();
    (EmbeddedChannel::new(probe.pipeline().over(ProxyProtocol::new())), log)
}

fn v2(command: u8, family: u8, body: &[u8]) -> Vec<u8> {
    [b"\r\n\r\n\0\r\nQUIT\n", &[command, family][..], &(body.len() as u16).to_be_bytes(), body].concat()
}

const V4: [u8; 12] = [192, 0, 2, 1, 192, 0, 2, 2, 0, 7, 1, 187];

/// Runs `check` on a channel that got `input` in two pieces, for every two, and then byte by byte.
fn at_every_split(input: &[u8], check: impl Fn(EmbeddedChannel<Probe>, Log)) {
    let in_two = (0..input.len()).map(|at| vec![&input[..at], &input[at..]]);
    for pieces in in_two.chain([input.chunks(1).collect()]) {
        let (mut channel, log) = open();
        pieces.into_iter().for_each(|piece| channel.send(piece));
        check(channel, log);
    }
}

#[test]
fn the_handler_sees_the_original_addresses_however_the_header_is_split() {
    let v6 = [&1_u128.to_be_bytes()[..], &2_u128.to_be_bytes(), &V4[8..]].concat();
    let headers = [
        (b"PROXY TCP4 192.0.2.1 192.0.2.2 7 443\r\n".to_vec(), "192.0.2.1:7 192.0.2.2:443"),
        (b"PROXY TCP6 ::1 ::2 7 443\r\n".to_vec(), "[::1]:7 [::2]:443"),
        (b"PROXY TCP6 ::ffff:192.0.2.1 ::2 7 443\r\n".to_vec(), "192.0.2.1:7 [::2]:443"),
        (b"PROXY UNKNOWN\r\n".to_vec(), "(unnamed) (unnamed)"),
        (b"PROXY UNKNOWN a b c d e f\r\n".to_vec(), "(unnamed) (unnamed)"),
        (v2(0x21, 0x11, &V4), "192.0.2.1:7 192.0.2.2:443"),
        (v2(0x21, 0x11, &[&V4[..], b"\x04\0\x02\r\n"].concat()), "192.0.2.1:7 192.0.2.2:443"),
        (v2(0x21, 0x21, &v6), "[::1]:7 [::2]:443"),
        (v2(0x20, 0x11, &V4), "(unnamed) (unnamed)"),
        (v2(0x20, 0, &[]), "(unnamed) (unnamed)"),
    ];
    for (header, ends) in headers {
        at_every_split(&[&header[..], b"hi\n"].concat(), |mut channel, _| {
            assert_eq!(channel.take_text(), format!("{ends} hi\n"));
        });
    }
}

#[test]
fn a_bad_header_closes_the_channel_before_the_handler_starts() {
    let headers = [
        b"G".to_vec(),
        b"PROXY TCP4 192.0.2.1 192.0.2.2 7\r\n".to_vec(),
        b"PROXY TCP4 192.0.2.1 192.0.2.2 7 443\n".to_vec(),
        b"PROXY TCP4 192.0.2.1 192.0.2.2 7 443 \n".to_vec(),
        b"PROXY TCP4 ::1 ::2 7 443\r\n".to_vec(),
        b"PROXY TCP4 192.0.2.1 192.0.2.2 7 65536\r\n".to_vec(),
        format!("PROXY UNKNOWN {:100}\r\n", "").into(),
        v2(0x11, 0x11, &V4),
        v2(0x21, 0x11, &V4[..11]),
    ];
    for header in headers {
        at_every_split(&header, |channel, log| {
            assert!(channel.is_output_closed() && log.take().is_empty(), "{}", header.escape_ascii());
        });
    }
}

#[test]
fn a_header_has_a_size_limit() {
    for (len, closed) in [(4 * KIB - 16, false), (4 * KIB - 15, true)] {
        let (mut channel, _) = open();
        channel.send(v2(0x20, 0, &vec![0; len]));
        assert_eq!(channel.is_output_closed(), closed);
    }
}

#[test]
fn trickling_does_not_put_off_the_deadline() {
    let (mut channel, _) = open();
    channel.advance(9 * SECOND);
    channel.send("PROXY");
    assert!(!channel.is_output_closed());
    channel.advance(SECOND);
    assert!(channel.is_output_closed());
}

#[test]
fn the_layer_and_its_deadline_leave_once_the_header_is_read() {
    let (mut channel, _) = open();
    channel.send("PROXY UNKNOWN\r\n");
    channel.advance(60 * SECOND);
    assert!(channel.with_handler(|_, ctx| ctx.layer::<ProxyProtocol>().is_none()));
}

#[test]
fn leaving_is_an_error_only_in_the_middle_of_a_header() {
    for (sent, expected) in [("", "peer_closed"), ("PROXY", "error")] {
        let (mut channel, _) = open();
        channel.send(sent);
        channel.close_input();
        assert_eq!(reason(&channel), expected);
    }
}
