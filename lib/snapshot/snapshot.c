// SPDX-License-Identifier: MIT
/* Allocates and frees snapshots, and does arithmetic on their figures. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/builder.h"
#include "base/forward.h"
#include "region/region.h"

#define TEXT_BLOCK 4000

struct khprof_text {
	struct khprof_text *next;
	size_t used;
	size_t room;
	char bytes[];
};

#define CHECK_COLUMN(symbol, name, ...)                                  \
	_Static_assert(offsetof(struct khprof_kernel, name) ==           \
			       KHPROF_FIELD_##symbol * sizeof(uint64_t), \
		       "khprof_figures.h and enum khprof_field disagree on the column of " #name);
KHPROF_KERNEL_FIGURES(CHECK_COLUMN)

#define UNKNOWN_FIGURE(symbol, name, ...) .name = KHPROF_UNKNOWN,
#define UNKNOWN_STOCK_FIGURE(name, meaning) .name = KHPROF_UNKNOWN,
const struct khprof_kernel khprof_unknown_kernel = {
	.reserved = { [0 ... KHPROF_FIRST_STOCK_WORD - KHPROF_KERNEL_FIELDS - 1] = KHPROF_UNKNOWN },
	KHPROF_KERNEL_FIGURES(UNKNOWN_FIGURE) KHPROF_STOCK_FIGURES(UNKNOWN_STOCK_FIGURE)
};

const struct khprof_spread khprof_unknown_spread = {
	KHPROF_UNKNOWN, KHPROF_UNKNOWN, KHPROF_UNKNOWN,
	KHPROF_UNKNOWN, KHPROF_UNKNOWN, KHPROF_UNKNOWN,
};

struct khprof_snapshot *khprof_snapshot_new(void)
{
	struct khprof_snapshot *snapshot = calloc(1, sizeof(*snapshot));
	struct khprof_run_stats run;

	if (!snapshot)
		return NULL;
	khprof_set_unknown(&run, sizeof(run));
	run.id = run.mode = run.detail = run.wall_ns = 0;
	khprof_append(snapshot, run, run);
	khprof_append(snapshot, summary,
		      (struct khprof_summary_row){ .exit_code = KHPROF_UNKNOWN,
						   .exit_signal = KHPROF_UNKNOWN,
						   .spans_emitted = KHPROF_UNKNOWN,
						   .links_emitted = KHPROF_UNKNOWN,
						   .switches_emitted = KHPROF_UNKNOWN,
						   .source = KHPROF_UNKNOWN });
	khprof_snapshot_complete(snapshot, &snapshot);
	return snapshot;
}

int khprof_snapshot_complete(struct khprof_snapshot *snapshot, struct khprof_snapshot **result)
{
	if (snapshot->out_of_memory) {
		khprof_snapshot_free(snapshot);
		snapshot = NULL;
	}
	*result = snapshot;
	return snapshot ? 0 : -ENOMEM;
}

void khprof_snapshot_free(struct khprof_snapshot *snapshot)
{
	KHPROF_FORWARD(snapshot_free, snapshot);
	if (!snapshot)
		return;
#define FREE_TABLE(member, ...) free(snapshot->member.row);
	KHPROF_SNAPSHOT_TABLES(FREE_TABLE)
	while (snapshot->texts) {
		struct khprof_text *block = snapshot->texts;

		snapshot->texts = block->next;
		free(block);
	}
	free(snapshot);
}

void *khprof_grow_table(struct khprof_snapshot *snapshot, void *rows, size_t *room, size_t size)
{
	const size_t more = *room * 2 + 1;
	void *grown = reallocarray(rows, more, size);

	if (!grown) {
		snapshot->out_of_memory = true;
		return rows;
	}
	*room = more;
	return grown;
}

const char *khprof_keep_bytes(struct khprof_snapshot *snapshot, const char *text, size_t length)
{
	struct khprof_text *block = snapshot->texts;
	char *copy;

	if (!block || block->room - block->used <= length) {
		const size_t room = length < TEXT_BLOCK ? TEXT_BLOCK : length + 1;

		block = malloc(sizeof(*block) + room);
		if (!block) {
			snapshot->out_of_memory = true;
			return "";
		}
		*block = (struct khprof_text){ snapshot->texts, 0, room };
		snapshot->texts = block;
	}
	copy = memcpy(block->bytes + block->used, text, length);
	copy[length] = '\0';
	block->used += length + 1;
	return copy;
}

const char *khprof_keep_text(struct khprof_snapshot *snapshot, const char *text)
{
	return khprof_keep_bytes(snapshot, text, strlen(text));
}

void khprof_keep_strings(struct khprof_snapshot *snapshot, void *row, size_t count)
{
	const char **strings = row;
	size_t i;

	for (i = 0; i < count; i++)
		strings[i] = khprof_keep_text(snapshot, strings[i]);
}

void khprof_add_drop(struct khprof_snapshot *snapshot, const char *what, const char *reason,
		     uint64_t count)
{
	if (count)
		khprof_append(snapshot, gaps, (struct khprof_gap_row){ what, reason, count });
}

void khprof_add_gap(struct khprof_snapshot *snapshot, const char *what, const char *reason)
{
	khprof_add_drop(snapshot, what, reason, KHPROF_UNKNOWN);
}

static uint64_t percentile(const uint64_t *buckets, uint64_t count, uint64_t percent,
			   const struct khprof_spread *spread)
{
	const uint64_t rank = count / 100 * percent + (count % 100 * percent + 99) / 100;
	uint64_t below = 0, middle;
	uint32_t i;

	if (!count)
		return KHPROF_UNKNOWN;
	for (i = 0; i + 1 < KHPROF_BUCKETS && (below += buckets[i]) < rank; i++)
		;
	middle = khprof_bucket_low(i) + (khprof_bucket_high(i) - khprof_bucket_low(i)) / 2;
	if (spread->min != KHPROF_UNKNOWN && middle < spread->min)
		return spread->min;
	return middle > spread->max ? spread->max : middle;
}

void khprof_add_histogram(struct khprof_snapshot *snapshot, int kind,
			  const uint64_t buckets[KHPROF_BUCKETS], struct khprof_spread *spread)
{
	const size_t owner = kind == KHPROF_KIND_STAGE ? snapshot->stages.count :
			     kind == KHPROF_KIND_QUEUE ? snapshot->queues.count :
							 snapshot->metrics.count;
	uint64_t count = 0;
	uint32_t i;

	for (i = 0; i < KHPROF_BUCKETS; i++) {
		const struct khprof_bucket_row row = { owner, khprof_bucket_low(i),
						       khprof_bucket_high(i), buckets[i] };

		if (!row.count)
			continue;
		count += row.count;
		if (kind == KHPROF_KIND_STAGE)
			khprof_append(snapshot, stage_buckets, row);
		else if (kind == KHPROF_KIND_QUEUE)
			khprof_append(snapshot, queue_buckets, row);
		else
			khprof_append(snapshot, metric_buckets, row);
	}
	spread->p50 = percentile(buckets, count, 50, spread);
	spread->p90 = percentile(buckets, count, 90, spread);
	spread->p95 = percentile(buckets, count, 95, spread);
	spread->p99 = percentile(buckets, count, 99, spread);
}

uint64_t khprof_plus(uint64_t a, uint64_t b)
{
	if (a == KHPROF_UNKNOWN || b == KHPROF_UNKNOWN)
		return KHPROF_UNKNOWN;
	return a < KHPROF_UNKNOWN - 1 - b ? a + b : KHPROF_UNKNOWN - 1;
}

uint64_t khprof_minus(uint64_t a, uint64_t b)
{
	if (a == KHPROF_UNKNOWN || b == KHPROF_UNKNOWN)
		return KHPROF_UNKNOWN;
	return a > b ? a - b : 0;
}

void khprof_kernel_add(struct khprof_kernel *to, const struct khprof_kernel *more)
{
	size_t i;

	for (i = 0; i < KHPROF_KERNEL_WORDS; i++)
		khprof_fields(to)[i] = khprof_plus(khprof_field(to, i), khprof_field(more, i));
}

void khprof_kernel_subtract(struct khprof_kernel *from, const struct khprof_kernel *less)
{
	size_t i;

	for (i = 0; i < KHPROF_KERNEL_WORDS; i++)
		khprof_fields(from)[i] = khprof_minus(khprof_field(from, i), khprof_field(less, i));
}

struct khprof_kernel khprof_kernel_from(const void *row)
{
	struct khprof_kernel kernel = khprof_unknown_kernel;
	const unsigned long long *field = row;
	size_t i;

	for (i = 0; i < KHPROF_KERNEL_WORDS; i++) {
		if (i < KHPROF_KERNEL_FIELDS || i >= KHPROF_FIRST_STOCK_WORD)
			khprof_fields(&kernel)[i] = __atomic_load_n(&field[i], __ATOMIC_RELAXED);
	}
	return kernel;
}

uint64_t khprof_ready_time(const struct khprof_kernel *kernel)
{
	return kernel->runqueue_ns == KHPROF_UNKNOWN ? kernel->preempted_ns : kernel->runqueue_ns;
}

uint64_t khprof_blocked_time(const struct khprof_kernel *kernel)
{
	const uint64_t divided = khprof_plus(kernel->sleep_ns, kernel->io_wait_ns);

	return divided == KHPROF_UNKNOWN ? kernel->blocked_ns : divided;
}

uint64_t khprof_kernel_time(const struct khprof_kernel *kernel)
{
	return khprof_plus(kernel->cpu_ns,
			   khprof_plus(khprof_ready_time(kernel), khprof_blocked_time(kernel)));
}

bool khprof_balance(struct khprof_snapshot *snapshot)
{
	struct khprof_run_stats *run = snapshot->run.row;
	bool overdrawn = false;
	size_t field, i;

	for (field = 0; field < KHPROF_KERNEL_WORDS; field++) {
		const uint64_t total = khprof_field(&run->totals, field);
		uint64_t *unattributed = &khprof_fields(&run->unattributed)[field];
		uint64_t placed = khprof_field(&run->outside, field);

		for (i = 0; i < snapshot->stages.count; i++)
			placed = khprof_plus(placed,
					     khprof_field(&snapshot->stages.row[i].kernel, field));
		if (placed == KHPROF_UNKNOWN)
			placed = 0;
		overdrawn |= khprof_plus(placed, *unattributed) > total;
		*unattributed = khprof_minus(total, placed);
	}
	return !overdrawn;
}
