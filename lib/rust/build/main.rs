// SPDX-License-Identifier: MIT
//! Generates the predefined handles and the kernel figures and, for Linux, compiles the C library.

mod compile;
mod figures;
mod predefined;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

type Result<T> = std::result::Result<T, String>;

fn cargo_variable(name: &str) -> Result<String> {
    env::var(name).map_err(|cause| format!("{name}: {cause}"))
}

fn depend_on(path: &Path) {
    println!("cargo:rerun-if-changed={}", path.display());
}

fn read(path: &Path) -> Result<String> {
    depend_on(path);
    fs::read_to_string(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

/// Where git cannot make links, as on Windows, it checks one out as a file that holds the target.
fn public_headers(sources: &Path) -> PathBuf {
    let link = sources.join("include");

    fs::read_to_string(&link).map_or(link, |target| sources.join(target))
}

fn build() -> Result<()> {
    let sources = Path::new(&cargo_variable("CARGO_MANIFEST_DIR")?).join("c");
    let out = PathBuf::from(cargo_variable("OUT_DIR")?);

    figures::generate(&public_headers(&sources), &out)?;
    predefined::generate(&public_headers(&sources), &out)?;
    if cargo_variable("CARGO_CFG_TARGET_OS")? == "linux"
        && env::var_os("CARGO_FEATURE_NOOP").is_none()
    {
        compile::library(&sources, &out)?;
    }
    Ok(())
}

fn main() {
    if let Err(message) = build() {
        eprintln!("khprof: {message}");
        process::exit(1);
    }
}
