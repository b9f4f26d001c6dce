// SPDX-License-Identifier: MIT
#include "observe/kept_run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/run_marker.h"
#include "backend/userspace.h"
#include "observe/kept_account.h"

_Static_assert(KHPROF_MAX_KEPT_RUNS >= KHPROF_MAX_SEGMENTS, "a run for each segment");

/* Returns NULL, and attaches nothing, unless the segment holds a run of the caller's scope. */
static struct khprof_kept *attach_in_scope(struct khprof_segment *segment)
{
	struct khprof_kept *kept = khprof_segment_attach(segment, NULL);

	if (kept && khprof_acquire(&kept->magic) == KHPROF_KEPT_MAGIC &&
	    khprof_load(&kept->scope) == khprof_own_scope())
		return kept;
	khprof_segment_detach(segment);
	return NULL;
}

static bool has_ended(const struct khprof_segment *segment, const struct khprof_kept *kept)
{
	return segment->ended || khprof_load(&kept->detached_s) ||
	       khprof_acquire(&kept->stage) == KHPROF_KEPT_FINISHED;
}

/* Of a run that died, the kernel has only the second. The run's start may be later in it. */
static uint64_t end_realtime(const struct khprof_kept *kept)
{
	uint64_t ns = khprof_load(&kept->detached_s) * 1000000000;

	if (khprof_acquire(&kept->stage) != KHPROF_KEPT_GOING)
		ns = khprof_load(&kept->end_realtime_ns);
	khprof_raise(&ns, khprof_load(&kept->realtime_ns));
	return ns;
}

static int by_start(const void *a, const void *b)
{
	const struct khprof_kept_run *left = a, *right = b;

	return khprof_compare(left->realtime_ns, right->realtime_ns);
}

size_t khprof_kept_runs(struct khprof_kept_run runs[KHPROF_MAX_KEPT_RUNS])
{
	struct khprof_segment segments[KHPROF_MAX_SEGMENTS];
	size_t count = 0, i;
	const size_t found = khprof_segments_trim(segments, NULL);

	for (i = 0; i < found; i++) {
		const struct khprof_kept *kept = attach_in_scope(&segments[i]);
		struct khprof_kept_run *run = &runs[count];

		if (!kept)
			continue;
		run->id = khprof_load(&kept->id) & KHPROF_ID_MASK;
		run->segment = segments[i].id;
		run->serial = segments[i].serial;
		run->ended = has_ended(&segments[i], kept);
		run->realtime_ns = khprof_load(&kept->realtime_ns);
		run->latest_ns = run->ended ? end_realtime(kept) : run->realtime_ns;
		khprof_text_read(run->program, kept->program, sizeof(run->program));
		khprof_segment_detach(&segments[i]);
		count += run->id != 0;
	}
	qsort(runs, count, sizeof(*runs), by_start);
	return count;
}

static struct khprof_kept *attach(struct khprof_segment *segment, const struct khprof_kept_run *run)
{
	struct khprof_kept *kept = NULL;
	struct shmid_ds status;

	if (!shmctl(run->segment, IPC_STAT, &status) &&
	    khprof_segment_describe(segment, run->segment, &status, geteuid()))
		kept = attach_in_scope(segment);
	if (!kept || khprof_load(&kept->id) == run->id)
		return kept;
	khprof_segment_detach(segment);
	return NULL;
}

static int read_own_run(const struct khprof_segment *segment, struct khprof_kept *kept,
			struct khprof_region *region, struct khprof_snapshot **snapshot)
{
	memcpy(&region->layout, segment->base, sizeof(region->layout));
	region->base = segment->base;
	if (region->layout.id != khprof_load(&kept->id) ||
	    region->layout.region_size > khprof_segment_span(segment) ||
	    khprof_region_accept(region, false))
		return -EPROTO;
	return has_ended(segment, kept) ?
		       khprof_kept_decode_ended(region, kept, snapshot) :
		       khprof_kept_decode_live(region, kept, segment->creator, snapshot);
}

static int read_wrappers_region(const struct khprof_segment *segment, struct khprof_kept *kept,
				struct khprof_region *region, struct khprof_snapshot **snapshot)
{
	const struct khprof_run_marker marker = { segment->creator,
						  (int)khprof_load(&kept->wrapper_fd),
						  khprof_run_marker_id(khprof_load(&kept->id)) };
	struct khprof_file memfd;
	void *base;
	int err = khprof_memfd_open_wrappers(&memfd, region, &marker);

	if (err)
		return err;
	base = mmap(NULL, (size_t)region->layout.region_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    memfd.fd, 0);
	khprof_file_close(&memfd);
	if (base == MAP_FAILED)
		return -ENOMEM;
	region->base = base;
	err = khprof_kept_decode_live(region, kept, segment->creator, snapshot);
	munmap(base, (size_t)region->layout.region_size);
	return err;
}

/* Leaves what a decoder gives that has skipped the rings. */
static void drop_rings(struct khprof_snapshot *snapshot)
{
	struct khprof_summary_row *summary = snapshot->summary.row;
	size_t count = 0;

	snapshot->events.count = snapshot->routes.count = snapshot->spans.count = 0;
	snapshot->links.count = snapshot->switches.count = 0;
	summary->events_emitted = summary->routes_emitted = summary->spans_emitted = KHPROF_UNKNOWN;
	summary->links_emitted = summary->switches_emitted = KHPROF_UNKNOWN;
	for (size_t i = 0; i < snapshot->gaps.count; i++) {
		if (!khprof_is_ring_gap(snapshot->gaps.row[i].what))
			snapshot->gaps.row[count++] = snapshot->gaps.row[i];
	}
	snapshot->gaps.count = count;
}

static int read_wrappers_snapshot(const struct khprof_segment *segment,
				  const struct khprof_kept *kept, struct khprof_snapshot **snapshot)
{
	const uint64_t size = khprof_load(&kept->snapshot_size);
	const char *cause;
	int err;

	if (size > segment->size - sizeof(*kept))
		return -EPROTO;
	err = khprof_snapshot_parse(segment->base, (size_t)size, snapshot, &cause);
	return err == -EBADMSG ? -EPROTO : err;
}

static int read_wrapped_run(const struct khprof_segment *segment, struct khprof_kept *kept,
			    struct khprof_region *region, struct khprof_snapshot **snapshot)
{
	int err = -ENOENT;

	if (!has_ended(segment, kept))
		err = read_wrappers_region(segment, kept, region, snapshot);
	/* The wrapper may have finished, and closed its memfd, in between. */
	if (!err || khprof_acquire(&kept->stage) != KHPROF_KEPT_FINISHED)
		return err;
	err = read_wrappers_snapshot(segment, kept, snapshot);
	if (!err && region->without_rings)
		drop_rings(*snapshot);
	return err;
}

int khprof_kept_snapshot(const struct khprof_kept_run *run, bool without_rings,
			 struct khprof_snapshot **snapshot)
{
	struct khprof_region region = { .without_rings = without_rings };
	struct khprof_segment segment;
	struct khprof_kept *kept = attach(&segment, run);
	int err;

	*snapshot = NULL;
	if (!kept)
		return -ENOENT;
	err = khprof_load(&kept->wrapped) ? read_wrapped_run(&segment, kept, &region, snapshot) :
					    read_own_run(&segment, kept, &region, snapshot);
	khprof_segment_detach(&segment);
	return err;
}

int khprof_kept_discard(const struct khprof_kept_run *run)
{
	struct khprof_segment segment;
	const struct khprof_kept *kept = attach(&segment, run);
	int err;

	if (!kept)
		return -ENOENT;
	err = has_ended(&segment, kept) ? khprof_segment_remove(&segment) : -EBUSY;
	khprof_segment_detach(&segment);
	return err;
}
