// SPDX-License-Identifier: MIT
//! Handles: the predefined ones, and the application's own.

use std::cell::UnsafeCell;
use std::ops::Deref;
use std::panic::RefUnwindSafe;
use std::sync::Once;
use std::{fmt, io};

use crate::sys::{self, Name};

/// The longest name, in bytes.
pub const NAME_MAX: usize = 100;

/// What a metric's values measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Unit {
    Count,
    Bytes,
    Nanoseconds,
    Milliseconds,
}

impl Unit {
    pub(crate) fn from_word(word: u64) -> Self {
        match word {
            1 => Self::Bytes,
            2 => Self::Nanoseconds,
            3 => Self::Milliseconds,
            _ => Self::Count,
        }
    }
}

/// A handle for a `static`, defined when it is first used. It dereferences to the handle.
///
/// If the name is refused, the handle is still safe to use, and the record counts what it loses.
/// The first use takes a lock, so it must not be in a signal handler.
pub struct Named<H> {
    name: &'static str,
    unit: Unit,
    define: fn(&str, Unit) -> H,
    once: Once,
    handle: UnsafeCell<H>,
}

// SAFETY: `handle` is written only inside `once`, and read only after it.
unsafe impl<H: Send + Sync> Sync for Named<H> {}

impl<H: RefUnwindSafe> RefUnwindSafe for Named<H> {}

impl<H> Deref for Named<H> {
    type Target = H;

    #[inline]
    fn deref(&self) -> &H {
        // SAFETY: `handle` is written only inside `once`, and read only after it.
        unsafe {
            self.once
                .call_once(|| *self.handle.get() = (self.define)(self.name, self.unit));
            &*self.handle.get()
        }
    }
}

impl<H> fmt::Debug for Named<H> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Named").field(&self.name).finish()
    }
}

/// Checks the id that `define` gives for `name`. 0 is a refusal, with its cause in errno.
fn checked_id(name: &str, define: impl FnOnce() -> u32) -> io::Result<u32> {
    if name.contains('\0') {
        let message = "a name cannot hold a NUL";

        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    match define() {
        0 if crate::SUPPORTED => Err(io::Error::last_os_error()),
        id => Ok(id),
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $type:ident = $define:ident($($unit:ident)?);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(C)]
        pub struct $type(pub(crate) u32);

        impl $type {
            fn look_up(name: &str $(, $unit: Unit)?) -> Self {
                // SAFETY: the name is terminated, and the library copies it.
                unsafe { sys::$define(Name::new(name).as_ptr() $(, $unit)?) }
            }

            /// The handle for `name`, valid in every run of the process.
            ///
            /// # Errors
            ///
            /// The name is empty, holds a NUL, is over [`NAME_MAX`] bytes or belongs to a metric
            /// of another kind or unit; or there is no room for another.
            pub fn define(name: &str $(, $unit: Unit)?) -> io::Result<Self> {
                checked_id(name, || Self::look_up(name $(, $unit)?).0).map(Self)
            }

            /// A handle for a `static`, which defines `name` when it is first used.
            pub const fn named(name: &'static str $(, $unit: Unit)?) -> Named<Self> {
                let _unit = Unit::Count;
                $(let _unit = $unit;)?

                Named {
                    name,
                    unit: _unit,
                    define: |name, _unit| {
                        $(let $unit = _unit;)?
                        Self::look_up(name $(, $unit)?)
                    },
                    once: Once::new(),
                    handle: UnsafeCell::new(Self(0)),
                }
            }
        }
    )*};
}

handles! {
    /// A kind of work, which spans time and the kernel's figures are filed under.
    Stage = khprof_stage_define();
    /// A sum.
    Counter = khprof_counter_define(unit);
    /// A level, of which the last value and the highest are kept.
    Gauge = khprof_gauge_define(unit);
    /// Values, of which the count, sum, extremes and histogram are kept.
    Distribution = khprof_distribution_define(unit);
    /// A row of [`SLOTS`](Self::SLOTS) counters.
    IndexedCounter = khprof_indexed_define(unit);
    /// A queue's depth, and the time that its items wait.
    Queue = khprof_queue_define();
    /// A cache's hits and misses.
    Cache = khprof_cache_define();
    /// Something that happens at a point in time.
    Event = khprof_event_define();
    /// A value noted at a point in time.
    Annotation = khprof_annotation_define();
}

/// Why an operation was tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct RetryCause(pub(crate) u32);

include!(concat!(env!("OUT_DIR"), "/predefined.rs"));
