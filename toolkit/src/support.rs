//! Small helpers that every folder needs.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// Implements `Debug` as the bare type name, for types that hold closures or users' values.
macro_rules! opaque_debug {
    ($name:ident $(<$($argument:tt),+>)? $(where $($parameters:tt)+)?) => {
        impl $(<$($parameters)+>)? std::fmt::Debug for $name $(<$($argument),+>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use opaque_debug;

/// Runs a user's code, and turns a panic into an error.
#[inline(always)]
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| Error::Panicked(message_of(panic)))
}

#[cold]
fn message_of(panic: Box<dyn Any + Send>) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("(no message)").to_owned()
}

/// Locks despite poison: the toolkit's locks guard data that is valid between any two statements.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Refuses a number of threads that `owner`, such as "a pool", cannot have.
pub(crate) fn check_threads(owner: &str, threads: usize) -> Result {
    /// Far more than any machine has cores, and few enough to refuse a typing mistake at once.
    const MAX_THREADS: usize = 4096;
    if !(1..=MAX_THREADS).contains(&threads) {
        return Err(Error::misuse(format!("{owner} needs from 1 to {MAX_THREADS} threads, not {threads}")));
    }
    Ok(())
}

/// `memchr`, for bytes that are usually near. The library picks its vector width through three calls,
/// which for a short line cost more than the search; SSE2 is always there, and inlines.
#[inline(always)]
pub(crate) fn find_near(byte: u8, bytes: &[u8]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(finder) = memchr::arch::x86_64::sse2::memchr::One::new(byte) {
        const NEAR: usize = 128;
        let Some(last) = bytes.len().checked_sub(16) else {
            return match both_ends(bytes) {
                Some(ends) => finder.find(&ends).map(|at| if at < 8 { at } else { bytes.len() + at - 16 }),
                None => bytes.iter().position(|&other| other == byte),
            };
        };
        for start in (0..NEAR).step_by(16) {
            let start = start.min(last);
            let found = finder.find(&bytes[start..start + 16]);
            if found.is_some() || start == last {
                return found.map(|at| start + at);
            }
        }
        return memchr::memchr(byte, &bytes[NEAR..]).map(|at| NEAR + at);
    }
    memchr::memchr(byte, bytes)
}

/// The first eight bytes and the last eight. For up to 16 bytes, that is all of them in one vector.
#[cfg(any(feature = "http", target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn both_ends(bytes: &[u8]) -> Option<[u8; 16]> {
    let (first, last) = (bytes.first_chunk::<8>()?, bytes.last_chunk::<8>()?);
    Some(std::array::from_fn(|at| if at < 8 { first[at] } else { last[at - 8] }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn find_near_finds_the_first_match_at_every_length_and_position() {
        for len in 0..170 {
            for at in 0..=len {
                let bytes: Vec<u8> = (0..len).map(|index| u8::from(index >= at)).collect();
                assert_eq!(super::find_near(1, &bytes), (at < len).then_some(at));
            }
        }
    }
}
