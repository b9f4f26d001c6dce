// SPDX-License-Identifier: MIT
//! Jobs: pieces of work inside a run.

use std::io;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use crate::span::NotSend;
use crate::{enabled, sys, Snapshot};

/// A piece of work, such as one request, that any threads serve. Dropping it closes it.
#[derive(Debug)]
#[must_use = "the job closes when this is dropped"]
pub struct Job(sys::Job);

/// A thread's stay in a [`Job`], until this is dropped. Visits nest, and the innermost counts.
///
/// The job cannot end meanwhile:
///
/// ```compile_fail,E0505
/// let job = khprof::Job::begin(1);
/// let _visit = job.enter();
/// drop(job);
/// ```
#[derive(Debug)]
#[must_use = "the thread leaves the job when this is dropped"]
pub struct Visit<'a>(sys::Visit, PhantomData<&'a Job>, NotSend);

impl Job {
    /// Opens a job under the caller's own `id`. With too many open, the record counts a drop and
    /// the job does nothing.
    #[inline]
    pub fn begin(id: u64) -> Self {
        let begin = || unsafe { sys::khprof_call_job_begin(id) };

        Self(enabled().then(begin).unwrap_or_default())
    }

    /// Names the job, for as long as the record keeps it. The name ends at a NUL or after 255
    /// bytes, and an empty one takes the name off.
    #[inline]
    pub fn name(&self, name: &str) {
        if enabled() {
            // The byte past the limit lets the library count the cut.
            let mut text = [0u8; sys::JOB_NAME_MAX + 2];
            let length = name.len().min(sys::JOB_NAME_MAX + 1);

            text[..length].copy_from_slice(&name.as_bytes()[..length]);
            // SAFETY: the text ends with a NUL, and the library copies it.
            unsafe { sys::khprof_call_job_name(self.0, text.as_ptr().cast()) }
        }
    }

    /// Counts this thread's counters, stage times and kernel figures toward the job as well.
    #[inline]
    pub fn enter(&self) -> Visit<'_> {
        self.visit()
    }

    /// For a caller that keeps the visit beside the job, and drops the visit first.
    #[inline]
    pub(crate) fn visit(&self) -> Visit<'static> {
        let enter = || unsafe { sys::khprof_call_job_enter(self.0) };
        let visit = enabled().then(enter).unwrap_or_default();

        Visit(visit, PhantomData, PhantomData)
    }

    /// From now on the job also keeps its own distributions, its stages' histograms and, in a run
    /// with the timeline, its spans, for [`end`](Self::end) to return.
    ///
    /// # Errors
    ///
    /// `NotFound` if the job was not opened in the run that is going, or `OutOfMemory`.
    pub fn keep_details(&self) -> io::Result<()> {
        sys::check(unsafe { sys::khprof_job_keep_details(self.0) })
    }

    /// Closes the job, and returns its wall time, totals, stages and counters.
    ///
    /// # Errors
    ///
    /// `NotFound` if the job was not opened in the run that is going.
    pub fn end(self) -> io::Result<Snapshot> {
        let job = ManuallyDrop::new(self);

        // SAFETY: the library stores a new snapshot, or null.
        Snapshot::receive(|numbers| unsafe { sys::khprof_call_job_end(job.0, Some(numbers)) })
    }
}

impl Drop for Job {
    #[inline]
    fn drop(&mut self) {
        if enabled() {
            unsafe { sys::khprof_call_job_end(self.0, None) };
        }
    }
}

impl Drop for Visit<'_> {
    #[inline]
    fn drop(&mut self) {
        if enabled() {
            unsafe { sys::khprof_call_job_leave(self.0) }
        }
    }
}
