//! Splits what a connection receives into lines.

use anyhow::Result;

#[derive(Debug, Default, Clone)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Calls `each` with every line that `bytes` completes, without its LF.
    pub fn split(&mut self, bytes: &[u8], mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            if self.unfinished.is_empty() {
                each(&bytes[start..end])?;
            } else {
                self.unfinished.extend_from_slice(&bytes[..end]);
                each(&self.unfinished)?;
                self.unfinished.clear();
            }
            start = end + 1;
        }
        self.unfinished.extend_from_slice(&bytes[start..]);
        Ok(())
    }
}
