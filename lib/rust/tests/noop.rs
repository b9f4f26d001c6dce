// SPDX-License-Identifier: MIT
//! The build that records nothing, which is also the one off Linux.
#![cfg(any(not(target_os = "linux"), feature = "noop"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::ErrorKind;

use khprof::*;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new(System);
static PARSE: Named<Stage> = Stage::named("parse");

#[test]
fn a_run_succeeds_and_has_no_figures() {
    let run = Options::new().timeline(true).start().unwrap();
    let job = Job::begin(1);

    run.identify("version", "1").unwrap();
    run.transition(State::Scanning).unwrap();
    {
        let _visit = job.enter();
        let span = PARSE.span().suspend().resume();

        assert!(!PARSE.labelled_span([("tenant", "blue")]).is_recording());
        Counter::define("rows", Unit::Count).unwrap().add(1);
        assert_eq!(Context::capture().scope(|| 7), 7);
        assert!(!enabled() && !span.is_recording());
    }
    assert_eq!(job.end().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(run.snapshot().unwrap_err().kind(), ErrorKind::Unsupported);
    run.finish(Status::Completed).unwrap();
}

#[test]
fn a_session_starts_and_has_no_figures() {
    let error = Session::start().unwrap().finish().unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn verbosity_is_kept() {
    set_verbosity(2);
    assert_eq!(verbosity(), 2);
}

#[test]
fn blocks_have_no_tag() {
    struct Exact;

    unsafe impl GlobalAlloc for Exact {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            assert_eq!(layout, Layout::new::<u64>());
            System.alloc(layout)
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            assert_eq!(layout, Layout::new::<u64>());
            System.dealloc(block, layout);
        }
    }
    let (heap, layout) = (Allocator::new(Exact), Layout::new::<u64>());

    unsafe { heap.dealloc(heap.alloc(layout), layout) }
}
