//! `just demo`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use assert_cmd::assert::Assert;
use integration::{binary, run_to_end};
use predicates::prelude::*;
use predicates::str::{contains, ends_with};

use crate::command_line::SERVERS;

fn path_of(name: &str) -> PathBuf {
    binary(name).get_program().into()
}

fn demo(app: &str, binaries: &Path) -> Assert {
    run_to_end("demo", &[app, "--binaries", binaries.to_str().unwrap()])
}

#[test]
fn every_server_has_a_demo_that_passes() {
    for server in SERVERS {
        let played = demo(server, path_of(server).parent().unwrap()).success();
        played.stdout(contains(format!("$ {server}")).and(contains("\nann < ")).and(ends_with(" has stopped\n")));
    }
}

#[test]
fn an_unknown_app_gets_a_list_with_every_folder_of_apps() {
    let mut refusal = run_to_end("demo", &["smtp"]).code(1);
    for app in fs::read_dir("../apps").unwrap() {
        refusal = refusal.stderr(contains(format!(" {}", app.unwrap().file_name().display())));
    }
}

#[test]
fn a_wrong_reply_fails_the_demo() {
    let folder = tempfile::tempdir().unwrap();
    symlink(path_of("echo-server"), folder.path().join("kv-server")).unwrap();
    demo("kv", folder.path()).code(1).stderr(contains(r#"ann expected "+OK\r\n" and got "SET river Wye\r\n""#));
}
