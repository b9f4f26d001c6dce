// SPDX-License-Identifier: MIT
//! What a program needs of a snapshot to print a report of its own.

use std::thread;

use khprof::*;

use crate::{known, record, take_turn};

fn only<T>(mut rows: impl Iterator<Item = T>) -> T {
    let first = rows.next().unwrap();

    assert!(rows.next().is_none());
    first
}

#[test]
fn a_finished_run_has_its_status_states_and_identity() {
    let _turn = take_turn();

    for status in [Status::Completed, Status::Failed] {
        let run = crate::start();
        let states = [
            State::Created,
            State::Acquiring,
            State::Scanning,
            State::Resolving,
            State::Verifying,
            State::Reporting,
        ];

        run.identify("version", "1.2").unwrap();
        for state in &states[1..] {
            run.transition(*state).unwrap();
        }
        let live = run.snapshot().unwrap();
        assert_eq!(live.summary().status(), None);
        assert_eq!(live.summary().state(), State::Reporting);

        let last = run.finish_with_snapshot(status).unwrap();
        let version = only(last.identity().filter(|row| row.key() == "version"));
        assert_eq!(last.summary().status(), Some(status));
        assert!(last.states().map(|row| row.state()).eq(states));
        assert!(last.state_totals().map(|row| row.state()).eq(states));
        assert_eq!(version.value(), "1.2");
    }
}

#[test]
fn the_timeline_has_spans_links_and_their_job() {
    let _turn = take_turn();
    let options = Options::new().mode(Mode::Userspace).timeline(true);
    let run = options.start().unwrap();
    let job = Job::begin(7);

    {
        let _visit = job.enter();
        let _outer = Stage::PREPROCESS.serial_span();
        let _origin = Origin::Decoded.enter();
        let _inner = Stage::DECODE.blocked_span();

        Counter::INPUT_UNITS.add(3);
        Queue::SCANNER_WORK.enqueue(41);
        Queue::SCANNER_WORK.enqueue(42);
        Queue::SCANNER_WORK.dequeue(41);
    }
    let last = run.finish_with_snapshot(Status::Completed).unwrap();
    let spans: Vec<_> = last
        .spans()
        .map(|row| (row.stage(), row.parent.get(), known(row.job), row.origin()))
        .collect();
    let kinds = last.spans().map(|row| (row.is_serial(), row.is_blocked()));
    let (link, queue, job) = (only(last.links()), only(last.queues()), only(last.jobs()));
    let counter = only(last.job_counters());

    assert_eq!(spans[0], ("preprocess".into(), None, 7, Origin::Root));
    assert_eq!(spans[1], ("decode".into(), Some(1), 7, Origin::Decoded));
    assert!(kinds.eq([(true, false), (false, true)]));
    assert_eq!((link.queue(), link.item), (queue.name(), 41));
    assert_eq!([queue.depth, queue.high_water].map(known), [1, 2]);
    assert_eq!(only(last.queue_buckets()).count, 1);
    assert_eq!(last.stage_buckets().count(), 2);
    assert_eq!((job.id, job.is_open()), (7, true));
    assert_eq!((&*counter.name(), known(counter.value)), ("input-units", 3));
    assert!(last.job_stages().map(|row| known(row.calls)).eq([1, 1]));
}

#[test]
fn events_and_routes_have_rows_and_totals() {
    let snapshot = record(|| {
        Annotation::DECODE_DEPTH.record(9);
        for recovered_from in [None, Some("gpu")] {
            let route = Route {
                workload: "text",
                requested: "auto",
                selected: "simd",
                completed: "cpu",
                recovered_from,
            };

            route.record();
        }
    });
    let note = only(snapshot.events().filter(|row| row.is_annotation()));
    let total = only(snapshot.event_totals().filter(|row| row.is_annotation()));
    let routes: Vec<_> = snapshot.routes().collect();
    let route = routes[1];
    let backend = only(snapshot.backends().filter(|row| row.name() == "cpu"));

    assert_eq!((&*note.name(), note.value), ("decode-depth", 9));
    assert_eq!((total.name(), known(total.count)), (note.name(), 1));
    assert_eq!([route.workload(), route.requested()], ["text", "auto"]);
    assert_eq!([route.selected(), route.completed()], ["simd", "cpu"]);
    assert_eq!(route.recovered_from().unwrap(), "gpu");
    assert_eq!(routes[0].recovered_from(), None);
    assert_eq!([backend.batches, backend.recovered].map(known), [2, 1]);
}

#[test]
fn caches_retries_slots_buckets_and_gaps_have_their_counts() {
    let snapshot = record(|| {
        Cache::VERIFIER_RESULT.hit();
        (0..2).for_each(|_| Cache::VERIFIER_RESULT.miss());
        RetryCause::LOCKED.record();
        IndexedCounter::DECODER_ELAPSED_NS.add(15, 8);
        IndexedCounter::DECODER_ELAPSED_NS.add(16, 8);
        Distribution::NETWORK_LATENCY_NS.observe(17);
        let outer = Stage::PREPROCESS.span();
        std::mem::forget(Stage::DECODE.span());
        drop(outer);
    });
    let (cache, retry) = (only(snapshot.caches()), only(snapshot.retries()));
    let indexed = only(snapshot.indexed_counters());
    let bucket = only(snapshot.metric_buckets());
    let owner = snapshot.metrics().nth(bucket.owner as usize).unwrap();
    let gap = only(
        snapshot
            .gaps()
            .filter(|row| row.what() == "unbalanced-spans"),
    );

    assert_eq!([cache.hits, cache.misses].map(known), [1, 2]);
    assert_eq!((&*retry.cause(), known(retry.attempts)), ("locked", 1));
    assert_eq!([indexed.slot[15], indexed.out_of_range].map(known), [8, 1]);
    assert_eq!(indexed.unit(), Unit::Nanoseconds);
    assert_eq!((bucket.low, bucket.high, bucket.count), (16, 17, 1));
    assert_eq!(owner.name(), "network-latency-ns");
    assert_eq!(known(gap.count), 1);
}

#[test]
fn a_worker_is_a_thread_that_had_spans() {
    let snapshot = record(|| {
        let work = || {
            let _span = Stage::DECODE.span();
            let _wait = Stage::SCANNER_QUEUE_WAIT.blocked_span();
            crate::spans::nap();
        };
        let worker = thread::Builder::new().name("worker".into()).spawn(work);

        worker.unwrap().join().unwrap();
    });
    let worker = only(snapshot.workers());
    let total_ns = |name| known(snapshot.stage(name).unwrap().total_ns);

    assert!(snapshot.tasks().count() > 1);
    assert_eq!((&*worker.name(), known(worker.span_calls)), ("worker", 1));
    assert_eq!(known(worker.blocked_ns), total_ns("scanner-queue-wait"));
    assert_eq!(
        known(worker.busy_ns) + known(worker.blocked_ns),
        total_ns("decode")
    );
}
