//! The project's name.

use std::fs;

use crate::{Result, cargo};

/// Turns `My Server` into `my-server`, if cargo accepts that.
pub(crate) fn choose(wish: &str) -> Result<String> {
    let words = wish.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-").to_lowercase();
    let objection = if !name.is_ascii() || !name.contains(char::is_alphanumeric) {
        Some("a name needs ASCII letters".to_owned())
    } else {
        cargos_objection(&name)?
    };
    objection.map_or(Ok(name), |why| Err(refusal(wish, &why).into()))
}

pub(crate) fn refusal(name: &str, why: &str) -> String {
    format!("cannot call a project {name:?} ({why}); choose another folder, or give --name")
}

/// Cargo's lists of keywords and reserved names change, so it is asked.
fn cargos_objection(name: &str) -> Result<Option<String>> {
    let scratch = tempfile::tempdir()?;
    // Otherwise cargo would enrol the trial in whichever workspace lies above.
    fs::write(scratch.path().join("Cargo.toml"), "[workspace]\nresolver = \"3\"\n")?;
    let mut trial = cargo();
    trial.args(["new", "--color", "never", "--vcs", "none", "--name", name, "trial"]).current_dir(&scratch);
    let output = trial.output().map_err(|error| format!("cannot run cargo: {error}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let error = said.lines().find_map(|line| line.strip_prefix("error: ")).unwrap_or("cargo refuses it");
    Ok((!output.status.success()).then(|| error.to_owned()))
}
