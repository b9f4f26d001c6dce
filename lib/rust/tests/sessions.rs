// SPDX-License-Identifier: MIT
//! Tests that run in parallel and take no turns, as a user's would.
#![cfg(all(target_os = "linux", not(feature = "noop")))]

use std::sync::Barrier;
use std::thread;

use khprof::{Counter, Distribution, Session, Snapshot, Stage};

fn scan(files: u64) {
    let _span = Stage::SOURCE_READ.span();

    for _ in 0..files {
        let _span = Stage::DECODE.span();

        Counter::INPUT_UNITS.add(1);
        Distribution::FS_READ_LATENCY_NS.observe(files);
        thread::yield_now();
    }
}

fn calls(figures: &Snapshot, stage: &str) -> Option<u64> {
    figures.stage(stage)?.calls.get()
}

#[track_caller]
fn assert_one_scan(figures: &Snapshot, files: u64) {
    let latency = figures.metric("fs-read-latency-ns").unwrap();
    let units = figures.metric("input-units").unwrap();
    let children = figures.spans().filter(|span| span.parent.get() == Some(1));

    for figure in [
        units.value,
        latency.count,
        latency.spread.min,
        latency.spread.max,
    ] {
        assert_eq!(figure.get(), Some(files));
    }
    assert_eq!(calls(figures, "source-read"), Some(1));
    assert_eq!(calls(figures, "decode"), Some(files));
    assert_eq!(figures.spans().count() as u64, 1 + files);
    assert_eq!(children.count() as u64, files);
}

#[test]
fn sessions_that_are_all_open_at_once_stay_apart() {
    let barrier = &Barrier::new(8);

    thread::scope(|threads| {
        for files in 1..=8 {
            threads.spawn(move || {
                let session = Session::start();

                barrier.wait();
                scan(files * 100);
                barrier.wait();
                assert_one_scan(&session.unwrap().finish().unwrap(), files * 100);
            });
        }
    });
}

#[test]
fn sessions_come_and_go() {
    for files in 1..50 {
        let session = Session::start().unwrap();

        scan(files);
        assert_one_scan(&session.finish().unwrap(), files);
    }
}

#[test]
fn another_thread_counts_only_in_the_sessions_context() {
    let session = Session::start().unwrap();
    let context = session.context();
    let work = move || {
        scan(7);
        context.scope(|| scan(3));
    };

    thread::spawn(work).join().unwrap();
    assert_one_scan(&session.finish().unwrap(), 3);
}

#[test]
fn sessions_end_out_of_order() {
    let first = Session::start().unwrap();
    scan(1);
    let second = Session::start().unwrap();

    assert_one_scan(&first.finish().unwrap(), 1);
    scan(2);
    assert_one_scan(&second.finish().unwrap(), 2);
}

#[test]
fn guards_dropped_out_of_order_lose_no_call() {
    let first = Session::start().unwrap();
    let second = Session::start().unwrap();
    let (in_first, in_second) = (first.context().enter(), second.context().enter());

    drop(in_first);
    let outer = Stage::PREPROCESS.span();
    let inner = Stage::DECODE.span();
    drop(outer);
    drop(inner);
    drop(in_second);
    let late = Stage::REPORTING.span();
    let figures = second.finish().unwrap();
    drop(late);

    for stage in ["preprocess", "decode", "reporting"] {
        assert_eq!(calls(&figures, stage), Some(1), "{stage}");
    }
    assert!(first.finish().unwrap().spans().next().is_none());
}
