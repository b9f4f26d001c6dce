// SPDX-License-Identifier: MIT
//! Recording everything but spans and counters.

use std::ptr::null;

use crate::sys::{self, Name};
use crate::{
    enabled, Annotation, Cache, Distribution, Event, Gauge, IndexedCounter, Queue, RetryCause,
    Stage,
};

/// Declares methods that pass their handle and numbers on, and cost one load without a run.
macro_rules! recording {
    ($($(#[$doc:meta])* $type:ident::$name:ident($($value:ident: $kind:ty),*) = $c:ident;)*) => {$(
        impl $type {
            $(#[$doc])*
            #[inline]
            pub fn $name(self $(, $value: $kind)*) {
                if enabled() {
                    unsafe { sys::$c(self $(, $value)*) }
                }
            }
        }
    )*};
}

recording! {
    /// Adds to the bytes that the stage has moved or examined, for its throughput.
    Stage::add_bytes(bytes: u64) = khprof_call_add_bytes;
    /// Adds to one slot. A slot past the last is counted as out of range, and gets nothing.
    IndexedCounter::add(slot: u32, amount: u64) = khprof_call_add_indexed;
    /// Replaces the gauge's value.
    Gauge::set(value: u64) = khprof_call_set;
    /// Counts one value.
    Distribution::observe(value: u64) = khprof_call_observe;
    /// Deepens the queue by one. Call it before `item`, any number but `u64::MAX`, can be taken.
    Queue::enqueue(item: u64) = khprof_call_enqueue;
    /// Makes the queue one shallower, and counts the time since `item` was enqueued.
    Queue::dequeue(item: u64) = khprof_call_dequeue;
    /// Replaces the queue's depth.
    Queue::set_depth(depth: u64) = khprof_call_set_depth;
    /// Counts a look-up that the cache answered.
    Cache::hit() = khprof_call_cache_hit;
    /// Counts a look-up that the cache did not answer.
    Cache::miss() = khprof_call_cache_miss;
    /// Counts one attempt.
    RetryCause::record() = khprof_call_retry;
    /// The record counts every event, and keeps the newest.
    Event::emit(value: u64) = khprof_call_emit;
    /// The record counts every annotation, and keeps the newest.
    Annotation::record(value: u64) = khprof_call_annotate;
}

impl IndexedCounter {
    /// The number of slots.
    pub const SLOTS: u32 = 16;
}

impl Queue {
    /// Deepens the queue by one, for an item whose wait is not timed.
    #[inline]
    pub fn enqueue_untimed(self) {
        self.enqueue(sys::NO_ITEM);
    }

    /// Makes the queue one shallower, never below 0.
    #[inline]
    pub fn dequeue_untimed(self) {
        self.dequeue(sys::NO_ITEM);
    }
}

/// Which calls of [`Event::emit_sampled`] in a run emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    /// This many calls at the start all emit.
    pub first: u64,
    /// After those, one call in this many emits.
    pub every: u64,
    /// At most this many calls emit in all.
    pub limit: u64,
}

impl Event {
    /// Emits the event or counts it as sampled out. Returns whether it emitted.
    #[inline]
    pub fn emit_sampled(self, value: u64, policy: Sampling) -> bool {
        let (first, every, limit) = (policy.first, policy.every, policy.limit);

        enabled() && unsafe { sys::khprof_call_emit_sampled(self, value, first, every, limit) != 0 }
    }
}

/// The backends of one batch. Each text is at most [`NAME_MAX`](crate::NAME_MAX) bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route<'a> {
    /// The kind of batch. Only this may be empty.
    pub workload: &'a str,
    /// The backend that it asked for.
    pub requested: &'a str,
    /// The backend that it was given.
    pub selected: &'a str,
    /// The backend that it ended on.
    pub completed: &'a str,
    /// The backend that failed, if any did.
    pub recovered_from: Option<&'a str>,
}

impl Route<'_> {
    /// Notes the route, and emits [`Event::BACKEND_BATCH_COMPLETED`] and, after a failure,
    /// [`Event::BACKEND_RECOVERED`].
    pub fn record(&self) {
        if !enabled() {
            return;
        }
        let failed = self.recovered_from.map(Name::new);

        // SAFETY: the names are terminated, and last until the end of the statement.
        unsafe {
            sys::khprof_call_route_batch(
                Name::new(self.workload).as_ptr(),
                Name::new(self.requested).as_ptr(),
                Name::new(self.selected).as_ptr(),
                Name::new(self.completed).as_ptr(),
                failed.as_ref().map_or(null(), Name::as_ptr),
            );
        }
    }
}
