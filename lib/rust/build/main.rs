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
    fs::read_to_string(path).map_err(|cause| {
        let path = path.display();
        format!("cannot read {path}: {cause}; the crate needs the whole khprof source tree")
    })
}

fn build() -> Result<()> {
    let top = Path::new(&cargo_variable("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(cargo_variable("OUT_DIR")?);

    figures::generate(&top.join("lib/include"), &out)?;
    predefined::generate(&top.join("lib/include"), &out)?;
    if cargo_variable("CARGO_CFG_TARGET_OS")? == "linux"
        && env::var_os("CARGO_FEATURE_NOOP").is_none()
    {
        compile::library(&top, &out)?;
    }
    Ok(())
}

fn main() {
    if let Err(message) = build() {
        eprintln!("khprof: {message}");
        process::exit(1);
    }
}
