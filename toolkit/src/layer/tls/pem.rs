//! Reading certificates and keys, with errors that name the file and what is wrong with it.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::RootCertStore;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::provider;
use crate::{Error, Result};

/// Editors on Windows put it at the start of a file, and joining files leaves it in the middle.
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Where a certificate chain and its key are. The two may be one file.
#[derive(Clone, Debug)]
pub(super) struct Identity {
    pub(super) chain: PathBuf,
    pub(super) key: PathBuf,
}

impl Identity {
    pub(super) fn load(&self) -> Result<Arc<CertifiedKey>> {
        let chain = certificates(&self.chain)?;
        let key = provider().key_provider.load_private_key(private_key(&self.key)?).map_err(|_| {
            unusable(&self.key, "the key is not RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519")
        })?;
        let certified = CertifiedKey::new(chain, key);
        match certified.keys_match() {
            Ok(()) => Ok(Arc::new(certified)),
            Err(rustls::Error::InconsistentKeys(_)) => {
                let chain = self.chain.display();
                Err(unusable(&self.key, format_args!("the key does not match the first certificate in {chain}")))
            }
            Err(error) => Err(bad_certificate(&self.chain, error)),
        }
    }
}

/// Adds all the certificates in a file to `roots`.
pub(super) fn trust(roots: &mut RootCertStore, path: &Path) -> Result {
    certificates(path)?.into_iter().try_for_each(|root| roots.add(root)).map_err(|error| bad_certificate(path, error))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = read(path)?;
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let found = found.map_err(|error| bad_pem(path, &error))?;
    // The parser skips a block whose first line it does not know, which would leave a gap in a chain.
    let ends =
        text.lines().filter(|line| line.starts_with('-') && line.contains("END") && line.contains("CERTIFICATE-"));
    if ends.count() > found.len() {
        return Err(unusable(path, "a certificate does not begin with the line -----BEGIN CERTIFICATE-----"));
    }
    if found.is_empty() { Err(unusable(path, "it holds no PEM certificate")) } else { Ok(found) }
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    let text = read(path)?;
    let is_encrypted = || ["BEGIN ENCRYPTED", "Proc-Type: 4,ENCRYPTED"].iter().any(|mark| text.contains(mark));
    PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|error| match error {
        _ if is_encrypted() => unusable(path, "the key is encrypted; `openssl pkey` can take the passphrase off"),
        pem::Error::NoItemsFound => unusable(path, "it holds no PEM private key"),
        error => bad_pem(path, &error),
    })
}

fn read(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|error| Error::io(format_args!("cannot read {}", path.display()), error))?;
    if bytes.contains(&0) {
        return Err(unusable(path, "it is binary, such as DER, PKCS#12 or UTF-16; convert it to PEM in plain text"));
    }
    // Joining files that have no last line feed runs two markers together, and pasting indents them.
    let text =
        String::from_utf8_lossy(&bytes).replace(BYTE_ORDER_MARK, "").replace("----------BEGIN", "-----\n-----BEGIN");
    Ok(text.split(['\r', '\n']).flat_map(|line| [line.trim(), "\n"]).collect())
}

/// The parser's own messages quote the file, which may hold a key.
fn bad_pem(path: &Path, error: &pem::Error) -> Error {
    match error {
        pem::Error::MissingSectionEnd { .. } => unusable(path, "a PEM block is cut off"),
        _ => unusable(path, "a PEM block is damaged"),
    }
}

fn bad_certificate(path: &Path, error: rustls::Error) -> Error {
    match error {
        // rustls would call it the peer's.
        rustls::Error::InvalidCertificate(why) => unusable(path, format_args!("the certificate is invalid ({why})")),
        error => unusable(path, error),
    }
}

fn unusable(path: &Path, why: impl Display) -> Error {
    Error::misuse(format!("cannot use {}: {why}", path.display()))
}
