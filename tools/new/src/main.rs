//! Copies an example server into a project of its own. The whole project is made in memory first, so a
//! refusal leaves nothing behind.

mod destination;
mod manifest;
mod name;
mod renames;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use destination::Destination;
use manifest::Toolkit;
use renames::Renames;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A project's files, by their paths inside it.
type Files = BTreeMap<String, Vec<u8>>;

/// Copies an example server into a project of its own.
#[derive(Parser)]
#[command(name = "new")]
struct Args {
    /// A folder of apps/, such as line
    template: String,

    /// Where the project goes: a folder that is new or empty
    dir: PathBuf,

    /// The name of the package and its server (default: the folder's)
    #[arg(long)]
    name: Option<String>,

    /// Depend on the toolkit in this git repository, instead of this checkout
    #[arg(long, value_name = "URL", value_parser = git_url)]
    git: Option<String>,

    /// Depend on the toolkit in this folder, such as an unpacked package
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result {
    let checkout = checkout()?;
    let apps = checkout.join("apps");
    let mut files = template::read(&apps, &args.template)?;
    let destination = Destination::vacant(&args.dir)?;
    if destination.path().starts_with(&apps) {
        return Err("every folder in apps/ must belong to this workspace; choose one outside it".into());
    }
    let name = name::choose(&args.name.unwrap_or_else(|| destination.folder_name()))?;
    let toolkit = match args.git {
        Some(url) => Toolkit::Git(url),
        None => Toolkit::at(&args.path.unwrap_or_else(|| checkout.join("toolkit")))?,
    };

    let app = manifest::parse(&files.remove("Cargo.toml").unwrap_or_default())?;
    let workspace = manifest::parse(&template::read_file(&checkout.join("Cargo.toml"))?)?;
    let renames = Renames::new(manifest::package(&app)?, manifest::library(&app), &files, &name);
    let mut files = renames.apply_to_all(files);
    files.insert("Cargo.toml".into(), manifest::standalone(app, &workspace, &renames, &toolkit)?.into());
    files.insert(".gitignore".into(), "/target/\n".into());
    // Cargo keeps the locked versions that the project needs, and drops the rest at its first build.
    for shared in ["Cargo.lock", "rustfmt.toml"] {
        files.insert(shared.into(), template::read_file(&checkout.join(shared))?);
    }
    destination.fill(&files)?;

    // New names move imports and line breaks. The project is just as sound where rustfmt is not installed.
    let _ = cargo().arg("fmt").current_dir(destination.path()).output();
    println!("made {name} from the {} template, in {}", args.template, destination.path().display());
    println!("in that folder, `cargo run` starts it and `cargo test` tests it");
    Ok(())
}

fn checkout() -> Result<PathBuf> {
    // Cargo does not rebuild a checkout that was moved, so what it says now counts for more than what it said then.
    let run_by_cargo = std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == env!("CARGO_PKG_NAME"));
    let package = std::env::var_os("CARGO_MANIFEST_DIR").filter(|_| run_by_cargo);
    let checkout = Path::new(&package.unwrap_or(env!("CARGO_MANIFEST_DIR").into())).join("../..");
    Ok(checkout.canonicalize().map_err(cannot("find", &checkout))?)
}

fn git_url(text: &str) -> std::result::Result<String, &'static str> {
    let hint = "cargo needs a scheme, as in https://HOST/PATH, ssh://git@HOST/PATH or file:///PATH";
    text.contains("://").then(|| text.to_owned()).ok_or(hint)
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

fn cannot(verb: &str, path: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("cannot {verb} {}: {error}", path.display())
}
