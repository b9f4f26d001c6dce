// SPDX-License-Identifier: MIT
//! Spans and counters that the Linux kernel's statistics are filed under.
//!
//! ```
//! use khprof::{Counter, Named, Run, Stage, Status, Unit};
//!
//! static PARSE: Named<Stage> = Stage::named("parse");
//! static ROWS: Named<Counter> = Counter::named("rows", Unit::Count);
//!
//! let run = Run::start()?;
//! {
//!     let _span = PARSE.span();
//!     ROWS.add(3);
//! }
//! run.finish(Status::Completed)?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Recording does nothing while no [`Run`] is going. It never fails, panics or allocates, and
//! works on any thread. What it has to drop is counted in the record's gaps.
//!
//! On a system other than Linux, or with the `noop` feature, the API is the same and nothing is
//! recorded: runs start and finish, and asking for a [`Snapshot`] gives
//! [`Unsupported`](std::io::ErrorKind::Unsupported).
#![warn(missing_docs, missing_debug_implementations, unsafe_op_in_unsafe_fn)]

#[macro_use]
mod layout;

mod allocator;
mod counter;
mod future;
mod handles;
mod job;
mod metrics;
pub mod rows;
mod run;
mod session;
mod snapshot;
mod span;
mod sys;

pub use allocator::Allocator;
pub use future::Instrumented;
pub use handles::{
    Annotation, Cache, Counter, Distribution, Event, Gauge, IndexedCounter, Named, Queue,
    RetryCause, Stage, Unit, NAME_MAX,
};
pub use job::{Job, Visit};
pub use metrics::{Route, Sampling};
pub use run::{
    enabled, set_verbosity, verbosity, Detail, Measure, Mode, Options, Run, State, Status,
};
pub use session::Session;
pub use snapshot::{
    Figure, Heap, Kernel, Kind, MetricStats, RunStats, Snapshot, Spread, StageStats,
};
pub use span::{Context, CounterSpan, Entered, Origin, OriginGuard, Span, Suspended};

/// Whether this build can record: false off Linux, and with the `noop` feature.
pub const SUPPORTED: bool = cfg!(all(target_os = "linux", not(feature = "noop")));
