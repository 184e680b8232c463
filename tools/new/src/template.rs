//! Reading an app's files.

use std::fs;
use std::path::Path;

use crate::{Files, Result, cannot};

pub(crate) fn read(apps: &Path, template: &str) -> Result<Files> {
    let mut known = entries(apps)?;
    known.retain(|name| apps.join(name).join("Cargo.toml").is_file());
    // A user may know an app by its folder or by its binary.
    let folder = template.trim_start_matches("apps/").trim_end_matches('/').trim_end_matches("-server");
    if !known.iter().any(|name| name == folder) {
        return Err(format!("there is no template named {template:?}; there are: {}", known.join(", ")).into());
    }
    let mut files = Files::new();
    collect(&apps.join(folder), "", &mut files)?;
    Ok(files)
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    Ok(fs::read(path).map_err(cannot("read", path))?)
}

fn collect(folder: &Path, prefix: &str, files: &mut Files) -> Result {
    for name in entries(folder)? {
        let (path, inside) = (folder.join(&name), format!("{prefix}{name}"));
        if name.starts_with('.') || inside == "target" {
            continue;
        } else if path.is_dir() {
            collect(&path, &format!("{inside}/"), files)?;
        } else {
            files.insert(inside, read_file(&path)?);
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<String>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect();
    let mut names: Vec<_> = std::io::Result::map_err(list(), cannot("read", folder))?;
    names.sort();
    Ok(names)
}
