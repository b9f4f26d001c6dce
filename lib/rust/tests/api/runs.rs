// SPDX-License-Identifier: MIT
//! Runs, names, metrics, jobs and snapshots.

use std::io::ErrorKind;
use std::{env, fs, process, thread};

use khprof::*;

use crate::{calls, known, record, start, take_turn, value};

const EALREADY: i32 = 114;
const ENAMETOOLONG: i32 = 36;

#[test]
fn what_should_cross_threads_can() {
    fn shared<T: Send + Sync>() {}
    fn copied<T: Send + Sync + Copy>() {}

    shared::<(Run, Job, Snapshot, Suspended, CounterSpan, Named<Stage>)>();
    shared::<Instrumented<std::future::Ready<()>>>();
    copied::<(Context, Stage, Counter, Queue, Options)>();
}

#[test]
fn one_run_goes_at_a_time_and_dropping_ends_it() {
    let _turn = take_turn();
    let run = start();

    assert!(enabled());
    assert_eq!(Run::start().unwrap_err().raw_os_error(), Some(EALREADY));
    drop(run);
    assert!(!enabled());
    start().finish(Status::Completed).unwrap();
    assert!(!enabled());
}

fn allows_perf() -> bool {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let paranoid = read("/proc/sys/kernel/perf_event_paranoid")
        .trim()
        .parse::<i32>();

    matches!(paranoid, Ok(level) if level <= 2) && read("/proc/self/status").contains("Seccomp:\t0")
}

#[test]
fn options_reach_the_library() {
    let _turn = take_turn();
    let options = Options::new().mode(Mode::Module).mode(Mode::Userspace);
    let cpu_ns = |options: Options| {
        let run = options.start().unwrap();

        drop(Stage::DECODE.span());
        let snapshot = run.snapshot().unwrap();
        assert_eq!(snapshot.run().mode(), Mode::Userspace);
        snapshot.stage("decode").unwrap().kernel.cpu_ns.get()
    };

    assert!(cpu_ns(options.thread_cpu_clock(true)).is_some());
    assert!(cpu_ns(options.thread_cpu_clock(true).thread_cpu_clock(false)).is_none());
    assert!(cpu_ns(options.perf_events(true)).is_some() || !allows_perf());
    assert!(cpu_ns(options.perf_events(true).perf_events(false)).is_none());
    for refused in [options.max_events(u32::MAX), options.max_spans(u32::MAX)] {
        assert_eq!(refused.start().unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn bad_identity_is_refused() {
    let _turn = take_turn();
    let run = start();
    let error = |key, text: &str| run.identify(key, text).unwrap_err();

    run.identify("version", &"v".repeat(255)).unwrap();
    assert_eq!(
        error("a", &"v".repeat(256)).raw_os_error(),
        Some(ENAMETOOLONG)
    );
    assert_eq!(error("a\0b", "v").kind(), ErrorKind::InvalidInput);
    assert_eq!(error("a", "v\0").kind(), ErrorKind::InvalidInput);
}

#[test]
fn verbosity_is_what_was_set() {
    let _turn = take_turn();

    set_verbosity(2);
    assert_eq!(verbosity(), 2);
}

#[test]
fn predefined_handles_are_the_librarys() {
    macro_rules! check {
        ($($type:ident $count:literal),*) => {$(
            assert_eq!($type::PREDEFINED.len(), $count);
            for (name, handle) in $type::PREDEFINED {
                assert_eq!($type::define(name).unwrap(), *handle);
            }
        )*};
    }
    macro_rules! check_metrics {
        ($($type:ident $count:literal),*) => {$(
            assert_eq!($type::PREDEFINED.len(), $count);
            for (name, handle) in $type::PREDEFINED {
                let units = [Unit::Count, Unit::Bytes, Unit::Nanoseconds, Unit::Milliseconds];
                let found = units.iter().find_map(|unit| $type::define(name, *unit).ok());

                assert_eq!(found, Some(*handle));
            }
        )*};
    }

    check!(Stage 34, Queue 6, Cache 5, Event 8, Annotation 8);
    check_metrics!(Counter 78, Gauge 10, Distribution 5, IndexedCounter 2);
}

#[test]
fn a_bad_name_is_refused_and_never_shortened() {
    static WITH_NUL: Named<Stage> = Stage::named("decode\0r");
    let longest = "é".repeat(NAME_MAX / 2);
    let error = |name: &str| Stage::define(name).unwrap_err();

    assert_eq!(error("").kind(), ErrorKind::InvalidInput);
    assert_eq!(error("decode\0r").kind(), ErrorKind::InvalidInput);
    assert_eq!(
        error(&format!("{longest}x")).raw_os_error(),
        Some(ENAMETOOLONG)
    );
    let taken = Gauge::define("input-bytes", Unit::Bytes).unwrap_err();
    assert_eq!(taken.kind(), ErrorKind::AlreadyExists);

    let snapshot = record(|| {
        drop(WITH_NUL.span());
        drop(Stage::define(&longest).unwrap().span());
    });
    let names: Vec<_> = snapshot.stages().map(StageStats::name).collect();
    assert_eq!(names, [longest.as_str()]);
    assert!(snapshot.stage(&format!("{longest}x")).is_none());
}

#[test]
fn a_static_counter_is_exact_from_threads_that_race_to_define_it() {
    static RACED: Named<Counter> = Counter::named("raced", Unit::Bytes);
    let snapshot = record(|| {
        thread::scope(|threads| {
            for _ in 0..8 {
                threads.spawn(|| (0..1_000_000).for_each(|_| RACED.add(3)));
            }
        })
    });
    let row = snapshot.metric("raced").unwrap();

    assert_eq!((row.kind(), row.unit()), (Kind::Counter, Unit::Bytes));
    assert_eq!(known(row.value), 24_000_000);
}

#[test]
fn gauges_and_distributions_keep_their_figures() {
    let snapshot = record(|| {
        for number in [9, 1000, 4] {
            Gauge::GPU_RESIDENT_BYTES.set(number);
            Distribution::NETWORK_LATENCY_NS.observe(number);
        }
    });
    let find = |kind| snapshot.metrics().find(|row| row.kind() == kind).unwrap();
    let gauge = snapshot.metric("gpu-resident-bytes").unwrap();
    let spread = find(Kind::Distribution);

    assert_eq!(gauge.kind(), Kind::Gauge);
    assert_eq!((known(gauge.value), known(gauge.spread.max)), (4, 1000));
    assert_eq!(spread.name(), "network-latency-ns");
    assert_eq!(spread.unit(), Unit::Nanoseconds);
    assert_eq!((known(spread.count), known(spread.value)), (3, 1013));
    assert_eq!(known(spread.spread.min), 4);
}

#[test]
fn sampling_takes_its_three_numbers_in_order() {
    let (first, every, limit) = (2, 10, 5);
    let policy = Sampling {
        first,
        every,
        limit,
    };
    let emitted = |calls| (0..calls).filter(|_| Event::GPU_FAULT.emit_sampled(0, policy));

    record(|| {
        assert_eq!(emitted(2).count(), 2);
        assert_eq!(emitted(20).count(), 2);
        assert_eq!(emitted(1000).count(), 1);
    });
}

#[test]
fn a_job_gets_only_what_is_done_in_it() {
    let snapshot = record(|| {
        let job = Job::begin(7);

        Counter::INPUT_UNITS.add(1);
        {
            let _visit = job.enter();
            let _span = Stage::DECODE.span();
            Counter::INPUT_UNITS.add(20);
        }
        Counter::INPUT_UNITS.add(300);

        let numbers = job.end().unwrap();
        assert_eq!(value(&numbers, "input-units"), 20);
        assert_eq!(calls(&numbers, "decode"), 1);
    });

    assert_eq!(value(&snapshot, "input-units"), 321);
}

#[test]
fn a_job_has_its_name_in_a_saved_snapshot() {
    let path = env::temp_dir().join(format!("named-{}.khprof", process::id()));
    let snapshot = record(|| {
        Job::begin(1).name("src/main.rs");
        Job::begin(2).name(&"é".repeat(200));
    });

    snapshot.save(&path).unwrap();
    let saved = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
    std::fs::remove_file(path).unwrap();
    assert!(saved.contains("src/main.rs"));
    assert!(saved.contains(&"é".repeat(127)) && !saved.contains(&"é".repeat(128)));
}

#[test]
fn dropping_a_job_makes_room_for_the_next() {
    record(|| {
        (0..2000).for_each(|id| drop(Job::begin(id)));
        Job::begin(2000).end().unwrap();
    });
}

#[test]
fn a_job_from_before_the_run_is_not_found() {
    let _turn = take_turn();
    let job = Job::begin(1);
    let _run = start();

    drop(job.enter());
    assert_eq!(job.end().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn snapshots_outlive_the_run_subtract_and_save() {
    let _turn = take_turn();
    let run = start();
    let [before, after] = [5, 7].map(|amount| {
        Counter::INPUT_BYTES.add(amount);
        run.snapshot().unwrap()
    });
    let path = env::temp_dir().join(format!("snapshot-{}.khprof", process::id()));

    drop(run);
    assert_eq!(value(&after.since(&before).unwrap(), "input-bytes"), 7);
    assert_eq!(
        before.since(&after).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    assert_eq!(
        after.save(path.join("x")).unwrap_err().kind(),
        ErrorKind::NotFound
    );
    after.save(&path).unwrap();
    assert!(fs::metadata(&path).unwrap().len() > 0);
    fs::remove_file(path).unwrap();
}

#[test]
fn finishing_returns_what_it_saves() {
    let _turn = take_turn();
    let [path, copy] = ["output", "last"]
        .map(|name| env::temp_dir().join(format!("{name}-{}.khprof", process::id())));
    let run = Options::new().mode(Mode::Userspace).output(&path);
    let run = run.start().unwrap();

    Counter::INPUT_BYTES.add(5);
    let last = run.finish_with_snapshot(Status::Completed).unwrap();

    assert!(!enabled());
    assert_eq!(value(&last, "input-bytes"), 5);
    last.save(&copy).unwrap();
    assert_eq!(fs::read(&path).unwrap(), fs::read(&copy).unwrap());
    fs::remove_file(path).and(fs::remove_file(copy)).unwrap();
}

#[test]
fn sessions_use_the_programs_run_or_end_their_own() {
    let session = || {
        let session = Session::start().unwrap();

        Counter::INPUT_UNITS.add(2);
        assert_eq!(value(&session.finish().unwrap(), "input-units"), 2);
    };
    let snapshot = record(|| (0..2).for_each(|_| session()));
    let _turn = take_turn();

    assert_eq!(value(&snapshot, "input-units"), 4);
    session();
    assert!(!enabled());
    drop(Session::start().unwrap());
    assert!(!enabled());
}
