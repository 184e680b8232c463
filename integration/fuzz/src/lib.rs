//! What the fuzz targets share. Each one sends its input through the real channel twice, whole and cut into
//! packets, and compares both outcomes with what a plain model of the protocol makes of it.
//!
//! In every target, a panic or a warning in the log is a finding, even if the toolkit would contain it.

mod case;
mod delivery;
pub mod http;
mod recorder;
mod watched;

pub use case::Case;
pub use delivery::Delivery;
pub use recorder::{Event, Outcome, Recorder};
pub use watched::Watched;

/// An empty folder for a target's files, beside its binary.
pub fn scratch(name: &str) -> std::path::PathBuf {
    let folder = std::env::current_exe().unwrap().with_file_name(format!("{name}-scratch"));
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir(&folder).unwrap();
    folder
}
