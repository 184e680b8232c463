set positional-arguments

[private]
default:
    @just --list --unsorted

# Run an example: `just run echo`, `just run chat-client`, `just run line --max-line 1KiB`
[no-cd, no-exit-message]
run app *flags:
    #!/bin/sh
    root={{ quote(justfile_directory()) }} app=${1%-server}; shift
    known=$(cd "$root/apps" && ls -d */src/main.rs */src/bin/* | sed -E 's,.*/bin/,,; s,/.*|(-server)?\.rs$,,' | sort)
    if ! echo "$known" | grep -qxF -- "$app"; then
        echo "error: there is no app named \"$app\"; there are: $(echo $known | sed 's/ /, /g')" >&2; exit 2
    fi
    case $app in *-client) ;; *) app=$app-server ;; esac
    exec cargo run --release --manifest-path "$root/Cargo.toml" --bin "$app" -- "$@"

# Start an example, play a short exchange that shows its pattern, and stop it: `just demo chat`
[no-exit-message]
demo app:
    @cargo run --quiet --package eddyline-demo -- "$1"

# Copy an example into a project of your own: `just new line ../my-server`
[no-cd, no-exit-message]
new template dir *flags:
    @cargo run --quiet --manifest-path {{ quote(justfile_directory() / "tools/new/Cargo.toml") }} -- "$@"

# Make a self-signed certificate for development, in certs/
cert *names:
    @cargo run --quiet --package eddyline --example cert -- "$@"

# Run the tests
test *args:
    cargo test --workspace "$@"

# Check formatting, lints, each feature set and the docs
check:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --all-features -- -D warnings
    for features in "" http websocket tls cli; do RUSTFLAGS="-D warnings" cargo check --package eddyline --target-dir target/features --features "$features" || exit; done
    RUSTDOCFLAGS="-D warnings" cargo doc --package eddyline --all-features --no-deps
    cargo fmt --manifest-path integration/bench/Cargo.toml --all --check
    cargo clippy --manifest-path integration/bench/Cargo.toml --all-targets -- -D warnings
    cargo fmt --manifest-path integration/fuzz/Cargo.toml --check
    cargo clippy --manifest-path integration/fuzz/Cargo.toml --no-default-features -- -D warnings

# Check the package, use from git, and a copy of each template: `just packaging`, `just packaging chat`
packaging *steps:
    @integration/packaging "$@"

# Fuzz each decoder for so many seconds: `just fuzz`, `just fuzz http 600`
fuzz target="all" seconds="180":
    @integration/fuzz/run "$@"

# Run the servers under faults, for so many seconds each: `just soak`, `just soak kv 20`, `just soak overload`
soak app="all" seconds="75":
    #!/bin/sh
    case $1 in all) tests=soak:: ;; overload) tests=overload:: ;; *) tests="--exact soak::$(echo "$1" | tr - _)" ;; esac
    export SOAK_SECONDS=$2
    run() { cargo test --workspace --test soak -- --ignored $tests "$@"; }
    listed=$(run --list) || exit
    case $listed in *": test"*) ;; *) echo "there is no soak named $1" >&2; exit 2 ;; esac
    run --nocapture --test-threads 1

# Test against real outside programs; integration/install-conformance-tools installs them
conformance *args:
    cargo test --workspace --features integration/conformance --test conformance "$@"

# Run the seeded simulation: a million seeds, or `just simulate 1 42` for one with its trace
simulate count="1000000" first="0":
    SIMULATE_COUNT=$1 SIMULATE_FIRST=$2 cargo test --quiet --package eddyline --lib --config profile.dev.package.eddyline.opt-level=3 simulation -- --nocapture

# Measure against the floor and the peers: `just bench`, `just bench lines`, `just bench --list`
bench *args:
    cargo run --quiet --release --manifest-path integration/bench/Cargo.toml --bin bench -- "$@"
