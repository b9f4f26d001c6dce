// SPDX-License-Identifier: MIT
/*
 * The report's account of the run as a whole: which run it is, how it ended, its totals, and those
 * totals by state.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "findings/findings.h"
#include "formats/text/report.h"

#define PROGRAM_KEY "program"
/* An identity with more keys than this is shown without its dotted keys and digests. */
#define IDENTITY_IN_FULL 16
/* Steal and interrupt time are shown only above one part in so many of the CPU time. */
#define NEGLIGIBLE_PART 100

static const char *signal_name(uint64_t number)
{
	static const char *const names[] = {
		[SIGHUP] = " (SIGHUP)",	  [SIGINT] = " (SIGINT)",   [SIGQUIT] = " (SIGQUIT)",
		[SIGILL] = " (SIGILL)",	  [SIGTRAP] = " (SIGTRAP)", [SIGABRT] = " (SIGABRT)",
		[SIGBUS] = " (SIGBUS)",	  [SIGFPE] = " (SIGFPE)",   [SIGKILL] = " (SIGKILL)",
		[SIGUSR1] = " (SIGUSR1)", [SIGSEGV] = " (SIGSEGV)", [SIGUSR2] = " (SIGUSR2)",
		[SIGPIPE] = " (SIGPIPE)", [SIGALRM] = " (SIGALRM)", [SIGTERM] = " (SIGTERM)",
		[SIGXCPU] = " (SIGXCPU)", [SIGXFSZ] = " (SIGXFSZ)", [SIGSYS] = " (SIGSYS)",
	};

	return number < ARRAY_SIZE(names) && names[number] ? names[number] : "";
}

static bool recorded_by_keyhog(const struct record *record)
{
	for_each_row(gap, record->gaps) {
		if (!strcmp(gap->what, "keyhog"))
			return true;
	}
	return false;
}

bool state_was_set(const struct record *record, int state)
{
	if (state != KHPROF_STATE_CREATED)
		return true;
	for_each_row(total, record->state_totals) {
		if (total->state != KHPROF_STATE_CREATED && total->state < KHPROF_STATE_COMPLETED)
			return true;
	}
	return false;
}

static void print_outcome(const struct printer *printer, const struct record *record)
{
	const char *program = record_identity(record, PROGRAM_KEY);
	const bool tell_state = record->status != STATUS_COMPLETED &&
				state_was_set(record, record->state);
	struct clauses ending = { 0 };

	if (known(record->exit.signal))
		clause(&ending, ", killed by signal ", as_id(record->exit.signal),
		       signal_name(record->exit.signal));
	else if (known(record->exit.code))
		clause(&ending, ", exit code ", as_id(record->exit.code), "");

	print_title(printer, "%s%s%s%s%s%s", program ? program : "", program ? ": " : "",
		    status_names[record->status], tell_state ? " in state " : "",
		    tell_state ? state_names[record->state] : "", ending.text);
	if (recorded_by_keyhog(record))
		print_paragraph(printer, 0, "run %s, pid %s, started %s, recorded by KeyHog",
				record->id, as_id(record->pid).text, record->started_at);
	else
		print_paragraph(printer, 0, "run %s, pid %s, started %s, %s mode, %s %s",
				record->id, as_id(record->pid).text, record->started_at,
				mode_names[record->mode], record->source ? "source" : "detail",
				record->source ?: detail_names[record->detail]);
}

static bool is_fine_print(const char *key)
{
	return strchr(key, '.') || strstr(key, "digest");
}

static void print_identity(const struct printer *printer, const struct record *record)
{
	char *text = NULL;
	size_t size = 0;
	FILE *line = allocated(open_memstream(&text, &size));
	const char *separator = "";
	size_t hidden = 0;

	for_each_row(identity, record->identity) {
		if (!strcmp(identity->key, PROGRAM_KEY))
			continue;
		if (record->identity.count > IDENTITY_IN_FULL && is_fine_print(identity->key)) {
			hidden++;
			continue;
		}
		fprintf(line, "%s%s=%s", separator, identity->key, identity->value);
		separator = ", ";
	}
	if (fclose(line))
		out_of_memory();
	print_paragraph(printer, 0, "%s", text);
	note_more(printer, 0, hidden);
	free(text);
}

/* One total, with its share of @whole if that is known. Empties @notes for the next line. */
static void add_total(struct table *table, const char *label, struct quantity figure, uint64_t part,
		      uint64_t whole, struct clauses *notes)
{
	if (strcmp(figure.text, NOT_MEASURED) != 0 || *notes->text) {
		table_text(table, label);
		table_figure(table, figure);
		table_text(table,
			   known(part) && or_zero(whole) ? as_percent(part, whole).text : "");
		table_text(table, notes->text);
	}
	notes->text[0] = '\0';
}

bool takes_notably(const struct record *record, uint64_t taken_ns)
{
	return or_zero(taken_ns) > or_zero(record->totals.cpu_ns) / NEGLIGIBLE_PART;
}

struct peak peak_memory(const struct record *record)
{
	struct peak peak = { as_bytes(record->peak_resident_bytes) };

	if (known(record->peak_total_resident_bytes)) {
		peak.figure = as_bytes(record->peak_total_resident_bytes);
		strcpy(peak.notes.text, "in all processes at once");
		clause(&peak.notes, "", as_bytes(record->peak_resident_bytes), " in the largest");
	} else if (known(record->peak_resident_bytes)) {
		strcpy(peak.notes.text, "in the largest process");
	}
	return peak;
}

static void add_total_times(struct table *table, const struct record *record, bool marks)
{
	const struct khprof_kernel *totals = &record->totals;
	const uint64_t all = kernel_time(totals);
	struct clauses notes = { 0 };

	counted(&notes, record->task_count, " thread", " threads");
	add_total(table, "wall time", as_duration(record->wall_ns), 0, 0, &notes);
	if (or_zero(record->machine_suspended_ns))
		add_total(table, "machine suspended", as_duration(record->machine_suspended_ns), 0,
			  0, &(struct clauses){ "left out of every other time" });

	clause(&notes, "", as_ratio(totals->cpu_ns, record->wall_ns), " CPUs busy on average");
	add_total(table, marks ? "running (#)" : "running", as_duration(totals->cpu_ns),
		  totals->cpu_ns, all, &notes);
	if (takes_notably(record, record->steal_ns))
		add_total(table, "  of which steal", as_duration(record->steal_ns),
			  record->steal_ns, all, &(struct clauses){ "taken by the hypervisor" });
	if (takes_notably(record, record->interrupt_ns))
		add_total(table, "  of which interrupts", as_duration(record->interrupt_ns),
			  record->interrupt_ns, all,
			  &(struct clauses){ "taken by their handlers" });

	counted(&notes, totals->involuntary_switches, " preemption", " preemptions");
	counted(&notes, totals->migrations, " migration", " migrations");
	if (known(totals->preempted_ns) && !known(totals->runqueue_ns))
		add_total(table, marks ? "preempted (+)" : "preempted",
			  as_duration(totals->preempted_ns), totals->preempted_ns, all, &notes);
	add_total(table, marks ? "waiting for a CPU (+)" : "waiting for a CPU",
		  as_duration(totals->runqueue_ns), totals->runqueue_ns, all, &notes);

	counted(&notes, totals->voluntary_switches, " sleep", " sleeps");
	if (known(totals->blocked_ns) && !known(totals->sleep_ns))
		add_total(table, marks ? "blocked (:)" : "blocked", as_duration(totals->blocked_ns),
			  totals->blocked_ns, all, &notes);
	add_total(table, marks ? "asleep (.)" : "asleep", as_duration(totals->sleep_ns),
		  totals->sleep_ns, all, &notes);
	add_total(table, marks ? "waiting for I/O (=)" : "waiting for I/O",
		  as_duration(totals->io_wait_ns), totals->io_wait_ns, all, &notes);
}

static void add_total_work(struct table *table, const struct record *record)
{
	const struct khprof_kernel *totals = &record->totals;
	struct peak peak = peak_memory(record);
	struct clauses notes = { 0 };

	add_total(table, "peak memory", peak.figure, 0, 0, &peak.notes);

	clause(&notes, "", as_count(totals->major_faults), " major");
	add_total(table, "page faults",
		  as_count(figure_add(totals->minor_faults, totals->major_faults)), 0, 0, &notes);

	clause(&notes, "", as_rate(totals->read_chars, KHPROF_UNIT_BYTES, record->wall_ns), "");
	counted(&notes, totals->read_syscalls, " call", " calls");
	clause(&notes, "", as_bytes(totals->read_bytes), " from disk");
	add_total(table, "read", as_bytes(totals->read_chars), 0, 0, &notes);

	clause(&notes, "", as_rate(totals->write_chars, KHPROF_UNIT_BYTES, record->wall_ns), "");
	counted(&notes, totals->write_syscalls, " call", " calls");
	clause(&notes, "", as_bytes(totals->write_bytes), " to disk");
	add_total(table, "written", as_bytes(totals->write_chars), 0, 0, &notes);
}

void report_title(const struct printer *printer, const struct record *record, bool full)
{
	print_outcome(printer, record);
	if (full)
		print_identity(printer, record);
	if (record->interval_start_ns)
		print_paragraph(printer, 0, "This covers an interval that begins %s into the run.",
				as_duration(record->interval_start_ns).text);
	for_each_row(gap, record->gaps) {
		if (gap_is_heading(gap))
			print_paragraph(printer, 0, "%s", gap->reason);
	}
}

void report_summary(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "<", ">total", ">share", "<", NULL };
	struct table table = { headings, .bare = true };

	add_total_times(&table, record, printer->is_terminal);
	add_total_work(&table, record);
	print_table(printer, &table, "Totals");
	if (!printer->is_terminal)
		return;
	if (module_lacks_a_time(record)) {
		print_break(printer);
		print_paragraph(printer, 0,
				"The module did not measure how the time marked %c was spent.",
				BAR_UNDIVIDED);
	} else if (record->mode != KHPROF_MODE_MODULE && has_self_times(record) &&
		   !known(record->outside.blocked_ns)) {
		print_break(printer);
		print_paragraph(printer, 0,
				"Without the module, time marked %c cannot be divided further.",
				BAR_UNDIVIDED);
	}
}

static void print_state_times(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = {
		"<state", ">entered", ">wall", ">CPUs", TIME_HEADINGS, "=", NULL,
	};
	struct table table = { headings };
	uint64_t longest = 0;

	for_each_row(total, record->state_totals)
		longest = MAX(longest, time_accounted(&total->kernel));
	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		table_figure(&table, as_count(total->count));
		table_figure(&table, as_duration(total->wall_ns));
		table_figure(&table, as_ratio(total->kernel.cpu_ns, total->wall_ns));
		add_times(&table, &total->kernel);
		add_bar(&table, &total->kernel, time_accounted(&total->kernel), longest);
	}
	print_table(printer, &table, "Time by state");
}

static void print_state_io(const struct printer *printer, const struct record *record)
{
	static const char *const headings[] = { "<state", IO_HEADINGS, NULL };
	struct table table = { headings };

	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		add_io(&table, &total->kernel, total->wall_ns);
	}
	print_table(printer, &table, "Faults and I/O by state");
}

void report_states(const struct printer *printer, const struct record *record)
{
	/* For a program that never changes state, these tables would repeat the summary. */
	if (!state_was_set(record, KHPROF_STATE_CREATED))
		return;
	print_state_times(printer, record);
	print_state_io(printer, record);
}
