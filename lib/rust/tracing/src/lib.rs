// SPDX-License-Identifier: MIT
//! Makes each `tracing` span one call of the khprof stage of the same name.
//!
//! ```
//! let run = khprof_tracing::init()?;
//!
//! tracing::info_span!("parse").in_scope(|| { /* ... */ });
//! run.finish(khprof::Status::Completed)?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! The call begins when the span is first entered, and ends when it closes. The time in between
//! for which it is not entered, as while a future is pending, is the stage's suspended time.
#![warn(missing_docs, missing_debug_implementations)]
#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};
use std::{io, mem};

use khprof::{Context, Entered, Run, Span, Stage, Suspended};
use tracing_core::span::{Attributes, Id};
use tracing_core::Subscriber;
use tracing_subscriber::layer::{self, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

/// Starts a run, and makes a subscriber that has only this crate's layer the global one.
///
/// # Errors
///
/// Those of [`Run::start`], or `AlreadyExists` if there is a global subscriber. Add [`layer()`] to
/// that one instead.
pub fn init() -> io::Result<Run> {
    let run = Run::start()?;

    tracing_subscriber::registry()
        .with(layer())
        .try_init()
        .map_err(|cause| io::Error::new(io::ErrorKind::AlreadyExists, cause))?;
    Ok(run)
}

/// A layer for a subscriber of your own. It records while a run is going.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(khprof_tracing::layer()).init();
/// ```
pub fn layer() -> Layer {
    Layer::default()
}

/// The type of [`layer()`].
#[derive(Debug, Default)]
pub struct Layer {
    /// Defining a name takes the library's lock. A name that was refused has `None`.
    stages: RwLock<HashMap<&'static str, Option<Stage>>>,
}

/// Where a span's call is. It is kept in the span's extensions.
enum Call {
    /// The span has yet to be entered, and was made in this context.
    Due(Stage, Context),
    /// A thread has it. Whoever else enters the span meanwhile works in this context.
    Taken(Context),
    Suspended(Suspended),
}

/// A thread's stay in a span.
enum Stay {
    Call(Span),
    Guest(Entered, Context),
}

thread_local! {
    /// The spans that this thread is in, outermost first.
    static STAYS: RefCell<Vec<(Id, Stay)>> = RefCell::default();
}

impl Call {
    fn enter(&mut self) -> Stay {
        let here = Context::capture();
        let span = match mem::replace(self, Self::Taken(here)) {
            Self::Due(stage, made_in) if made_in == here => stage.span(),
            // A resumed span brings its job and parent along, with no context left to leave.
            Self::Due(stage, made_in) => made_in.scope(|| stage.span().suspend()).resume(),
            Self::Suspended(suspended) => suspended.resume(),
            Self::Taken(context) => {
                *self = Self::Taken(context);
                return Stay::Guest(context.enter(), context);
            }
        };

        *self = Self::Taken(Context::capture());
        Stay::Call(span)
    }
}

impl Stay {
    /// Takes the stay off the thread, as the call that would put it back.
    fn leave(self) -> Call {
        match self {
            Self::Call(span) => Call::Suspended(span.suspend()),
            Self::Guest(entered, context) => {
                drop(entered);
                Call::Taken(context)
            }
        }
    }
}

/// tracing lets spans exit in any order, and khprof's must nest. So the later stays step aside.
fn exit(stays: &mut Vec<(Id, Stay)>, id: &Id) -> Option<Call> {
    let level = stays.iter().rposition(|(entered, _)| entered == id)?;
    let later = stays.drain(level + 1..).rev();
    let mut later: Vec<_> = later.map(|(id, stay)| (id, stay.leave())).collect();
    let call = stays.pop()?.1.leave();

    while let Some((id, mut call)) = later.pop() {
        stays.push((id, call.enter()));
    }
    Some(call)
}

impl Layer {
    fn stage(&self, name: &'static str) -> Option<Stage> {
        let stages = self.stages.read().unwrap_or_else(PoisonError::into_inner);

        if let Some(stage) = stages.get(name) {
            return *stage;
        }
        drop(stages);
        let mut stages = self.stages.write().unwrap_or_else(PoisonError::into_inner);

        *stages
            .entry(name)
            .or_insert_with(|| Stage::define(name).ok())
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> layer::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, spans: layer::Context<S>) {
        if !khprof::enabled() {
            return;
        }
        if let Some((stage, span)) = self.stage(attributes.metadata().name()).zip(spans.span(id)) {
            span.extensions_mut()
                .replace(Call::Due(stage, Context::capture()));
        }
    }

    fn on_enter(&self, id: &Id, spans: layer::Context<S>) {
        if !khprof::enabled() {
            return;
        }
        // A thread whose storage is gone, as it exits, records nothing.
        let _ = STAYS.try_with(|stays| {
            let stay = spans.span(id)?.extensions_mut().get_mut::<Call>()?.enter();

            stays.borrow_mut().push((id.clone(), stay));
            Some(())
        });
    }

    fn on_exit(&self, id: &Id, spans: layer::Context<S>) {
        let left = STAYS.try_with(|stays| exit(&mut stays.borrow_mut(), id));

        if let Ok(Some(call @ Call::Suspended(_))) = left {
            if let Some(span) = spans.span(id) {
                span.extensions_mut().replace(call);
            }
        }
    }

    fn on_close(&self, id: Id, spans: layer::Context<S>) {
        if let Some(span) = spans.span(&id) {
            span.extensions_mut().remove::<Call>();
        }
    }
}
