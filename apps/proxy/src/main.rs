//! A client bootstrap inside a server: each connection dials its own upstream on its own loop, and the two
//! are linked so that neither reads faster than the other is read from.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use eddyline::cli::{self, ServerArgs};
use eddyline::layer::TlsConnector;
use eddyline::{Relay, Result};

/// Relays each connection to an upstream server.
#[derive(Parser)]
#[command(version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:7013")))]
#[command(mut_arg("idle_timeout", |flag| flag.default_value("10m")))]
struct Args {
    /// The server to relay to, also unix:PATH
    #[arg(long, env = "EDDYLINE_UPSTREAM", value_name = "HOST:PORT", default_value = "127.0.0.1:7007", value_parser = cli::address)]
    upstream: String,

    /// Speak TLS to the upstream, and verify its certificate
    #[arg(long, env = "EDDYLINE_UPSTREAM_TLS", value_parser = cli::switch())]
    upstream_tls: bool,

    /// Trust these authorities for the upstream instead of the system's; implies --upstream-tls
    #[arg(long, env = "EDDYLINE_UPSTREAM_CA", value_name = "PEM")]
    upstream_ca: Option<PathBuf>,

    #[command(flatten)]
    common: ServerArgs,
}

fn main() -> ExitCode {
    cli::main(|Args { upstream, upstream_tls, upstream_ca, common }| {
        let mut server = common.bootstrap()?.dials_per_connection(1).start()?;
        let mut client = server.client();
        if upstream_tls || upstream_ca.is_some() {
            let (tls, name) = (connector(upstream_ca)?, upstream.clone());
            client = client.layer(move || tls.layer(&name));
        }
        server.listen(&common.listen, move |_| Relay::dial(&client, &upstream))?;
        common.run(server, "nc {host} {port}")
    })
}

fn connector(authorities: Option<PathBuf>) -> Result<TlsConnector> {
    authorities.into_iter().fold(TlsConnector::builder(), |builder, file| builder.trust(file)).build()
}

#[cfg(test)]
mod tests {
    use eddyline::testing::EmbeddedChannel;

    use super::*;

    /// An embedded loop cannot dial, so this links the pair that `Relay::dial` would.
    fn linked_pair() -> [EmbeddedChannel<Relay>; 2] {
        let mut upstream = EmbeddedChannel::new(Relay::waiting());
        let handle = upstream.with_handler(|_, ctx| ctx.handle());
        [upstream.embedded_loop().connect(Relay::linked_to(handle)), upstream]
    }

    #[test]
    fn the_upstream_can_answer_after_the_clients_fin() {
        let [mut client, mut upstream] = linked_pair();
        client.send("request");
        client.close_input();
        assert_eq!(upstream.take_text(), "request");
        assert!(upstream.is_output_closed());

        upstream.send("response");
        assert_eq!(client.take_text(), "response");
    }
}
