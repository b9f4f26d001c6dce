// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "formats/text/report.h"

#define JOBS_SHOWN 10

static uint64_t wall_time(const void *row)
{
	return ((const struct job *)row)->wall_ns;
}

static const char *longest_stage(const struct job *job)
{
	const struct job_stage *longest = NULL;

	for_each_row(stage, job->stages) {
		if (!longest || or_zero(stage->self_ns) > or_zero(longest->self_ns))
			longest = stage;
	}
	return longest ? longest->name : "";
}

void report_jobs(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		">job", "<", ">wall", TIME_HEADINGS, ">read", "~longest stage", NULL,
	};
	const size_t shown = MIN(record->jobs.count, JOBS_SHOWN);
	struct ranked *ranking = rank(record->jobs, wall_time);
	struct table table = { headings };
	char title[80];

	for (size_t i = 0; i < shown; i++) {
		const struct job *job = ranking[i].row;

		table_figure(&table, as_id(job->id));
		table_text(&table, job->open ? "open" : "");
		table_figure(&table, as_duration(job->wall_ns));
		add_times(&table, &job->kernel);
		table_figure(&table, as_bytes(job->kernel.read_chars));
		table_text(&table, longest_stage(job));
	}
	snprintf(title, sizeof(title), "Slowest jobs (%s ended)", as_count(record->job_count).text);
	print_table(printer, &table, title);
	free(ranking);
}
