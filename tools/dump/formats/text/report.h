/* SPDX-License-Identifier: MIT */
/*
 * The sections of the text report, and the helpers that they share with each other and with the
 * HTML page. A section that has nothing to say prints nothing.
 */
#ifndef DUMP_FORMATS_TEXT_REPORT_H
#define DUMP_FORMATS_TEXT_REPORT_H

#include "formats/text/table.h"
#include "views/samples.h"

/* Only the text report has these sections. */
void report_title(FILE *out, const struct record *record);
void report_findings(FILE *out, const struct record *record);
void report_summary(FILE *out, const struct record *record);
void report_waits(FILE *out, const struct record *record);
void report_stages(FILE *out, const struct record *record);
void report_states(FILE *out, const struct record *record);
void report_threads(FILE *out, const struct record *record);
void report_machine(FILE *out, const struct record *record);

/* The HTML page has these too. */
void report_open_spans(const struct printer *printer, const struct record *record);
void report_macro_stages(const struct printer *printer, const struct record *record);
void report_stage_work(const struct printer *printer, const struct record *record);
void report_jobs(const struct printer *printer, const struct record *record);
void report_metrics(const struct printer *printer, const struct record *record);
void report_work(const struct printer *printer, const struct record *record);
/* A view's section, if the record has the view. For VIEW_STAGES it lists the stages by label. */
void report_view(const struct printer *printer, const struct record *record, enum view_kind kind,
		 bool full);
/* The first table of a view's section. @full asks for more rows, as in report_view(). */
void report_hotspots(const struct printer *printer, const struct record *record,
		     enum view_kind kind, bool full);

/* Adds a cell with a function's name. A long name loses its parameters and template arguments. */
void table_function(struct table *table, const char *indent, const char *name);

/* A line of clauses with commas between them. A clause whose figure is unknown is left out. */
struct clauses {
	char text[512];
};

void clause(struct clauses *clauses, const char *before, struct quantity figure, const char *after);
/* Adds a clause of a count followed by @one or @many, as the count requires. */
void counted(struct clauses *clauses, uint64_t count, const char *one, const char *many);

/* The peak memory of all processes together, or failing that of the largest. @notes says which. */
struct peak {
	struct quantity figure;
	struct clauses notes;
};

struct peak peak_memory(const struct record *record);
/* Whether this much of the run's CPU time, stolen or spent in interrupts, is worth showing. */
bool takes_notably(const struct record *record, uint64_t taken_ns);

/* Groups of columns that several sections share. */

#define TIME_HEADINGS ">running", ">CPU wait", ">asleep", ">I/O wait"
void add_times(struct table *table, const struct khprof_kernel *kernel);

/* A bar as long as @ns is against @longest_ns, divided as the four times are. */
void add_bar(struct table *table, const struct khprof_kernel *kernel, uint64_t ns,
	     uint64_t longest_ns);
/* A bar's marks for running, CPU wait, asleep and I/O wait. The summary explains them. */
#define BAR_MARKS "#+.="
/* A bar's mark for time of which the record does not say how it was spent. */
#define BAR_UNDIVIDED '*'

#define IO_HEADINGS \
	">minor flt", ">major flt", ">read", ">written", ">from disk", ">to disk", ">throughput"
/* Throughput is the bytes read and written in @ns. */
void add_io(struct table *table, const struct khprof_kernel *kernel, uint64_t ns);

/* Choosing which rows to show, and in what order. */

struct ranked {
	uint64_t weight;
	const void *row;
};

/* Heaviest first; equals keep their order. The caller frees the result. */
struct ranked *rank_rows(const void *rows, size_t count, size_t size,
			 uint64_t (*weigh)(const void *row));
#define rank(list, weigh) rank_rows((list).row, (list).count, sizeof(*(list).row), weigh)

/* Says how many rows a table left out, if any. */
void note_more(const struct printer *printer, size_t shown, size_t count);

#endif /* DUMP_FORMATS_TEXT_REPORT_H */
