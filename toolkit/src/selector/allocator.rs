//! Keeping the C library's allocator from holding on to large blocks that were freed.

/// glibc maps a large block by itself and unmaps it when it is freed, but after that takes blocks of that size
/// from each thread's own heap, which keeps them. Every loop could then keep a whole memory budget's worth.
///
/// A threshold that the environment sets is left alone.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no safe wrapper offers mallopt")]
pub(crate) fn give_back_large_blocks() {
    /// Smaller buffers are common enough that faulting their pages in each time would show.
    const MAPPED_FROM: libc::c_int = 3 << 20;

    let tunables = std::env::var("GLIBC_TUNABLES").unwrap_or_default();
    if tunables.contains("malloc.mmap_threshold") || std::env::var_os("MALLOC_MMAP_THRESHOLD_").is_some() {
        return;
    }
    // SAFETY: mallopt takes two integers and locks the allocator itself. If it fails, nothing has changed.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, MAPPED_FROM);
        // This is the proportion that glibc keeps while it chooses both.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * MAPPED_FROM);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn give_back_large_blocks() {}
