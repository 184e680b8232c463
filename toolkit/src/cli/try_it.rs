//! Fitting the command that a server suggests to the address that it has.

use std::net::{IpAddr, Ipv4Addr};

use crate::Address;

/// How the usual clients are pointed at a Unix socket.
const ON_UNIX: [(&str, &str); 5] = [
    ("-host {host} -port {port}", "-unix {path}"),
    ("-h {host} -p {port}", "-s {path}"),
    ("{host} {port}", "-U {path}"),
    ("curl ", "curl --unix-socket {path} "),
    ("{host}:{port}", "localhost"),
];

pub(super) fn fill_in(command: &str, address: &Address) -> String {
    match address {
        Address::Inet(inet) => {
            let host = if inet.ip().is_unspecified() { IpAddr::from(Ipv4Addr::LOCALHOST) } else { inet.ip() };
            let authority = std::net::SocketAddr::new(host, inet.port()).to_string();
            command
                .replace("{host}:{port}", &authority)
                .replace("{host}", &host.to_string())
                .replace("{port}", &inet.port().to_string())
        }
        Address::Unix(path) => {
            let command = ON_UNIX.iter().fold(command.to_owned(), |command, (inet, unix)| command.replace(inet, unix));
            command.replace("{path}", &path.to_string_lossy())
        }
        Address::Unnamed => command.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_fits_each_kind_of_address() {
        let inet = |text: &str| Address::Inet(text.parse().unwrap());
        let unix = Address::Unix(std::path::Path::new("/run/s").into());
        for (command, address, expected) in [
            ("nc {host} {port}", &inet("[::]:7"), "nc 127.0.0.1 7"),
            ("curl http://{host}:{port}/", &inet("[::1]:7"), "curl http://[::1]:7/"),
            ("nc -N {host} {port}", &unix, "nc -N -U /run/s"),
            ("redis-cli -h {host} -p {port}", &unix, "redis-cli -s /run/s"),
            ("curl http://{host}:{port}/", &unix, "curl --unix-socket /run/s http://localhost/"),
        ] {
            assert_eq!(fill_in(command, address), expected);
        }
    }
}
