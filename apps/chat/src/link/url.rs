//! Where Redis is, kept so that its password cannot be printed.

use std::ffi::OsStr;
use std::fmt;

use clap::builder::{TypedValueParser, ValueParserFactory};
use clap::error::ErrorKind;
use redis::{Client, Connection, IntoConnectionInfo, RedisResult};

use super::TIMEOUT;

/// A checked Redis URL, for use as a flag's value. It prints as its address alone.
#[derive(Clone)]
pub struct RedisUrl(Client);

impl RedisUrl {
    fn parse(text: &str) -> Option<Self> {
        let info = text.into_connection_info().ok().filter(|info| info.addr().is_supported())?;
        let no_delay = info.tcp_settings().clone().set_nodelay(true);
        Client::open(info.set_tcp_settings(no_delay)).ok().map(Self)
    }

    pub(super) fn database(&self) -> i64 {
        self.0.get_connection_info().redis_settings().db()
    }

    pub(super) fn connect(&self) -> RedisResult<Connection> {
        let connection = self.0.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }
}

impl fmt::Display for RedisUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.get_connection_info().addr())
    }
}

impl fmt::Debug for RedisUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RedisUrl({self})")
    }
}

/// Unlike clap's own parsers, it does not repeat a bad value.
#[derive(Clone, Debug)]
pub struct Parser;

impl TypedValueParser for Parser {
    type Value = RedisUrl;

    fn parse_ref(&self, _: &clap::Command, _: Option<&clap::Arg>, text: &OsStr) -> Result<RedisUrl, clap::Error> {
        let complaint = "invalid value for '--redis <URL>': expected redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] or \
                         unix://PATH; rediss:// is not supported";
        text.to_str().and_then(RedisUrl::parse).ok_or_else(|| clap::Error::raw(ErrorKind::InvalidValue, complaint))
    }
}

impl ValueParserFactory for RedisUrl {
    type Parser = Parser;

    fn value_parser() -> Parser {
        Parser
    }
}
