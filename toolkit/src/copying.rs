//! Copying bulk without AMD Zen 3's slow case.
//!
//! Its copy instruction takes 18 times as long if the bytes go 1 to 31 further into a page than they came from. That
//! is no rare chance: buffers of whole pages that are allocated in a row lie 16 bytes apart.

pub(crate) const PAGE: usize = 4096;

/// Up to this length glibc copies with vectors instead.
pub(crate) const SHORT: usize = 2048;

/// The same as `extend_from_slice`.
#[inline]
pub(crate) fn append(buffer: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() <= SHORT { buffer.extend_from_slice(bytes) } else { append_long(buffer, bytes) }
}

#[cold]
#[inline(never)]
fn append_long(buffer: &mut Vec<u8>, bytes: &[u8]) {
    buffer.reserve(bytes.len());
    let ahead = buffer.as_ptr_range().end.addr().wrapping_sub(bytes.as_ptr().addr()) % PAGE;
    let step = if (1..32).contains(&ahead) { SHORT } else { bytes.len() };
    bytes.chunks(step).for_each(|piece| buffer.extend_from_slice(piece));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_slice_is_appended_whole_from_every_place_in_a_page() {
        let source: Vec<u8> = (0..=250).cycle().take(3 * PAGE).collect();
        let mut buffer = Vec::with_capacity(2 * PAGE);
        buffer.push(255);
        for start in 0..PAGE {
            let bytes = &source[start..][..2 * SHORT + 1];
            append(&mut buffer, bytes);
            assert_eq!(buffer.split_first(), Some((&255, bytes)));
            buffer.truncate(1);
        }
    }
}
