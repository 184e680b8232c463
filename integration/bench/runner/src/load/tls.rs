//! The client's side of TLS. It verifies the server, and never resumes a session.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, HandshakeKind, RootCertStore};

use super::wire::Layer;
use crate::fixture::{CERTIFICATE, SERVER_NAME};

#[derive(Debug)]
pub struct Connector(Arc<ClientConfig>);

impl Connector {
    /// Trusts only the certificate in the current directory, which is the server's.
    pub fn new() -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(CERTIFICATE)?)?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is what every contender uses")]
        let provider = CryptoProvider {
            // What clients commonly offer. The default starts with P-384, whose arithmetic would hide all else.
            kx_groups: vec![ring::kx_group::X25519],
            ..ring::default_provider()
        };
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.resumption = Resumption::disabled();
        Ok(Self(config.into()))
    }

    pub fn handshake(&self, stream: &mut TcpStream) -> Result<ClientConnection> {
        let mut connection = ClientConnection::new(self.0.clone(), SERVER_NAME.try_into()?)?;
        connection.set_buffer_limit(None);
        while connection.is_handshaking() {
            connection.complete_io(stream)?;
        }
        let kind = connection.handshake_kind();
        ensure!(kind == Some(HandshakeKind::Full), "expected a full handshake in one round trip, but got {kind:?}");
        Ok(connection)
    }
}

impl Layer for ClientConnection {
    fn decode(&mut self, mut arrived: &[u8], decoded: &mut Vec<u8>) -> Result<()> {
        while !arrived.is_empty() {
            self.read_tls(&mut arrived)?;
            ensure!(!self.process_new_packets()?.peer_has_closed(), "the server ended the TLS session");
            if let Err(error) = self.reader().read_to_end(decoded) {
                ensure!(error.kind() == ErrorKind::WouldBlock, error);
            }
        }
        Ok(())
    }

    fn encode<'a>(&mut self, bytes: &'a [u8], encoded: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        encoded.clear();
        self.writer().write_all(bytes)?;
        while self.wants_write() {
            self.write_tls(encoded)?;
        }
        Ok(encoded)
    }
}
