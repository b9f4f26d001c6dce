// SPDX-License-Identifier: MIT
/*
 * Reading rows of kernel figures. A module that is older or newer than the library has fewer or
 * more columns than struct khprof_kernel has figures, and the layout says how many.
 */
#include <stdio.h>

#include "decode/decode.h"

#define FIGURE(symbol, name, unit, detail, ...) { #name, KHPROF_DETAIL_##detail },
static const struct {
	const char *name;
	enum khprof_detail detail; /* the lowest at which stages and jobs have the figure */
} figures[] = { KHPROF_KERNEL_FIGURES(FIGURE) };

/* The number of columns that both the run and this library know. */
static size_t known_columns(const struct khprof_region *region)
{
	return region->layout.field_count < KHPROF_KERNEL_FIELDS ? region->layout.field_count :
								   KHPROF_KERNEL_FIELDS;
}

struct khprof_kernel khprof_zero_columns(const struct khprof_region *region)
{
	struct khprof_kernel kernel = khprof_unknown_kernel;

	memset(&kernel, 0, known_columns(region) * sizeof(uint64_t));
	return kernel;
}

void khprof_add_columns(struct khprof_kernel *sum, const struct khprof_region *region,
			const void *row)
{
	const __u64 *column = row;
	size_t i;

	for (i = 0; i < known_columns(region); i++)
		khprof_fields(sum)[i] += khprof_load(&column[i]);
}

struct khprof_kernel khprof_read_columns(const struct khprof_region *region, const void *row)
{
	struct khprof_kernel kernel = khprof_zero_columns(region);

	khprof_add_columns(&kernel, region, row);
	return kernel;
}

bool khprof_has_cpu_clock(const struct khprof_region *region)
{
	const struct khprof_control *control = khprof_control(region);
	const uint64_t threads = khprof_load(&control->threads);

	/* A thread that is connecting is already in threads, but not yet in cpu_clock_threads. */
	return khprof_load(&control->cpu_clock_threads) &&
	       (region->app.flags & KHPROF_APP_CPU_CLOCK ||
		khprof_load(&control->cpu_clock_threads) >= threads);
}

static bool is_attributable(const struct khprof_region *region, size_t field)
{
	if (field == KHPROF_FIELD_CPU_NS)
		return !(region->app.flags & KHPROF_APP_NO_CPU_TIME) &&
		       (region->module || khprof_uses_perf(region) || khprof_has_cpu_clock(region));
	return region->module && (figures[field].detail == KHPROF_DETAIL_BASIC ||
				  region->layout.flags & KHPROF_RUN_IO);
}

void khprof_forget_unattributable(struct khprof_kernel *kernel, const struct khprof_region *region)
{
	size_t field;

	for (field = 0; field < KHPROF_KERNEL_FIELDS; field++) {
		if (!is_attributable(region, field))
			khprof_fields(kernel)[field] = KHPROF_UNKNOWN;
	}
}

void khprof_add_column_gap(struct khprof_snapshot *snapshot, const struct khprof_region *region)
{
	char reason[1024] = "the loaded module is older than this library, and does not count ";
	size_t field = known_columns(region);

	/* In userspace mode the columns are those of jobs alone, and only CPU time is put there. */
	if (!region->module || field == KHPROF_KERNEL_FIELDS)
		return;
	for (; field < KHPROF_KERNEL_FIELDS; field++) {
		const size_t length = strlen(reason);

		snprintf(reason + length, sizeof(reason) - length, "%s%s", figures[field].name,
			 field + 1 < KHPROF_KERNEL_FIELDS ? ", " : "; reload it");
	}
	khprof_add_gap(snapshot, "module-version", khprof_keep_text(snapshot, reason));
}
