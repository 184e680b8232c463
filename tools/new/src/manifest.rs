//! Turning a workspace member's manifest into one that stands alone.

use std::fs;
use std::path::Path;

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value, value};

use crate::renames::Renames;
use crate::{Result, cannot, name};

const TOOLKIT: &str = "eddyline";

/// Where a project gets the toolkit from.
pub(crate) enum Toolkit {
    Path(String),
    Git(String),
}

impl Toolkit {
    pub(crate) fn at(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().map_err(cannot("find", folder))?;
        let manifest = parse(&fs::read(folder.join("Cargo.toml")).unwrap_or_default())?;
        if package(&manifest).ok() != Some(TOOLKIT) {
            return Err(format!("{} does not hold the package {TOOLKIT}", folder.display()).into());
        }
        Ok(Self::Path(folder.to_str().ok_or("the toolkit's path is not UTF-8, which a manifest must be")?.to_owned()))
    }

    fn dependency(&self) -> InlineTable {
        match self {
            Self::Path(folder) => InlineTable::from_iter([("path", folder)]),
            Self::Git(url) => InlineTable::from_iter([("git", url)]),
        }
    }
}

pub(crate) fn parse(bytes: &[u8]) -> Result<DocumentMut> {
    Ok(str::from_utf8(bytes)?.parse()?)
}

pub(crate) fn package(manifest: &DocumentMut) -> Result<&str> {
    Ok(find(manifest, &["package", "name"]).and_then(Item::as_str).ok_or("the manifest names no package")?)
}

pub(crate) fn library(manifest: &DocumentMut) -> Option<&str> {
    find(manifest, &["lib", "name"])?.as_str()
}

pub(crate) fn standalone(
    mut app: DocumentMut,
    root: &DocumentMut,
    names: &Renames,
    toolkit: &Toolkit,
) -> Result<String> {
    let inherited = |section: &str, key: &str| {
        let found = find(root, &["workspace", section, key]).and_then(Item::as_value).cloned();
        found.ok_or(format!("the workspace has no {section}.{key}"))
    };
    for (key, item) in entries(&mut app, "package") {
        if inherits(item) {
            *item = value(inherited("package", &key)?);
        } else if let ("name" | "default-run", Some(old)) = (&*key, item.as_str()) {
            *item = value(names.apply(old));
        }
    }
    for section in ["dependencies", "dev-dependencies", "build-dependencies"] {
        for (key, item) in entries(&mut app, section) {
            if key.replace('-', "_") == names.package.replace('-', "_") {
                return Err(name::refusal(&names.package, "it depends on a package of that name").into());
            } else if key == TOOLKIT {
                *item = merge(toolkit.dependency().into(), item);
            } else if inherits(item) {
                *item = merge(inherited("dependencies", &key)?, item);
            }
        }
    }
    if let Some(library) = &names.library {
        app["lib"]["name"] = value(library);
    }
    // They are this repository's house rules, and would make a newcomer's first `pub` an error.
    app.remove("lints");

    if let Some(release) = find(root, &["profile", "release"]).and_then(Item::as_table) {
        let mut profiles = Table::from_iter([("release", Item::Table(Table::from_iter(release)))]);
        profiles.set_implicit(true);
        app["profile"] = profiles.into();
    }
    Ok(format!("{app}\n# This project stands alone, even inside another workspace's folder.\n[workspace]\n"))
}

/// A dependency as the workspace states it, with what the member adds.
fn merge(base: Value, member: &Item) -> Item {
    let mut merged = match base {
        Value::InlineTable(table) => table,
        version => InlineTable::from_iter([("version", version)]),
    };
    let additions = member.as_table_like().into_iter().flat_map(|table| table.iter());
    for (key, added) in additions.filter(|(key, _)| *key != "workspace") {
        match (merged.get_mut(key).and_then(Value::as_array_mut), added.as_value()) {
            (Some(features), Some(Value::Array(more))) => features.extend(more.iter().cloned()),
            (_, Some(added)) => drop(merged.insert(key, added.clone())),
            (_, None) => {}
        }
    }
    merged.get_mut("features").and_then(Value::as_array_mut).into_iter().for_each(Array::fmt);
    merged.fmt();
    let mut merged = merged.get("version").filter(|_| merged.len() == 1).cloned().unwrap_or_else(|| merged.into());
    merged.decor_mut().clear();
    value(merged)
}

fn inherits(item: &Item) -> bool {
    item.get("workspace").is_some()
}

fn find<'a>(manifest: &'a DocumentMut, keys: &[&str]) -> Option<&'a Item> {
    keys.iter().try_fold(manifest.as_item(), |item, key| item.get(key))
}

fn entries<'a>(manifest: &'a mut DocumentMut, section: &str) -> impl Iterator<Item = (String, &'a mut Item)> {
    let table = manifest.as_table_mut().get_mut(section).and_then(Item::as_table_mut);
    table.into_iter().flat_map(|table| table.iter_mut()).map(|(key, item)| (key.get().to_owned(), item))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOT: &str = r#"
[workspace.package]
edition = "2024"

[workspace.dependencies]
clap = { version = "4", features = ["derive"] }
eddyline = { path = "toolkit" }
log = "0.4"
memchr = "2"

[profile.dev]
debug = false

[profile.release]
lto = "fat"
"#;

    const MEMBER: &str = r#"[package]
name = "chat-server"
edition.workspace = true
default-run = "chat-server"

[dependencies]
clap = { workspace = true, features = ["env"] }
eddyline = { workspace = true, features = ["cli"] }
# A comment stays.
itoa = "1"
log.workspace = true

[dev-dependencies]
memchr = { workspace = true, features = ["std"] }

[lib]
name = "chat"

[lints]
workspace = true
"#;

    const ALONE: &str = r#"[package]
name = "my-den"
edition = "2024"
default-run = "my-den"

[dependencies]
clap = { version = "4", features = ["derive", "env"] }
eddyline = { git = "file:///repo", features = ["cli"] }
# A comment stays.
itoa = "1"
log = "0.4"

[dev-dependencies]
memchr = { version = "2", features = ["std"] }

[lib]
name = "my_den"

[profile.release]
lto = "fat"

# This project stands alone, even inside another workspace's folder.
[workspace]
"#;

    #[test]
    fn what_a_member_inherits_is_written_out() -> Result {
        let names = Renames::new("chat-server", Some("chat"), &[].into(), "my-den");
        let toolkit = Toolkit::Git("file:///repo".into());
        assert_eq!(standalone(MEMBER.parse()?, &ROOT.parse()?, &names, &toolkit)?, ALONE);
        Ok(())
    }
}
