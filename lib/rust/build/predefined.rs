// SPDX-License-Identifier: MIT
//! Turns the table in khprof_predefined.h into constants.

use std::fs;
use std::path::Path;

use crate::{read, Result};

/// The table's macro, the handle's type, and the family whose ids it takes.
const KINDS: [(&str, &str, &str); 9] = [
    ("STAGE", "Stage", "METRIC"),
    ("COUNTER", "Counter", "METRIC"),
    ("GAUGE", "Gauge", "METRIC"),
    ("DISTRIBUTION", "Distribution", "METRIC"),
    ("INDEXED", "IndexedCounter", "INDEXED"),
    ("QUEUE", "Queue", "QUEUE"),
    ("CACHE", "Cache", "CACHE"),
    ("EVENT", "Event", "EVENT"),
    ("ANNOTATION", "Annotation", "ANNOTATION"),
];

struct Row<'a> {
    number: u32,
    symbol: &'a str,
    name: &'a str,
}

fn parse_row(text: &str) -> Option<Row<'_>> {
    let mut arguments = text.split_once(')')?.0.split(',').map(str::trim);

    Some(Row {
        number: arguments.next()?.parse().ok()?,
        symbol: arguments.next()?,
        name: arguments.next()?.trim_matches('"'),
    })
}

fn rows<'a>(table: &'a str, kind: &str) -> Result<Vec<Row<'a>>> {
    table
        .split(&format!("\nKHPROF_PREDEFINED_{kind}("))
        .skip(1)
        .map(parse_row)
        .collect::<Option<_>>()
        .ok_or_else(|| format!("khprof_predefined.h has a malformed {kind} row"))
}

fn first_id(header: &str, family: &str) -> Result<u32> {
    let prefix = format!("KHPROF_FIRST_{family}_ID = ");

    header
        .lines()
        .find_map(|line| line.trim().strip_prefix(&prefix))
        .and_then(|value| value.trim_end_matches(',').parse().ok())
        .ok_or_else(|| format!("khprof.h does not define KHPROF_FIRST_{family}_ID"))
}

fn constants(handle: &str, rows: &[Row], first_id: u32) -> String {
    let mut items = Vec::new();
    let mut list = Vec::new();

    for row in rows {
        let (id, symbol, name) = (first_id + row.number, row.symbol, row.name);

        items.push(format!(
            "/// `{name}`\npub const {symbol}: Self = Self({id});\n"
        ));
        list.push(format!("(\"{name}\", Self::{symbol}),\n"));
    }
    let (items, list) = (items.concat(), list.concat());

    format!(
        "impl {handle} {{\n{items}/// Every predefined one, with its name.\n\
         pub const PREDEFINED: &'static [(&'static str, Self)] = &[\n{list}];\n}}\n"
    )
}

pub fn generate(include: &Path, out: &Path) -> Result<()> {
    let header = read(&include.join("khprof.h"))?;
    let table = read(&include.join("khprof_predefined.h"))?;
    let mut code = constants("RetryCause", &rows(&table, "RETRY")?, 0);

    for (kind, handle, family) in KINDS {
        code += &constants(handle, &rows(&table, kind)?, first_id(&header, family)?);
    }
    fs::write(out.join("predefined.rs"), code)
        .map_err(|cause| format!("cannot write predefined.rs: {cause}"))
}
