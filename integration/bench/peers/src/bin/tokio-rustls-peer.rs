//! The tokio-rustls peer, on ring and with rustls's default settings: bytes come back unchanged.

use std::path::PathBuf;
use std::sync::Arc;

use bench_peers::tasks::{self, Result};
use clap::Parser;
use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::{Accept, TlsAcceptor};

/// Each is larger than its messages. The small one is what an idle connection keeps.
const SMALL_BUFFER: usize = 256;
const BULK_BUFFER: usize = 128 * 1024;

/// The most plaintext in one TLS record.
const RECORD: usize = 16 * 1024;

#[derive(Parser)]
struct Options {
    #[arg(long)]
    tls_cert: PathBuf,
    #[arg(long)]
    tls_key: PathBuf,
    /// Size the buffers for large messages.
    #[arg(long)]
    bulk: bool,
}

fn main() -> Result {
    let options = Options::parse();
    let chain = vec![CertificateDer::from_pem_file(options.tls_cert)?];
    let key = PrivateKeyDer::from_pem_file(options.tls_key)?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is what every contender uses")]
    let provider = ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    let acceptor = TlsAcceptor::from(Arc::new(config));
    if options.bulk {
        // Left to itself, rustls reads 4 KiB at a time and writes at most 64 KiB.
        let accept = |stream| {
            acceptor.accept_with(BufReader::with_capacity(BULK_BUFFER, stream), |tls| tls.set_buffer_limit(None))
        };
        Ok(tasks::run(tasks::serve(|stream| echo(accept(stream), BULK_BUFFER)))?)
    } else {
        Ok(tasks::run(tasks::serve(|stream| echo(acceptor.accept(stream), SMALL_BUFFER)))?)
    }
}

async fn echo<S: AsyncRead + AsyncWrite + Unpin>(handshake: Accept<S>, buffer_size: usize) -> Result {
    let mut stream = handshake.await?;
    let mut buffer = Vec::with_capacity(buffer_size);
    while stream.read_buf(&mut buffer).await? > 0 {
        // A read may stop at the end of a record, so those that are ready join it for one write.
        while (RECORD..buffer_size).contains(&buffer.len())
            && let Some(1..) = stream.read_buf(&mut buffer).now_or_never().transpose()?
        {}
        stream.write_all(&buffer).await?;
        stream.flush().await?;
        buffer.clear();
    }
    Ok(stream.shutdown().await?)
}
