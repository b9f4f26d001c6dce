// SPDX-License-Identifier: MIT
//! Adding to a counter. On x86-64 and arm64 this repeats khprof_add() of khprof_inline.h,
//! since a call would cost more than the add.

use crate::{enabled, sys, Counter};

impl Counter {
    /// Adds to the counter, in the run and in the thread's job.
    #[inline]
    pub fn add(self, amount: u64) {
        #[cfg(all(
            target_os = "linux",
            any(target_arch = "x86_64", target_arch = "aarch64"),
            target_endian = "little",
            target_pointer_width = "64",
            not(feature = "noop")
        ))]
        {
            use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

            const CELLS: usize = 1024;

            extern "C" {
                static khprof_counter_cells: [AtomicU64; CELLS];
            }

            // SAFETY: the library writes the table only atomically.
            let mut cell = unsafe { khprof_counter_cells[self.0 as usize % CELLS].load(Relaxed) };

            if cell != 0 {
                // SAFETY: the library gives an address only where glibc has registered rseq, so
                // the weak symbol is there. The address stays mapped, with a cell 4,096 bytes
                // further on for each CPU below the thread's bound. The kernel sends a thread
                // that is preempted or signalled between labels 2 and 5 to label 4.
                #[cfg(target_arch = "x86_64")]
                unsafe {
                    std::arch::asm!(
                        ".weak __rseq_offset",
                        ".pushsection .data.rel.ro.khprof, \"aw?\"",
                        ".balign 32",
                        "3: .long 0, 0",
                        ".quad 2f, 5f - 2f, 4f",
                        ".popsection",
                        ".pushsection .text.khprof_abort, \"ax?\"",
                        // The signature that glibc registers, as an undefined instruction.
                        ".byte 0x0f, 0xb9, 0x3d",
                        ".long 0x53053053",
                        "4: xorl {cell:e}, {cell:e}",
                        "jmp 5f",
                        ".popsection",
                        "movq __rseq_offset@GOTPCREL(%rip), {rseq}",
                        "movq ({rseq}), {rseq}",
                        "movq khprof_inline_cpus@GOTTPOFF(%rip), {bound}",
                        "leaq 3b(%rip), {cpu}",
                        "movq {cpu}, %fs:8({rseq})",
                        "2: movl %fs:4({rseq}), {cpu:e}",
                        "cmpl %fs:({bound}), {cpu:e}",
                        "jae 4b",
                        "shlq $12, {cpu}",
                        "addq {amount}, ({cell}, {cpu})",
                        // This code may be in a plug-in, which dlclose() can unmap.
                        "5: movq $0, %fs:8({rseq})",
                        cell = inout(reg) cell,
                        amount = in(reg) amount,
                        rseq = out(reg) _,
                        bound = out(reg) _,
                        cpu = out(reg) _,
                        options(att_syntax, nostack),
                    );
                }
                // SAFETY: the reasons are those given for the x86-64 sequence.
                #[cfg(target_arch = "aarch64")]
                unsafe {
                    std::arch::asm!(
                        ".weak __rseq_offset",
                        ".pushsection .data.rel.ro.khprof, \"aw?\"",
                        ".balign 32",
                        "3: .long 0, 0",
                        ".quad 2f, 5f - 2f, 4f",
                        ".popsection",
                        "mrs {thread}, tpidr_el0",
                        "adrp {rseq}, :got:__rseq_offset",
                        "ldr {rseq}, [{rseq}, :got_lo12:__rseq_offset]",
                        "ldr {rseq}, [{rseq}]",
                        "add {rseq}, {rseq}, {thread}",
                        "adrp {bound}, :gottprel:khprof_inline_cpus",
                        "ldr {bound}, [{bound}, :gottprel_lo12:khprof_inline_cpus]",
                        "adrp {cpu}, 3b",
                        "add {cpu}, {cpu}, :lo12:3b",
                        "str {cpu}, [{rseq}, #8]",
                        "2: ldr {cpu:w}, [{rseq}, #4]",
                        "ldr {bound:w}, [{thread}, {bound}]",
                        "cmp {cpu:w}, {bound:w}",
                        "b.hs 4f",
                        "add {cpu}, {cell}, {cpu}, lsl #12",
                        "ldr {bound}, [{cpu}]",
                        "add {bound}, {bound}, {amount}",
                        "str {bound}, [{cpu}]",
                        "5: b 6f",
                        // The signature that glibc registers, a breakpoint.
                        ".inst 0xd428bc00",
                        "4: mov {cell}, xzr",
                        "6: str xzr, [{rseq}, #8]",
                        cell = inout(reg) cell,
                        amount = in(reg) amount,
                        thread = out(reg) _,
                        rseq = out(reg) _,
                        bound = out(reg) _,
                        cpu = out(reg) _,
                        options(nostack),
                    );
                }
                if cell != 0 {
                    return;
                }
            }
        }
        if enabled() {
            unsafe { sys::khprof_call_add(self, amount) }
        }
    }
}
