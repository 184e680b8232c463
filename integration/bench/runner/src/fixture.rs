//! What must be in place before a server starts. Paths are relative to the directory that it runs in.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};

use crate::contender::{Contender, floor};
use crate::load::letters;

/// The directory of served files, named like the route so that nginx needs no alias.
pub const FILES: &str = "files";
pub const FILE_NAME: &str = "letters.txt";

pub const CERTIFICATE: &str = "cert.pem";
pub const KEY: &str = "key.pem";
pub const SERVER_NAME: &str = "localhost";

/// The cheapest echo, since it shares the load's core.
pub const UPSTREAM: Contender = floor(&["echo"]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fixture {
    /// A file of this many [`letters`].
    File(usize),
    /// A self-signed P-256 certificate, and its key.
    Certificate,
    /// A running [`UPSTREAM`].
    Upstream,
}

pub fn write_file(directory: &Path, size: usize) -> Result<()> {
    fs::create_dir(directory.join(FILES))?;
    let mut file = File::create(directory.join(FILES).join(FILE_NAME))?;
    file.write_all(&letters(size))?;
    // Otherwise the kernel writes it out during some contender's round.
    Ok(file.sync_all()?)
}

pub fn write_certificate(directory: &Path) -> Result<()> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let certificate = CertificateParams::new([SERVER_NAME.to_owned()])?.self_signed(&key)?;
    fs::write(directory.join(CERTIFICATE), certificate.pem())?;
    Ok(fs::write(directory.join(KEY), key.serialize_pem())?)
}
