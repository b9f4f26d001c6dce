// SPDX-License-Identifier: MIT
//! Compiles libkhprof into a static library, with the variables that the cc crate reads.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{cargo_variable, depend_on, read, Result};

struct Toolchain {
    target: String,
    host: String,
}

fn variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok().filter(|text| !text.trim().is_empty())
}

fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or(triple) {
        name if name.starts_with("arm") => "arm",
        name if name.starts_with("riscv64") => "riscv64",
        name => name,
    }
}

impl Toolchain {
    /// The most specific of CC_x86_64-unknown-linux-gnu, TARGET_CC, CC and the like.
    fn setting(&self, name: &str) -> Option<String> {
        let native = self.target == self.host;

        [
            format!("{name}_{}", self.target),
            format!("{name}_{}", self.target.replace('-', "_")),
            format!("{}_{name}", if native { "HOST" } else { "TARGET" }),
            name.to_owned(),
        ]
        .iter()
        .find_map(|name| variable(name))
    }

    /// What Debian calls `program`, "gcc" or "ar", for the target.
    fn usual_name(&self, program: &str) -> String {
        let machine = architecture(&self.target);
        let abi = self.target.rsplit('-').next().unwrap_or("gnu");

        if self.target == self.host {
            return program.replace("gcc", "cc");
        }
        match variable("CROSS_COMPILE") {
            Some(prefix) => prefix + program,
            None if machine == architecture(&self.host) && abi == "musl" => {
                program.replace("gcc", "musl-gcc")
            }
            None => format!("{machine}-linux-{abi}-{program}"),
        }
    }

    /// A tool can be several words, such as "ccache gcc".
    fn tool(&self, name: &str, program: &str) -> Vec<String> {
        let line = self.setting(name);

        words(&line.unwrap_or_else(|| self.usual_name(program)))
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn run(line: &[String], paths: &[PathBuf]) -> Result<()> {
    let program = &line[0];

    match Command::new(program).args(&line[1..]).args(paths).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} failed: {status}")),
        Err(cause) => Err(format!("cannot run {program}: {cause}; set CC and AR")),
    }
}

/// The rest of the line of a makefile that begins with `start`.
fn assignment(path: &Path, start: &str) -> Result<String> {
    read(path)?
        .replace("\\\n", " ")
        .lines()
        .find_map(|line| line.strip_prefix(start).map(str::to_owned))
        .ok_or_else(|| format!("{} has no line that begins {start}", path.display()))
}

/// The compiler and all its flags. It optimises in every profile: a span's cost is the point.
fn compiler(toolchain: &Toolchain, sources: &Path) -> Result<Vec<String>> {
    let version = cargo_variable("CARGO_PKG_VERSION")?;
    let flags = words(&assignment(&sources.join("build.mk"), "LIB_CFLAGS :=")?);
    let mut line = toolchain.tool("CC", "gcc");

    // This wrapper hides the system's headers, and the kernel's with them.
    if line
        .iter()
        .any(|word| word.ends_with("/musl-gcc") || word == "musl-gcc")
    {
        let machine = architecture(&toolchain.host);

        line.push(format!("-idirafter/usr/include/{machine}-linux-gnu"));
        line.push("-idirafter/usr/include".to_owned());
    }
    line.extend(words("-std=gnu11 -D_GNU_SOURCE -pthread -O2"));
    line.push(format!("-DKHPROF_VERSION=\"{version}\""));
    line.extend(flags.into_iter().filter(|flag| flag.starts_with('-')));
    if cargo_variable("DEBUG")? != "false" {
        line.push("-g".to_owned());
    }
    line.extend(words(&toolchain.setting("CFLAGS").unwrap_or_default()));
    // Rust's linker cannot read the C compiler's intermediate code.
    line.push("-fno-lto".to_owned());
    Ok(line)
}

fn files_in(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|cause| format!("cannot list {}: {cause}", directory.display()))?;

    paths.retain(|path| path.extension() == Some(extension.as_ref()));
    paths.sort();
    paths.iter().for_each(|path| depend_on(path));
    Ok(paths)
}

pub fn library(sources: &Path, out: &Path) -> Result<()> {
    let toolchain = Toolchain {
        target: cargo_variable("TARGET")?,
        host: cargo_variable("HOST")?,
    };
    let mut compiler = compiler(&toolchain, sources)?;
    let mut archiver = toolchain.tool("AR", "ar");
    let mut members = vec![out.join("libkhprof.a")];

    for directory in ["include", ".", "uapi"].map(|name| sources.join(name)) {
        files_in(&directory, "h")?;
        compiler.push(format!("-I{}", directory.display()));
    }
    compiler.extend(words("-c -o"));
    for folder in words(&assignment(&sources.join("build.mk"), "LIB_FOLDERS :=")?) {
        let directory = sources.join(&folder);

        files_in(&directory, "h")?;
        for source in files_in(&directory, "c")? {
            let name = source.file_stem().unwrap_or_default().to_string_lossy();
            let object = out.join(format!("{folder}-{name}.o"));

            run(&compiler, &[object.clone(), source])?;
            members.push(object);
        }
    }

    // An old archive would keep the objects of sources that are gone.
    let _ = fs::remove_file(&members[0]);
    archiver.push("rcs".to_owned());
    run(&archiver, &members)?;
    println!("cargo:rustc-link-search=native={}", out.display());
    println!("cargo:rustc-link-lib=static=khprof");
    Ok(())
}
