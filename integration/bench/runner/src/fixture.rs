//! What must be in place before a server starts. Paths are relative to the directory that it runs in.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};

use crate::contender::{Contender, floor};
use crate::load::{MIB, letters};

/// The directory of served files, named like the route so that nginx needs no alias.
pub const FILES: &str = "files";

pub const CERTIFICATE: &str = "cert.pem";
pub const KEY: &str = "key.pem";
pub const SERVER_NAME: &str = "localhost";

/// The cheapest echo, since it shares the load's core.
pub const UPSTREAM: Contender = floor(&["echo"]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fixture {
    Files(Files),
    /// A self-signed P-256 certificate, and its key.
    Certificate,
    /// A running [`UPSTREAM`].
    Upstream,
}

/// Files of `size` [`letters`], each starting one letter later than the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Files {
    pub count: usize,
    pub size: usize,
}

impl Files {
    pub fn paths(self) -> impl Iterator<Item = String> {
        (0..self.count).map(|number| format!("{FILES}/{number}.txt"))
    }

    pub fn corpus(self) -> Vec<u8> {
        letters(self.size + self.count)
    }

    pub fn content(self, corpus: &[u8], number: usize) -> &[u8] {
        &corpus[number..][..self.size]
    }

    pub fn write(self, directory: &Path) -> Result<()> {
        fs::create_dir(directory.join(FILES))?;
        let corpus = self.corpus();
        for (number, path) in self.paths().enumerate() {
            let mut file = File::create(directory.join(path))?;
            file.write_all(self.content(&corpus, number))?;
            // Otherwise the kernel writes it out during some contender's round.
            if self.size >= MIB {
                file.sync_all()?;
            }
        }
        Ok(())
    }
}

pub fn write_certificate(directory: &Path) -> Result<()> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let certificate = CertificateParams::new([SERVER_NAME.to_owned()])?.self_signed(&key)?;
    fs::write(directory.join(CERTIFICATE), certificate.pem())?;
    Ok(fs::write(directory.join(KEY), key.serialize_pem())?)
}
