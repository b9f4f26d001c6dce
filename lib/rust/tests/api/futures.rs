// SPDX-License-Identifier: MIT
//! Instrumented futures, polled by hand.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};
use std::{mem, panic, thread};

use khprof::*;

use crate::spans::{assert_no_span_is_open, nap, NAP_NS};
use crate::{calls, known, record, start, take_turn, value};

struct Nobody;

impl Wake for Nobody {
    fn wake(self: Arc<Self>) {}
}

/// Returns whether the future is ready.
fn poll(future: &mut (impl Future + Unpin)) -> bool {
    let waker = Waker::from(Arc::new(Nobody));
    let mut context = task::Context::from_waker(&waker);

    Pin::new(future).poll(&mut context).is_ready()
}

fn poll_elsewhere(future: &mut (impl Future + Unpin + Send)) -> bool {
    thread::scope(|threads| threads.spawn(|| poll(future)).join().unwrap())
}

/// Pending this many times. Adds 1 to input-units for each poll, and 100 when it is dropped.
struct Steps(u32);

impl Future for Steps {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context) -> Poll<()> {
        let left = self.0.saturating_sub(1);

        Counter::INPUT_UNITS.add(1);
        match mem::replace(&mut self.0, left) {
            0 => Poll::Ready(()),
            _ => Poll::Pending,
        }
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        Counter::INPUT_UNITS.add(100);
    }
}

/// What `work` adds to input-units in the job that its future was made in.
fn units_in_job<F>(make: impl FnOnce() -> F, work: impl FnOnce(F)) -> u64 {
    let job = Job::begin(1);
    let visit = job.enter();
    let future = make();

    drop(visit);
    work(future);
    Counter::INPUT_UNITS.add(10_000);
    value(&job.end().unwrap(), "input-units")
}

#[test]
fn polls_on_many_threads_are_one_call_in_the_job_of_its_creation() {
    let snapshot = record(|| {
        let make = || Box::pin(Stage::DECODE.instrument(async { (Steps(2).await, nap()) }));
        let units = units_in_job(make, |mut future| {
            assert!(!poll_elsewhere(&mut future));
            nap();
            assert!(!poll(&mut future));
            assert!(poll_elsewhere(&mut future));
        });

        assert_eq!(units, 103);
    });
    let row = snapshot.stage("decode").unwrap();

    assert_eq!(known(row.calls), 1);
    assert!(known(row.suspended_ns) >= NAP_NS && known(row.self_ns) >= NAP_NS);
}

#[test]
fn a_suspended_span_goes_on_as_a_future() {
    let snapshot = record(|| {
        let span = Stage::DECODE.span().suspend();
        let mut future = Box::pin(span.instrument(async { (Steps(1).await, nap()) }));

        assert!(!poll(&mut future));
        assert!(poll_elsewhere(&mut future));
    });
    let row = snapshot.stage("decode").unwrap();

    assert_eq!(known(row.calls), 1);
    assert!(known(row.self_ns) >= NAP_NS);
}

#[test]
fn futures_overlap_and_nest_on_one_thread() {
    let _turn = take_turn();
    let run = start();
    let mut first = Stage::DECODE.instrument(Stage::ENTROPY.instrument(Steps(1)));
    let mut second = Stage::DECODE.instrument(Steps(1));

    assert!(!poll(&mut first) && !poll(&mut second));
    assert_no_span_is_open(&run);
    assert!(poll(&mut first) && poll(&mut second));
    assert_no_span_is_open(&run);

    let snapshot = run.snapshot().unwrap();
    assert_eq!(
        (calls(&snapshot, "decode"), calls(&snapshot, "entropy")),
        (2, 1)
    );
}

#[test]
fn cancelling_ends_the_span_after_the_destructors() {
    let snapshot = record(|| {
        let make = || Stage::DECODE.instrument(Steps(9));

        assert_eq!(units_in_job(make, |mut it| assert!(!poll(&mut it))), 101);
        drop(Stage::ENTROPY.instrument(Steps(9)));
    });

    assert_eq!(
        (calls(&snapshot, "decode"), calls(&snapshot, "entropy")),
        (1, 0)
    );
    assert_eq!(value(&snapshot, "input-units"), 10_201);
}

#[test]
fn a_context_alone_adds_no_call() {
    let snapshot = record(|| {
        let make = || {
            let _span = Stage::DECODE.span();
            Context::capture().instrument(Steps(1))
        };
        let work = |mut it: Instrumented<_>| assert!(!poll_elsewhere(&mut it) && poll(&mut it));

        assert_eq!(units_in_job(make, work), 102);
    });

    assert_eq!(calls(&snapshot, "decode"), 1);
}

#[test]
fn the_context_can_be_replaced() {
    record(|| {
        let future = Stage::DECODE.instrument(Steps(9));
        let make = || future.with_context(Context::capture());

        assert_eq!(units_in_job(make, |mut it| assert!(!poll(&mut it))), 101);
    });
}

#[test]
fn a_future_from_before_the_run_begins_its_span_in_it() {
    let _turn = take_turn();
    let mut futures = [(); 3].map(|()| Stage::DECODE.instrument(Steps(2)));

    assert!(!poll(&mut futures[0]));
    let earlier = start();
    assert!(!poll(&mut futures[1]));
    drop(earlier);

    let run = start();
    for future in &mut futures {
        while !poll(future) {}
    }
    assert_eq!(calls(&run.snapshot().unwrap(), "decode"), 3);
    assert_no_span_is_open(&run);
}

#[test]
fn a_panic_ends_the_span() {
    let _turn = take_turn();
    let run = start();
    let mut future = Box::pin(Stage::DECODE.instrument(async {
        Steps(1).await;
        panic::resume_unwind(Box::new(()))
    }));

    assert!(!poll(&mut future));
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(|| poll(&mut future))).is_err());
    drop(future);
    assert_eq!(calls(&run.snapshot().unwrap(), "decode"), 1);
    assert_no_span_is_open(&run);
}
