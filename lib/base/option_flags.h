/* SPDX-License-Identifier: MIT */
/*
 * The bits of khprof_options.flags that are not public. They share the word with the flags of
 * khprof.h, which grow from bit 0, and khprof_start() refuses them.
 */
#ifndef KHPROF_BASE_OPTION_FLAGS_H
#define KHPROF_BASE_OPTION_FLAGS_H

/*
 * Each marks an environment variable whose value was not understood. A run keeps these same bits in
 * khprof_app_layout.flags, so that its record can say so.
 */
#define KHPROF_BAD_PERF_EVENTS (1U << 18)
#define KHPROF_BAD_ALLOW_EXPERIMENTS (1U << 19)
#define KHPROF_BAD_TIMELINE (1U << 20)
#define KHPROF_BAD_HARDWARE_COUNTERS (1U << 21)
#define KHPROF_BAD_STAGE_LOG (1U << 22)
#define KHPROF_BAD_VERBOSITY (1U << 23)
#define KHPROF_BAD_VARIABLES (0x3fU << 18)

/* The library adds these to options that it has checked. */
#define KHPROF_OPTION_UNKEPT (1U << 16) /* KHPROF_KEEP says no */
#define KHPROF_OPTION_SMALL (1U << 17) /* the region's unused rows would not be free of cost */
#define KHPROF_OPTION_FLAT (1U << 18) /* the module knows nothing of paths or late pages */
#define KHPROF_OPTION_LABEL_ROOM (1U << 24)
#define KHPROF_OPTION_BAD_MEASURE (1U << 25)

/* An observer may set these in the options of a run that it makes. */
#define KHPROF_OBSERVE_SYSCALLS (1U << 31) /* asks for KHPROF_RUN_SYSCALLS */
#define KHPROF_OBSERVE_FUTEXES (1U << 30) /* asks for KHPROF_RUN_FUTEXES */
#define KHPROF_OBSERVE_MONOTONIC (1U << 29) /* the run's clock is one that perf can use */
#define KHPROF_OBSERVE_COMMANDS (1U << 28) /* asks for KHPROF_RUN_COMMANDS */
#define KHPROF_OBSERVE_FILES (1U << 27) /* asks for KHPROF_RUN_FILES */
#define KHPROF_OBSERVE_PEERS (1U << 26) /* asks for KHPROF_RUN_PEERS */
#define KHPROF_OBSERVE_REVEAL \
	(KHPROF_OBSERVE_COMMANDS | KHPROF_OBSERVE_FILES | KHPROF_OBSERVE_PEERS)

#endif /* KHPROF_BASE_OPTION_FLAGS_H */
