// SPDX-License-Identifier: MIT
//! The allocator wrapper, over one that checks how it is used.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::{slice, thread};

use khprof::{Allocator, Snapshot, Stage};

use crate::{known, record, start, take_turn};

const LIMIT: usize = 1 << 20;
const DIRT: u8 = 0xa5;

/// Gives dirty blocks of at most LIMIT bytes, each with a guard byte after it.
struct Strict(Mutex<Vec<(usize, Layout)>>);

static HEAP: Allocator<Strict> = Allocator::new(Strict(Mutex::new(Vec::new())));

fn layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).unwrap()
}

unsafe impl GlobalAlloc for Strict {
    unsafe fn alloc(&self, asked: Layout) -> *mut u8 {
        assert!(asked.pad_to_align().size() <= isize::MAX as usize);
        if asked.size() > LIMIT {
            return null_mut();
        }
        let block = System.alloc(layout(asked.size() + 1, asked.align()));

        block.write_bytes(DIRT, asked.size() + 1);
        self.0.lock().unwrap().push((block as usize, asked));
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, given: Layout) {
        let mut live = self.0.lock().unwrap();
        let index = live.iter().position(|entry| entry.0 == block as usize);

        assert_eq!(live.swap_remove(index.unwrap()).1, given);
        assert_eq!(*block.add(given.size()), DIRT);
        System.dealloc(block, layout(given.size() + 1, given.align()));
    }
}

unsafe fn is_all(block: *mut u8, size: usize, byte: u8) -> bool {
    slice::from_raw_parts(block, size)
        .iter()
        .all(|b| *b == byte)
}

/// Allocations, frees, allocated bytes, live bytes and their peak.
fn heap(snapshot: &Snapshot, stage: &str) -> [u64; 5] {
    let it = snapshot.stage(stage).unwrap().heap;

    [
        it.allocations,
        it.frees,
        it.allocated_bytes,
        it.live_bytes,
        it.peak_live_bytes,
    ]
    .map(known)
}

#[test]
fn blocks_keep_their_alignment_and_contents() {
    let snapshot = record(|| unsafe {
        let _span = Stage::DECODE.span();

        for align in [1, 2, 8, 64, 4096] {
            for size in [1, 3, 64, 4097] {
                let block = HEAP.alloc_zeroed(layout(size, align));
                assert!(is_all(block, size, 0));
                block.write_bytes(7, size);

                let grown = HEAP.realloc(block, layout(size, align), 5000);
                assert!(is_all(grown, size, 7));
                grown.write_bytes(9, 5000);

                let shrunk = HEAP.realloc(grown, layout(5000, align), 2);
                assert!(is_all(shrunk, 2, 9));
                assert_eq!([block, grown, shrunk].map(|it| it as usize % align), [0; 3]);
                HEAP.dealloc(shrunk, layout(2, align));
            }
        }
    });

    assert_eq!(
        heap(&snapshot, "decode"),
        [60, 60, 5 * 4165 + 20 * 5002, 0, 5000]
    );
}

#[test]
fn a_release_goes_to_the_stage_that_allocated() {
    let _turn = take_turn();
    let allocate = |size| unsafe { HEAP.alloc(layout(size, 8)) as usize };
    let free = |block: usize, size| unsafe { HEAP.dealloc(block as *mut u8, layout(size, 8)) };
    let early = allocate(1);
    let run = start();

    let span = Stage::DECODE.span();
    let (freed, kept) = (allocate(100), allocate(20));
    drop(span);
    let elsewhere = move || {
        let _span = Stage::ENTROPY.span();
        free(early, 1);
        free(freed, 100);
    };
    thread::spawn(elsewhere).join().unwrap();

    let snapshot = run.snapshot().unwrap();
    free(kept, 20);
    assert_eq!(heap(&snapshot, "decode"), [2, 1, 120, 20, 120]);
    assert_eq!(heap(&snapshot, "entropy"), [0; 5]);
    assert_eq!(known(snapshot.run().heap.frees), 1);
}

#[test]
fn a_failure_counts_nothing_and_keeps_the_block() {
    let snapshot = record(|| unsafe {
        let _span = Stage::DECODE.span();
        let block = HEAP.alloc_zeroed(layout(10, 1));

        for size in [2 * LIMIT, isize::MAX as usize] {
            assert!(HEAP.alloc(layout(size, 1)).is_null());
            assert!(HEAP.realloc(block, layout(10, 1), size).is_null());
        }
        assert!(is_all(block, 10, 0));
        HEAP.dealloc(block, layout(10, 1));
    });

    assert_eq!(heap(&snapshot, "decode"), [1, 1, 10, 0, 10]);
}
