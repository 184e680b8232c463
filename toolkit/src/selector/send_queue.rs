//! How much of what was written the peer has yet to take.
//!
//! Linux accepts about 4 MB for a socket and reports it writable only after a third of that has gone.
//! A peer that reads 200 KB/s therefore shows no sign of life for 7 s at a time, and for 20 s at the
//! end. This count is the only thing that tells it from a peer that has stopped.

use std::os::fd::BorrowedFd;

/// The bytes that the kernel holds for the peer, or 0 where the platform does not say.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe wrapper offers SIOCOUTQ")]
pub(crate) fn send_queue_len(socket: BorrowedFd<'_>) -> u32 {
    use std::os::fd::AsRawFd;

    let mut len: libc::c_int = 0;
    // SAFETY: the borrow keeps the descriptor open, and this request writes one `int` through the
    // pointer and keeps no copy of it. On failure it writes nothing, which leaves 0.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut len) };
    len.try_into().unwrap_or(0)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn send_queue_len(_: BorrowedFd<'_>) -> u32 {
    0
}
