use std::fs;
use std::path::PathBuf;

use eddyline::codec::{Lines, Raw};
use eddyline::layer::{ProxyProtocol, RateLimit, Tls, TlsAcceptor, TlsAcceptorBuilder, TlsConnector, by_alpn};
use eddyline::testing::EmbeddedChannel;
use eddyline::{Leftover, Pipeline};
use tempfile::TempDir;

use crate::probe::*;

/// Self-signed, and with its key in the same file.
struct Certificate {
    path: PathBuf,
    der: Vec<u8>,
    _directory: TempDir,
}

impl Certificate {
    fn new(name: &str) -> Self {
        let (made, directory) =
            (rcgen::generate_simple_self_signed([name.to_owned()]).unwrap(), TempDir::new().unwrap());
        let path = directory.path().join("both.pem");
        fs::write(&path, made.signing_key.serialize_pem() + &made.cert.pem()).unwrap();
        Self { path, der: made.cert.der().to_vec(), _directory: directory }
    }

    fn served(&self) -> TlsAcceptorBuilder {
        TlsAcceptor::builder().certificate(&self.path, &self.path)
    }

    fn acceptor(&self) -> TlsAcceptor {
        self.served().build().unwrap()
    }

    fn trusting(&self, server: &str) -> Tls {
        TlsConnector::builder().trust(&self.path).build().unwrap().layer(server)
    }
}

/// A server and a client, with the test as the network between them.
struct Pair<H = Probe> {
    server: EmbeddedChannel<H>,
    client: EmbeddedChannel<Probe>,
    /// The client's callbacks.
    heard: Log,
}

impl<H> Pair<H> {
    fn new(server: Pipeline<H>, tls: Tls) -> Self {
        let probe = Probe::new(|_, _| Ok(())).stubborn();
        let heard = probe.log.clone();
        let client = EmbeddedChannel::new(Pipeline::codec(Raw).layer(tls).handler(probe));
        Self { server: EmbeddedChannel::new(server), client, heard }
    }

    fn connected(server: Pipeline<H>, tls: Tls) -> Self {
        let mut pair = Self::new(server, tls);
        pair.relay(usize::MAX);
        pair
    }

    /// Carries bytes both ways, `packet` at a time, until there are none.
    fn relay(&mut self, packet: usize) {
        loop {
            let up = self.client.take_bytes();
            up.chunks(packet).for_each(|bytes| self.server.send(bytes));
            let down = self.server.take_bytes();
            down.chunks(packet).for_each(|bytes| self.client.send(bytes));
            if up.is_empty() && down.is_empty() {
                return;
            }
        }
    }

    fn write(&mut self, text: &str) {
        self.client.with_handler(|_, ctx| ctx.write(text));
    }

    fn ask(&mut self, text: &str) -> String {
        self.write(text);
        self.relay(usize::MAX);
        self.received()
    }

    fn received(&self) -> String {
        self.heard.take().iter().filter_map(|entry| entry.strip_prefix("read ")).collect()
    }
}

fn echo(tls: &TlsAcceptor) -> Pipeline<Probe> {
    Probe::echo().pipeline().over(tls.layer())
}

fn echoing(certificate: &Certificate) -> (Pair, Log) {
    let probe = Probe::echo();
    let log = probe.log.clone();
    let pair = Pair::connected(probe.pipeline().over(certificate.acceptor().layer()), certificate.trusting("a.test"));
    assert_eq!(log.take(), ["active"]);
    (pair, log)
}

fn why<H>(channel: &mut EmbeddedChannel<H>) -> String {
    channel.close_input();
    channel.close_reason().unwrap().to_string()
}

fn with_tls<T>(channel: &mut EmbeddedChannel<Probe>, look: impl FnOnce(&Tls) -> T) -> T {
    channel.with_handler(|_, ctx| look(ctx.layer().unwrap()))
}

#[test]
fn bytes_arrive_whole_whatever_the_size_of_the_packets() {
    let certificate = Certificate::new("a.test");
    for (packet, len) in [(1, 100), (2, 100), (7, 20 * KIB), (1460, 100 * KIB), (16 * KIB + 23, MIB), (MIB, MIB)] {
        let server = Pipeline::codec(Raw).layer(certificate.acceptor().layer()).handler(Probe::echo());
        let mut pair = Pair::new(server, certificate.trusting("a.test:443"));
        pair.relay(packet);
        let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(len).collect();
        pair.write(&text);
        pair.relay(packet);
        assert!(pair.received() == text, "in packets of {packet}");
    }
}

#[test]
fn a_hello_may_be_spread_over_many_records() {
    let certificate = Certificate::new("a.test");
    for packet in [1, 10, MIB] {
        let mut pair = Pair::new(echo(&certificate.acceptor()), certificate.trusting("a.test"));
        let hello = pair.client.take_bytes();
        let records = hello[5..].chunks(9).flat_map(|part| [&hello[..3], &[0, part.len() as u8], part].concat());
        records.collect::<Vec<_>>().chunks(packet).for_each(|bytes| pair.server.send(bytes));
        pair.relay(packet);
        assert_eq!(pair.ask("hi\n"), "hi");
    }
}

#[test]
fn a_request_and_close_notify_may_share_a_packet_with_the_handshakes_end() {
    let certificate = Certificate::new("a.test");
    let mut pair = Pair::new(echo(&certificate.acceptor()), certificate.trusting("a.test"));
    pair.server.send(pair.client.take_bytes());
    pair.client.send(pair.server.take_bytes());
    pair.write("hi\n");
    pair.client.with_handler(|_, ctx| ctx.shutdown_output());
    pair.relay(usize::MAX);
    assert_eq!(pair.heard.take()[..3], ["active", "read hi", "input_closed"]);
    assert_eq!(why(&mut pair.server), "peer_closed");
}

#[test]
fn only_close_notify_makes_an_unfinished_last_frame_complete() {
    let certificate = Certificate::new("a.test");
    for notifies in [true, false] {
        let (mut pair, log) = echoing(&certificate);
        pair.write("whole\nhalf");
        if notifies {
            pair.client.with_handler(|_, ctx| ctx.shutdown_output());
        }
        pair.server.send(pair.client.take_bytes());
        pair.server.close_input();
        pair.relay(usize::MAX);
        let second = if notifies { "read half" } else { "error input ended in the middle of a frame" };
        assert_eq!(log.take()[..2], ["read whole", second]);
        assert!(pair.received().starts_with("whole"));
    }
}

#[test]
fn a_stream_cut_between_frames_is_still_owed_its_replies() {
    let (mut pair, _) = echoing(&Certificate::new("a.test"));
    pair.server.set_window(0);
    pair.server.with_handler(|probe, _| probe.stubborn = true);
    pair.write("a\n");
    pair.server.send(pair.client.take_bytes());
    pair.server.close_input();
    assert!(pair.server.with_handler(|_, ctx| ctx.is_input_truncated()));
    pair.server.with_handler(|_, ctx| ctx.close_when_done());
    pair.server.set_window(KIB);
    pair.relay(usize::MAX);
    assert_eq!((pair.received().as_str(), reason(&pair.server)), ("a", "peer_closed"));
}

#[test]
fn a_changed_record_closes_the_channel_and_the_peer_is_told() {
    let (mut pair, log) = echoing(&Certificate::new("a.test"));
    pair.write("a\n");
    let mut record = pair.client.take_bytes();
    record[6] ^= 1;
    pair.server.send(record);
    pair.relay(usize::MAX);
    assert!(why(&mut pair.client).contains("BadRecordMac"));
    assert_eq!(log.count("read"), 0);
}

#[test]
fn half_a_hello_is_dropped_at_the_deadline_and_a_finished_handshake_has_none() {
    let certificate = Certificate::new("a.test");
    let mut pair = Pair::new(echo(&certificate.acceptor()), certificate.trusting("a.test"));
    pair.server.advance(9 * SECOND);
    pair.server.send(&pair.client.take_bytes()[..50]);
    assert!(!pair.server.is_output_closed());
    pair.server.advance(SECOND);
    pair.client.advance(10 * SECOND);
    for side in [&mut pair.server, &mut pair.client] {
        assert_eq!(why(side), "error: the TLS handshake took longer than 10s");
    }

    let (mut pair, _) = echoing(&certificate);
    pair.server.advance(3600 * SECOND);
    assert_eq!(pair.ask("hi\n"), "hi");
}

#[test]
fn a_client_refuses_a_wrong_name_an_unknown_issuer_and_what_is_no_name() {
    let (certificate, other) = (Certificate::new("a.test"), Certificate::new("a.test"));
    let clients = [
        (certificate.trusting("b.test"), "not valid for name"),
        (other.trusting("a.test"), "invalid peer certificate"),
        (certificate.trusting("a b:1"), "is not a name"),
    ];
    for (tls, expected) in clients {
        let mut pair = Pair::connected(echo(&certificate.acceptor()), tls);
        assert!(why(&mut pair.client).contains(expected), "{expected}");
        assert!(pair.heard.take().is_empty());
    }
}

#[test]
fn the_certificate_is_chosen_by_name_and_the_handler_sees_the_name() {
    let [first, wildcard] = ["127.0.0.1", "*.b.test"].map(Certificate::new);
    let tls = first.served().certificate(&wildcard.path, &wildcard.path).build().unwrap();
    for (certificate, server, name) in [(&wildcard, "WWW.b.test", Some("www.b.test")), (&first, "127.0.0.1:1", None)] {
        let mut pair = Pair::connected(echo(&tls), certificate.trusting(server));
        with_tls(&mut pair.server, |tls| assert_eq!(tls.server_name(), name));
        with_tls(&mut pair.client, |tls| assert!(tls.peer_certificates().eq([&certificate.der[..]])));
    }
}

#[test]
fn a_resumed_session_keeps_its_name_and_the_clients_certificate() {
    let [server, client] = ["a.test", "client"].map(Certificate::new);
    let tls = server.served().client_ca(&client.path).build().unwrap();
    let connector =
        TlsConnector::builder().trust(&server.path).certificate(&client.path, &client.path).build().unwrap();
    for _ in 0..2 {
        with_tls(&mut Pair::connected(echo(&tls), connector.layer("a.test")).server, |tls| {
            assert_eq!(tls.server_name(), Some("a.test"));
            assert!(tls.peer_certificates().eq([&client.der[..]]));
        });
    }
}

#[test]
fn a_client_certificate_is_required_unless_optional_and_is_always_verified() {
    let [server, known, stranger] = ["a.test", "client", "client"].map(Certificate::new);
    let anonymous = TlsConnector::builder().trust(&server.path);
    let strange = anonymous.clone().certificate(&stranger.path, &stranger.path);
    let (required, optional) =
        (server.served().client_ca(&known.path), server.served().optional_client_ca(&known.path));
    let cases = [(&required, &anonymous, true), (&optional, &anonymous, false), (&optional, &strange, true)];
    for (acceptor, connector, refused) in cases {
        let client = connector.clone().build().unwrap().layer("a.test");
        let pair = Pair::connected(echo(&acceptor.clone().build().unwrap()), client);
        assert_eq!(pair.server.is_output_closed(), refused);
    }
}

#[test]
fn alpn_chooses_the_pipeline() {
    let certificate = Certificate::new("a.test");
    let tls = certificate.served().alpn(["two", "one"]).build().unwrap();
    let connect = |offers: &[&str]| {
        let server = by_alpn(|_, protocol| {
            let name = protocol.unwrap_or(b"none").to_vec();
            Probe::new(move |ctx, _| write(ctx, &name)).pipeline()
        });
        let connector = TlsConnector::builder().trust(&certificate.path).alpn(offers.to_vec()).build().unwrap();
        Pair::connected(server.over(tls.layer()), connector.layer("a.test"))
    };
    assert_eq!([&["one"][..], &["one", "two"], &[]].map(|offers| connect(offers).ask("?\n")), ["one", "two", "none"]);
    assert!(why(&mut connect(&["three"]).client).contains("NoApplicationProtocol"));
}

#[test]
fn one_pipeline_serves_tls_and_plain_text_behind_a_proxy() {
    let certificate = Certificate::new("a.test");
    let either = || certificate.acceptor().or_plain(|_| Probe::echo().pipeline()).pipeline().over(ProxyProtocol::new());
    for packet in [1, MIB] {
        let mut pair = Pair::new(either(), certificate.trusting("a.test"));
        pair.server.send("PROXY UNKNOWN\r\n");
        pair.relay(packet);
        assert_eq!(pair.ask("secret\n"), "secret");
    }
    let mut plain = EmbeddedChannel::new(either());
    plain.send("PROXY UNKNOWN\r\n\n");
    assert_eq!(plain.take_text(), "\n");
}

#[test]
fn a_proxy_header_and_a_hello_may_share_a_packet() {
    let certificate = Certificate::new("a.test");
    let mut pair = Pair::new(echo(&certificate.acceptor()).over(ProxyProtocol::new()), certificate.trusting("a.test"));
    pair.server.send([b"PROXY TCP4 192.0.2.1 192.0.2.2 7 443\r\n", &pair.client.take_bytes()[..]].concat());
    pair.relay(usize::MAX);
    assert_eq!(pair.ask("hi\n"), "hi");
    assert_eq!(pair.server.with_handler(|_, ctx| ctx.peer_addr().to_string()), "192.0.2.1:7");
}

#[test]
fn close_notify_loses_nothing_that_a_layer_above_holds() {
    let certificate = Certificate::new("a.test");
    let server = Probe::echo().pipeline().over(RateLimit::new().read(1)).over(certificate.acceptor().layer());
    let mut pair = Pair::connected(server, certificate.trusting("a.test"));
    pair.write("hello\n");
    pair.client.with_handler(|_, ctx| ctx.shutdown_output());
    pair.relay(usize::MAX);
    assert_eq!(pair.received(), "hello");
}

/// Answers the first line with `go`, starts TLS, and at once writes `greeting`.
fn starttls(certificate: &Certificate, greeting: String) -> Pipeline<Probe> {
    let tls = certificate.acceptor();
    Pipeline::codec(Lines::new()).handler(Probe::new(move |ctx, _| {
        ctx.write("go");
        ctx.add_layer(tls.layer(), Leftover::Reject);
        write(ctx, &greeting)
    }))
}

#[test]
fn starttls_shakes_hands_even_with_more_than_the_high_water_mark_waiting() {
    let (certificate, greeting) = (Certificate::new("a.test"), "a".repeat(MIB));
    let mut pair = Pair::new(starttls(&certificate, greeting.clone()), certificate.trusting("a.test"));
    pair.server.send("STARTTLS\n");
    assert_eq!(pair.server.take_text(), "go\n");
    pair.relay(usize::MAX);
    assert!(pair.received() == greeting);
}

#[test]
fn starttls_sends_nothing_more_to_a_client_that_runs_ahead_or_leaves() {
    for sent in ["STARTTLS\nearly\n", "STARTTLS\n"] {
        let mut server = EmbeddedChannel::new(starttls(&Certificate::new("a.test"), "secret".into()));
        server.send(sent);
        server.close_input();
        assert_eq!((server.take_text().as_str(), reason(&server)), ("go\n", "error"));
    }
}

#[test]
fn a_reload_takes_a_good_certificate_and_keeps_the_old_one_otherwise() {
    let [served, next] = ["a.test", "a.test"].map(Certificate::new);
    let (tls, before, after_failure) = (served.acceptor(), served.trusting("a.test"), served.trusting("a.test"));
    let mut open = Pair::connected(echo(&tls), before);

    fs::write(&served.path, "").unwrap();
    assert!(tls.reload().is_err());
    assert_eq!(Pair::connected(echo(&tls), after_failure).ask("old\n"), "old");

    fs::copy(&next.path, &served.path).unwrap();
    tls.clone().reload().unwrap();
    assert_eq!(Pair::connected(echo(&tls), next.trusting("a.test")).ask("new\n"), "new");
    assert_eq!(open.ask("still\n"), "still");
}

#[test]
fn pem_may_have_crlf_byte_order_marks_comments_and_other_blocks() {
    let certificate = Certificate::new("a.test");
    let text = fs::read_to_string(&certificate.path).unwrap();
    let parameters = "Bag Attributes\n-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    for text in
        [text.replace('\n', "\r\n"), text.replace("-----BEGIN", "\u{feff}-----BEGIN"), parameters.to_owned() + &text]
    {
        fs::write(&certificate.path, text).unwrap();
        assert_eq!(echoing(&certificate).0.ask("hi\n"), "hi");
    }
}

#[test]
fn no_certificate_in_a_file_is_passed_over() {
    let [first, second] = ["a.test", "a.test"].map(Certificate::new);
    let [start, rest] = [&first, &second].map(|certificate| fs::read_to_string(&certificate.path).unwrap());
    let rest = &rest[rest.find("-----BEGIN CERTIFICATE").unwrap()..];
    let trusting = |text: String| {
        fs::write(&first.path, text).unwrap();
        TlsConnector::builder().trust(&first.path).build()
    };
    for text in [start.trim_end().to_owned() + rest, (start.clone() + rest).replace('\n', "\n\t ")] {
        let tls = trusting(text).unwrap().layer("a.test");
        assert_eq!(Pair::connected(echo(&second.acceptor()), tls).ask("hi\n"), "hi");
    }
    let utf16 = rest.chars().flat_map(|letter| [letter, '\0']).collect();
    let unreadable = [
        (rest[1..].to_owned(), "does not begin with"),
        (rest.replace(" CERTIFICATE", " TRUSTED CERTIFICATE"), "does not begin with"),
        (utf16, "UTF-16"),
    ];
    for (rest, expected) in unreadable {
        let error = trusting(start.clone() + &rest).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_bad_file_is_named_with_what_is_wrong() {
    let [good, other] = ["a.test", "a.test"].map(Certificate::new);
    let text = fs::read_to_string(&other.path).unwrap();
    let keys = [
        (text.clone(), "does not match"),
        (text[..60].to_owned(), "cut off"),
        (text.replace("PRIVATE", "ENCRYPTED PRIVATE"), "is encrypted"),
        (String::new(), "no PEM private key"),
    ];
    for (key, expected) in keys {
        fs::write(&other.path, key).unwrap();
        let error = TlsAcceptor::new(&good.path, &other.path).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains(other.path.to_str().unwrap()), "{error}");
    }
}
