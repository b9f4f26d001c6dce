// SPDX-License-Identifier: MIT
//! Turns the list in khprof_figures.h into the struct `Kernel`.

use std::fs;
use std::path::Path;

use crate::{read, Result};

/// The size of `struct khprof_kernel`, in words. Those that no figure takes are reserved.
const WORDS: usize = 24;

/// The name is an entry's second argument, and the meaning is its second string.
fn member(entry: &str) -> Option<String> {
    let name = entry.split(',').nth(1)?.trim();
    let meaning = entry.split('"').nth(3)?;

    Some(format!("/// {meaning}.\npub {name}: Figure,\n"))
}

pub fn generate(include: &Path, out: &Path) -> Result<()> {
    let members: Vec<_> = read(&include.join("khprof_figures.h"))?
        .split("\n\tX(")
        .skip(1)
        .map(member)
        .collect::<Option<_>>()
        .ok_or("khprof_figures.h has a malformed entry")?;
    let (reserved, members) = (WORDS - members.len(), members.concat());
    let code = format!(
        "c_structs! {{\n/// What the kernel did to, and for, some tasks.\n\
         #[derive(Clone, Copy, Debug)]\npub struct Kernel = \"struct khprof_kernel\" {{\n\
         {members}reserved: [u64; {reserved}],\n}}\n}}\n"
    );

    fs::write(out.join("kernel.rs"), code)
        .map_err(|cause| format!("cannot write kernel.rs: {cause}"))
}
