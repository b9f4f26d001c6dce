/* SPDX-License-Identifier: MIT */
/*
 * Turns a region into a snapshot. A backend fills in the run, its tasks and its states from what it
 * trusts, and has the rest decoded in three steps: khprof_decode_begin(), khprof_decode_task() for
 * each task, and khprof_decode_end(). Nothing in the region is trusted.
 */
#ifndef KHPROF_DECODE_H
#define KHPROF_DECODE_H

#include "region/job_details.h"
#include "region/paths.h"
#include "region/perf_rows.h"
#include "region/rows.h"
#include "snapshot/builder.h"

/* One stage row, which is a path. */
struct khprof_stage_sums {
	const char *name; /* of its stage; NULL if it has none */
	const char *path_text; /* made on first use */
	uint32_t path_word;
	uint16_t home;
	uint16_t next_path; /* in a list of the stage's rows that begins at its home, or 0 */
	bool has_callees;
	bool open;
	uint64_t open_ns; /* the time in spans that are still open */
	uint64_t self_ns; /* the self time that the program's own edges charged */
	uint64_t cpu_ns; /* without the module: from the threads' CPU clocks, or from perf */
	struct khprof_perf_cells perf;
};

struct khprof_decoder {
	struct khprof_snapshot *snapshot;
	const struct khprof_region *region;
	uint64_t start_ns;
	/*
	 * For each stage row, the highest self time that a snapshot has given. NULL unless the run
	 * is live, in userspace mode, and has this process in it.
	 */
	uint64_t *self_floor;
	uint64_t unbucketed; /* how many values are in no bucket */
	uint32_t stage_rows; /* in use */
	bool unplaced; /* a stage had spans, but no path was claimed for them */
	bool overflowed; /* KHPROF_OVERFLOW_STAGE was used */
	struct khprof_stage_sums stage[KHPROF_MAX_ROWS];
	const char *counter_name[KHPROF_MAX_ROWS];
	const char *queue_name[KHPROF_MAX_ROWS];
	const char *event_name[2][KHPROF_MAX_ROWS]; /* the second for annotations */
	const char *backend_name[KHPROF_MAX_ROWS];
};

/* Returns a decoder with a new snapshot, or NULL. */
struct khprof_decoder *khprof_decode_begin(const struct khprof_region *region, uint64_t start_ns);

/*
 * Appends a task, with what its slot says of its spans. The task was in its open spans until
 * @until_ns at the latest. A row that sums several exited tasks has KHPROF_NO_SLOT.
 */
#define KHPROF_NO_SLOT UINT32_MAX
void khprof_decode_task(struct khprof_decoder *decoder, struct khprof_task_row task, uint32_t slot,
			uint64_t until_ns);

/*
 * Completes the snapshot and frees the decoder. @program becomes the identity's "program", unless
 * the application set its own.
 */
int khprof_decode_end(struct khprof_decoder *decoder, const char *program,
		      struct khprof_snapshot **result);

/*
 * Reads a row of kernel figures from the region or from the module's report. The row may be
 * changing. A figure for which the run has no column is unknown.
 */
struct khprof_kernel khprof_read_columns(const struct khprof_region *region, const void *row);

/* Both take what wait() gives. The second sets the summary's exit. */
struct khprof_ending khprof_ending_from(int wait_status);
void khprof_decode_exit(struct khprof_snapshot *snapshot, int wait_status);

/* Sorts the snapshot's states, and adds those from index @first_open on to the states' totals. */
void khprof_decode_states(struct khprof_snapshot *snapshot, size_t first_open);

/* Makes a snapshot of one job's numbers. @details may be NULL. */
int khprof_decode_job(const struct khprof_region *region, uint32_t job,
		      struct khprof_job_details *details, struct khprof_snapshot **numbers);

/* Gives the labels of a label set in order of key, and returns how many there are. */
size_t khprof_labels_read(const struct khprof_region *region, uint32_t set,
			  struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS]);

/* The rest is for the decoder's own files. */

struct khprof_histogram {
	uint64_t count;
	uint64_t sum;
	struct khprof_spread spread;
	uint64_t bucket[KHPROF_BUCKETS];
};

/* Returns @ns, or KHPROF_UNKNOWN if the run's spans do not measure wall time. */
static inline uint64_t khprof_wall_time(const struct khprof_region *region, uint64_t ns)
{
	return region->app.flags & KHPROF_APP_NO_WALL_TIME ? KHPROF_UNKNOWN : ns;
}

/* cells.c. These go over every CPU and stripe; @member is an offset in the row. */
uint64_t khprof_sum_cells(const struct khprof_region *region, int table, uint32_t row,
			  size_t member);
uint64_t khprof_highest_cell(const struct khprof_region *region, int table, uint32_t row,
			     size_t member);
/* Both return how many of the values are in no bucket. */
uint64_t khprof_read_histogram(const struct khprof_region *region, int table, uint32_t row,
			       struct khprof_histogram *histogram);
uint64_t khprof_read_latency(const struct khprof_region *region,
			     const struct khprof_queue_cells *queue,
			     struct khprof_histogram *histogram);
/* The row after the last name of @kind. */
uint32_t khprof_rows_named(const struct khprof_region *region, int kind);
bool khprof_read_name(const struct khprof_region *region, int kind, uint32_t row,
		      struct khprof_name *name);

/* stages.c */
void khprof_decode_stages(struct khprof_decoder *decoder);
/* The path of @row as a sample has it, which is empty for a stage with one path. */
const char *khprof_decode_path_text(struct khprof_decoder *decoder, uint32_t row);

/* extras.c. Decodes the run's heap. It must come before the stages, whose heaps depend on it. */
void khprof_decode_heap(struct khprof_decoder *decoder);
/* Returns whether the extras show that the stage at @home was used. */
bool khprof_decode_stage_extras(const struct khprof_decoder *decoder, uint32_t home,
				struct khprof_stage_stats *stage);
void khprof_decode_occupancy(const struct khprof_decoder *decoder, uint32_t slot,
			     struct khprof_task_row *task);

/*
 * work.c. It must come before the rings, which need the names that it keeps. Returns how many
 * latencies are in no bucket.
 */
uint64_t khprof_decode_work(struct khprof_decoder *decoder);
void khprof_decode_rings(struct khprof_decoder *decoder);
void khprof_decode_spans(struct khprof_decoder *decoder, struct khprof_ring_view ring);

void khprof_decode_labelled(struct khprof_decoder *decoder);
void khprof_decode_jobs(struct khprof_decoder *decoder);
void khprof_decode_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region);
void khprof_describe_run(struct khprof_snapshot *snapshot, const struct khprof_region *region);

/* perf_figures.c. All but the last are only for a snapshot whose source is perf. */
static inline bool khprof_is_from_perf(const struct khprof_snapshot *snapshot)
{
	return snapshot->summary.row->source == KHPROF_SOURCE_PERF;
}

/* Completes @stage, whose self time has just been read from its cells. */
void khprof_read_perf_stage(const struct khprof_region *region, uint32_t row,
			    struct khprof_stage_sums *stage);
void khprof_put_perf_figures(struct khprof_kernel *kernel, const struct khprof_perf_cells *cells);
void khprof_decode_perf_task(const struct khprof_decoder *decoder, uint32_t slot,
			     struct khprof_task_row *task);
/* Follows khprof_balance(), and puts right the totals and what is unattributed of perf's figures. */
void khprof_balance_perf(struct khprof_snapshot *snapshot);
void khprof_add_perf_gaps(struct khprof_snapshot *snapshot, const struct khprof_region *region);

/* columns.c. A sum starts from khprof_zero_columns(), in which missing columns are unknown. */
struct khprof_kernel khprof_zero_columns(const struct khprof_region *region);
void khprof_add_columns(struct khprof_kernel *sum, const struct khprof_region *region,
			const void *row);
/* Adds a gap that names the figures for which the module has no column, if there are any. */
void khprof_add_column_gap(struct khprof_snapshot *snapshot, const struct khprof_region *region);
/* Makes unknown the figures that this run cannot attribute to stages and jobs. */
void khprof_forget_unattributable(struct khprof_kernel *kernel, const struct khprof_region *region);
/* Whether every thread that recorded read its CPU clock. */
bool khprof_has_cpu_clock(const struct khprof_region *region);

#endif /* KHPROF_DECODE_H */
