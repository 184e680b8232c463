//! Picking a certificate by the name that the client asks for.

use std::cell::Cell;
use std::sync::Arc;

use rustls::client::verify_server_name;
use rustls::pki_types::ServerName;
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;

thread_local! {
    /// An unbuffered connection tells the name only to the resolver, which all connections share. This
    /// carries it back out, and is empty outside `noting_name`.
    static ASKED_FOR: Cell<Option<Box<str>>> = const { Cell::new(None) };
}

/// Runs a part of one connection's handshake, and sets `name` if that reads a hello with one.
pub(super) fn noting_name<T>(name: &mut Option<Box<str>>, handshake: impl FnOnce() -> T) -> T {
    ASKED_FOR.set(name.take());
    let value = handshake();
    *name = ASKED_FOR.take();
    value
}

/// Never empty. The first is for clients that ask for no name, or for one that none has.
#[derive(Debug)]
pub(super) struct Certificates(pub(super) Vec<Arc<CertifiedKey>>);

impl Certificates {
    fn best_for(&self, hello: &ClientHello) -> Option<&Arc<CertifiedKey>> {
        let name = ServerName::try_from(hello.server_name()?).ok()?;
        let has_name = |certified: &CertifiedKey| {
            verify_server_name(&ParsedCertificate::try_from(certified.end_entity_cert()?)?, &name)
        };
        let can_sign = |certified: &CertifiedKey| certified.key.choose_scheme(hello.signature_schemes()).is_some();
        self.0.iter().find(|certified| has_name(certified).is_ok() && can_sign(certified))
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        ASKED_FOR.set(hello.server_name().map(Box::from));
        let best = if self.0.len() > 1 { self.best_for(&hello) } else { None };
        best.or(self.0.first()).cloned()
    }
}
