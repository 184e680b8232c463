//! Certificates for tests, and both ends' TLS settings.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use eddyline::layer::{TlsAcceptor, TlsConnector};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::{ClientConfig, RootCertStore};

/// The files of a certificate and its key.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The certificate's path.
    pub cert: String,
    /// The key's path.
    pub key: String,
}

/// An authority that exists for this test process, and a server certificate from it.
#[derive(Debug)]
pub struct Pki {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// The path of the authority's certificate.
    pub ca: String,
    /// For `localhost`, `127.0.0.1` and `::1`.
    pub server: Identity,
}

/// The process's authority, made on first use.
pub fn pki() -> &'static Pki {
    static PKI: LazyLock<Pki> = LazyLock::new(|| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.distinguished_name.push(DnType::CommonName, "Eddyline test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Pki { ca: save(&issuer.pem()), server: issue(&issuer, &["localhost", "127.0.0.1", "::1"]), issuer }
    });
    &PKI
}

impl Pki {
    /// A new certificate, for a server or a client. The first name is also its common name.
    pub fn issue(&self, names: &[&str]) -> Identity {
        issue(&self.issuer, names)
    }

    /// Serves the server certificate.
    pub fn acceptor(&self) -> TlsAcceptor {
        TlsAcceptor::new(&self.server.cert, &self.server.key).unwrap()
    }

    /// Trusts the authority.
    pub fn connector(&self) -> TlsConnector {
        TlsConnector::builder().trust(&self.ca).build().unwrap()
    }

    /// The flags that make an example server serve the server certificate.
    pub fn flags(&self) -> [&str; 4] {
        ["--tls-cert", &self.server.cert, "--tls-key", &self.server.key]
    }

    /// rustls's own settings for a client that trusts the authority.
    pub fn client_config(&self) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add(self.issuer.der().clone()).unwrap();
        #[expect(deprecated, reason = "it is the toolkit's provider")]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth()
            .into()
    }
}

fn issue(issuer: &CertifiedIssuer<KeyPair>, names: &[&str]) -> Identity {
    let mut params = CertificateParams::new(names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()).unwrap();
    params.distinguished_name.push(DnType::CommonName, names[0]);
    params.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate().unwrap();
    Identity { cert: save(&params.signed_by(&key, issuer).unwrap().pem()), key: save(&key.serialize_pem()) }
}

/// A static is never dropped, so the files go beside the test's binary, where `cargo clean` finds them.
fn save(pem: &str) -> String {
    static SAVED: AtomicUsize = AtomicUsize::new(0);
    let directory: PathBuf = std::env::current_exe().unwrap().with_file_name("test-certificates");
    fs::create_dir_all(&directory).unwrap();
    let path = directory.join(format!("{}-{}.pem", std::process::id(), SAVED.fetch_add(1, Ordering::Relaxed)));
    fs::write(&path, pem).unwrap();
    path.to_str().unwrap().to_owned()
}
