//! The client's side of TLS.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::UnbufferedClientConnection;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore};

use super::pem::{self, Identity};
use super::records::Connection;
use super::{Tls, alpn_names, provider};
use crate::layer::OPENING_TIMEOUT;
use crate::support::opaque_debug;
use crate::{Error, Result};

/// A client's TLS settings, from which each connection gets its [layer](Self::layer). Clones share them,
/// and the sessions that can be resumed.
///
/// ```no_run
/// use eddyline::{ClientBootstrap, layer::TlsConnector};
///
/// let tls = TlsConnector::new()?;
/// let bootstrap = ClientBootstrap::new().layer(move || tls.layer("example.org:443"));
/// # eddyline::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct TlsConnector {
    config: Arc<ClientConfig>,
    timeout: Duration,
}

opaque_debug!(TlsConnector);

impl TlsConnector {
    /// Verifies servers against the system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    /// It reads them now, so make one connector and clone it.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Begins a connector with more settings.
    pub fn builder() -> TlsConnectorBuilder {
        TlsConnectorBuilder { authorities: Vec::new(), identity: None, alpn: Vec::new(), timeout: OPENING_TIMEOUT }
    }

    /// The layer for one connection to `server`, which is `HOST:PORT` or just the host. The server's
    /// certificate must be valid for that name or IP address. If it is neither, the connection fails.
    pub fn layer(&self, server: &str) -> Tls {
        let connection = server_name(server).and_then(|name| {
            UnbufferedClientConnection::new(self.config.clone(), name).map_err(|error| error.to_string())
        });
        Tls::new(connection.map(Connection::Client), self.timeout)
    }
}

/// The settings of a [`TlsConnector`]. All files are PEM.
#[derive(Clone, Debug)]
#[must_use]
pub struct TlsConnectorBuilder {
    authorities: Vec<PathBuf>,
    identity: Option<Identity>,
    alpn: Vec<Vec<u8>>,
    timeout: Duration,
}

impl TlsConnectorBuilder {
    /// Trusts the certificates in this file, and in any others given here, instead of the system's roots.
    pub fn trust(mut self, authorities: impl Into<PathBuf>) -> Self {
        self.authorities.push(authorities.into());
        self
    }

    /// The certificate chain and key to show a server that asks for one. The two may be one file.
    pub fn certificate(self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { identity: Some(Identity { chain: chain.into(), key: key.into() }), ..self }
    }

    /// The protocols to offer by ALPN, the preferred first.
    pub fn alpn(self, protocols: impl IntoIterator<Item: Into<Vec<u8>>>) -> Self {
        Self { alpn: protocols.into_iter().map(Into::into).collect(), ..self }
    }

    /// How long the whole handshake may take, once connected. The default is 10 s.
    pub fn handshake_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Reads and checks the files.
    pub fn build(self) -> Result<TlsConnector> {
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(Error::other)?
            .with_root_certificates(self.roots()?);
        let mut config = match &self.identity {
            Some(identity) => config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.load()?))),
            None => config.with_no_client_auth(),
        };
        config.alpn_protocols = alpn_names(&self.alpn)?;
        Ok(TlsConnector { config: Arc::new(config), timeout: self.timeout })
    }

    fn roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        self.authorities.iter().try_for_each(|path| pem::trust(&mut roots, path))?;
        if self.authorities.is_empty() {
            // A system's store often has a few files that cannot be read or parsed.
            let found = rustls_native_certs::load_native_certs();
            roots.add_parsable_certificates(found.certs);
            if roots.is_empty() {
                let why =
                    found.errors.first().map_or_else(|| "is ca-certificates installed?".to_owned(), |e| e.to_string());
                return Err(Error::other(format!("the system has no root certificates: {why}")));
            }
        }
        Ok(roots)
    }
}

fn server_name(server: &str) -> Result<ServerName<'static>, String> {
    let host = server.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(server, |(host, _)| host);
    // The whole comes first, because a bare IPv6 address seems to end in a port.
    let name = ServerName::try_from(server).or_else(|_| ServerName::try_from(host.trim_matches(['[', ']'])));
    name.map(|name| name.to_owned()).map_err(|_| format!("{server:?} is not a name that a certificate can have"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_name_to_verify_is_the_host_without_port_or_brackets() {
        let servers = ["a.test:443", "a.test", "127.0.0.1:1", "[::1]:443", "[::1]", "::1"];
        let names = servers.map(|server| super::server_name(server).unwrap().to_str().into_owned());
        assert_eq!(names, ["a.test", "a.test", "127.0.0.1", "::1", "::1", "::1"]);
        assert!(super::server_name("no name:443").is_err());
    }
}
