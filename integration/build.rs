//! Joins the tutorial's samples into the program that its reader ends up with, for `tests/tutorial.rs`.

use std::path::Path;
use std::{env, fs};

const TUTORIAL: &str = "../docs/tutorial.md";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={TUTORIAL}");
    let page = fs::read_to_string(TUTORIAL)?;
    let program: String = page.split("```").filter_map(|block| block.strip_prefix("rust\n")).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("tutorial.rs"), program)?)
}
