//! The server's side of TLS.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{UnbufferedServerConnection, WebPkiClientVerifier};
use rustls::{ContentType, RootCertStore, ServerConfig};

use super::pem::{self, Identity};
use super::records::Connection;
use super::sni::Certificates;
use super::{Tls, alpn_names, provider};
use crate::layer::{FirstBytes, OPENING_TIMEOUT};
use crate::support::opaque_debug;
use crate::{Error, LoopContext, Pipeline, Result};

/// A server's certificates and TLS settings, from which each connection gets its [layer](Self::layer).
/// Clones share them, and are [reloaded](Self::reload) together.
///
/// ```no_run
/// use eddyline::{ServerBootstrap, layer::TlsAcceptor};
///
/// let tls = TlsAcceptor::new("fullchain.pem", "privkey.pem")?;
/// let bootstrap = ServerBootstrap::new().layer(move || tls.layer());
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct TlsAcceptor(Arc<Shared>);

opaque_debug!(TlsAcceptor);

struct Shared {
    settings: TlsAcceptorBuilder,
    config: ArcSwap<ServerConfig>,
}

impl TlsAcceptor {
    /// Serves one [certificate](TlsAcceptorBuilder::certificate), with the defaults.
    pub fn new(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Result<Self> {
        Self::builder().certificate(chain, key).build()
    }

    /// Begins an acceptor with more settings.
    pub fn builder() -> TlsAcceptorBuilder {
        let (identities, alpn) = Default::default();
        TlsAcceptorBuilder { identities, client_ca: None, allows_anonymous: false, alpn, timeout: OPENING_TIMEOUT }
    }

    /// The layer for one connection.
    ///
    /// For STARTTLS, answer in plain text and then add it:
    ///
    /// ```
    /// # use eddyline::{Binary, Context, Handler, Leftover, layer::TlsAcceptor};
    /// fn start_tls(ctx: &mut Context<impl Handler<Protocol = Binary>>, tls: &TlsAcceptor) {
    ///     ctx.write("220 go ahead");
    ///     ctx.add_layer(tls.layer(), Leftover::Reject);
    /// }
    /// ```
    pub fn layer(&self) -> Tls {
        let connection = UnbufferedServerConnection::new(self.0.config.load_full());
        Tls::new(connection.map(Connection::Server).map_err(|error| error.to_string()), self.0.settings.timeout)
    }

    /// Serves `factory`'s pipeline over TLS to a client that begins with a handshake, and in plain text to
    /// any other. One that waits for a greeting gets it after the choice's [timeout](FirstBytes::timeout).
    pub fn or_plain<H>(&self, factory: impl Fn(&mut LoopContext) -> Pipeline<H> + 'static) -> FirstBytes {
        /// The second byte of a record, in every version of TLS.
        const MAJOR_VERSION: u8 = 3;
        let (tls, factory) = (self.clone(), Rc::new(move |cx: &mut LoopContext| factory(cx).erase()));
        let plain = factory.clone();
        FirstBytes::new(move |cx, bytes| {
            let is_tls = ContentType::from(bytes[0]) == ContentType::Handshake && *bytes.get(1)? == MAJOR_VERSION;
            Some(if is_tls { factory(cx).over(tls.layer()) } else { factory(cx) })
        })
        .otherwise(move |cx| plain(cx))
    }

    /// Reads all the files again, for connections from now on. After an error nothing has changed.
    ///
    /// It blocks, so do not call it on a loop. Earlier sessions cannot be resumed afterwards.
    pub fn reload(&self) -> Result {
        self.0.config.store(self.0.settings.load()?);
        Ok(())
    }
}

/// The settings of a [`TlsAcceptor`]. All files are PEM.
#[derive(Clone, Debug)]
#[must_use]
pub struct TlsAcceptorBuilder {
    identities: Vec<Identity>,
    client_ca: Option<PathBuf>,
    allows_anonymous: bool,
    alpn: Vec<Vec<u8>>,
    timeout: Duration,
}

impl TlsAcceptorBuilder {
    /// Adds a certificate chain, the server's own first, and its key. The two may be one file.
    ///
    /// A client gets the first certificate that is valid for the name it asks for, or else the very first.
    pub fn certificate(mut self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.identities.push(Identity { chain: chain.into(), key: key.into() });
        self
    }

    /// Requires of each client a certificate from one of the authorities in this file.
    pub fn client_ca(self, authorities: impl Into<PathBuf>) -> Self {
        Self { client_ca: Some(authorities.into()), allows_anonymous: false, ..self }
    }

    /// Like [`client_ca`](Self::client_ca), but a client may also send no certificate.
    pub fn optional_client_ca(self, authorities: impl Into<PathBuf>) -> Self {
        Self { allows_anonymous: true, ..self.client_ca(authorities) }
    }

    /// The protocols to agree on by ALPN, the preferred first. A client that offers only others is refused.
    pub fn alpn(self, protocols: impl IntoIterator<Item: Into<Vec<u8>>>) -> Self {
        Self { alpn: protocols.into_iter().map(Into::into).collect(), ..self }
    }

    /// How long the whole handshake may take. The default is 10 s.
    pub fn handshake_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Reads and checks the files.
    pub fn build(self) -> Result<TlsAcceptor> {
        Ok(TlsAcceptor(Arc::new(Shared { config: ArcSwap::new(self.load()?), settings: self })))
    }

    fn load(&self) -> Result<Arc<ServerConfig>> {
        if self.identities.is_empty() {
            return Err(Error::misuse("a TLS server needs a certificate"));
        }
        let certificates = Certificates(self.identities.iter().map(Identity::load).collect::<Result<_>>()?);
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(Error::other)?
            .with_client_cert_verifier(self.client_verifier()?)
            .with_cert_resolver(Arc::new(certificates));
        config.alpn_protocols = alpn_names(&self.alpn)?;
        Ok(Arc::new(config))
    }

    fn client_verifier(&self) -> Result<Arc<dyn ClientCertVerifier>> {
        let Some(authorities) = &self.client_ca else { return Ok(WebPkiClientVerifier::no_client_auth()) };
        let mut roots = RootCertStore::empty();
        pem::trust(&mut roots, authorities)?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider());
        if self.allows_anonymous { verifier.allow_unauthenticated() } else { verifier }.build().map_err(Error::other)
    }
}
