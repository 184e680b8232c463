//! Makes a self-signed certificate for development: `just cert`, or `just cert NAME...` for more names.

use std::error::Error;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::process::ExitCode;

const DIRECTORY: &str = "certs";
const CERTIFICATE: &str = "certs/cert.pem";
const KEY: &str = "certs/key.pem";

fn main() -> ExitCode {
    if let Err(error) = make() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    println!("serve it: just run echo --tls-cert {CERTIFICATE} --tls-key {KEY}");
    println!("trust it: openssl s_client -quiet -CAfile {CERTIFICATE} -connect localhost:7007");
    ExitCode::SUCCESS
}

fn make() -> Result<(), Box<dyn Error>> {
    if let Some(path) = [CERTIFICATE, KEY].into_iter().find(|path| fs::symlink_metadata(path).is_ok()) {
        return Err(format!("{path} exists; remove it to make a new certificate").into());
    }
    let names = ["localhost", "127.0.0.1", "::1"].map(String::from).into_iter().chain(std::env::args().skip(1));
    let made = rcgen::generate_simple_self_signed(names.collect::<Vec<_>>())?;
    fs::create_dir_all(DIRECTORY)?;
    for (path, mode, pem) in [(KEY, 0o600, made.signing_key.serialize_pem()), (CERTIFICATE, 0o644, made.cert.pem())] {
        OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(pem.as_bytes())?;
    }
    Ok(())
}
