// SPDX-License-Identifier: MIT
//! The crate over the real library, in userspace mode.
#![cfg(all(target_os = "linux", not(feature = "noop")))]

mod allocator;
mod futures;
mod labels;
mod rows;
mod runs;
mod spans;

use std::sync::{Mutex, MutexGuard, PoisonError};

use khprof::{Figure, Mode, Options, Run, Snapshot};

/// A process has one run at a time, and it covers every thread. So tests that read a whole
/// run take turns. Those in ../sessions.rs need not.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());

    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start() -> Run {
    Options::new().mode(Mode::Userspace).start().unwrap()
}

/// The figures of a run that does `work`.
fn record(work: impl FnOnce()) -> Snapshot {
    let _turn = take_turn();
    let run = start();

    work();
    run.snapshot().unwrap()
}

#[track_caller]
fn known(figure: Figure) -> u64 {
    figure.get().unwrap()
}

fn calls(snapshot: &Snapshot, stage: &str) -> u64 {
    snapshot.stage(stage).map_or(0, |row| known(row.calls))
}

fn value(snapshot: &Snapshot, metric: &str) -> u64 {
    snapshot.metric(metric).map_or(0, |row| known(row.value))
}
