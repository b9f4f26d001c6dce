// SPDX-License-Identifier: GPL-2.0
//! The crate's calls, in loops of the same shape as bench.h's, for main.c to time.

use std::arch::asm;

use khprof::{Counter, Named, Stage, Unit};

static COUNTER: Named<Counter> = Counter::named("rust-counter", Unit::Count);
static STAGE: Named<Stage> = Stage::named("rust-stage");

/// `count` is a multiple of 8.
#[inline(always)]
fn repeat(count: u64, call: impl Fn()) {
    for _ in 0..count / 8 {
        for _ in 0..8 {
            call();
            // SAFETY: it is empty. It makes each call load its state afresh.
            unsafe { asm!("", options(nostack, preserves_flags)) };
        }
    }
}

#[no_mangle]
pub extern "C" fn rust_counter_loop(count: u64) {
    repeat(count, || COUNTER.add(1));
}

#[no_mangle]
pub extern "C" fn rust_predefined_loop(count: u64) {
    repeat(count, || Counter::INPUT_BYTES.add(1));
}

#[no_mangle]
pub extern "C" fn rust_span_loop(count: u64) {
    repeat(count, || drop(STAGE.span()));
}
