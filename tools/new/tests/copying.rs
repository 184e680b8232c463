//! The command, up to where cargo can read what it made. `just packaging` builds and tests the copies.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::assert::Assert;
use assert_cmd::{Command, cargo_bin_cmd};
use tempfile::tempdir;

fn checkout() -> PathBuf {
    Path::new("../..").canonicalize().unwrap()
}

fn new(from: impl AsRef<Path>, args: &[&str]) -> Assert {
    cargo_bin_cmd!("new").current_dir(from).args(args).assert()
}

#[track_caller]
fn refused(from: impl AsRef<Path>, args: &[&str], cause: &str) {
    let said = String::from_utf8(new(from, args).code(1).stdout("").get_output().stderr.clone()).unwrap();
    assert!(said.contains(cause) && said.lines().count() == 1, "{said}");
}

/// What cargo makes of a project, as JSON.
#[track_caller]
fn metadata(project: impl AsRef<Path>) -> String {
    let args = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let read = Command::new(env!("CARGO")).args(args).current_dir(project).assert().success().stderr("");
    String::from_utf8(read.get_output().stdout.clone()).unwrap()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn every_template_comes_with_its_tests_and_readme_and_keeps_no_old_name() {
    for app in fs::read_dir(checkout().join("apps")).unwrap() {
        let (folder, app) = (tempdir().unwrap(), app.unwrap().file_name().into_string().unwrap());
        new(&folder, &[&app, "den"]).success();
        let project = folder.path().join("den");
        assert!(metadata(&project).contains(r#""kind":["bin"],"crate_types":["bin"],"name":"den""#), "{app}");
        assert_eq!(fs::read(project.join("Cargo.lock")).unwrap(), fs::read(checkout().join("Cargo.lock")).unwrap());
        fs::remove_file(project.join("Cargo.lock")).unwrap();

        let named =
            |path: &PathBuf| format!("{}\n{}", path.display(), String::from_utf8_lossy(&fs::read(path).unwrap()));
        let all: String = files(&project).iter().map(named).collect();
        for wanted in ["EmbeddedChannel", "ServerProcess::start", "assert_cmd::", ".gitignore", "[profile.release]"] {
            assert!(all.contains(wanted), "{app} lacks {wanted}");
        }
        for old in [format!("{app}-server"), format!("{app}-client"), "workspace = true".to_owned()] {
            assert!(!all.contains(&old), "{app} keeps {old}");
        }
        let readme = fs::read_to_string(project.join("README.md")).unwrap();
        assert!(readme.starts_with("# den\n"), "{app}");
        for link in readme.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(project.join(link).exists(), "{app} links to {link}");
        }
    }
}

#[test]
fn the_name_comes_from_the_folder_however_that_is_written() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("Empty")).unwrap();
    for (from, args, project, name) in [
        ("", &["line", "new parents/My Server.v2/"][..], "new parents/My Server.v2", "my-server-v2"),
        ("Empty", &["line-server", "."], "Empty", "empty"),
        ("Empty", &["apps/line/", "../missing/../snake_case"], "snake_case", "snake_case"),
        ("", &["line", "2048", "--name", "game"], "2048", "game"),
    ] {
        new(folder.path().join(from), args).success();
        assert!(metadata(folder.path().join(project)).contains(&format!(r#"[{{"name":"{name}","#)), "{args:?}");
    }
    assert!(!folder.path().join("missing").exists());
}

#[test]
fn the_toolkit_is_this_checkouts_unless_a_git_url_is_given() {
    let folder = tempdir().unwrap();
    new(&folder, &["echo", "near"]).success();
    assert!(metadata(folder.path().join("near")).contains(&format!(r#""path":"{}/toolkit""#, checkout().display())));
    let url = format!("file://{}/repo", folder.path().display());
    new(&folder, &["echo", "far", "--git", &url]).success();
    assert!(metadata(folder.path().join("far")).contains(&format!(r#""source":"git+{url}""#)));
    new(&folder, &["echo", "bad", "--git", "../repo"]).code(2);
}

#[test]
fn a_project_inside_a_workspaces_folder_stands_alone_and_changes_nothing_there() {
    let (folder, manifest) = (tempdir().unwrap(), "[workspace]\nresolver = \"3\"\n");
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    cargo_bin_cmd!("new").current_dir(&folder).env("TMPDIR", folder.path()).args(["kv", "mine"]).assert().success();
    metadata(folder.path().join("mine"));
    assert_eq!(fs::read_to_string(folder.path().join("Cargo.toml")).unwrap(), manifest);
}

#[test]
fn a_refusal_is_one_line_and_leaves_nothing() {
    let folder = tempdir().unwrap();
    refused(&folder, &["smtp", "a/b"], "there are: chat, echo, heartbeat, ");
    refused(&folder, &["../toolkit", "a/b"], "there is no template");
    refused(&folder, &["echo", "a/b", "--path", "."], "does not hold the package eddyline");
    for name in ["1st", "fn", "test", "build", "eddyline", "assert-cmd", "сервер", "+", "_"] {
        refused(&folder, &["echo", &format!("a/{name}")], &format!("cannot call a project \"{name}\""));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    // With a name that is refused anyway, so that a fault here cannot damage the checkout.
    refused(checkout(), &["echo", "toolkit/../apps/1st"], "choose one outside it");
}

#[test]
fn nothing_is_overwritten() {
    let folder = tempdir().unwrap();
    let kept = folder.path().join("full/.hidden");
    fs::create_dir(folder.path().join("full")).and_then(|()| fs::write(&kept, "mine")).unwrap();
    std::os::unix::fs::symlink("full", folder.path().join("link")).unwrap();
    for dir in ["full", "link", "missing/../full/"] {
        refused(&folder, &["echo", dir], "full is not empty");
    }
    refused(&folder, &["echo", "full/.hidden"], "Not a directory");
    assert_eq!(fs::read_to_string(&kept).unwrap(), "mine");
    assert_eq!(files(&folder.path().join("full")), [kept]);
}
