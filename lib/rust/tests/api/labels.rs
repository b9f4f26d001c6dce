// SPDX-License-Identifier: MIT
//! Labels, and the choice of what is measured.

use std::io::ErrorKind;
use std::{env, fs, process};

use khprof::*;

use crate::{calls, take_turn};

fn record_with(options: Options, work: impl FnOnce()) -> Snapshot {
    let _turn = take_turn();
    let run = options.mode(Mode::Userspace).start().unwrap();

    work();
    run.snapshot().unwrap()
}

/// The saved form of a run that records `tenant` and `route`, which holds each label's text.
fn saved(name: &str, work: impl FnOnce()) -> String {
    let path = env::temp_dir().join(format!("{name}-{}.khprof", process::id()));
    let options = Options::new().label_keys(&["tenant", "route"]);

    record_with(options, work).save(&path).unwrap();
    let bytes = fs::read(&path).unwrap();
    fs::remove_file(path).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn only_the_named_keys_are_recorded() {
    let labels = [("token", "s3cret"), ("tenant", "blue"), ("route", "/scan")];
    let file = saved("named", || drop(Stage::DECODE.labelled_span(labels)));

    assert!(file.contains("blue") && file.contains("/scan"));
    assert!(!file.contains("s3cret") && !file.contains("(overflow)"));
}

#[test]
fn a_value_with_a_nul_overflows_and_is_never_shortened() {
    let labels = [("tenant", "blue\0ish")];
    let file = saved("nul", || drop(Stage::DECODE.labelled_span(labels)));

    assert!(file.contains("(overflow)") && !file.contains("blue"));
}

#[test]
fn bad_keys_are_refused() {
    let _turn = take_turn();
    let long = "k".repeat(NAME_MAX + 1);

    for keys in [&["a,b"][..], &["a\0"], &[&long], &["a"; 9]] {
        let error = Options::new().label_keys(keys).start().unwrap_err();

        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn only_what_is_chosen_is_measured() {
    let times = |measure| {
        let options = Options::new().measure(measure);
        let snapshot = record_with(options, || drop(Stage::DECODE.span()));
        let stage = snapshot.stage("decode").unwrap();

        assert_eq!(calls(&snapshot, "decode"), 1);
        [stage.total_ns, stage.kernel.cpu_ns].map(|figure| figure.get().is_some())
    };

    assert_eq!(times(Measure::CALLS), [false, false]);
    assert_eq!(times(Measure::WALL_TIME | Measure::HEAP), [true, false]);
    assert_eq!(times(Measure::CPU_TIME), [false, true]);
    assert_eq!(times(Measure::ALL), [true, true]);
}
