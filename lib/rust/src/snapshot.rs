// SPDX-License-Identifier: MIT
//! A run's figures, copied at one moment. docs/record.md defines each.

use std::borrow::Cow;
use std::ffi::CStr;
use std::os::raw::{c_char, c_int};
use std::path::Path;
use std::ptr::null_mut;
use std::{fmt, io};

use crate::sys::{self, c_path, check, Name};
use crate::{Detail, Mode, Unit};

/// A number, unless it could not be measured.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Figure(u64);

impl Figure {
    /// `None` where the record has null.
    pub fn get(self) -> Option<u64> {
        (self.0 != sys::UNKNOWN).then_some(self.0)
    }
}

impl fmt::Debug for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

/// A name that belongs to a snapshot. Rows are only ever borrowed from theirs, never copied.
#[repr(transparent)]
pub(crate) struct RowName(*const c_char);

// SAFETY: the text never changes.
unsafe impl Sync for RowName {}

impl RowName {
    pub(crate) fn text(&self) -> Cow<'_, str> {
        // SAFETY: it is terminated, and lasts as long as its row.
        unsafe { CStr::from_ptr(self.0) }.to_string_lossy()
    }
}

impl fmt::Debug for RowName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text().fmt(formatter)
    }
}

/// The build script makes `Kernel` from the list in khprof_figures.h.
mod kernel {
    use super::Figure;

    include!(concat!(env!("OUT_DIR"), "/kernel.rs"));
}
pub use kernel::Kernel;

c_structs! {
    /// How values are spread. The extremes are exact, and the percentiles within 7%.
    #[derive(Clone, Copy, Debug)]
    #[allow(missing_docs)]
    pub struct Spread = "struct khprof_spread" {
        pub min: Figure,
        pub max: Figure,
        pub p50: Figure,
        pub p90: Figure,
        pub p95: Figure,
        pub p99: Figure,
    }

    /// Allocations. Unknown in a run without an [`Allocator`](crate::Allocator).
    #[derive(Clone, Copy, Debug)]
    #[allow(missing_docs)]
    pub struct Heap = "struct khprof_heap" {
        pub allocations: Figure,
        pub frees: Figure,
        pub allocated_bytes: Figure,
        pub freed_bytes: Figure,
        pub live_bytes: Figure,
        pub peak_live_bytes: Figure,
    }

    /// The figures of the whole run.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct RunStats = "struct khprof_run_stats" {
        /// khprof-dump writes it as 12 hexadecimal digits.
        pub id: u64,
        mode: u64,
        detail: u64,
        pub wall_ns: Figure,
        pub task_count: Figure,
        /// Of the largest process.
        pub peak_resident_bytes: Figure,
        pub totals: Kernel,
        /// What happened while no span was open.
        pub outside: Kernel,
        /// What no probe could give to a stage.
        pub unattributed: Kernel,
        pub heap: Heap,
        pub outside_heap: Heap,
        /// Of all the run's processes at once.
        pub peak_total_resident_bytes: Figure,
        /// How long the machine was suspended, which all other times leave out.
        pub machine_suspended_ns: Figure,
        /// The part of the totals' CPU time that the hypervisor took.
        pub steal_ns: Figure,
        /// The part of the totals' CPU time that interrupt handlers took.
        pub interrupt_ns: Figure,
    }

    /// The figures of one stage.
    #[derive(Debug)]
    #[allow(missing_docs)]
    pub struct StageStats = "struct khprof_stage_stats" {
        name: RowName,
        pub calls: Figure,
        pub total_ns: Figure,
        pub self_ns: Figure,
        pub duration_ns: Spread,
        /// Over the stage's self time.
        pub kernel: Kernel,
        pub suspended_ns: Figure,
        pub blocked_calls: Figure,
        pub blocked_ns: Figure,
        pub serial_calls: Figure,
        pub serial_ns: Figure,
        pub derived_ns: Figure,
        pub bytes: Figure,
        pub first_start_ns: Figure,
        pub last_end_ns: Figure,
        pub thread_count: Figure,
        pub busiest_thread_ns: Figure,
        pub heap: Heap,
    }

    /// The figures of one counter, gauge or distribution.
    #[derive(Debug)]
    pub struct MetricStats = "struct khprof_metric_stats" {
        name: RowName,
        kind: u64,
        unit: u64,
        /// A counter's or distribution's sum, or a gauge's last value.
        pub value: Figure,
        /// The number of a distribution's values.
        pub count: Figure,
        /// The spread of a distribution's values. A gauge has only `max`.
        pub spread: Spread,
    }
}

/// The kind of a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Kind {
    Counter,
    Gauge,
    Distribution,
}

impl RunStats {
    /// Where the kernel figures come from.
    pub fn mode(&self) -> Mode {
        match self.mode {
            0 => Mode::Userspace,
            _ => Mode::Module,
        }
    }

    /// The run's detail, which for a joined run is its creator's.
    pub fn detail(&self) -> Detail {
        match self.detail {
            0 => Detail::Basic,
            _ => Detail::Io,
        }
    }
}

impl StageStats {
    /// The stage's name.
    pub fn name(&self) -> Cow<'_, str> {
        self.name.text()
    }
}

impl MetricStats {
    /// The metric's name.
    pub fn name(&self) -> Cow<'_, str> {
        self.name.text()
    }

    /// The metric's kind.
    pub fn kind(&self) -> Kind {
        match self.kind {
            1 => Kind::Gauge,
            2 => Kind::Distribution,
            _ => Kind::Counter,
        }
    }

    /// The metric's unit.
    pub fn unit(&self) -> Unit {
        Unit::from_word(self.unit)
    }
}

/// The figures of a run or a job. Stages and predefined metrics that were not used are left out.
#[derive(Debug)]
pub struct Snapshot(pub(crate) sys::Snapshot);

// SAFETY: a snapshot owns its memory, and never changes. This also makes each use of the pointer
// safe, here and in rows.rs: it is not null, and the rows that it gives last until it is freed.
unsafe impl Send for Snapshot {}
unsafe impl Sync for Snapshot {}

impl Snapshot {
    /// Takes over the snapshot that `make` stores.
    pub(crate) fn receive(make: impl FnOnce(&mut sys::Snapshot) -> c_int) -> io::Result<Self> {
        let mut snapshot = null_mut();

        check(make(&mut snapshot))?;
        if snapshot.is_null() {
            let message = "this build of khprof records nothing";

            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        Ok(Self(snapshot))
    }

    /// What happened between `earlier` and this one.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if they are of two runs, or in the wrong order.
    pub fn since(&self, earlier: &Self) -> io::Result<Self> {
        Self::receive(|change| unsafe { sys::khprof_snapshot_subtract(self.0, earlier.0, change) })
    }

    /// The figures of the whole run or job.
    pub fn run(&self) -> &RunStats {
        unsafe { &*sys::khprof_snapshot_run(self.0) }
    }

    /// Every stage.
    pub fn stages(&self) -> impl Iterator<Item = &StageStats> {
        (0..).map_while(|index| unsafe { sys::khprof_snapshot_stage(self.0, index).as_ref() })
    }

    /// Every counter, gauge and distribution.
    pub fn metrics(&self) -> impl Iterator<Item = &MetricStats> {
        (0..).map_while(|index| unsafe { sys::khprof_snapshot_metric(self.0, index).as_ref() })
    }

    /// The stage of this name.
    pub fn stage(&self, name: &str) -> Option<&StageStats> {
        unsafe { sys::khprof_snapshot_find_stage(self.0, Name::new(name).as_ptr()).as_ref() }
    }

    /// The metric of this name.
    pub fn metric(&self, name: &str) -> Option<&MetricStats> {
        unsafe { sys::khprof_snapshot_find_metric(self.0, Name::new(name).as_ptr()).as_ref() }
    }

    /// Writes a file for `khprof-dump show`. On failure an earlier file stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = c_path(path.as_ref())?;

        check(unsafe { sys::khprof_save(self.0, path.as_ptr()) })
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        unsafe { sys::khprof_snapshot_free(self.0) }
    }
}
