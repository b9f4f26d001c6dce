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
#define LABEL_WIDTH 21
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

static void print_title(FILE *out, const struct record *record)
{
	const char *program = record_identity(record, PROGRAM_KEY);
	bool tell_state = record->status != STATUS_COMPLETED;
	struct clauses ending = { 0 };

	if (known(record->exit.signal))
		clause(&ending, ", killed by signal ", as_id(record->exit.signal),
		       signal_name(record->exit.signal));
	else if (known(record->exit.code))
		clause(&ending, ", exit code ", as_id(record->exit.code), "");

	paragraph(out, 0, "%s%s%s%s%s%s", program ? program : "", program ? ": " : "",
		  status_names[record->status], tell_state ? " in state " : "",
		  tell_state ? state_names[record->state] : "", ending.text);
	if (recorded_by_keyhog(record))
		paragraph(out, 0, "run %s, pid %s, started %s, recorded by KeyHog", record->id,
			  as_id(record->pid).text, record->started_at);
	else
		paragraph(out, 0, "run %s, pid %s, started %s, %s mode, detail %s", record->id,
			  as_id(record->pid).text, record->started_at, mode_names[record->mode],
			  detail_names[record->detail]);
}

static bool is_fine_print(const char *key)
{
	return strchr(key, '.') || strstr(key, "digest");
}

static void print_identity(FILE *out, const struct record *record)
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
	paragraph(out, 0, "%s", text);
	note_more(TEXT_PRINTER(out), 0, hidden);
	free(text);
}

/* One total, with its share of @whole if that is known. Empties @notes for the next line. */
static void print_total(FILE *out, const char *label, struct quantity figure, uint64_t part,
			uint64_t whole, struct clauses *notes)
{
	const bool has_share = known(part) && or_zero(whole);

	if (strcmp(figure.text, NOT_MEASURED) != 0 || *notes->text) {
		fprintf(out, "%*s%-*s %8s", REPORT_INDENT, "", LABEL_WIDTH, label, figure.text);
		if (has_share || *notes->text)
			fprintf(out, " %5s", has_share ? as_percent(part, whole).text : "");
		fprintf(out, "%s%s\n", *notes->text ? "  " : "", notes->text);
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

static void print_times(FILE *out, const struct record *record)
{
	const struct khprof_kernel *totals = &record->totals;
	const uint64_t all = kernel_time(totals);
	struct clauses notes = { 0 };

	counted(&notes, record->task_count, " thread", " threads");
	print_total(out, "wall time", as_duration(record->wall_ns), 0, 0, &notes);
	if (or_zero(record->machine_suspended_ns))
		print_total(out, "machine suspended", as_duration(record->machine_suspended_ns), 0,
			    0, &(struct clauses){ "left out of every other time" });

	clause(&notes, "", as_ratio(totals->cpu_ns, record->wall_ns), " CPUs busy on average");
	print_total(out, "running (#)", as_duration(totals->cpu_ns), totals->cpu_ns, all, &notes);
	if (takes_notably(record, record->steal_ns))
		print_total(out, "  of which steal", as_duration(record->steal_ns),
			    record->steal_ns, all, &(struct clauses){ "taken by the hypervisor" });
	if (takes_notably(record, record->interrupt_ns))
		print_total(out, "  of which interrupts", as_duration(record->interrupt_ns),
			    record->interrupt_ns, all,
			    &(struct clauses){ "taken by their handlers" });

	counted(&notes, totals->involuntary_switches, " preemption", " preemptions");
	counted(&notes, totals->migrations, " migration", " migrations");
	print_total(out, "waiting for a CPU (+)", as_duration(totals->runqueue_ns),
		    totals->runqueue_ns, all, &notes);

	counted(&notes, totals->voluntary_switches, " sleep", " sleeps");
	print_total(out, "asleep (.)", as_duration(totals->sleep_ns), totals->sleep_ns, all,
		    &notes);
	print_total(out, "waiting for I/O (=)", as_duration(totals->io_wait_ns), totals->io_wait_ns,
		    all, &notes);
}

static void print_work(FILE *out, const struct record *record)
{
	const struct khprof_kernel *totals = &record->totals;
	struct peak peak = peak_memory(record);
	struct clauses notes = { 0 };

	print_total(out, "peak memory", peak.figure, 0, 0, &peak.notes);

	clause(&notes, "", as_count(totals->major_faults), " major");
	print_total(out, "page faults",
		    as_count(figure_add(totals->minor_faults, totals->major_faults)), 0, 0, &notes);

	clause(&notes, "", as_rate(totals->read_chars, KHPROF_UNIT_BYTES, record->wall_ns), "");
	counted(&notes, totals->read_syscalls, " call", " calls");
	clause(&notes, "", as_bytes(totals->read_bytes), " from disk");
	print_total(out, "read", as_bytes(totals->read_chars), 0, 0, &notes);

	clause(&notes, "", as_rate(totals->write_chars, KHPROF_UNIT_BYTES, record->wall_ns), "");
	counted(&notes, totals->write_syscalls, " call", " calls");
	clause(&notes, "", as_bytes(totals->write_bytes), " to disk");
	print_total(out, "written", as_bytes(totals->write_chars), 0, 0, &notes);
}

void report_title(FILE *out, const struct record *record)
{
	print_title(out, record);
	print_identity(out, record);
	if (record->interval_start_ns)
		paragraph(out, 0, "This covers an interval that begins %s into the run.",
			  as_duration(record->interval_start_ns).text);
	for_each_row(gap, record->gaps) {
		if (gap_is_heading(gap))
			paragraph(out, 0, "%s", gap->reason);
	}
}

void report_summary(FILE *out, const struct record *record)
{
	fputc('\n', out);
	print_times(out, record);
	print_work(out, record);
	if (record->mode != KHPROF_MODE_MODULE && has_self_times(record))
		fprintf(out, "\nWithout the module, time marked %c cannot be divided further.\n",
			BAR_UNDIVIDED);
	if (module_lacks_a_time(record))
		fprintf(out, "\nThe module did not measure how the time marked %c was spent.\n",
			BAR_UNDIVIDED);
}

/* Without the module, only the time on a CPU is known. */
static uint64_t bar_time(const struct khprof_kernel *kernel)
{
	return or_zero(known(kernel_time(kernel)) ? kernel_time(kernel) : kernel->cpu_ns);
}

static void print_state_times(FILE *out, const struct record *record)
{
	static const char *const headings[] = {
		"<state", ">entered", ">wall", ">CPUs", TIME_HEADINGS, "<", NULL,
	};
	struct table table = { headings };
	uint64_t longest = 0;

	for_each_row(total, record->state_totals)
		longest = MAX(longest, bar_time(&total->kernel));
	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		table_figure(&table, as_count(total->count));
		table_figure(&table, as_duration(total->wall_ns));
		table_figure(&table, as_ratio(total->kernel.cpu_ns, total->wall_ns));
		add_times(&table, &total->kernel);
		add_bar(&table, &total->kernel, bar_time(&total->kernel), longest);
	}
	table_finish(&table, out, "Time by state");
}

static void print_state_io(FILE *out, const struct record *record)
{
	static const char *const headings[] = { "<state", IO_HEADINGS, NULL };
	struct table table = { headings };

	for_each_row(total, record->state_totals) {
		table_text(&table, state_names[total->state]);
		add_io(&table, &total->kernel, total->wall_ns);
	}
	table_finish(&table, out, "Faults and I/O by state");
}

void report_states(FILE *out, const struct record *record)
{
	/* For a program that never changes state, these tables would repeat the summary. */
	if (record->state_totals.count == 1 &&
	    record->state_totals.row->state == KHPROF_STATE_CREATED)
		return;
	print_state_times(out, record);
	print_state_io(out, record);
}
