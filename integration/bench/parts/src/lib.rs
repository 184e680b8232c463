//! What the twin programs share, so that both do the same work and are checked alike.
//!
//! A subcommand either serves an echo-shaped load, or makes its own load on the runner's [orders](obey).

pub mod records;
pub mod tasks;
pub mod timers;
pub mod twin;
pub mod worker;

use std::io;

use anyhow::Result;

/// As many as every other contender's pool has.
pub const POOL_THREADS: usize = 4;

/// The length of a frame that nothing delimits.
pub const FIXED_LENGTH: usize = 32;

/// How many connections are being dialled at once, and what each must get back.
pub const DIALS: usize = 50;
pub const GREETING: &[u8; 8] = b"dialled\n";

/// Answers each number on stdin with a number on stdout, until the input ends.
pub fn obey(mut answer: impl FnMut(usize) -> Result<usize>) -> Result<()> {
    for line in io::stdin().lines() {
        println!("{}", answer(line?.parse()?)?);
    }
    Ok(())
}

/// Obeys by calling `batch` once for every `size` that are ordered, and answers with the sum.
pub fn obey_in_batches(size: usize, mut batch: impl FnMut() -> Result<usize>) -> Result<()> {
    obey(|count| (0..count / size).map(|_| batch()).sum())
}
