//! The flags that put layers under a server's pipelines.

use std::path::PathBuf;
use std::thread;

use clap::Args;
use signal_hook::consts::SIGHUP;
use signal_hook::iterator::Signals;

use super::values;
use crate::layer::{ProxyProtocol, TlsAcceptor};
use crate::{Error, Result, ServerBootstrap};

const OPENSSL: &str = "openssl s_client -quiet -host {host} -port {port}";

/// How the usual clients are told to speak TLS. They do not verify, since the certificate is rarely for
/// the address that is printed.
const OVER_TLS: [(&str, &str); 6] = [
    ("nc {host} {port}", OPENSSL),
    ("nc -N {host} {port}", OPENSSL),
    ("redis-cli ", "redis-cli --tls --insecure "),
    ("curl ", "curl -k "),
    ("http://", "https://"),
    ("ws://", "wss://"),
];

#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub(super) struct LayerArgs {
    /// Serve TLS with this certificate chain; SIGHUP loads the files again
    #[arg(long, env = "EDDYLINE_TLS_CERT", value_name = "PEM")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key (default: the one in the certificate's file)
    #[arg(long, env = "EDDYLINE_TLS_KEY", value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Require of each client a certificate from one of these authorities
    #[arg(long, env = "EDDYLINE_TLS_CLIENT_CA", value_name = "PEM", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,

    /// Require a PROXY header, v1 or v2, and believe it; only the proxy should be able to connect
    #[arg(long, env = "EDDYLINE_PROXY_PROTOCOL", value_parser = values::switch())]
    proxy_protocol: bool,
}

impl LayerArgs {
    pub(super) fn add_to(&self, mut bootstrap: ServerBootstrap) -> Result<ServerBootstrap> {
        if self.proxy_protocol {
            bootstrap = bootstrap.layer(ProxyProtocol::new);
        }
        let Some(chain) = &self.tls_cert else { return Ok(bootstrap) };
        let mut tls = TlsAcceptor::builder().certificate(chain, self.tls_key.as_ref().unwrap_or(chain));
        if let Some(authorities) = &self.tls_client_ca {
            tls = tls.client_ca(authorities);
        }
        let tls = tls.build()?;
        reload_on_hangup(tls.clone()).map_err(|error| Error::io("cannot catch SIGHUP", error))?;
        Ok(bootstrap.layer(move || tls.layer()))
    }

    /// Turns a command that tries the plain server into one that tries this one.
    pub(super) fn adapt(&self, try_it: &str) -> String {
        let mut command = try_it.to_owned();
        if self.tls_cert.is_some() {
            command = OVER_TLS.iter().fold(command, |command, (plain, tls)| command.replace(plain, tls));
        }
        if self.tls_client_ca.is_some() {
            command += "  # add a client certificate";
        }
        if self.proxy_protocol {
            command += "  # through a proxy that sends the PROXY header";
        }
        command
    }
}

/// On a thread of its own, since reading files would block a loop.
fn reload_on_hangup(tls: TlsAcceptor) -> std::io::Result<()> {
    let mut hangups = Signals::new([SIGHUP])?;
    let reload = move |_| match tls.reload() {
        Ok(()) => log::info!("reloaded the certificate"),
        Err(error) => log::error!("keeping the old certificate: {error}"),
    };
    thread::Builder::new().name("tls-reload".to_owned()).spawn(move || hangups.forever().for_each(reload)).map(drop)
}
