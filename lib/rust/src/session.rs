// SPDX-License-Identifier: MIT
//! Sessions: jobs with figures of their own, which share whatever run there is.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{enabled, Context, Job, Options, Run, Snapshot, Status, Visit};

/// The sessions that are open, and the run that the first of them had to start.
struct Shared {
    sessions: usize,
    run: Option<Run>,
}

fn shared() -> MutexGuard<'static, Shared> {
    static SHARED: Mutex<Shared> = Mutex::new(Shared {
        sessions: 0,
        run: None,
    });

    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a run going.
#[derive(Debug)]
struct Share;

impl Share {
    fn take() -> io::Result<Self> {
        let mut shared = shared();

        if !enabled() && shared.run.is_none() {
            shared.run = Some(Options::new().timeline(true).start()?);
        }
        shared.sessions += 1;
        Ok(Self)
    }
}

impl Drop for Share {
    /// The run ends under the lock, so that no new session takes it for the program's.
    fn drop(&mut self) {
        let mut shared = shared();

        shared.sessions -= 1;
        if shared.sessions == 0 {
            // Only saving can fail, and each session has had its own figures.
            let _ = shared.run.take().map(|run| run.finish(Status::Completed));
        }
    }
}

/// The spans, counters and distributions of one test or request, apart from all others.
///
/// It is a [`Job`] that keeps its details, and that its thread is in. If no run is going, sessions
/// share one with the timeline, which ends with the last of them.
///
/// ```
/// use khprof::{Counter, Session};
///
/// let session = Session::start()?;
/// Counter::INPUT_UNITS.add(3);
/// # if !khprof::SUPPORTED { return Ok(()); }
/// let figures = session.finish()?;
///
/// assert_eq!(figures.metric("input-units").unwrap().value.get(), Some(3));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the session ends when this is dropped"]
pub struct Session {
    // The fields are dropped in this order.
    visit: Visit<'static>,
    context: Context,
    job: Job,
    share: Share,
}

impl Session {
    /// Starts a session on this thread.
    ///
    /// # Errors
    ///
    /// Those of [`Options::start`] and [`Job::keep_details`], whose `NotFound` means here that too
    /// many jobs are open.
    pub fn start() -> io::Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);

        let share = Share::take()?;
        let job = Job::begin(NEXT_ID.fetch_add(1, Relaxed));

        job.keep_details()?;
        Ok(Self {
            visit: job.visit(),
            context: Context::capture(),
            job,
            share,
        })
    }

    /// For other threads and futures to work in the session.
    pub fn context(&self) -> Context {
        self.context
    }

    /// Ends the session, and returns its figures.
    ///
    /// # Errors
    ///
    /// Those of [`Job::end`].
    pub fn finish(self) -> io::Result<Snapshot> {
        let _share = self.share;

        drop(self.visit);
        self.job.end()
    }
}
