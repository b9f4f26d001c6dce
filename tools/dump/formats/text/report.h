/* SPDX-License-Identifier: MIT */
/*
 * The sections of the text report, and the helpers that they share with each other and with the
 * HTML page. A section that has nothing to say prints nothing.
 */
#ifndef DUMP_FORMATS_TEXT_REPORT_H
#define DUMP_FORMATS_TEXT_REPORT_H

#include "formats/text/length.h"
#include "views/samples.h"

/* Only the text and Markdown reports have these sections. @full is for --all. */
void report_title(const struct printer *printer, const struct record *record, bool full);
void report_findings(const struct printer *printer, const struct record *record, size_t most);
void report_summary(const struct printer *printer, const struct record *record);
void report_innermost_spans(const struct printer *printer, const struct record *record,
			    size_t most);
void report_waits(const struct printer *printer, const struct record *record);
void report_stage_times(const struct printer *printer, const struct record *record, size_t most);
void report_stage_counts(const struct printer *printer, const struct record *record);
void report_shared_stages(const struct printer *printer, const struct record *record, size_t most);
void report_programs(const struct printer *printer, const struct record *record, size_t most);
void report_states(const struct printer *printer, const struct record *record);
void report_threads(const struct printer *printer, const struct record *record);
void report_machine(const struct printer *printer, const struct record *record, bool full);
void report_gaps(const struct printer *printer, const struct record *record, bool full);

/* The HTML page has these too. */
void report_wait_targets(const struct printer *printer, const struct record *record, size_t most);
void report_chain(const struct printer *printer, const struct record *record, size_t most);
void report_processes(const struct printer *printer, const struct record *record);
void report_open_spans(const struct printer *printer, const struct record *record);
void report_stage_tree(const struct printer *printer, const struct record *record);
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

/* How many findings go with tables of @most rows. */
size_t findings_shown(size_t most);
/* False for "created" in a run that never left it: every process begins there unasked. */
bool state_was_set(const struct record *record, int state);
/* An impossible id from a damaged file must not widen a table. */
struct quantity as_pid(uint64_t id);

/* Groups of columns that several sections share. */

#define TIME_HEADINGS ">running", ">CPU wait", ">preempted", ">asleep", ">I/O wait", ">blocked"
void add_times(struct table *table, const struct khprof_kernel *kernel);

/* All of the time, or where the source does not have that, the time on a CPU. */
uint64_t time_accounted(const struct khprof_kernel *kernel);

/* A bar as long as @ns is against @longest_ns, divided as the four times are. */
void add_bar(struct table *table, const struct khprof_kernel *kernel, uint64_t ns,
	     uint64_t longest_ns);
/* A bar's marks for running, CPU wait, asleep, I/O wait and blocked. The summary explains them. */
#define BAR_MARKS "#+.=:"
/* A bar's mark for time of which the record does not say how it was spent. */
#define BAR_UNDIVIDED '*'

#define IO_HEADINGS \
	">minor flt", ">major flt", ">read", ">written", ">from disk", ">to disk", ">throughput"
/* Throughput is the bytes read and written in @ns. */
void add_io(struct table *table, const struct khprof_kernel *kernel, uint64_t ns);

/* The table of time by stage, by program or by thread. Unknown figures leave a column out. */

struct time_row {
	const char *name;
	uint64_t count;
	uint64_t self_ns;
	uint64_t peak_bytes;
	struct khprof_kernel kernel;
	size_t folded; /* how many rows it stands for, if it has no name */
};

struct time_rows {
	struct time_row *row;
	size_t count;
	const char *name_heading;
	const char *count_heading; /* or NULL */
	bool partial; /* the rows are no whole to take a share of */
};

void add_time_row(struct time_row *sum, const struct time_row *row);
/* Sums the rows after the first @most into one, except those that a finding names. */
void fold_time_rows(struct time_rows *rows, const struct record *record, size_t most);
/* Frees the rows. */
void print_time_rows(const struct printer *printer, struct time_rows *rows, const char *title);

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
