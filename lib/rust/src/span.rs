// SPDX-License-Identifier: MIT
//! Spans, and the contexts that carry them to other threads.

use std::array;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};

use crate::{enabled, sys, Counter, Stage};

/// Keeps a guard on the thread that made it.
pub(crate) type NotSend = PhantomData<*const ()>;

/// Any of the library's spans, which it ends when dropped.
#[derive(Debug)]
struct Open(sys::Span);

impl Open {
    #[inline]
    fn begin(begin: impl FnOnce() -> sys::Span) -> Self {
        Self(enabled().then(begin).unwrap_or_default())
    }

    #[inline]
    fn is_recording(&self) -> bool {
        self.0.opaque[0] != 0
    }
}

impl Drop for Open {
    #[inline]
    fn drop(&mut self) {
        if self.is_recording() {
            unsafe { sys::khprof_call_span_end(self.0) }
        }
    }
}

/// One call of a stage, until this is dropped.
///
/// Spans nest. Dropping one also ends any still open or leaked inside it, and the record counts
/// the mistake. Do not hold one across an `await`: use [`Stage::instrument`]. It stays on its
/// thread unless it is suspended:
///
/// ```compile_fail,E0277
/// let span = khprof::Stage::DECODE.span();
/// std::thread::spawn(move || drop(span));
/// ```
#[derive(Debug)]
#[must_use = "the span ends when this is dropped"]
pub struct Span(Open, NotSend);

impl Span {
    #[inline]
    fn begin(begin: impl FnOnce() -> sys::Span) -> Self {
        Self(Open::begin(begin), PhantomData)
    }

    /// Whether the span began in a run.
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.0.is_recording()
    }

    /// Ends this span and begins one of `stage`, with no time between them. It costs less than
    /// dropping one and beginning the other.
    ///
    /// ```
    /// let span = khprof::Stage::SOURCE_READ.span();
    /// let _span = span.next(khprof::Stage::DECODE);
    /// ```
    #[inline]
    pub fn next(self, stage: Stage) -> Self {
        let span = ManuallyDrop::new(self);

        Self::begin(|| unsafe { sys::khprof_call_span_next(span.0 .0, stage) })
    }

    /// Takes the span off this thread. The time until it is resumed is suspended time.
    #[inline]
    pub fn suspend(self) -> Suspended {
        let span = ManuallyDrop::new(self);
        let suspend = || unsafe { sys::khprof_call_span_suspend(span.0 .0) };

        Suspended(span.is_recording().then(suspend))
    }
}

/// A span from here to the end of the block, of the stage with this name or handle.
///
/// ```
/// fn parse() {
///     khprof::scope!("parse");
///     // ...
///     khprof::scope!(khprof::Stage::DECODE);
/// }
/// ```
#[macro_export]
macro_rules! scope {
    ($name:literal) => {
        let _span = {
            static STAGE: $crate::Named<$crate::Stage> = $crate::Stage::named($name);

            STAGE.span()
        };
    };
    ($stage:expr) => {
        let _span = $stage.span();
    };
}

/// A span that is on no thread. Dropping it ends the span.
#[derive(Debug)]
#[must_use = "the span ends when this is dropped"]
pub struct Suspended(Option<sys::Suspended>);

impl Suspended {
    /// Puts the span on this thread, in the job, origin and labels that it had.
    #[inline]
    pub fn resume(mut self) -> Span {
        self.take()
    }

    #[inline]
    fn take(&mut self) -> Span {
        Span::begin(|| match self.0.take() {
            // SAFETY: the suspended span came from the library, and is resumed only once.
            Some(suspended) => unsafe { sys::khprof_call_span_resume(&suspended) },
            None => sys::Span::default(),
        })
    }
}

impl Drop for Suspended {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            mem::drop(self.take());
        }
    }
}

impl Stage {
    /// Begins a span of this stage.
    #[inline]
    pub fn span(self) -> Span {
        Span::begin(|| unsafe { sys::khprof_call_span_begin(self) })
    }

    /// A span with labels, as pairs of key and value, on top of those that it inherits.
    ///
    /// Only the keys in [`Options::label_keys`](crate::Options::label_keys) are recorded. An
    /// empty value takes a label off.
    ///
    /// ```
    /// let _span = khprof::Stage::DECODE.labelled_span([("format", "base64")]);
    /// ```
    #[inline]
    pub fn labelled_span<const N: usize>(self, labels: [(&str, &str); N]) -> Span {
        Span::begin(|| {
            let texts = labels.map(|(key, value)| (sys::Name::new(key), sys::Name::new(value)));
            let labels: [_; N] = array::from_fn(|i| sys::Label {
                key: texts[i].0.as_ptr(),
                value: texts[i].1.as_ptr(),
            });

            // SAFETY: there are N labels of terminated strings, which the library copies.
            unsafe { sys::khprof_call_span_begin_labelled(self, 0, labels.as_ptr(), N) }
        })
    }

    /// A span in which the thread waits for other work. Its time is also blocked time.
    #[inline]
    pub fn blocked_span(self) -> Span {
        Span::begin(|| unsafe { sys::khprof_call_span_begin_as(self, sys::SPAN_BLOCKED) })
    }

    /// A span during which no other thread can make progress. Its time is also serial time.
    #[inline]
    pub fn serial_span(self) -> Span {
        Span::begin(|| unsafe { sys::khprof_call_span_begin_as(self, sys::SPAN_SERIAL) })
    }

    /// A span that is both blocked and serial.
    #[inline]
    pub fn blocked_serial_span(self) -> Span {
        let flags = sys::SPAN_BLOCKED | sys::SPAN_SERIAL;

        Span::begin(|| unsafe { sys::khprof_call_span_begin_as(self, flags) })
    }
}

/// Adds the nanoseconds of its life to a counter. It can be dropped at any point, on any thread.
#[derive(Debug)]
#[must_use = "the span ends when this is dropped"]
pub struct CounterSpan {
    _open: Open,
}

impl Counter {
    /// Begins a span that adds its nanoseconds to this counter. The thread stays in its stage.
    #[inline]
    pub fn span(self) -> CounterSpan {
        let _open = Open::begin(|| unsafe { sys::khprof_call_span_begin_counter(self) });

        CounterSpan { _open }
    }
}

/// A thread's stage, job, origin and labels, for other threads to work in.
///
/// ```
/// use khprof::{Context, Stage};
///
/// let _span = Stage::BACKEND_DISPATCH.span();
/// let context = Context::capture();
///
/// std::thread::scope(|threads| {
///     threads.spawn(move || context.scope(|| { /* counts as backend-dispatch */ }));
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context(sys::Context);

/// A thread's stay in a [`Context`], until this is dropped. It nests with spans, and
/// lasts as long as any context that was entered inside it.
#[derive(Debug)]
#[must_use = "the thread leaves the context when this is dropped"]
pub struct Entered {
    _span: Span,
}

impl Context {
    /// This thread's context. One captured outside a run does nothing.
    #[inline]
    pub fn capture() -> Self {
        let capture = || unsafe { sys::khprof_call_context_capture() };

        Self(enabled().then(capture).unwrap_or_default())
    }

    /// Makes this thread's work that of the context's stage and job, without adding a call.
    #[inline]
    pub fn enter(self) -> Entered {
        // SAFETY: the library checks the context, and does not keep the pointer.
        let _span = Span::begin(|| unsafe { sys::khprof_call_context_enter(&self.0) });

        Entered { _span }
    }

    /// Calls `work` inside the context.
    #[inline]
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        let _entered = self.enter();

        work()
    }
}

/// Why a thread is doing its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// For the input itself.
    Root,
    /// For something decoded from it.
    Decoded,
    /// For something else made from it.
    Derived,
    /// For another attempt.
    Retried,
}

/// Puts the thread's earlier [`Origin`] back when dropped.
#[derive(Debug)]
#[must_use = "the earlier origin returns when this is dropped"]
pub struct OriginGuard(Origin, NotSend);

impl Origin {
    #[inline]
    pub(crate) fn from_word(word: u64) -> Self {
        match word {
            1 => Self::Decoded,
            2 => Self::Derived,
            3 => Self::Retried,
            _ => Self::Root,
        }
    }

    /// Applies to the spans that this thread begins from now on. Returns the previous origin.
    #[inline]
    pub fn set(self) -> Self {
        let set = || unsafe { sys::khprof_call_set_origin(self as u32) };

        Self::from_word(enabled().then(set).unwrap_or_default().into())
    }

    /// Sets the origin until the guard is dropped.
    #[inline]
    pub fn enter(self) -> OriginGuard {
        OriginGuard(self.set(), PhantomData)
    }

    /// This thread's origin.
    #[inline]
    pub fn current() -> Self {
        Self::Root.enter().0
    }
}

impl Drop for OriginGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.set();
    }
}
