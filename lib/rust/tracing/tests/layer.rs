// SPDX-License-Identifier: MIT
//! The layer under one global subscriber, with a session for each test.
#![cfg(target_os = "linux")]

use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Once};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use khprof::{Session, Snapshot, StageStats};
use tracing::{info_span, Instrument};
use tracing_subscriber::prelude::*;

/// A nap is longer than this, by any clock.
const NAP_NS: u64 = 2_000_000;

fn nap() {
    thread::sleep(Duration::from_millis(3));
}

fn record(work: impl FnOnce()) -> Snapshot {
    static SUBSCRIBE: Once = Once::new();

    SUBSCRIBE.call_once(|| {
        tracing_subscriber::registry()
            .with(khprof_tracing::layer())
            .init()
    });
    let session = Session::start().unwrap();

    work();
    session.finish().unwrap()
}

#[track_caller]
fn one_call<'a>(figures: &'a Snapshot, stage: &str) -> &'a StageStats {
    let row = figures.stage(stage).unwrap();

    assert_eq!(row.calls.get(), Some(1));
    row
}

/// Naps at each poll, and is ready at the last of so many.
struct Polls(u32);

impl Future for Polls {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        info_span!("step").in_scope(nap);
        self.0 -= 1;
        match self.0 {
            0 => Poll::Ready(()),
            _ => Poll::Pending,
        }
    }
}

fn poll(future: &mut (impl Future + Unpin)) -> bool {
    struct Nobody;

    impl Wake for Nobody {
        fn wake(self: Arc<Self>) {}
    }
    let waker = Waker::from(Arc::new(Nobody));

    Pin::new(future)
        .poll(&mut Context::from_waker(&waker))
        .is_ready()
}

#[test]
fn a_future_polled_four_times_on_four_threads_is_one_call() {
    let figures = record(|| {
        let mut future = Polls(4).instrument(info_span!("fetch"));

        for last in [false, false, false, true] {
            let ready = thread::scope(|threads| threads.spawn(|| poll(&mut future)).join());

            assert_eq!(ready.unwrap(), last);
            nap();
        }
    });
    let fetch = figures
        .spans()
        .find(|span| span.stage() == "fetch")
        .unwrap();
    let steps = figures
        .spans()
        .filter(|span| span.parent.get() == Some(fetch.id));
    let suspended_ns = fetch.suspended_ns.get().unwrap();

    one_call(&figures, "fetch");
    assert_eq!(steps.count(), 4);
    assert!(suspended_ns >= 3 * NAP_NS);
    assert!(fetch.duration_ns.get().unwrap() - suspended_ns >= 4 * NAP_NS);
}

#[test]
fn a_cancelled_future_is_a_call_and_one_never_polled_is_none() {
    let figures = record(|| {
        assert!(!poll(&mut Polls(2).instrument(info_span!("cancelled"))));
        drop(info_span!("idle"));
    });

    one_call(&figures, "cancelled");
    assert!(figures.stage("idle").is_none());
}

#[test]
fn threads_that_enter_one_span_at_once_share_its_call() {
    let figures = record(|| {
        let span = info_span!("batch");
        let _entered = span.enter();

        span.in_scope(nap);
        thread::scope(|threads| threads.spawn(|| span.in_scope(nap)).join().unwrap());
    });

    assert!(one_call(&figures, "batch").self_ns.get().unwrap() >= 3 * NAP_NS);
}

#[test]
fn a_span_goes_on_after_the_one_around_it_has_exited() {
    let figures = record(|| {
        let outer = info_span!("outer").entered();
        let inner = info_span!(parent: None, "inner").entered();

        drop(outer);
        nap();
        inner.exit().in_scope(nap);
    });

    one_call(&figures, "outer");
    assert!(one_call(&figures, "inner").self_ns.get().unwrap() >= 2 * NAP_NS);
}
