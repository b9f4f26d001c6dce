// SPDX-License-Identifier: MIT
//! Scanning on a rayon pool. A context carries the caller's stage and job to the workers.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use khprof::{
    Annotation, Context, Counter, Distribution, Gauge, IndexedCounter, Named, Origin, Queue, Route,
    Stage, Unit,
};

use crate::planted;

const MARKER: &[u8] = b"token=";
const TOKEN_BYTES: usize = 8;

static THROTTLE: Named<Stage> = Stage::named("throttle");
static FILE_SIZE: Named<Distribution> = Distribution::named("file-size", Unit::Bytes);
static TOKENS: Named<Counter> = Counter::named("tokens", Unit::Count);

/// This has no span: its read belongs to the stage of the context.
fn is_program(file: &mut File) -> io::Result<bool> {
    let mut magic = [0; 4];
    let length = file.read(&mut magic)?;

    file.rewind()?;
    Ok(&magic[..length] == b"\x7fELF")
}

fn read(mut file: File) -> io::Result<Vec<u8>> {
    let _span = Stage::SOURCE_READ.span();
    let mut text = Vec::new();
    let mut block = [0; 4096];

    loop {
        match file.read(&mut block)? {
            0 => break,
            length => text.extend_from_slice(&block[..length]),
        }
    }
    Stage::SOURCE_READ.add_bytes(text.len() as u64);
    Counter::INPUT_BYTES.add(text.len() as u64);
    Counter::INPUT_UNITS.add(1);
    Gauge::RETAINED_BUFFER_BYTES.set(text.len() as u64);
    FILE_SIZE.observe(text.len() as u64);
    Ok(text)
}

fn decode(text: &[u8]) -> Vec<u8> {
    let _origin = Origin::Decoded.enter();
    let _span = Stage::DECODE.span();
    let _timed = Counter::DECODE_EXTRACT_NS.span();

    Annotation::DECODE_DEPTH.record(1);
    IndexedCounter::DECODER_SUBCHUNKS_EMITTED.add(2, 1);
    text.to_ascii_lowercase()
}

fn find_tokens(text: &[u8]) -> Vec<Vec<u8>> {
    let _span = Stage::HOT_PATTERNS.span();

    text.windows(MARKER.len() + TOKEN_BYTES)
        .filter_map(|window| window.strip_prefix(MARKER))
        .inspect(|_| TOKENS.add(1))
        .map(<[u8]>::to_vec)
        .collect()
}

fn one(path: &Path) -> io::Result<Vec<Vec<u8>>> {
    let mut file = File::open(path)?;

    if is_program(&mut file)? {
        return Ok(Vec::new());
    }
    let text = read(file)?;
    {
        let _span = Stage::PREPROCESS.span();
        planted::faults(16);
    }
    {
        let _span = THROTTLE.span();
        planted::sleeps(3);
    }
    Ok(find_tokens(&decode(&text)))
}

pub fn all(pool: &rayon::ThreadPool, files: &[PathBuf]) -> io::Result<Vec<Vec<u8>>> {
    let _span = Stage::BACKEND_DISPATCH.span();
    let context = Context::capture();
    let (sender, results) = mpsc::channel();
    let mut tokens = Vec::new();

    pool.in_place_scope(|workers| {
        for (number, path) in (0..).zip(files) {
            let sender = sender.clone();

            Queue::SCANNER_WORK.enqueue(number);
            workers.spawn(move |_| {
                let _entered = context.enter();

                Queue::SCANNER_WORK.dequeue(number);
                Queue::RESULT_MERGE.enqueue_untimed();
                let _ = sender.send(one(path));
            });
        }
        drop(sender);

        let _waiting = Stage::SCANNER_QUEUE_WAIT.blocked_span();
        results.iter().try_for_each(|found| {
            Queue::RESULT_MERGE.dequeue_untimed();
            found.map(|found| tokens.extend(found))
        })
    })?;
    Route {
        workload: "files",
        requested: "auto",
        selected: "gpu",
        completed: "cpu",
        recovered_from: Some("gpu"),
    }
    .record();
    Ok(tokens)
}
