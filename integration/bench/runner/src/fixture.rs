//! What must be in place before a server starts. Paths are relative to the directory that it runs in.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::load::letters;

/// The directory of served files, named like the route so that nginx needs no alias.
pub const FILES: &str = "files";
pub const FILE_NAME: &str = "letters.txt";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fixture {
    /// A file of this many [`letters`].
    File(usize),
}

impl Fixture {
    pub fn set_up(self, directory: &Path) -> Result<()> {
        match self {
            Self::File(size) => {
                fs::create_dir(directory.join(FILES))?;
                let mut file = File::create(directory.join(FILES).join(FILE_NAME))?;
                file.write_all(&letters(size))?;
                // Otherwise the kernel writes it out during some contender's round.
                file.sync_all()?;
            }
        }
        Ok(())
    }
}
