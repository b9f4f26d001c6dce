// SPDX-License-Identifier: MIT
//! Allocation tracking over any allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::size_of;
use std::ptr::null_mut;

use crate::{enabled, sys, SUPPORTED};

/// Counts each stage's allocations, bytes, live bytes and peak, and leaves the work to `A`.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: khprof::Allocator = khprof::Allocator::new(std::alloc::System);
/// # assert_eq!(vec![1, 2].len(), 2);
/// ```
///
/// Each block is followed by a four-byte tag, which credits its release to the stage that
/// allocated it. A reallocation counts as one release and one allocation.
#[derive(Debug, Default)]
pub struct Allocator<A = System>(A);

/// The tag goes after the block. Before the block it would cost a whole unit of alignment.
type Tag = u32;

const TAG_SIZE: usize = if SUPPORTED { size_of::<Tag>() } else { 0 };

impl<A> Allocator<A> {
    /// Wraps `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

/// Gets a block with room for its tag from `allocate`, and counts it.
#[inline]
unsafe fn tagged(size: usize, align: usize, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    // Rounded up to the alignment, a size must not pass isize::MAX.
    if size.saturating_add(TAG_SIZE) > isize::MAX as usize - (align - 1) {
        return null_mut();
    }
    // SAFETY: the size was just checked, and a block of that layout has room for the tag.
    unsafe {
        let block = allocate(with_tag(size, align));

        if SUPPORTED && !block.is_null() {
            let tag = match enabled() {
                true => sys::khprof_call_note_alloc(size),
                false => 0,
            };

            block.add(size).cast::<Tag>().write_unaligned(tag);
        }
        block
    }
}

/// The size must be one that `tagged` accepts.
#[inline]
unsafe fn with_tag(size: usize, align: usize) -> Layout {
    unsafe { Layout::from_size_align_unchecked(size + TAG_SIZE, align) }
}

/// The block must have come from `tagged`, with this size.
#[inline]
unsafe fn tag_of(block: *mut u8, size: usize) -> Tag {
    match SUPPORTED {
        true => unsafe { block.add(size).cast::<Tag>().read_unaligned() },
        false => 0,
    }
}

#[inline]
fn note_free(tag: Tag, size: usize) {
    if tag != 0 {
        unsafe { sys::khprof_call_note_free(tag, size) }
    }
}

// SAFETY: every block is `A`'s own, at the caller's alignment and TAG_SIZE bytes longer, and goes
// back to `A` with that same layout. The library's hooks neither allocate nor unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { tagged(layout.size(), layout.align(), |all| self.0.alloc(all)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());

        unsafe { tagged(size, align, |all| self.0.alloc_zeroed(all)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let (size, align) = (layout.size(), layout.align());

        unsafe {
            note_free(tag_of(block, size), size);
            self.0.dealloc(block, with_tag(size, align));
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());

        unsafe {
            let tag = tag_of(block, size);

            tagged(new_size, align, |all| {
                let moved = self.0.realloc(block, with_tag(size, align), all.size());

                // After a failure the old block is still live.
                if !moved.is_null() {
                    note_free(tag, size);
                }
                moved
            })
        }
    }
}
