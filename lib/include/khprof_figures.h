/* SPDX-License-Identifier: MIT */
/*
 * The list of kernel figures. It gives struct khprof_kernel its members, and from it come the Rust
 * crate's struct, the record's keys and schema, the Prometheus series and the measures of
 * khprof-dump compare. khprof.h includes this file.
 *
 * Each entry is X(SYMBOL, name, unit, detail, noise, slack, label, meaning):
 *
 *   SYMBOL   KHPROF_FIELD_<SYMBOL> is the figure's column in the module's rows.
 *   name     The member of struct khprof_kernel, and the key in the record.
 *   unit     The ending of a KHPROF_UNIT_ constant.
 *   detail   The lowest detail level, BASIC or IO, at which stages and jobs have the figure.
 *   noise    What makes the figure differ between two runs of one program: NONE, TIME (the
 *            machine's speed), LOAD (other work on the machine), SCHEDULING (the order in which
 *            tasks ran) or PAGING (the layout of memory, and the page cache).
 *   slack    By how much that noise can move even a small figure, in the figure's unit.
 *   label    What a comparison calls the figure.
 *   meaning  One sentence without its full stop, in one string literal.
 *
 * Every figure is a count that only grows. The order is that of the module's columns and of saved
 * snapshots, so a new figure goes at the end, where it takes one of the struct's reserved words.
 */
#ifndef KHPROF_FIGURES_H
#define KHPROF_FIGURES_H

/* clang-format off */
#define KHPROF_KERNEL_FIGURES(X) \
	X(CPU_NS, cpu_ns, NANOSECONDS, BASIC, TIME, 0, "running", \
	  "The time on a CPU, from switch-in to switch-out, in user and kernel mode") \
	X(RUNQUEUE_NS, runqueue_ns, NANOSECONDS, BASIC, LOAD, 0, "waiting for a CPU", \
	  "The time spent ready to run but waiting for a CPU") \
	X(SLEEP_NS, sleep_ns, NANOSECONDS, BASIC, TIME, 0, "asleep", \
	  "The time spent blocked for anything but storage") \
	X(IO_WAIT_NS, io_wait_ns, NANOSECONDS, BASIC, TIME, 0, "waiting for I/O", \
	  "The time spent blocked on storage, by whichever interface") \
	X(VOLUNTARY_SWITCHES, voluntary_switches, COUNT, BASIC, SCHEDULING, 10, "sleeps", \
	  "How often a task left its CPU because it blocked") \
	X(INVOLUNTARY_SWITCHES, involuntary_switches, COUNT, BASIC, LOAD, 0, "preemptions", \
	  "How often a task left its CPU while it was still ready to run") \
	X(MIGRATIONS, migrations, COUNT, BASIC, LOAD, 0, "migrations", \
	  "How often a task moved to another CPU") \
	X(MINOR_FAULTS, minor_faults, COUNT, BASIC, PAGING, 64, "minor faults", \
	  "Page faults that were served without a read from storage") \
	X(MAJOR_FAULTS, major_faults, COUNT, BASIC, PAGING, 64, "major faults", \
	  "Page faults that needed a read from storage") \
	X(READ_CHARS, read_chars, BYTES, IO, NONE, 0, "bytes read", \
	  "Bytes that system calls of the read kind returned, from any descriptor") \
	X(WRITE_CHARS, write_chars, BYTES, IO, NONE, 0, "bytes written", \
	  "Bytes that system calls of the write kind accepted, for any descriptor") \
	X(READ_SYSCALLS, read_syscalls, COUNT, IO, NONE, 0, "read calls", \
	  "The number of system calls of the read kind") \
	X(WRITE_SYSCALLS, write_syscalls, COUNT, IO, NONE, 0, "write calls", \
	  "The number of system calls of the write kind") \
	X(READ_BYTES, read_bytes, BYTES, IO, PAGING, 8 << 20, "bytes from disk", \
	  "Bytes fetched from storage, including those for read-ahead and page faults") \
	X(WRITE_BYTES, write_bytes, BYTES, IO, PAGING, 64 << 10, "bytes to disk", \
	  "Bytes bound for storage, which are counted when their page is dirtied") \
	X(CANCELLED_WRITE_BYTES, cancelled_write_bytes, BYTES, IO, PAGING, 64 << 10, \
	  "cancelled writes", "Bytes of dirty pages discarded before they reached storage")

/*
 * The figures that only a run without the module has, as X(name, meaning). They are what a stock
 * kernel tells in place of the module's finer times. They take the last words of the struct.
 */
#define KHPROF_STOCK_FIGURES(X) \
	X(preempted_ns, "The time off a CPU after a preemption, which is a part of the wait for one") \
	X(blocked_ns, "The time off a CPU after blocking for anything, less what `runqueue_ns` has") \
	X(user_ns, "The time on a CPU in user mode, as the kernel estimates it from its ticks") \
	X(system_ns, "The time on a CPU in kernel mode, as the kernel estimates it from its ticks")
/* clang-format on */

#endif /* KHPROF_FIGURES_H */
