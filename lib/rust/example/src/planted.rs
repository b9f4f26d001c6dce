// SPDX-License-Identifier: MIT
//! Work whose cost to the kernel is known exactly, to compare a record with. Linux only.

use std::os::raw::{c_int, c_long};
use std::ptr::null_mut;
use std::thread;
use std::time::{Duration, Instant};

const PROT_READ_WRITE: c_int = 0x3;
const MAP_PRIVATE_ANONYMOUS: c_int = 0x22;
const MADV_NOHUGEPAGE: c_int = 15;
const MCL_CURRENT: c_int = 1;
const RUSAGE_THREAD: c_int = 1;
/// The index of ru_nvcsw among the words of struct rusage.
const VOLUNTARY_SWITCHES: usize = 16;

extern "C" {
    fn getpagesize() -> c_int;
    fn getrusage(who: c_int, usage: &mut [c_long; 36]) -> c_int;
    fn mmap(
        at: *mut u8,
        size: usize,
        access: c_int,
        flags: c_int,
        fd: c_int,
        from: c_long,
    ) -> *mut u8;
    fn madvise(at: *mut u8, size: usize, advice: c_int) -> c_int;
    fn munmap(at: *mut u8, size: usize) -> c_int;
    fn mlockall(flags: c_int) -> c_int;
    fn munlockall() -> c_int;
}

/// Pages the program and its stacks in, so that stages have only their own faults. If the limit
/// on locked memory forbids that, they have a few more.
pub fn page_in() {
    // Locking leaves out the clock's own pages.
    let _ = Instant::now();
    // SAFETY: neither call changes what memory holds.
    unsafe {
        mlockall(MCL_CURRENT);
        munlockall();
    }
}

pub fn faults(count: usize) {
    // SAFETY: only the new mapping is touched.
    unsafe {
        let page = getpagesize() as usize;
        let size = count * page;
        let pages = mmap(
            null_mut(),
            size,
            PROT_READ_WRITE,
            MAP_PRIVATE_ANONYMOUS,
            -1,
            0,
        );

        assert_ne!(pages as isize, -1, "out of memory");
        madvise(pages, size, MADV_NOHUGEPAGE);
        for index in 0..count {
            pages.add(index * page).write_volatile(1);
        }
        munmap(pages, size);
    }
}

fn sleeps_so_far() -> c_long {
    let mut usage = [0; 36];

    // SAFETY: no C library's struct rusage is larger.
    assert_eq!(unsafe { getrusage(RUSAGE_THREAD, &mut usage) }, 0);
    usage[VOLUNTARY_SWITCHES]
}

pub fn sleeps(count: c_long) {
    let target = sleeps_so_far() + count;

    // On a stalled CPU the timer can fire first, and then the call does not sleep.
    while sleeps_so_far() < target {
        thread::sleep(Duration::from_millis(1));
    }
}
