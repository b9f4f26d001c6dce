// SPDX-License-Identifier: MIT
//! Futures whose polls count as a span's, on whichever thread they happen.

use std::future::Future;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::{self, Poll};

use crate::{Context, Entered, Span, Stage, Suspended};

/// A future from the `instrument` of a [`Stage`], [`Context`] or [`Suspended`]. It is `Send` if
/// `F` is.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is polled"]
pub struct Instrumented<F> {
    /// Pinned with the wrapper: never moved out, and dropped in place.
    future: ManuallyDrop<F>,
    stage: Option<Stage>,
    context: Context,
    suspended: Option<Suspended>,
}

impl Stage {
    /// Makes `future` one call of this stage, in this thread's present job, origin and labels.
    ///
    /// The span begins at the first poll in a run, is suspended while the future is pending, and
    /// ends when it is ready, panics or is dropped. A future that is never polled is no call.
    pub fn instrument<F: Future>(self, future: F) -> Instrumented<F> {
        Instrumented::new(future, Some(self), Context::capture())
    }
}

impl Context {
    /// Polls `future` inside this context, without adding a call.
    pub fn instrument<F: Future>(self, future: F) -> Instrumented<F> {
        Instrumented::new(future, None, self)
    }
}

impl Suspended {
    /// Polls `future` inside this span, which ends with it. This gives a future labels of its own:
    ///
    /// ```
    /// let span = khprof::Stage::LIVE_VERIFICATION.labelled_span([("service", "github")]);
    /// let future = span.suspend().instrument(async { /* ... */ });
    /// ```
    pub fn instrument<F: Future>(self, future: F) -> Instrumented<F> {
        let mut wrapper = Context::capture().instrument(future);

        wrapper.suspended = Some(self);
        wrapper
    }
}

impl<F> Instrumented<F> {
    fn new(future: F, stage: Option<Stage>, context: Context) -> Self {
        Self {
            future: ManuallyDrop::new(future),
            stage,
            context,
            suspended: None,
        }
    }

    /// Replaces the context that the future was made in.
    pub fn with_context(mut self, context: Context) -> Self {
        self.context = context;
        self
    }

    /// Resumes the span, which brings its own context, or else enters the context. A span from
    /// before this run does not resume.
    fn come_back(&mut self) -> Result<Span, Entered> {
        let span = self.suspended.take().map(Suspended::resume);

        span.filter(Span::is_recording)
            .ok_or_else(|| self.context.enter())
    }
}

impl<F: Future> Future for Instrumented<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, waker: &mut task::Context) -> Poll<F::Output> {
        // SAFETY: only `future` is pinned, and nothing here moves it.
        let this = unsafe { self.get_unchecked_mut() };
        // Declared first, so that the span ends inside the context.
        let _entered;
        let span = match this.come_back() {
            Ok(span) => Some(span),
            Err(entered) => {
                _entered = entered;
                this.stage.map(Stage::span)
            }
        };
        // SAFETY: only `future` is pinned, and nothing here moves it.
        let result = unsafe { Pin::new_unchecked(&mut *this.future) }.poll(waker);

        if result.is_pending() {
            this.suspended = span.map(Span::suspend);
        }
        result
    }
}

impl<F> Drop for Instrumented<F> {
    /// Cancelling is the future's work too, so its destructors run inside its span.
    fn drop(&mut self) {
        let cancelled = self.suspended.is_some() || self.stage.is_none();
        let _inside = cancelled.then(|| self.come_back());

        // SAFETY: this is the future's last use.
        unsafe { ManuallyDrop::drop(&mut self.future) }
    }
}
