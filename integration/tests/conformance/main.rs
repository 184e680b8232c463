//! The servers against real outside programs. Run it with `just conformance`; a missing program fails.

mod browser;
mod chat_redis;
mod chromium;
mod http;
mod kv;
mod programs;
mod strace;
mod syscalls;
mod tls;
mod websocket;
