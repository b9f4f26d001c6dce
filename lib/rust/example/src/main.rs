// SPDX-License-Identifier: MIT
//! Usage: khprof-example DIRECTORY
//!
//! A scanner in the shape of KeyHog's: a rayon pool looks for tokens in the directory's files,
//! and tokio tasks verify them. Run it under `khprof-dump record`, or set KHPROF_OUTPUT.

mod planted;
mod scan;
mod verify;

use std::alloc::System;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use khprof::{Allocator, Detail, Job, Options, Stage, State, Status};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new(System);

fn walk(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let _span = Stage::SOURCE_WALK.serial_span();
    let mut files = Vec::new();

    for entry in fs::read_dir(directory)? {
        let entry = entry?;

        if entry.file_type()?.is_file() {
            files.push(entry.path());
        }
    }
    Ok(files)
}

/// An early return drops the run, which ends it as failed.
fn profile(directory: &Path) -> Result<(), Box<dyn Error>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build()?;
    let run = Options::new().detail(Detail::Io).start()?;

    // The run covers threads from before its start, and these from after it.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_time()
        .build()?;
    run.identify("source_kind", "filesystem")?;
    planted::page_in();

    run.transition(State::Acquiring)?;
    let files = walk(directory)?;

    let request = Job::begin(1);
    let visit = request.enter();
    run.transition(State::Scanning)?;
    let tokens = scan::all(&pool, &files)?;
    run.transition(State::Verifying)?;
    let live = runtime.block_on(verify::all(&tokens))?;
    drop(visit);

    println!("{} tokens, {live} live", tokens.len());
    if let Ok(numbers) = request.end() {
        let bytes = numbers.metric("input-bytes");
        let bytes = bytes.and_then(|row| row.value.get()).unwrap_or(0);

        println!("the request scanned {bytes} bytes");
    }
    Ok(run.finish(Status::Completed)?)
}

fn main() {
    let directory = env::args_os().nth(1).map(PathBuf::from).unwrap_or_else(|| {
        eprintln!("usage: khprof-example DIRECTORY");
        process::exit(2)
    });

    if let Err(cause) = profile(&directory) {
        eprintln!("khprof-example: cannot scan {directory:?}: {cause}");
        process::exit(1);
    }
}
