// SPDX-License-Identifier: MIT
//! The set-up in one line. It takes the process's run and subscriber, so it has a program to itself.
#![cfg(target_os = "linux")]

use std::io::ErrorKind;

#[test]
fn one_line_records_every_span_and_works_once() {
    let run = khprof_tracing::init().unwrap();

    (0..3).for_each(|_| tracing::info_span!("parse").in_scope(|| ()));
    let last = run.finish_with_snapshot(khprof::Status::Completed).unwrap();

    assert_eq!(last.stage("parse").unwrap().calls.get(), Some(3));
    assert!(!last.gaps().any(|gap| gap.what().ends_with("-spans")));
    assert_eq!(
        khprof_tracing::init().unwrap_err().kind(),
        ErrorKind::AlreadyExists
    );
    assert!(!khprof::enabled());
}
