//! The servers against real outside programs. Run it with `just conformance`; a missing program fails.

mod chat_redis;
mod kv;
mod programs;
