// SPDX-License-Identifier: MIT
//! Starting, describing and ending a run.

use std::ffi::CString;
use std::io;
use std::mem::{size_of, ManuallyDrop};
use std::ops::BitOr;
use std::path::Path;
use std::ptr::null_mut;

use crate::sys::{self, c_path, check};
use crate::Snapshot;

/// What the process is doing. States can come in any order, and repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum State {
    Created,
    Acquiring,
    Scanning,
    Resolving,
    Verifying,
    Reporting,
    Completed,
    Failed,
}

impl State {
    pub(crate) fn from_word(word: u64) -> Self {
        match word {
            1 => Self::Acquiring,
            2 => Self::Scanning,
            3 => Self::Resolving,
            4 => Self::Verifying,
            5 => Self::Reporting,
            6 => Self::Completed,
            7 => Self::Failed,
            _ => Self::Created,
        }
    }
}

/// How a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Status {
    Completed = State::Completed as isize,
    Failed = State::Failed as isize,
}

/// Where a run's kernel figures come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// From `getrusage` and procfs, which cannot divide them by stage.
    Userspace,
    /// From the kernel module.
    Module,
}

/// Which kernel figures are divided by stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Detail {
    /// Scheduling and faults.
    Basic,
    /// Also I/O, which slows every system call a little.
    Io,
}

/// What a run measures besides the kernel's statistics. Combine them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Measure(pub(crate) u32);

impl Measure {
    /// Always measured. Alone, it switches the rest off.
    pub const CALLS: Self = Self(1 << 0);
    /// With neither this nor CPU time, a span reads no clock.
    pub const WALL_TIME: Self = Self(1 << 1);
    /// In userspace mode, it takes two system calls a span.
    pub const CPU_TIME: Self = Self(1 << 2);
    /// The blocks and bytes that an [`Allocator`](crate::Allocator) hands out.
    pub const ALLOCATIONS: Self = Self(1 << 3);
    /// Also frees, live bytes and peaks. It implies allocations.
    pub const HEAP: Self = Self(1 << 4);
    /// All of these.
    pub const ALL: Self = Self(0x1f);
}

impl BitOr for Measure {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How to start a run.
///
/// ```
/// use khprof::{Detail, Options, Status};
///
/// let run = Options::new().detail(Detail::Io).timeline(true).start()?;
/// run.finish(Status::Completed)?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Options<'a>(sys::Options, &'a [&'a str], Option<&'a Path>);

impl<'a> Options<'a> {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    fn flag(mut self, flag: u32, on: bool) -> Self {
        self.0.flags = self.0.flags & !flag | if on { flag } else { 0 };
        self
    }

    /// Insists on one mode. By default the module is used if it can be.
    pub fn mode(self, mode: Mode) -> Self {
        self.flag(sys::REQUIRE_MODULE, mode == Mode::Module)
            .flag(sys::NO_MODULE, mode == Mode::Userspace)
    }

    /// [`Detail::Basic`] by default.
    pub fn detail(mut self, detail: Detail) -> Self {
        self.0.detail = detail as u32;
        self
    }

    /// In userspace mode, measures CPU time per stage, at two system calls a span.
    pub fn thread_cpu_clock(self, on: bool) -> Self {
        self.flag(sys::THREAD_CPU_CLOCK, on)
    }

    /// Keeps the newest spans and queue links one by one, as well as their totals.
    pub fn timeline(self, on: bool) -> Self {
        self.flag(sys::TIMELINE, on)
    }

    /// Counts cycles, instructions and the like.
    pub fn hardware_counters(self, on: bool) -> Self {
        self.flag(sys::HARDWARE_COUNTERS, on)
    }

    /// Logs changes of stage, so that `khprof-dump` can give each stack sample its stage.
    pub fn stage_log(self, on: bool) -> Self {
        self.flag(sys::STAGE_LOG, on)
    }

    /// Lets the run's owner use `khprof-dump predict --run`, whose experiments pause its threads.
    pub fn allow_experiments(self, on: bool) -> Self {
        self.flag(sys::ALLOW_EXPERIMENTS, on)
    }

    /// Without the module, gives stages their times, switches and faults from perf.
    pub fn perf_events(self, on: bool) -> Self {
        self.flag(sys::PERF_EVENTS, on)
    }

    /// Measures only these, unless `KHPROF_MEASURE` says otherwise. By default all are measured,
    /// but CPU time only with the module.
    pub fn measure(mut self, measure: Measure) -> Self {
        self.0.measure = measure.0;
        self
    }

    /// The keys of the [labels](crate::Stage::labelled_span) to record: at most eight, and none
    /// by default. `KHPROF_LABELS` can name more.
    pub fn label_keys(mut self, keys: &'a [&'a str]) -> Self {
        self.1 = keys;
        self
    }

    /// Where the run is saved when it ends, in place of `KHPROF_OUTPUT` and by the same rules.
    pub fn output<P: AsRef<Path> + ?Sized>(mut self, path: &'a P) -> Self {
        self.2 = Some(path.as_ref());
        self
    }

    /// Tasks alive at once; by default the module's limit, or 4,096.
    pub fn max_tasks(mut self, count: u32) -> Self {
        self.0.max_tasks = count;
        self
    }

    /// Events and annotations kept; 2,048 by default.
    pub fn max_events(mut self, count: u32) -> Self {
        self.0.max_events = count;
        self
    }

    /// Spans kept by the timeline; 65,536 by default.
    pub fn max_spans(mut self, count: u32) -> Self {
        self.0.max_spans = count;
        self
    }

    /// Starts a run over all threads of the process, or joins the one that launched it.
    ///
    /// # Errors
    ///
    /// The process has a `Run` already, a limit is out of range, a label key is too long or
    /// holds a comma or NUL, the output is empty, memory is short, or [`Mode::Module`] cannot be
    /// had.
    pub fn start(mut self) -> io::Result<Run> {
        let keys = CString::new(self.1.join(","))?;
        let output = self.2.map(c_path).transpose()?;
        let mut run = null_mut();

        if self.1.iter().any(|key| key.contains(',')) {
            let cause = "a label key holds a comma";

            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        self.0.label_keys = keys.as_ptr() as usize;
        self.0.output = output.as_ref().map_or(0, |path| path.as_ptr() as usize);
        self.0.size = size_of::<sys::Options>() as u32;
        // SAFETY: the library keeps none of the pointers, and the strings outlive the call.
        check(unsafe { sys::khprof_start(&self.0, &mut run) })?;
        Ok(Run(run))
    }
}

/// One profiled execution. Dropping it without [`finish`](Self::finish) ends it as failed.
#[derive(Debug)]
#[must_use = "the run ends as failed when this is dropped"]
pub struct Run(sys::Run);

// SAFETY: every call on a run takes the library's lock, and checks that the run is still going.
unsafe impl Send for Run {}
unsafe impl Sync for Run {}

impl Run {
    /// Starts a run with the default [`Options`].
    pub fn start() -> io::Result<Self> {
        Options::new().start()
    }

    /// Sets one key of the record's identity, such as "version", at any time.
    ///
    /// # Errors
    ///
    /// The key is empty or over [`NAME_MAX`](crate::NAME_MAX) bytes, the value is over 255,
    /// either holds a NUL, or there is no room.
    pub fn identify(&self, key: &str, value: &str) -> io::Result<()> {
        let (key, value) = (CString::new(key)?, CString::new(value)?);

        // SAFETY: the strings are terminated, and the library copies them.
        check(unsafe { sys::khprof_identify(self.0, key.as_ptr(), value.as_ptr()) })
    }

    /// Closes the process's row in the record's states, and opens one for `state`.
    pub fn transition(&self, state: State) -> io::Result<()> {
        // SAFETY: the run has not been finished.
        check(unsafe { sys::khprof_transition(self.0, state as u32) })
    }

    /// Copies the run's figures so far.
    pub fn snapshot(&self) -> io::Result<Snapshot> {
        // SAFETY: the library stores a new snapshot, or null.
        Snapshot::receive(|snapshot| unsafe { sys::khprof_snapshot_take(self.0, snapshot) })
    }

    /// Ends the run, or leaves one that was joined. Other threads may still be recording.
    ///
    /// # Errors
    ///
    /// The last snapshot could not be saved to the run's [output](Options::output).
    pub fn finish(self, status: Status) -> io::Result<()> {
        // SAFETY: this is the run's last use.
        check(unsafe { sys::khprof_finish(ManuallyDrop::new(self).0, status as u32) })
    }

    /// Does what [`finish`](Self::finish) does, and returns the last snapshot. A run that was only
    /// left, as under `khprof-dump record`, is still going in it.
    pub fn finish_with_snapshot(self, status: Status) -> io::Result<Snapshot> {
        let run = ManuallyDrop::new(self).0;

        // SAFETY: this is the run's last use. The library stores a new snapshot, or null.
        Snapshot::receive(|last| unsafe {
            sys::khprof_finish_with_snapshot(run, status as u32, last)
        })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // SAFETY: this is the run's last use.
        unsafe { sys::khprof_finish(self.0, Status::Failed as u32) };
    }
}

/// Whether a run is going. One load: use it to skip work done only to record.
#[inline]
pub fn enabled() -> bool {
    sys::enabled()
}

/// How much the application should say in its own diagnostics: what was last set, or else
/// `KHPROF_VERBOSITY` as the run's start found it, or else 0.
#[inline]
pub fn verbosity() -> u32 {
    unsafe { sys::khprof_verbosity() }
}

/// Sets [`verbosity`]. It goes into the record, and changes nothing that khprof keeps.
pub fn set_verbosity(level: u32) {
    unsafe { sys::khprof_set_verbosity(level) }
}
