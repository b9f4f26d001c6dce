// SPDX-License-Identifier: MIT
//! The C interface, and what stands in for it where there is no C library.
//!
//! A function that takes no pointer is safe with any arguments, on any thread and at any time:
//! the library checks every handle. Calls to those carry no SAFETY comment.

use std::ffi::CString;
use std::io;
use std::os::raw::{c_char, c_int, c_uint, c_void};
use std::path::Path;
#[cfg(not(all(target_os = "linux", not(feature = "noop"))))]
use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{
    rows, Annotation, Cache, Counter, Distribution, Event, Gauge, IndexedCounter, MetricStats,
    Queue, RetryCause, RunStats, Stage, StageStats, Unit, NAME_MAX,
};

pub const REQUIRE_MODULE: u32 = 1 << 0;
pub const NO_MODULE: u32 = 1 << 1;
pub const THREAD_CPU_CLOCK: u32 = 1 << 2;
pub const TIMELINE: u32 = 1 << 3;
pub const HARDWARE_COUNTERS: u32 = 1 << 4;
pub const STAGE_LOG: u32 = 1 << 5;
pub const ALLOW_EXPERIMENTS: u32 = 1 << 6;
pub const PERF_EVENTS: u32 = 1 << 7;
pub const SPAN_BLOCKED: c_uint = 1 << 0;
pub const SPAN_SERIAL: c_uint = 1 << 1;
pub const JOB_NAME_MAX: usize = 255;
pub const NO_ITEM: u64 = u64::MAX;
pub const UNKNOWN: u64 = u64::MAX;

c_structs! {
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Options = "struct khprof_options" {
        pub size: u32,
        pub flags: u32,
        pub detail: u32,
        pub max_tasks: u32,
        pub max_events: u32,
        pub max_spans: u32,
        /// An address, so that options can cross threads. It is set only for the call.
        pub label_keys: usize,
        pub measure: u32,
        pub reserved: u32,
        /// An address, as `label_keys` is.
        pub output: usize,
    }

    pub struct Label = "struct khprof_label" { pub key: Text, pub value: Text, }

    #[derive(Clone, Copy, Debug, Default)]
    pub struct Span = "struct khprof_span" { pub opaque: [u64; 2], }

    #[derive(Clone, Copy, Debug, Default)]
    pub struct Suspended = "struct khprof_suspended" { opaque: [u64; 8], }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Context = "struct khprof_context" { opaque: [u64; 4], }

    #[derive(Clone, Copy, Debug, Default)]
    pub struct Job = "khprof_job_t" { opaque: u64, }

    #[derive(Clone, Copy, Debug, Default)]
    pub struct Visit = "struct khprof_job_visit" { opaque: u64, }
}

pub type Run = *mut c_void;
pub type Snapshot = *mut c_void;
type Text = *const c_char;

/// Declares C functions, each with what it gives in a build that records nothing.
macro_rules! functions {
    ($(fn $name:ident($($type:ty),*) $(-> $result:ty = $stand_in:expr)?;)*) => {
        #[cfg(all(target_os = "linux", not(feature = "noop")))]
        extern "C" {
            static khprof_epoch: AtomicU32;
            $(pub fn $name($(_: $type),*) $(-> $result)?;)*
        }
        $(
            #[cfg(not(all(target_os = "linux", not(feature = "noop"))))]
            #[inline]
            pub unsafe fn $name($(_: $type),*) $(-> $result)? { $($stand_in)? }
        )*
    };
}

functions! {
    fn khprof_stage_define(Text) -> Stage = Stage(0);
    fn khprof_counter_define(Text, Unit) -> Counter = Counter(0);
    fn khprof_gauge_define(Text, Unit) -> Gauge = Gauge(0);
    fn khprof_distribution_define(Text, Unit) -> Distribution = Distribution(0);
    fn khprof_indexed_define(Text, Unit) -> IndexedCounter = IndexedCounter(0);
    fn khprof_queue_define(Text) -> Queue = Queue(0);
    fn khprof_cache_define(Text) -> Cache = Cache(0);
    fn khprof_event_define(Text) -> Event = Event(0);
    fn khprof_annotation_define(Text) -> Annotation = Annotation(0);

    fn khprof_start(&Options, &mut Run) -> c_int = 0;
    fn khprof_identify(Run, Text, Text) -> c_int = 0;
    fn khprof_transition(Run, c_uint) -> c_int = 0;
    fn khprof_finish(Run, c_uint) -> c_int = 0;
    fn khprof_finish_with_snapshot(Run, c_uint, &mut Snapshot) -> c_int = 0;
    fn khprof_verbosity() -> c_uint = VERBOSITY.load(Relaxed);

    fn khprof_call_span_begin(Stage) -> Span = Span::default();
    fn khprof_call_span_end(Span);
    fn khprof_call_span_next(Span, Stage) -> Span = Span::default();
    fn khprof_call_span_begin_as(Stage, c_uint) -> Span = Span::default();
    fn khprof_call_span_begin_labelled(Stage, c_uint, *const Label, usize) -> Span = Span::default();
    fn khprof_call_span_begin_counter(Counter) -> Span = Span::default();
    fn khprof_call_span_suspend(Span) -> Suspended = Suspended::default();
    fn khprof_call_span_resume(&Suspended) -> Span = Span::default();
    fn khprof_call_context_capture() -> Context = Context::default();
    fn khprof_call_context_enter(&Context) -> Span = Span::default();
    fn khprof_call_set_origin(c_uint) -> c_uint = 0;

    fn khprof_call_add_bytes(Stage, u64);
    fn khprof_call_add(Counter, u64);
    fn khprof_call_add_indexed(IndexedCounter, u32, u64);
    fn khprof_call_set(Gauge, u64);
    fn khprof_call_observe(Distribution, u64);
    fn khprof_call_enqueue(Queue, u64);
    fn khprof_call_dequeue(Queue, u64);
    fn khprof_call_set_depth(Queue, u64);
    fn khprof_call_cache_hit(Cache);
    fn khprof_call_cache_miss(Cache);
    fn khprof_call_retry(RetryCause);
    fn khprof_call_emit(Event, u64);
    fn khprof_call_annotate(Annotation, u64);
    fn khprof_call_emit_sampled(Event, u64, u64, u64, u64) -> c_int = 0;
    fn khprof_call_route_batch(Text, Text, Text, Text, Text);
    fn khprof_call_note_alloc(usize) -> u32 = 0;
    fn khprof_call_note_free(u32, usize);

    fn khprof_snapshot_take(Run, &mut Snapshot) -> c_int = 0;
    fn khprof_snapshot_subtract(Snapshot, Snapshot, &mut Snapshot) -> c_int = 0;
    fn khprof_snapshot_free(Snapshot);
    fn khprof_snapshot_run(Snapshot) -> *const RunStats = null();
    fn khprof_snapshot_stage(Snapshot, usize) -> *const StageStats = null();
    fn khprof_snapshot_metric(Snapshot, usize) -> *const MetricStats = null();
    fn khprof_snapshot_find_stage(Snapshot, Text) -> *const StageStats = null();
    fn khprof_snapshot_find_metric(Snapshot, Text) -> *const MetricStats = null();
    fn khprof_snapshot_summary(Snapshot) -> *const rows::Summary = null();
    fn khprof_snapshot_identity(Snapshot, usize) -> *const rows::IdentityRow = null();
    fn khprof_snapshot_gap(Snapshot, usize) -> *const rows::GapRow = null();
    fn khprof_snapshot_stage_bucket(Snapshot, usize) -> *const rows::Bucket = null();
    fn khprof_snapshot_metric_bucket(Snapshot, usize) -> *const rows::Bucket = null();
    fn khprof_snapshot_queue_bucket(Snapshot, usize) -> *const rows::Bucket = null();
    fn khprof_snapshot_span(Snapshot, usize) -> *const rows::SpanRow = null();
    fn khprof_snapshot_link(Snapshot, usize) -> *const rows::LinkRow = null();
    fn khprof_snapshot_event(Snapshot, usize) -> *const rows::EventRow = null();
    fn khprof_snapshot_event_total(Snapshot, usize) -> *const rows::EventTotalRow = null();
    fn khprof_snapshot_route(Snapshot, usize) -> *const rows::RouteRow = null();
    fn khprof_snapshot_backend(Snapshot, usize) -> *const rows::BackendRow = null();
    fn khprof_snapshot_queue(Snapshot, usize) -> *const rows::QueueRow = null();
    fn khprof_snapshot_cache(Snapshot, usize) -> *const rows::CacheRow = null();
    fn khprof_snapshot_retry(Snapshot, usize) -> *const rows::RetryRow = null();
    fn khprof_snapshot_indexed(Snapshot, usize) -> *const rows::IndexedRow = null();
    fn khprof_snapshot_state(Snapshot, usize) -> *const rows::StateRow = null();
    fn khprof_snapshot_state_total(Snapshot, usize) -> *const rows::StateTotalRow = null();
    fn khprof_snapshot_task(Snapshot, usize) -> *const rows::TaskRow = null();
    fn khprof_snapshot_job(Snapshot, usize) -> *const rows::JobRow = null();
    fn khprof_snapshot_job_stage(Snapshot, usize) -> *const rows::JobStageRow = null();
    fn khprof_snapshot_path(Snapshot, usize) -> *const rows::PathRow = null();
    fn khprof_snapshot_job_counter(Snapshot, usize) -> *const rows::JobCounterRow = null();
    fn khprof_save(Snapshot, Text) -> c_int = 0;

    fn khprof_call_job_begin(u64) -> Job = Job::default();
    fn khprof_call_job_name(Job, Text);
    fn khprof_call_job_enter(Job) -> Visit = Visit::default();
    fn khprof_call_job_leave(Visit);
    fn khprof_job_keep_details(Job) -> c_int = 0;
    fn khprof_call_job_end(Job, Option<&mut Snapshot>) -> c_int = 0;
}

#[cfg(all(target_os = "linux", not(feature = "noop")))]
extern "C" {
    pub fn khprof_set_verbosity(level: c_uint);
}

/// The application acts on its verbosity, so even a build that records nothing keeps it.
#[cfg(not(all(target_os = "linux", not(feature = "noop"))))]
static VERBOSITY: AtomicU32 = AtomicU32::new(0);

#[cfg(not(all(target_os = "linux", not(feature = "noop"))))]
pub unsafe fn khprof_set_verbosity(level: c_uint) {
    VERBOSITY.store(level, Relaxed);
}

#[inline]
pub fn enabled() -> bool {
    // SAFETY: the library writes it only atomically.
    #[cfg(all(target_os = "linux", not(feature = "noop")))]
    return unsafe { khprof_epoch.load(Relaxed) != 0 };
    #[cfg(not(all(target_os = "linux", not(feature = "noop"))))]
    false
}

/// For a function that returns 0 or a negative errno.
pub fn check(result: c_int) -> io::Result<()> {
    match result {
        0 => Ok(()),
        _ => Err(io::Error::from_raw_os_error(-result)),
    }
}

#[cfg(unix)]
pub fn c_path(path: &Path) -> io::Result<CString> {
    use std::os::unix::ffi::OsStrExt;

    Ok(CString::new(path.as_os_str().as_bytes())?)
}

#[cfg(not(unix))]
pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(&*path.to_string_lossy())?)
}

/// A name as a C string, made without allocating.
pub struct Name([u8; NAME_MAX + 2]);

impl Name {
    /// A text that is too long, or holds a NUL, becomes one byte too long. The library then
    /// refuses it, where a shortened one could be taken for another name.
    pub fn new(text: &str) -> Self {
        let mut bytes = [b'?'; NAME_MAX + 2];

        if text.len() <= NAME_MAX && !text.contains('\0') {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            bytes[text.len()] = 0;
        }
        bytes[NAME_MAX + 1] = 0;
        Self(bytes)
    }

    pub fn as_ptr(&self) -> Text {
        self.0.as_ptr().cast()
    }
}
