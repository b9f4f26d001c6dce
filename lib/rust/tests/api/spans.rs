// SPDX-License-Identifier: MIT
//! Guards, however they are dropped, and contexts.

use std::cell::RefCell;
use std::time::Duration;
use std::{mem, panic, thread};

use khprof::*;

use crate::{calls, known, record, start, take_turn, value};

/// Sleeps for longer than NAP_NS, by any clock.
pub fn nap() {
    thread::sleep(Duration::from_millis(3));
}

pub const NAP_NS: u64 = 2_000_000;

/// Fails if a span is still open on this thread: the nap would be its self time.
pub fn assert_no_span_is_open(run: &Run) {
    let self_ns = || -> u64 {
        drop(Stage::TEARDOWN.span());
        let snapshot = run.snapshot().unwrap();
        let others = snapshot.stages().filter(|row| row.name() != "teardown");

        others.map(|row| known(row.self_ns)).sum()
    };
    let before = self_ns();

    nap();
    assert_eq!(self_ns(), before);
}

#[test]
#[should_panic(expected = "left")]
fn an_open_span_is_noticed() {
    let _turn = take_turn();
    let run = start();
    let _span = Stage::DECODE.span();

    assert_no_span_is_open(&run);
}

#[test]
fn next_ends_one_span_and_begins_another() {
    let snapshot = record(|| {
        let span = Stage::PREPROCESS.span().next(Stage::DECODE);

        assert!(span.is_recording());
        nap();
    });
    let [first, second] = ["preprocess", "decode"].map(|name| snapshot.stage(name).unwrap());

    assert_eq!((known(first.calls), known(second.calls)), (1, 1));
    assert_eq!(known(first.self_ns), known(first.total_ns));
    assert!(known(second.total_ns) >= NAP_NS);
}

#[test]
fn nested_spans_split_their_time() {
    let snapshot = record(|| {
        let _outer = Stage::PREPROCESS.span();
        let _inner = Stage::DECODE.span();
        nap();
    });
    let [outer, inner] = ["preprocess", "decode"].map(|name| snapshot.stage(name).unwrap());

    assert!(known(inner.total_ns) >= NAP_NS);
    assert_eq!(
        known(outer.self_ns) + known(inner.total_ns),
        known(outer.total_ns)
    );
}

#[test]
fn spans_dropped_out_of_order_leaked_or_unwound_count_once() {
    let _turn = take_turn();
    let run = start();

    let outer = Stage::PREPROCESS.span();
    let inner = Stage::DECODE.span();
    mem::forget(Stage::ENTROPY.span());
    drop(outer);
    drop(inner);
    let unwound = panic::catch_unwind(|| {
        let _span = Stage::REPORTING.span();
        panic::resume_unwind(Box::new(()));
    });

    assert!(unwound.is_err());
    assert_no_span_is_open(&run);
    for stage in ["preprocess", "decode", "entropy", "reporting"] {
        assert_eq!(calls(&run.snapshot().unwrap(), stage), 1, "{stage}");
    }
}

#[test]
fn guards_from_outside_the_run_do_nothing() {
    let _turn = take_turn();
    let before_any = Stage::DECODE.span();
    let first = start();
    let job = Job::begin(1);
    let visit = job.enter();
    let suspended = Stage::DECODE.span().suspend();
    let span = Stage::DECODE.span();
    let context = Context::capture();
    let timed = Counter::ML_SCORE_NS.span();

    assert!(span.is_recording() && !before_any.is_recording());
    drop(first);
    let second = start();
    context.scope(nap);
    drop((before_any, suspended, span, timed, visit));

    let snapshot = second.snapshot().unwrap();
    assert_eq!(snapshot.stages().count(), 0);
    assert_eq!(value(&snapshot, "ml-score-ns"), 0);
}

#[test]
fn a_thread_can_exit_with_a_span_in_its_local_storage() {
    thread_local!(static KEPT: RefCell<Option<Span>> = RefCell::default());
    let keep = || KEPT.with(|kept| *kept.borrow_mut() = Some(Stage::DECODE.span()));
    let snapshot = record(|| thread::spawn(keep).join().unwrap());

    assert_eq!(calls(&snapshot, "decode"), 1);
}

#[test]
fn each_kind_of_span_is_filed_as_such() {
    let snapshot = record(|| {
        drop(Stage::DECODE.span());
        (0..2).for_each(|_| drop(Stage::DECODE.blocked_span()));
        (0..4).for_each(|_| drop(Stage::DECODE.serial_span()));
        (0..8).for_each(|_| drop(Stage::DECODE.blocked_serial_span()));
        Stage::DECODE.add_bytes(77);
    });
    let row = snapshot.stage("decode").unwrap();
    let figures = [row.calls, row.blocked_calls, row.serial_calls, row.bytes];

    assert_eq!(figures.map(known), [15, 10, 12, 77]);
}

#[test]
fn a_counter_span_ends_on_any_thread() {
    let snapshot = record(|| {
        let timed = Counter::ML_SCORE_NS.span();

        nap();
        thread::spawn(move || drop(timed)).join().unwrap();
    });

    assert!(value(&snapshot, "ml-score-ns") >= NAP_NS);
}

#[test]
fn a_suspended_span_resumes_elsewhere_or_ends_when_dropped() {
    let snapshot = record(|| {
        let resumed = Stage::DECODE.span().suspend();
        let dropped = Stage::ENTROPY.span().suspend();

        nap();
        thread::spawn(|| drop(resumed.resume())).join().unwrap();
        drop(dropped);
    });

    for stage in ["decode", "entropy"] {
        assert_eq!(calls(&snapshot, stage), 1);
        assert!(known(snapshot.stage(stage).unwrap().suspended_ns) >= NAP_NS);
    }
}

#[test]
fn a_context_carries_stage_job_and_origin() {
    let snapshot = record(|| {
        let job = Job::begin(1);
        let context = {
            let _visit = job.enter();
            let _origin = Origin::Retried.enter();
            let _span = Stage::DECODE.span();

            Context::capture()
        };
        let work = move || {
            context.scope(|| {
                assert_eq!(Origin::current(), Origin::Retried);
                Counter::INPUT_UNITS.add(1);
                nap();
            });
            assert_eq!(Origin::current(), Origin::Root);
            Counter::INPUT_UNITS.add(10);
        };

        assert_eq!(Origin::current(), Origin::Root);
        (0..2).for_each(|_| thread::spawn(work).join().unwrap());
        assert_eq!(value(&job.end().unwrap(), "input-units"), 2);
    });

    assert_eq!(calls(&snapshot, "decode"), 1);
    assert!(known(snapshot.stage("decode").unwrap().self_ns) >= 2 * NAP_NS);
}

#[test]
fn setting_an_origin_gives_the_one_before() {
    record(|| {
        let origins = [
            Origin::Decoded,
            Origin::Derived,
            Origin::Retried,
            Origin::Root,
        ];
        let before = origins.map(Origin::set);

        assert_eq!(before[0], Origin::Root);
        assert_eq!(before[1..], origins[..3]);
    });
}

#[test]
fn a_scope_lasts_to_the_end_of_its_block() {
    static STAGE: Named<Stage> = Stage::named("by-static");
    let snapshot = record(|| {
        for _ in 0..2 {
            scope!("by-name");
            scope!(STAGE);
            scope!(Stage::DECODE);
            nap();
        }
    });

    for stage in ["by-name", "by-static", "decode"] {
        assert_eq!(calls(&snapshot, stage), 2);
        assert!(known(snapshot.stage(stage).unwrap().total_ns) >= 2 * NAP_NS);
    }
}
