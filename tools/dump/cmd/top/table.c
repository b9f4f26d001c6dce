// SPDX-License-Identifier: MIT
/* Fills and sorts top's tables, chooses the columns that fit a width, and prints them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "model/quantity.h"
#include "cmd/top/top.h"
#include "base/unicode.h"

/* Columns of figures are dropped before the column of names gets narrower than this. */
#define NAME_WIDTH 16

enum column {
	COLUMN_END,
	COLUMN_NAME,
	COLUMN_TID,
	COLUMN_STAGE,
	COLUMN_CALLS,
	COLUMN_P99,
	COLUMN_RUNNING,
	COLUMN_CPU_WAIT,
	COLUMN_ASLEEP,
	COLUMN_IO_WAIT,
	COLUMN_SWITCHES,
	COLUMN_MIGRATIONS,
	COLUMN_FAULTS,
	COLUMN_READ,
	COLUMN_WRITTEN,
	COLUMN_COUNT
};

enum style {
	STYLE_TEXT,
	STYLE_ID,
	STYLE_DURATION,
	STYLE_LOAD,
	STYLE_RATE,
	STYLE_BYTE_RATE
};

/* The widths are those of the widest figure, so that columns hold still between updates. */
static const struct {
	const char *heading;
	enum style style;
	size_t width;
} columns[COLUMN_COUNT] = {
	[COLUMN_TID] = { "tid", STYLE_ID, 7 },
	[COLUMN_STAGE] = { "in stage", STYLE_TEXT, NAME_WIDTH },
	[COLUMN_CALLS] = { "calls", STYLE_RATE, 7 },
	[COLUMN_P99] = { "p99", STYLE_DURATION, 8 },
	[COLUMN_RUNNING] = { "running", STYLE_LOAD, 8 },
	[COLUMN_CPU_WAIT] = { "CPU wait", STYLE_LOAD, 9 },
	[COLUMN_ASLEEP] = { "asleep", STYLE_LOAD, 8 },
	[COLUMN_IO_WAIT] = { "I/O wait", STYLE_LOAD, 9 },
	[COLUMN_SWITCHES] = { "switches", STYLE_RATE, 9 },
	[COLUMN_MIGRATIONS] = { "migrations", STYLE_RATE, 11 },
	[COLUMN_FAULTS] = { "faults", STYLE_RATE, 7 },
	[COLUMN_READ] = { "read", STYLE_BYTE_RATE, 10 },
	[COLUMN_WRITTEN] = { "written", STYLE_BYTE_RATE, 10 },
};

#define TIMES COLUMN_RUNNING, COLUMN_CPU_WAIT, COLUMN_ASLEEP, COLUMN_IO_WAIT
#define WORK COLUMN_FAULTS, COLUMN_READ, COLUMN_WRITTEN, COLUMN_SWITCHES

static const struct {
	const char *title;
	const char *name;
	enum column order;
	enum column columns[TOP_MAX_COLUMNS];
} subjects[TOP_SUBJECTS] = {
	[TOP_STAGES] = { "Stages",
			 "stage",
			 COLUMN_RUNNING,
			 { COLUMN_NAME, COLUMN_CALLS, TIMES, WORK, COLUMN_P99 } },
	[TOP_THREADS] = { "Threads",
			  "thread",
			  COLUMN_RUNNING,
			  { COLUMN_NAME, COLUMN_TID, TIMES, COLUMN_STAGE, WORK } },
	[TOP_CPUS] = { "CPUs",
		       "CPU",
		       COLUMN_NAME,
		       { COLUMN_NAME, COLUMN_RUNNING, COLUMN_CPU_WAIT, WORK, COLUMN_MIGRATIONS } },
};

struct top_row {
	const char *name; /* NULL for a CPU, which goes by its number */
	const char *stage;
	uint64_t figure[COLUMN_COUNT];
};

static enum column column_at(const struct top_table *table, int index)
{
	return subjects[table->subject].columns[index];
}

static const char *heading_at(const struct top_table *table, int index)
{
	return index ? columns[column_at(table, index)].heading : subjects[table->subject].name;
}

struct top_table top_table_new(enum top_subject subject)
{
	struct top_table table = { subject };

	while (column_at(&table, table.sort) != subjects[subject].order)
		table.sort++;
	return table;
}

void top_table_free(struct top_table *table)
{
	free(table->rows);
}

static struct top_row *add_row(struct top_table *table, const char *name,
			       const struct khprof_kernel *kernel)
{
	struct top_row *row;

	table->rows = room_for_another(table->rows, table->count, sizeof(*row));
	row = &table->rows[table->count++];
	*row = (struct top_row){ .name = name, .stage = "" };
	for (int i = 0; i < COLUMN_COUNT; i++)
		row->figure[i] = KHPROF_UNKNOWN;
	row->figure[COLUMN_RUNNING] = kernel->cpu_ns;
	row->figure[COLUMN_CPU_WAIT] = kernel->runqueue_ns;
	row->figure[COLUMN_ASLEEP] = kernel->sleep_ns;
	row->figure[COLUMN_IO_WAIT] = kernel->io_wait_ns;
	row->figure[COLUMN_SWITCHES] = figure_add(kernel->voluntary_switches,
						  kernel->involuntary_switches);
	row->figure[COLUMN_MIGRATIONS] = kernel->migrations;
	row->figure[COLUMN_FAULTS] = figure_add(kernel->minor_faults, kernel->major_faults);
	row->figure[COLUMN_READ] = kernel->read_chars;
	row->figure[COLUMN_WRITTEN] = kernel->write_chars;
	return row;
}

static void add_stages(struct top_table *table, const struct record *record)
{
	for_each_row(stage, record->stages) {
		struct top_row *row = add_row(table, stage->name, &stage->kernel);

		row->figure[COLUMN_CALLS] = stage->calls;
		row->figure[COLUMN_P99] = stage->duration_ns.p99;
	}
	add_row(table, "(outside)", &record->outside);
	add_row(table, "(unattributed)", &record->unattributed);
}

static void add_threads(struct top_table *table, const struct record *record)
{
	for_each_row(task, record->tasks) {
		const char *name = task->folded && !*task->name ? "(others)" : task->name;
		struct top_row *row = add_row(table, name, &task->kernel);

		if (!task->folded)
			row->figure[COLUMN_TID] = task->tid;
		/*
		 * Once the run has ended, the stage in which a thread died says more than
		 * "(exited)".
		 */
		if (task->open_spans.count && (task->alive || record->status != STATUS_RUNNING))
			row->stage = task->open_spans.row[task->open_spans.count - 1].stage;
		else
			row->stage = task->alive ? "(outside)" : "(exited)";
	}
}

static const char *text_of(const struct top_row *row, enum column column, struct quantity *buffer)
{
	if (column == COLUMN_STAGE)
		return row->stage;
	if (row->name)
		return row->name;
	*buffer = as_id(row->figure[COLUMN_NAME]);
	return buffer->text;
}

static bool rises(enum column column)
{
	return columns[column].style == STYLE_TEXT || columns[column].style == STYLE_ID;
}

static int compare_in(const struct top_row *a, const struct top_row *b, enum column column)
{
	struct quantity one, other;

	if (columns[column].style == STYLE_TEXT)
		return strverscmp(text_of(a, column, &one), text_of(b, column, &other));
	return (a->figure[column] > b->figure[column]) - (a->figure[column] < b->figure[column]);
}

/* What was not measured comes last either way. Ties have an order too, so that rows hold still. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct top_row *a = left, *b = right;
	const struct top_table *table = context;
	const enum column column = column_at(table, table->sort);
	int order = known(b->figure[column]) - known(a->figure[column]);

	if (!order)
		order = rises(column) != table->reversed ? compare_in(a, b, column) :
							   compare_in(b, a, column);
	if (!order)
		order = compare_in(a, b, COLUMN_NAME);
	return order ? order : compare_in(a, b, COLUMN_TID);
}

static void sort_rows(struct top_table *table)
{
	if (table->count)
		qsort_r(table->rows, table->count, sizeof(*table->rows), compare_rows, table);
}

void top_table_fill(struct top_table *table, const struct record *record)
{
	table->count = 0;
	table->wall_ns = record->wall_ns;
	if (table->subject == TOP_STAGES) {
		add_stages(table, record);
	} else if (table->subject == TOP_THREADS) {
		add_threads(table, record);
	} else {
		for_each_row(cpu, record->cpus)
			add_row(table, NULL, &cpu->kernel)->figure[COLUMN_NAME] = cpu->cpu;
	}
	sort_rows(table);
}

static int column_count(const struct top_table *table)
{
	int count = 0;

	while (count < TOP_MAX_COLUMNS && column_at(table, count))
		count++;
	return count;
}

void top_table_resort(struct top_table *table, int step)
{
	const int count = column_count(table);

	table->sort += step;
	if (table->sort < 0 || table->sort == count)
		table->sort -= step * count;
	table->reversed = !step && !table->reversed;
	sort_rows(table);
}

static size_t widest_text(const struct top_table *table, enum column column)
{
	size_t widest = NAME_WIDTH;

	for (size_t i = 0; i < table->count; i++) {
		struct quantity buffer;
		const size_t width = text_width(text_of(&table->rows[i], column, &buffer));

		widest = MAX(widest, width);
	}
	return widest;
}

/* A column of text stands a space further from the figures before it. */
static size_t gutter(enum column column)
{
	return column == COLUMN_STAGE ? 2 : 1;
}

static bool make_room_for(struct top_table *table, int index, size_t *room)
{
	const enum column column = column_at(table, index);

	if (columns[column].width + gutter(column) > *room)
		return false;
	table->width[index] = columns[column].width;
	*room -= columns[column].width + gutter(column);
	return true;
}

void top_table_fit(struct top_table *table, size_t limit)
{
	const int count = column_count(table);
	const size_t least = MIN(limit, strlen("thread"));
	size_t room = limit - least, start = 0;

	memset(table->width, 0, sizeof(table->width));
	if (table->sort)
		make_room_for(table, table->sort, &room);
	table->width[0] = least + MIN(room, NAME_WIDTH - least);
	room -= table->width[0] - least;
	for (int i = 1; i < count && (i == table->sort || make_room_for(table, i, &room)); i++)
		;
	for (int i = 0; i < count; i++) {
		const enum column column = column_at(table, i);

		if (!table->width[i])
			continue;
		if (columns[column].style == STYLE_TEXT) {
			const size_t wanted = widest_text(table, column) - table->width[i];

			table->width[i] += MIN(room, wanted);
			room -= MIN(room, wanted);
		}
		table->start[i] = i ? start + gutter(column) : 0;
		start = table->start[i] + table->width[i];
	}
}

void top_print_title(FILE *out, const struct top_table *table, size_t first, size_t shown)
{
	const bool rising = rises(column_at(table, table->sort)) != table->reversed;

	fputs(subjects[table->subject].title, out);
	if (shown && shown < table->count)
		fprintf(out, " %zu-%zu of %zu", first + 1, first + shown, table->count);
	fprintf(out, ", by %s, %s\n", heading_at(table, table->sort),
		rising ? "ascending" : "descending");
}

static const char *cell_of(const struct top_table *table, const struct top_row *row,
			   enum column column, struct quantity *buffer)
{
	const uint64_t figure = row->figure[column];

	switch (columns[column].style) {
	case STYLE_TEXT:
		return text_of(row, column, buffer);
	case STYLE_ID:
		*buffer = as_id(figure);
		break;
	case STYLE_DURATION:
		*buffer = as_duration(figure);
		break;
	case STYLE_LOAD:
		*buffer = as_load(figure, table->wall_ns);
		break;
	case STYLE_RATE:
		*buffer = as_rate(figure, KHPROF_UNIT_COUNT, table->wall_ns);
		break;
	case STYLE_BYTE_RATE:
		*buffer = as_rate(figure, KHPROF_UNIT_BYTES, table->wall_ns);
		break;
	}
	return known(figure) ? buffer->text : NOT_MEASURED;
}

/* Prints @row, or the headings if @row is NULL. */
static void print_line(FILE *out, const struct top_table *table, const struct top_row *row)
{
	size_t at = 0;

	for (int i = 0; i < TOP_MAX_COLUMNS; i++) {
		const enum column column = column_at(table, i);
		size_t start = table->start[i];
		struct quantity buffer;
		const char *text;

		if (!table->width[i])
			continue;
		text = row ? cell_of(table, row, column, &buffer) : heading_at(table, i);
		if (columns[column].style != STYLE_TEXT)
			start += table->width[i] - MIN(strlen(text), table->width[i]);
		fprintf(out, "%*s", (int)(start - at), "");
		at = start + text_print_fitted(out, text, table->width[i]);
	}
	fputc('\n', out);
}

void top_print_headings(FILE *out, const struct top_table *table)
{
	print_line(out, table, NULL);
}

void top_print_row(FILE *out, const struct top_table *table, size_t index)
{
	print_line(out, table, &table->rows[index]);
}
