// SPDX-License-Identifier: MIT
/* The predefined stages, summed by macro-stage. */
#include <stdlib.h>
#include <string.h>

#include "formats/text/report.h"

/* There are five, but a file can name any number. The last takes in the rest. */
#define MAX_GROUPS 16

struct group {
	const char *name;
	uint64_t stages;
	uint64_t calls;
	uint64_t ns;
	struct khprof_kernel kernel;
};

struct groups {
	struct group row[MAX_GROUPS];
	size_t count;
};

static struct group *group_of(struct groups *groups, const char *name)
{
	for (size_t i = 0; i < groups->count; i++) {
		if (i == MAX_GROUPS - 1 || !strcmp(groups->row[i].name, name))
			return &groups->row[i];
	}
	groups->row[groups->count].name = groups->count == MAX_GROUPS - 1 ? "(the rest)" : name;
	return &groups->row[groups->count++];
}

static void add_stage(struct group *group, const struct stage *stage, uint64_t ns)
{
	struct khprof_kernel *sum = &group->kernel;

	group->stages++;
	group->calls = figure_add(group->calls, stage->calls);
	group->ns = figure_add(group->ns, ns);
	sum->cpu_ns = figure_add(sum->cpu_ns, stage->kernel.cpu_ns);
	sum->runqueue_ns = figure_add(sum->runqueue_ns, stage->kernel.runqueue_ns);
	sum->sleep_ns = figure_add(sum->sleep_ns, stage->kernel.sleep_ns);
	sum->io_wait_ns = figure_add(sum->io_wait_ns, stage->kernel.io_wait_ns);
}

static uint64_t group_time(const void *row)
{
	return ((const struct group *)row)->ns;
}

void report_macro_stages(const struct printer *printer, const struct record *record)
{
	const bool self = has_self_times(record);
	const char *const headings[] = {
		"~macro-stage", ">stages",     ">calls", self ? ">self" : ">total",
		">share",	TIME_HEADINGS, NULL,
	};
	struct table table = { headings };
	struct groups groups = { 0 };
	struct ranked *ranking;
	bool any = false;
	uint64_t all = 0;

	for_each_row(stage, record->stages) {
		const uint64_t ns = self ? stage->self_ns : stage->total_ns;

		any |= stage->macro_stage != NULL;
		add_stage(group_of(&groups, stage->macro_stage ? stage->macro_stage : "(none)"),
			  stage, ns);
		all = figure_add(all, or_zero(ns));
	}
	if (!any)
		return;

	ranking = rank(groups, group_time);
	for (size_t i = 0; i < groups.count; i++) {
		const struct group *group = ranking[i].row;

		table_text(&table, group->name);
		table_figure(&table, as_count(group->stages));
		table_figure(&table, as_count(group->calls));
		table_figure(&table, as_duration(group->ns));
		table_figure(&table, as_percent(group->ns, all));
		add_times(&table, &group->kernel);
	}
	print_table(printer, &table,
		    self ? "Time by macro-stage" :
			   "Time by macro-stage, nested stages counted twice");
	free(ranking);
}
