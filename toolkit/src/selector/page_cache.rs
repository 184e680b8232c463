//! Whether sending part of a file would wait for the disk, which `sendfile` does even on a non-blocking socket.

use std::fs::File;

/// Whether `len` bytes from `offset` are in memory, and the file can be read.
///
/// Pages are read ahead and evicted in runs, so the two ends stand for what is between them. Where the file
/// system cannot tell, the answer is no.
#[cfg(target_os = "linux")]
pub(crate) fn is_cached(file: &File, offset: u64, len: usize) -> bool {
    use rustix::io::{Errno, ReadWriteFlags, preadv2};

    /// A file that short is read in one go, so one look is enough.
    const ONE_RUN: usize = 128 * 1024;

    let is_in_memory = |at| match preadv2(file, &mut [std::io::IoSliceMut::new(&mut [0])], at, ReadWriteFlags::NOWAIT) {
        Err(Errno::OPNOTSUPP) => rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == libc::TMPFS_MAGIC),
        outcome => outcome.is_ok(),
    };
    (len <= ONE_RUN && offset == 0 || is_in_memory(offset)) && is_in_memory(offset + len.saturating_sub(1) as u64)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_cached(_: &File, _: u64, _: usize) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn what_was_evicted_is_not_cached() {
        const LEN: usize = 1024 * 1024;
        // The usual place for temporary files may be memory itself.
        let mut file = tempfile::tempfile_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        file.write_all(&vec![1; 8 * LEN]).and_then(|()| file.sync_data()).unwrap();
        let flags = rustix::io::ReadWriteFlags::NOWAIT;
        if rustix::io::preadv2(&file, &mut [std::io::IoSliceMut::new(&mut [0])], 0, flags).is_ok() {
            assert!(is_cached(&file, 0, 8 * LEN));
            rustix::fs::fadvise(&file, 4 * LEN as u64, None, rustix::fs::Advice::DontNeed).unwrap();
            assert_eq!([is_cached(&file, 0, LEN), is_cached(&file, 0, 8 * LEN)], [true, false]);
        }
    }
}
