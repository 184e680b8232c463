//! The folder that a project goes into.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use crate::{Files, Result, cannot};

/// An absolute path with no link or `..` in it, at which there is nothing or an empty folder.
pub(crate) struct Destination(PathBuf);

impl Destination {
    pub(crate) fn vacant(dir: &Path) -> Result<Self> {
        let mut path = PathBuf::new();
        for part in std::path::absolute(dir).map_err(cannot("use", dir))?.components() {
            match part {
                Component::ParentDir => _ = path.pop(),
                part => path.push(part),
            }
            path = path.canonicalize().unwrap_or(path);
        }
        match fs::read_dir(&path).map(|mut entries| entries.next().is_some()) {
            Ok(true) => Err(format!("{} is not empty", path.display()).into()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot("use", &path)(error).into()),
            _ => Ok(Self(path)),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn folder_name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Writes every file, or takes back all that it made. Moving a finished folder into place instead would
    /// strand a shell that is in the empty one.
    pub(crate) fn fill(&self, files: &Files) -> Result {
        let mut made = Vec::new();
        let outcome = files.iter().try_for_each(|(path, bytes)| create(&self.0.join(path), bytes, &mut made));
        if outcome.is_err() {
            for path in made.iter().rev() {
                // The first error is the one to report.
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
            }
        }
        outcome
    }
}

fn create(path: &Path, bytes: &[u8], made: &mut Vec<PathBuf>) -> Result {
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder).map_err(cannot("make", folder))?;
        made.push(folder.to_owned());
    }
    let mut file = File::create_new(path).map_err(cannot("make", path))?;
    made.push(path.to_owned());
    Ok(file.write_all(bytes).map_err(cannot("write", path))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_takes_back_what_was_made_and_nothing_else() -> Result {
        let folder = tempfile::tempdir()?;
        let files = ["a", "src/b", &format!("src/{}", "x".repeat(300))].map(|path| (path.to_owned(), vec![1])).into();
        for dir in ["new/parents/project", "."] {
            let error = Destination::vacant(&folder.path().join(dir))?.fill(&files).unwrap_err();
            assert!(error.to_string().starts_with("cannot make"));
            assert_eq!(fs::read_dir(&folder)?.count(), 0);
        }
        Ok(())
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_kept() -> Result {
        let folder = tempfile::tempdir()?;
        let destination = Destination::vacant(folder.path())?;
        fs::write(folder.path().join("b"), "theirs")?;
        assert!(destination.fill(&["a", "b"].map(|path| (path.to_owned(), vec![1])).into()).is_err());
        assert_eq!(fs::read_to_string(folder.path().join("b"))?, "theirs");
        assert_eq!(fs::read_dir(&folder)?.count(), 1);
        Ok(())
    }
}
