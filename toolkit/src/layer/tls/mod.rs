//! TLS 1.2 and 1.3, on rustls and ring.

mod acceptor;
mod alpn;
mod connector;
mod layer;
mod pem;
mod records;
mod sni;

use std::sync::Arc;

pub use acceptor::{TlsAcceptor, TlsAcceptorBuilder};
pub use alpn::by_alpn;
pub use connector::{TlsConnector, TlsConnectorBuilder};
pub use layer::Tls;
use rustls::crypto::{CryptoProvider, ring};

use crate::{Error, Result};

/// Named, because rustls has no default once another crate in the build enables a second provider.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and builds anywhere")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

/// Checks that each ALPN name fits its length byte.
fn alpn_names(names: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    match names.iter().all(|name| matches!(u8::try_from(name.len()), Ok(1..))) {
        true => Ok(names.to_vec()),
        false => Err(Error::misuse("the name of an ALPN protocol must be 1 to 255 bytes long")),
    }
}
