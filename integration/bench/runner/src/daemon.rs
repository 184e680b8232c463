//! The peers that come from Debian's packages. None can pick a port and announce it.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::programs::require;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Daemon {
    Redis,
    /// With the directive that suits the workload.
    Nginx(&'static str),
    /// With the directives that suit the workload.
    Haproxy(&'static str),
}

impl Daemon {
    /// Those in `sbin` are not on an ordinary user's path.
    pub fn program(self) -> &'static str {
        match self {
            Self::Redis => "redis-server",
            Self::Nginx(_) => "/usr/sbin/nginx",
            Self::Haproxy(_) => "/usr/sbin/haproxy",
        }
    }

    /// Its name and version, or an error that says what to install.
    pub fn version(self) -> Result<String> {
        let (name, package, before_version) = match self {
            Self::Redis => ("redis-server", "redis-server", "v="),
            Self::Nginx(_) => ("nginx", "nginx-light", "nginx/"),
            Self::Haproxy(_) => ("haproxy", "haproxy", "version "),
        };
        let banner = require(self.program(), "-v", package)?;
        let version = banner.split_once(before_version).and_then(|(_, rest)| rest.split(' ').next());
        Ok(format!("{name} {}", version.with_context(|| format!("no version in {banner:?}"))?))
    }

    /// Sets it up to run in `directory`, on a port that was free a moment ago.
    pub fn configure(self, command: &mut Command, directory: &Path, upstream: Option<&str>) -> Result<u16> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let settings = |template: &str, tuning| {
            let path = directory.join("settings");
            fs::write(&path, template.replace("@PORT@", &port.to_string()).replace("@TUNING@", tuning)).map(|()| path)
        };
        match self {
            Self::Redis => command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]),
            Self::Nginx(tuning) => {
                let settings = settings(include_str!("../../daemons/nginx.conf"), tuning)?;
                command.args(["-e", "stderr", "-p"]).arg(directory).arg("-c").arg(settings)
            }
            Self::Haproxy(tuning) => {
                let upstream = upstream.context("a proxy needs an upstream")?;
                let template = include_str!("../../daemons/haproxy.cfg").replace("@UPSTREAM@", upstream);
                command.args(["-db", "-f"]).arg(settings(&template, tuning)?)
            }
        };
        Ok(port)
    }
}
