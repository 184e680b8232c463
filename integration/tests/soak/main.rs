//! The example servers under faults for a long time, and under more load than they have memory for.
//!
//! The ignored tests are `just soak`'s. The ordinary suite runs the overloads at a small size.

mod clients;
mod datagrams;
mod dialects;
mod faults;
mod judge;
mod overload;
mod run;
mod soak;
mod target;
#[path = "../apps/http/wire.rs"]
#[allow(dead_code, reason = "the tests of the apps use the rest")]
mod wire;
