/* SPDX-License-Identifier: MIT */
/*
 * Keeps userspace mode's runs in System V shared memory, one segment for each. Unlike a memfd, a
 * segment outlives its processes. Unlike a file, it has no path to tamper with and no file system
 * to fill, and nobody can shrink it under a mapping. The kernel also counts who has it attached,
 * which tells a live run from a dead one without trusting a pid.
 *
 *	a program's own run:  | region ...                      | struct khprof_kept |
 *	a wrapper's run:      | the saved snapshot, at its end  | struct khprof_kept |
 *
 * A wrapper's region stays in its memfd, where the command's processes look for it.
 */
#ifndef KHPROF_BACKEND_SEGMENT_H
#define KHPROF_BACKEND_SEGMENT_H

#include <sys/shm.h>

#include "collect/collect.h"

#define KHPROF_KEPT_MAGIC 0x317470656b686bULL
/* Both are more than the limits in segment.c and hold.c let one user have. */
#define KHPROF_MAX_SEGMENTS 1024
#define KHPROF_KEY_SERIALS 1024

enum khprof_kept_stage {
	KHPROF_KEPT_GOING,
	KHPROF_KEPT_LEFT, /* a process has told of its end, but forks may carry the run on */
	KHPROF_KEPT_FINISHED
};

/* What a process measured as it ended a run. Most members are a struct khprof_account's. */
struct khprof_kept_end {
	uint64_t pid;
	uint64_t now_ns;
	uint64_t exited;
	uint64_t wait_status;
	uint64_t joined;
	uint64_t sandboxed;
	uint64_t crowded; /* see struct khprof_local */
	uint64_t children_mixed;
	uint64_t io_closed;
	uint64_t earlier_mark_bytes;
	uint64_t peak_total_resident_bytes;
	uint64_t children_peak_bytes;
	uint64_t suspended_ns;
	struct khprof_resources resources;
	struct khprof_machine_time machine_time[2];
	struct khprof_kernel totals;
};

/*
 * The end of every segment. The program may have written anything here. Another layout needs
 * another key tag in segment.c.
 */
struct khprof_kept {
	/* Readers keep these three, so that no figure falls from one snapshot to the next. */
	uint64_t self_floor[KHPROF_MAX_ROWS];
	uint64_t seen_ns; /* the run's clock when it was last known to be going */
	uint64_t dated; /* seen_ns has taken account of detached_s */

	uint64_t magic;
	uint64_t id;
	uint64_t scope;
	uint64_t realtime_ns; /* when the segment was made */
	uint64_t boottime_ns;
	uint64_t stage; /* enum khprof_kept_stage */
	uint64_t failed; /* if the stage is not KHPROF_KEPT_GOING */
	uint64_t end_realtime_ns; /* likewise */
	uint64_t detached_s; /* when the last process let go, or 0 if nobody has noticed yet */
	char program[16];

	uint64_t wrapped;
	uint64_t wrapper_fd; /* the memfd's number */
	uint64_t reaped_ns; /* the run's clock at the command's exit, or 0 */
	uint64_t snapshot_size;

	struct khprof_kernel first_usage; /* what the process had used before the run */
	struct khprof_kept_end end;
};

/* What the kernel says of a segment. */
struct khprof_segment {
	int id;
	pid_t creator; /* in the caller's pid namespace, or 0 */
	uint16_t scope;
	uint16_t serial;
	bool ended; /* no process of the run has it any more */
	bool failed;
	size_t size;
	int64_t ended_s;
	char *base; /* NULL unless the caller has attached it */
};

/* What shmctl() fills in: SHM_INFO the first, and the other commands the second. */
union khprof_shm_status {
	struct shm_info all;
	struct shmid_ds one;
};

static inline uint16_t khprof_key_scope(const struct shmid_ds *status)
{
	return (uint16_t)((uint32_t)status->shm_perm.__key / KHPROF_KEY_SERIALS);
}

/* Makes a segment under an unused key of the caller's scope. Returns its id, or -1. */
int khprof_segment_get(uint64_t first_serial, size_t size);
/*
 * Makes and attaches the segment of run @id, with @room bytes before its struct khprof_kept, after
 * removing the runs that are past the limits. It is attached at @arena if that is large enough.
 * Returns NULL if the run is not to be kept, or cannot be. Readers see the run once the caller has
 * stored its magic.
 */
struct khprof_kept *khprof_segment_create(struct khprof_segment *segment, uint64_t id,
					  const struct khprof_options *options, size_t room,
					  void *arena, size_t arena_size);
/* The size of the segment's mapping. */
size_t khprof_segment_span(const struct khprof_segment *segment);

/* A hash of the caller's user and KHPROF_KEEP_SCOPE. */
uint64_t khprof_own_scope(void);
/*
 * Removes the runs that are past the limits, and lists those whose keys have the caller's scope. A
 * start passes @admitted, to learn whether its run may be kept; a refusal counts in the holds.
 */
size_t khprof_segments_trim(struct khprof_segment segments[KHPROF_MAX_SEGMENTS], bool *admitted);
/* Fills in @segment from its @status. Returns false unless it is a run of @user's. */
bool khprof_segment_describe(struct khprof_segment *segment, int id, struct shmid_ds *status,
			     uid_t user);

/* Attaches the segment, over whatever is at @address unless that is NULL. NULL on failure. */
struct khprof_kept *khprof_segment_attach(struct khprof_segment *segment, void *address);
void khprof_segment_detach(struct khprof_segment *segment);
/* The memory lasts until the last process detaches. Returns 0 or -errno. */
int khprof_segment_remove(const struct khprof_segment *segment);

/* Publishes the end of a run, once all that belongs to it has been stored. */
void khprof_kept_close(struct khprof_kept *kept, enum khprof_kept_stage stage, bool failed);

#endif /* KHPROF_BACKEND_SEGMENT_H */
