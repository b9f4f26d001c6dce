// SPDX-License-Identifier: MIT
//! Turns the lists in khprof_figures.h into the struct `Kernel`.

use std::fs;
use std::path::Path;

use crate::{read, Result};

/// The size of `struct khprof_kernel`, in words. Those that no figure takes are reserved.
const WORDS: usize = 24;

/// The members for one list. In its entries, `position` arguments come before the name, and as
/// many strings before the meaning.
fn members(list: &str, position: usize) -> Option<Vec<String>> {
    let member = |entry: &str| {
        let name = entry.split(',').nth(position)?.trim();
        let meaning = entry.split('"').nth(2 * position + 1)?;

        Some(format!("/// {meaning}.\npub {name}: Figure,\n"))
    };

    list.split("\n\tX(").skip(1).map(member).collect()
}

pub fn generate(include: &Path, out: &Path) -> Result<()> {
    let (members, stock) = read(&include.join("khprof_figures.h"))?
        .split_once("#define KHPROF_STOCK_FIGURES")
        .and_then(|(first, second)| members(first, 1).zip(members(second, 0)))
        .ok_or("khprof_figures.h has a malformed entry")?;
    let reserved = WORDS - members.len() - stock.len();
    let (members, stock) = (members.concat(), stock.concat());
    let code = format!(
        "c_structs! {{\n/// What the kernel did to, and for, some tasks.\n\
         #[derive(Clone, Copy, Debug)]\npub struct Kernel = \"struct khprof_kernel\" {{\n\
         {members}reserved: [u64; {reserved}],\n{stock}}}\n}}\n"
    );

    fs::write(out.join("kernel.rs"), code)
        .map_err(|cause| format!("cannot write kernel.rs: {cause}"))
}
