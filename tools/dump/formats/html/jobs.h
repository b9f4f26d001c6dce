/* SPDX-License-Identifier: MIT */
/* The slowest jobs: their table, and the rows of the timeline to which it leads. */
#ifndef DUMP_FORMATS_HTML_JOBS_H
#define DUMP_FORMATS_HTML_JOBS_H

#include "formats/html/strips.h"

/* As many as the text report's table has. */
#define SLOW_JOBS 10

struct slow_jobs {
	const struct job *row[SLOW_JOBS]; /* the slowest first */
	size_t count;
};

struct slow_jobs find_slow_jobs(const struct record *record);

static inline struct window job_window(const struct job *job)
{
	return (struct window){ (double)job->start_ns, (double)or_zero(job->wall_ns) };
}

bool has_jobs(const struct record *record);
void draw_jobs(FILE *out, const struct record *record);

/* Makes a strip for the job, which draw_job_row() then writes as the target of the table's link. */
struct strip *job_strip(struct strips *strips, const struct job *job);
void draw_job_row(FILE *out, const struct job *job, const struct strip *strip);

#endif /* DUMP_FORMATS_HTML_JOBS_H */
