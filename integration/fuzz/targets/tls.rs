//! The TLS layer's handling of records. Random bytes never get past a handshake, so the input is a script for a
//! real client, and says how the network cuts and damages what that sends.

#![no_main]

use std::io::{Read, Write};
use std::sync::{Arc, LazyLock};

use eddyline::Pipeline;
use eddyline::codec::Raw;
use eddyline::layer::TlsAcceptor;
use eddyline::testing::EmbeddedChannel;
use fuzz::{Case, Delivery, Recorder};
use rustls::client::Resumption;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

static TRUST: LazyLock<(TlsAcceptor, Arc<RootCertStore>)> = LazyLock::new(|| {
    // Its signatures have one length, so that an input damages the same place in every run.
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let certificate = rcgen::CertificateParams::new(["a.test".to_owned()]).unwrap().self_signed(&key).unwrap();
    let (path, mut roots) = (fuzz::scratch("tls").join("both.pem"), RootCertStore::empty());
    std::fs::write(&path, key.serialize_pem() + &certificate.pem()).unwrap();
    roots.add(certificate.der().clone()).unwrap();
    (TlsAcceptor::new(&path, &path).unwrap(), roots.into())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    let (acceptor, roots) = &*TRUST;
    #[expect(deprecated, reason = "it is the toolkit's provider")]
    let mut config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_protocol_versions(&[case.pick(&[&TLS13, &TLS12])])
        .unwrap()
        .with_root_certificates(roots.clone())
        .with_no_client_auth();
    (config.resumption, config.max_fragment_size) = (Resumption::disabled(), case.pick(&[None, Some(32), Some(1000)]));
    let mut client = ClientConnection::new(config.into(), "a.test".try_into().unwrap()).unwrap();
    client.set_buffer_limit(None);

    let (says_goodbye, hello_piece) = (case.flag(), case.limit(usize::MAX).max(1));
    let place = usize::from(case.byte()) + 256 * usize::from(case.byte() % 4);
    let (flip, junk) = (vec![case.byte() | 1], case.wire.clone());
    let damage = case.pick(&[None, None, Some(Damage::Flip), Some(Damage::Insert), Some(Damage::Drop)]);
    let damage = damage.map(|damage| (damage, if damage == Damage::Flip { flip } else { junk }));

    let (is_damaged, mut sent, mut echoed, mut ended_well) = (damage.is_some(), Vec::new(), Vec::new(), false);
    let outcome = Recorder::echo().record(|echo| {
        let server = EmbeddedChannel::new(Pipeline::codec(Raw).layer(acceptor.layer()).handler(echo));
        let mut net =
            Network { client, has_failed: false, server, delivery: case.split, damage, place, echoed: &mut echoed };
        let hello = net.take_from_client();
        net.send(split_records(&hello, hello_piece));
        net.settle();
        // Each piece is a write, and its first byte says what else happens.
        for piece in case.wire.split(|&byte| byte == b'\n').take(16) {
            if net.client.writer().write_all(piece).is_err() {
                assert!(is_damaged);
                break;
            }
            sent.extend(piece);
            match piece.first() {
                Some(b'k') => _ = net.client.refresh_traffic_keys(),
                Some(b's') => net.settle(),
                _ => {}
            }
        }
        if says_goodbye {
            net.client.send_close_notify();
        }
        net.settle();
        net.server.close_input();
        net.settle();
        assert!(net.server.close_reason().is_some(), "the channel is left open");
        ended_well = net.client.reader().read(&mut [0]).is_ok();
        Vec::new()
    });

    let heard: Vec<u8> = outcome.messages().flatten().copied().collect();
    assert!(sent.starts_with(&heard) && heard.starts_with(&echoed), "bytes were changed");
    assert!(is_damaged || echoed == sent && ended_well, "bytes or the close_notify were lost");
});

#[derive(Clone, Copy, PartialEq)]
enum Damage {
    Flip,
    Insert,
    Drop,
}

struct Network<'a, H> {
    client: ClientConnection,
    /// Once it has, the client must be given nothing more.
    has_failed: bool,
    server: EmbeddedChannel<H>,
    delivery: Delivery,
    /// It happens once, `place` bytes further into the client's stream.
    damage: Option<(Damage, Vec<u8>)>,
    place: usize,
    echoed: &'a mut Vec<u8>,
}

impl<H> Network<'_, H> {
    fn take_from_client(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while self.client.write_tls(&mut bytes).is_ok_and(|len| len > 0) {}
        bytes
    }

    fn send(&mut self, mut bytes: Vec<u8>) {
        let (at, len) = (self.place, bytes.len());
        match self.damage.take_if(|_| at < len) {
            Some((Damage::Flip, mask)) => bytes[at] ^= mask[0],
            Some((Damage::Insert, junk)) => drop(bytes.splice(at..at, junk)),
            Some((Damage::Drop, junk)) => drop(bytes.drain(at..len.min(at + junk.len()))),
            None => self.place = at.saturating_sub(len),
        }
        self.delivery.packets(&bytes).for_each(|packet| self.server.send(packet));
    }

    /// Carries bytes both ways until there are none.
    fn settle(&mut self) {
        loop {
            let up = self.take_from_client();
            let was_quiet = up.is_empty();
            self.send(up);
            let down = self.server.take_bytes();
            let mut rest = &down[..];
            while !self.has_failed && !rest.is_empty() && self.client.read_tls(&mut rest).is_ok_and(|len| len > 0) {
                self.has_failed = self.client.process_new_packets().is_err();
                // It ends with an error unless a close_notify has come.
                let _ = self.client.reader().read_to_end(self.echoed);
            }
            if was_quiet && down.is_empty() {
                return;
            }
        }
    }
}

/// The same handshake messages, which are not yet encrypted, in records of at most `len` bytes.
fn split_records(mut records: &[u8], len: usize) -> Vec<u8> {
    let mut pieces = Vec::new();
    while let Some(&[kind, major, minor, high, low]) = records.split_off(..5) {
        for piece in records.split_off(..u16::from_be_bytes([high, low]).into()).unwrap().chunks(len) {
            pieces.extend([&[kind, major, minor][..], &(piece.len() as u16).to_be_bytes(), piece].concat());
        }
    }
    pieces
}
