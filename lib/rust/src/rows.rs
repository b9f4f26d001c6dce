// SPDX-License-Identifier: MIT
//! A snapshot's tables beyond its stages and metrics. docs/record.md defines the figures.
//!
//! Points in time count from the run's start.

use std::borrow::Cow;

use crate::snapshot::RowName;
use crate::{sys, Figure, IndexedCounter, Kernel, Origin, Snapshot, Spread, State, Status, Unit};

c_structs! {
    /// How far the run has come, and how many rows each ring was given.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct Summary = "struct khprof_summary_row" {
        /// The run's start, since 1970.
        pub realtime_ns: Figure,
        /// 0, or where a difference of two snapshots begins.
        pub start_ns: Figure,
        ended: u64,
        state: u64,
        pub exit_code: Figure,
        pub exit_signal: Figure,
        pub pid: Figure,
        /// The jobs that have ended.
        pub job_count: Figure,
        pub verbosity: Figure,
        /// Annotations included.
        pub events_emitted: Figure,
        pub routes_emitted: Figure,
        /// Unknown without the timeline.
        pub spans_emitted: Figure,
        pub links_emitted: Figure,
        switches_emitted: u64,
        reveals_commands: u64,
        reveals_files: u64,
        reveals_peers: u64,
        /// How much of the wall time was under an experiment.
        pub experiment_ns: Figure,
        source: u64,
    }

    /// One key that describes the run.
    #[derive(Debug)]
    pub struct IdentityRow = "struct khprof_identity_row" { key: RowName, value: RowName, }

    /// Something that the snapshot lacks.
    #[derive(Debug)]
    pub struct GapRow = "struct khprof_gap_row" {
        what: RowName,
        reason: RowName,
        /// How many things were dropped, if the gap counts any.
        pub count: Figure,
    }

    /// The values of a histogram from `low` to `high`, inclusive.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct Bucket = "struct khprof_bucket_row" {
        /// The index of the stage, metric or queue.
        pub owner: u64,
        pub low: u64,
        pub high: u64,
        pub count: u64,
    }

    /// One span that has ended.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct SpanRow = "struct khprof_span_row" {
        stage: RowName,
        /// From 1, in order of start.
        pub id: u64,
        /// An id. Unknown if there is no parent, or it was not kept.
        pub parent: Figure,
        pub start_ns: Figure,
        /// The suspended time included.
        pub duration_ns: Figure,
        pub suspended_ns: Figure,
        /// The thread that the span ended on.
        pub tid: u64,
        pub pid: u64,
        /// The id of its job, if it was in one.
        pub job: Figure,
        origin: u64,
        flags: u64,
    }

    /// One item's way through a queue.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct LinkRow = "struct khprof_link_row" {
        queue: RowName,
        pub item: u64,
        pub enqueue_ns: Figure,
        pub dequeue_ns: Figure,
        pub producer_tid: u64,
        pub consumer_tid: u64,
    }

    /// One event or annotation.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct EventRow = "struct khprof_event_row" {
        name: RowName,
        annotation: u64,
        pub sequence: u64,
        pub time_ns: Figure,
        pub value: u64,
        pub tid: u64,
        pub pid: u64,
        /// The id of its job, if it was in one.
        pub job: Figure,
    }

    /// All events or annotations of one name, whether or not they are still kept.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct EventTotalRow = "struct khprof_event_total_row" {
        name: RowName,
        annotation: u64,
        pub count: Figure,
        pub sampled_out: Figure,
    }

    /// One batch's [`Route`](crate::Route).
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct RouteRow = "struct khprof_route_row" {
        workload: RowName,
        requested: RowName,
        selected: RowName,
        completed: RowName,
        recovered_from: RowName,
        pub sequence: u64,
    }

    /// All batches that completed on one backend, whether or not their routes are still kept.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct BackendRow = "struct khprof_backend_row" {
        name: RowName,
        pub batches: Figure,
        pub recovered: Figure,
    }

    /// The figures of one queue.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct QueueRow = "struct khprof_queue_row" {
        name: RowName,
        pub depth: Figure,
        pub high_water: Figure,
        pub enqueues: Figure,
        pub dequeues: Figure,
        /// Dequeues that found their item's enqueue.
        pub links: Figure,
        /// Dequeues that named an item and found no enqueue.
        pub unmatched: Figure,
        /// The sum over the links.
        pub wait_ns: Figure,
        pub latency_ns: Spread,
    }

    /// The look-ups in one cache.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct CacheRow = "struct khprof_cache_row" {
        name: RowName,
        pub hits: Figure,
        pub misses: Figure,
    }

    /// The attempts for one cause.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct RetryRow = "struct khprof_retry_row" { cause: RowName, pub attempts: Figure, }

    /// The sums of one indexed counter.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct IndexedRow = "struct khprof_indexed_row" {
        name: RowName,
        unit: u64,
        /// How many calls named a slot past the last.
        pub out_of_range: Figure,
        pub slot: [Figure; IndexedCounter::SLOTS as usize],
    }

    /// The size of a process at one moment.
    #[derive(Clone, Copy, Debug)]
    #[allow(missing_docs)]
    pub struct Resources = "struct khprof_resources" {
        pub resident_bytes: Figure,
        pub virtual_bytes: Figure,
        pub resident_high_water_bytes: Figure,
        pub swap_bytes: Figure,
        pub thread_count: Figure,
    }

    /// One stay of a process in a state.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct StateRow = "struct khprof_state_row" {
        state: u64,
        pub pid: u64,
        pub start_ns: Figure,
        pub wall_ns: Figure,
        pub kernel: Kernel,
        pub at_start: Resources,
        pub at_end: Resources,
    }

    /// All stays in one state, whether or not their rows are still kept.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct StateTotalRow = "struct khprof_state_total_row" {
        state: u64,
        pub count: Figure,
        pub wall_ns: Figure,
        pub kernel: Kernel,
    }

    /// One thread, or the sum of several that have exited.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct TaskRow = "struct khprof_task_row" {
        name: RowName,
        pub tid: u64,
        pub pid: u64,
        /// 0, or how many exited threads of this name the row sums.
        pub folded: u64,
        alive: u64,
        pub start_ns: Figure,
        pub wall_ns: Figure,
        pub kernel: Kernel,
        /// The outermost spans and contexts that have ended.
        pub span_calls: Figure,
        /// The time in those, less `blocked_ns`.
        pub busy_ns: Figure,
        /// The time in blocked spans, at any depth.
        pub blocked_ns: Figure,
    }

    /// A stage under one path of callers.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct PathRow = "struct khprof_path_row" {
        stage: RowName,
        /// The same in every snapshot of the run.
        pub number: u64,
        /// The caller's index in [`Snapshot::paths`], if there is one and the row is not merged.
        pub parent: Figure,
        merged: u64,
        pub calls: Figure,
        pub total_ns: Figure,
        pub self_ns: Figure,
        pub kernel: Kernel,
    }

    /// One job that is open, or among the slowest.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct JobRow = "struct khprof_job_row" {
        name: RowName,
        pub id: u64,
        open: u64,
        pub start_ns: Figure,
        pub wall_ns: Figure,
        pub kernel: Kernel,
    }

    /// One job's part of a stage.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct JobStageRow = "struct khprof_job_stage_row" {
        name: RowName,
        /// The job's index in [`Snapshot::jobs`].
        pub job: u64,
        pub calls: Figure,
        pub total_ns: Figure,
        pub self_ns: Figure,
    }

    /// One job's part of a counter.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct JobCounterRow = "struct khprof_job_counter_row" {
        name: RowName,
        /// The job's index in [`Snapshot::jobs`].
        pub job: u64,
        pub value: Figure,
    }
}

/// Declares a method for each of a row's texts.
macro_rules! texts {
    ($($type:ident: $($field:ident)*;)*) => {$(
        #[allow(missing_docs)]
        impl $type {
            $(pub fn $field(&self) -> Cow<'_, str> { self.$field.text() })*
        }
    )*};
}

texts! {
    IdentityRow: key value;
    GapRow: what reason;
    PathRow: stage;
    SpanRow: stage;
    LinkRow: queue;
    EventRow: name;
    EventTotalRow: name;
    RouteRow: workload requested selected completed;
    BackendRow: name;
    QueueRow: name;
    CacheRow: name;
    RetryRow: cause;
    IndexedRow: name;
    TaskRow: name;
    JobStageRow: name;
    JobCounterRow: name;
}

/// Declares methods that give a row's word as the type that it stands for.
macro_rules! words {
    ($($(#[$doc:meta])* $type:ident::$name:ident($row:ident) -> $result:ty = $value:expr;)*) => {$(
        impl $type {
            $(#[$doc])*
            pub fn $name(&self) -> $result {
                let $row = self;

                $value
            }
        }
    )*};
}

words! {
    /// The state of the run's first process, or the status once the run has ended.
    Summary::state(row) -> State = State::from_word(row.state);
    /// How the run ended, or `None` while it is going.
    Summary::status(row) -> Option<Status> = (row.ended != 0).then_some(match row.state() {
        State::Failed => Status::Failed,
        _ => Status::Completed,
    });
    /// The origin under which the span began.
    SpanRow::origin(row) -> Origin = Origin::from_word(row.origin);
    /// Whether it was a blocked span.
    SpanRow::is_blocked(row) -> bool = row.flags & u64::from(sys::SPAN_BLOCKED) != 0;
    /// Whether it was a serial span.
    SpanRow::is_serial(row) -> bool = row.flags & u64::from(sys::SPAN_SERIAL) != 0;
    /// Whether it is an annotation, and not an event.
    EventRow::is_annotation(row) -> bool = row.annotation != 0;
    /// Whether these are annotations, and not events.
    EventTotalRow::is_annotation(row) -> bool = row.annotation != 0;
    /// The backend that failed, if one did.
    RouteRow::recovered_from(row) -> Option<Cow<'_, str>> =
        Some(row.recovered_from.text()).filter(|name| !name.is_empty());
    /// The unit of the sums.
    IndexedRow::unit(row) -> Unit = Unit::from_word(row.unit);
    /// The state that the process was in.
    StateRow::state(row) -> State = State::from_word(row.state);
    /// The state whose stays these are.
    StateTotalRow::state(row) -> State = State::from_word(row.state);
    /// Whether the row has the spans of several paths, for want of room.
    PathRow::is_merged(row) -> bool = row.merged != 0;
    /// Whether the thread has yet to exit.
    TaskRow::is_alive(row) -> bool = row.alive != 0;
    /// The name that the program gave the job, if it gave one.
    JobRow::name(row) -> Option<Cow<'_, str>> =
        Some(row.name.text()).filter(|name| !name.is_empty());
    /// Whether the job has yet to end.
    JobRow::is_open(row) -> bool = row.open != 0;
}

macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident: $type:ident = $c:ident;)*) => {
        impl Snapshot {$(
            $(#[$doc])*
            pub fn $name(&self) -> impl Iterator<Item = &$type> {
                (0..).map_while(|index| unsafe { sys::$c(self.0, index).as_ref() })
            }
        )*}
    };
}

tables! {
    /// The keys that describe the run.
    identity: IdentityRow = khprof_snapshot_identity;
    /// What is missing, and why.
    gaps: GapRow = khprof_snapshot_gap;
    /// The histograms of the stages' durations.
    stage_buckets: Bucket = khprof_snapshot_stage_bucket;
    /// The histograms of the distributions.
    metric_buckets: Bucket = khprof_snapshot_metric_bucket;
    /// The histograms of the queues' latencies.
    queue_buckets: Bucket = khprof_snapshot_queue_bucket;
    /// The call tree. A stage's figures are the sums of its rows.
    paths: PathRow = khprof_snapshot_path;
    /// The newest spans, in a run with the timeline.
    spans: SpanRow = khprof_snapshot_span;
    /// The newest queue links, in a run with the timeline.
    links: LinkRow = khprof_snapshot_link;
    /// The newest events and annotations.
    events: EventRow = khprof_snapshot_event;
    /// The count of each event and annotation.
    event_totals: EventTotalRow = khprof_snapshot_event_total;
    /// The newest batch routes.
    routes: RouteRow = khprof_snapshot_route;
    /// The batches that each backend completed.
    backends: BackendRow = khprof_snapshot_backend;
    /// Each queue's depth and latency.
    queues: QueueRow = khprof_snapshot_queue;
    /// Each cache's hits and misses.
    caches: CacheRow = khprof_snapshot_cache;
    /// The attempts for each cause.
    retries: RetryRow = khprof_snapshot_retry;
    /// The indexed counters.
    indexed_counters: IndexedRow = khprof_snapshot_indexed;
    /// Each stay of a process in a state.
    states: StateRow = khprof_snapshot_state;
    /// The sum of all stays in each state.
    state_totals: StateTotalRow = khprof_snapshot_state_total;
    /// Each thread, with its occupancy: its time busy and blocked in spans.
    tasks: TaskRow = khprof_snapshot_task;
    /// The slowest jobs, and the open ones.
    jobs: JobRow = khprof_snapshot_job;
    /// The stages of those jobs.
    job_stages: JobStageRow = khprof_snapshot_job_stage;
    /// The counters of those jobs.
    job_counters: JobCounterRow = khprof_snapshot_job_counter;
}

impl Snapshot {
    /// Whether the run has ended, and how.
    pub fn summary(&self) -> &Summary {
        unsafe { &*sys::khprof_snapshot_summary(self.0) }
    }

    /// The threads that have ended a span or left a context, for their occupancy.
    pub fn workers(&self) -> impl Iterator<Item = &TaskRow> {
        self.tasks().filter(|task| task.span_calls.get() > Some(0))
    }
}
