// SPDX-License-Identifier: MIT
#include "formats/html/jobs.h"

#include <stdlib.h>
#include <sys/param.h>

static uint64_t job_time(const void *row)
{
	return ((const struct job *)row)->wall_ns;
}

struct slow_jobs find_slow_jobs(const struct record *record)
{
	struct ranked *ranking = rank(record->jobs, job_time);
	struct slow_jobs jobs = { .count = MIN(record->jobs.count, SLOW_JOBS) };

	for (size_t i = 0; i < jobs.count; i++)
		jobs.row[i] = ranking[i].row;
	free(ranking);
	return jobs;
}

bool has_jobs(const struct record *record)
{
	return record->jobs.count;
}

/* The first column of the text report's table has the jobs' ids. */
static void print_linked(struct table *table, FILE *out, const char *title)
{
	const char *headings[TABLE_MAX_COLUMNS + 1] = { "#job" };

	for (size_t i = 1; table->headings[i]; i++)
		headings[i] = table->headings[i];
	table->headings = headings;
	page_table(table, out, title);
	table->headings = NULL;
}

void draw_jobs(FILE *out, const struct record *record)
{
	struct printer printer;

	page_note(out, "A job leads to its place on the timeline.");
	printer = page_report_begin(out);
	printer.table = print_linked;
	report_jobs(&printer, record);
	page_report_end(&printer);
}

struct strip *job_strip(struct strips *strips, const struct job *job)
{
	const struct split split = split_time(&job->kernel, job->wall_ns);
	const struct window window = job_window(job);
	struct strip *strip = strip_new(strips);

	strip_add_split(strip, window.start, window_end(&window), &split,
			job->open ? "still open" : NULL);
	return strip;
}

/* The row takes the focus when the link is followed, so that the keys of the timeline work. */
void draw_job_row(FILE *out, const struct job *job, const struct strip *strip)
{
	markup(out, "<div class=row id=job-%s tabindex=-1><span class=name>job %s%s%s</span>",
	       as_id(job->id).text, as_id(job->id).text, job->name ? ": " : "", job->name ?: "");
	strip_draw(out, strip, as_duration(job->wall_ns), "wall time");
	fputs("</div>\n", out);
}
