//! Parsers for flags' values, for use as clap's `value_parser`.

use std::time::Duration;

use clap::builder::TypedValueParser;

use crate::SelectStrategy;

/// A duration such as `250ms` or `2s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| error.to_string())
}

/// A duration that is not zero.
pub fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|value| !value.is_zero()).ok_or_else(|| "it must be more than 0".to_owned())
}

/// A number of bytes that is not zero, such as `65536` or `64KiB`.
pub fn size(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    bytes.filter(|&bytes| bytes > 0).ok_or_else(|| "expected a size above 0, such as 65536 or 64KiB".to_owned())
}

/// For a `bool` flag, so that its environment variable may say `1`, `true`, `yes` or `on`, or the opposite.
pub fn switch() -> clap::builder::BoolishValueParser {
    clap::builder::BoolishValueParser::new()
}

/// On, off, or how long to busy-wait.
pub(super) fn select_strategy(text: &str) -> Result<SelectStrategy, String> {
    match switch().parse_ref(&clap::Command::default(), None, text.as_ref()) {
        Ok(true) => Ok(SelectStrategy::BusyWait),
        Ok(false) => Ok(SelectStrategy::Block),
        Err(_) => duration(text).map(SelectStrategy::BusyWaitFor),
    }
}

/// An address of the form `HOST:PORT` or `unix:PATH`. A name is looked up later.
pub fn address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':') {
        _ if text.strip_prefix("unix:").is_some_and(|path| !path.is_empty()) => Ok(text.to_owned()),
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.to_owned()),
        _ => Err("expected HOST:PORT, such as 127.0.0.1:7000 or [::1]:7000, or unix:PATH".to_owned()),
    }
}

/// The same, but a socket that a service manager has passed takes its place.
pub(super) fn listen_address(text: &str) -> Result<String, String> {
    address(text).map(|address| {
        if crate::activated_sockets() > 0 && !text.starts_with("systemd:") { "systemd:0".to_owned() } else { address }
    })
}
