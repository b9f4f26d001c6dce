// SPDX-License-Identifier: MIT
/*
 * Writes a record's page: its header, its sections in order, and those sections that have no
 * picture.
 */
#include "formats/html/html.h"

#include <string.h>

#include "formats/html/flame.h"
#include "formats/html/jobs.h"
#include "formats/html/sections.h"

static void print_facts(FILE *out, const struct record *record)
{
	markup(out, "<p class=note>Run %s, started %s, ", record->id, record->started_at);
	if (record->keyhog)
		fputs("recorded by KeyHog", out);
	else
		markup(out, "%s mode, detail %s", mode_names[record->mode],
		       detail_names[record->detail]);
	if (record->status != STATUS_COMPLETED && state_was_set(record, record->state))
		markup(out, ", in state %s", state_names[record->state]);
	if (known(record->exit.signal))
		markup(out, ", killed by signal %s", as_id(record->exit.signal).text);
	else if (known(record->exit.code))
		markup(out, ", exit code %s", as_id(record->exit.code).text);
	if (record->interval_start_ns)
		markup(out, ". This covers an interval that begins %s into the run",
		       as_duration(record->interval_start_ns).text);
	fputs(".</p>\n", out);
	for_each_row(gap, record->gaps) {
		if (gap_is_heading(gap))
			markup(out, "<p>%s</p>\n", gap->reason);
	}
}

static void print_tiles(FILE *out, const struct record *record)
{
	const struct khprof_kernel *totals = &record->totals;
	const struct peak peak = peak_memory(record);
	struct clauses disk = { 0 }, major = { 0 };

	clause(&disk, "", as_bytes(totals->read_bytes), " from disk");
	clause(&major, "", as_count(totals->major_faults), " major");
	fputs("<dl class=tiles>\n", out);
	page_tile(out, "Wall time", as_duration(record->wall_ns), "");
	if (or_zero(record->machine_suspended_ns))
		page_tile(out, "Machine suspended", as_duration(record->machine_suspended_ns),
			  "left out of every other time");
	page_tile(out, "CPUs busy", as_ratio(totals->cpu_ns, record->wall_ns), "on average");
	if (takes_notably(record, record->steal_ns))
		page_tile(out, "Steal", as_percent(record->steal_ns, totals->cpu_ns),
			  "of the CPU time went to the hypervisor");
	if (takes_notably(record, record->interrupt_ns))
		page_tile(out, "Interrupts", as_percent(record->interrupt_ns, totals->cpu_ns),
			  "of the CPU time went to their handlers");
	page_tile(out, "Threads", as_count(record->task_count), "");
	page_tile(out, "Peak memory", peak.figure, peak.notes.text);
	page_tile(out, "Read", as_bytes(totals->read_chars), disk.text);
	page_tile(out, "Page faults",
		  as_count(figure_add(totals->minor_faults, totals->major_faults)), major.text);
	fputs("</dl>\n", out);
}

static struct quantity as_reading(const struct reading *reading)
{
	const char *suffix = strrchr(reading->key, '_') ?: "";

	if (!strcmp(suffix, "_ns"))
		return as_duration(reading->value);
	return strcmp(suffix, "_bytes") ? as_exact(reading->value) : as_bytes(reading->value);
}

static void print_setting(FILE *out, const struct record *record)
{
	static const char *const identity_headings[] = { "~key", "~value", NULL };
	static const char *const reading_headings[] = { "~collector", "~reading", ">value", NULL };
	struct table identity = { identity_headings }, readings = { reading_headings };

	for_each_row(item, record->identity) {
		table_text(&identity, item->key);
		table_text(&identity, item->value);
	}
	for_each_row(collector, record->collectors) {
		for_each_row(reading, collector->readings) {
			if (!known(reading->value))
				continue;
			table_text(&readings, collector->name);
			table_text(&readings, reading->key);
			table_figure(&readings, as_reading(reading));
		}
	}
	fold_begin(out, "Identity and machine");
	fputs("<div class=tables>\n", out);
	page_table(&identity, out, "Identity");
	page_table(&readings, out, "Readings");
	fputs("</div>\n", out);
	fold_end(out);
}

/* These are the text report's own tables. */
static void draw_work(FILE *out, const struct record *record)
{
	const struct printer printer = page_report_begin(out);

	report_stage_tree(&printer, record);
	report_open_spans(&printer, record);
	report_work(&printer, record);
	report_metrics(&printer, record);
	report_stage_work(&printer, record);
	report_view(&printer, record, VIEW_STAGES, true);
	report_macro_stages(&printer, record);
	page_report_end(&printer);
	print_setting(out, record);
}

static void print_views(FILE *out, const struct record *record, bool full)
{
	const struct printer printer = page_report_begin(out);

	for (enum view_kind kind = 0; kind < VIEW_KINDS; kind++) {
		if (kind != VIEW_STAGES)
			report_view(&printer, record, kind, full);
	}
	page_report_end(&printer);
}

static void draw_profiles(FILE *out, const struct record *record)
{
	print_views(out, record, false);
	fold_begin(out, "Longer tables");
	print_views(out, record, true);
	fold_end(out);
	draw_syscall_latency(out, record);
	draw_heap_snapshots(out, record);
}

static void draw_gaps(FILE *out, const struct record *record)
{
	bool any = record->gaps.count;

	fputs("<dl class=gaps>\n", out);
	for_each_row(gap, record->gaps) {
		markup(out, "<dt>%s", gap->what);
		if (known(gap->count))
			markup(out, " <small>%s</small>", as_exact(gap->count).text);
		markup(out, "<dd>%s\n", gap->reason);
	}
	for_each_row(collector, record->collectors) {
		if (collector->availability == KHPROF_AVAILABLE)
			continue;
		markup(out, "<dt>%s <small>%s</small><dd>%s\n", collector->name,
		       availability_names[collector->availability], collector->detail ?: "");
		any = true;
	}
	fputs("</dl>\n", out);
	if (!any)
		page_note(out, "The record names no gaps.");
}

void write_html(FILE *out, const struct record *record)
{
	static const char *const time_titles[] = {
		[PLACE_PROGRAM] = "Time by program",
		[PLACE_THREAD] = "Time by thread",
		[PLACE_KINDS] = "Time by stage",
	};
	const struct {
		struct section section;
		void (*draw)(FILE *out, const struct record *record);
		bool (*applies)(const struct record *record); /* NULL for always */
	} parts[] = {
		{ { "findings", "Findings" }, draw_findings },
		{ { "stages", time_titles[stand_in(record)] }, draw_stages },
		{ { "processes", "Processes" }, draw_processes, has_processes },
		{ { "flames", "Flame graphs" }, draw_flames, has_flames },
		{ { "profiles", "Profiles" }, draw_profiles, has_flames },
		{ { "course", "Timeline" }, draw_course },
		{ { "threads", "Threads" }, draw_lanes },
		{ { "jobs", "Jobs" }, draw_jobs, has_jobs },
		{ { "waits", "Who waited for whom" }, draw_waits },
		{ { "latency", "Latency" }, draw_histograms },
		{ { "work", "Queues, caches and counters" }, draw_work },
		{ { "gaps", "Not measured" }, draw_gaps },
	};
	const struct section *links[ARRAY_SIZE(parts) + 1] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i].applies || parts[i].applies(record))
			links[count++] = &parts[i].section;
	}
	page_begin(out, record_identity(record, "program") ?: "Run", status_names[record->status],
		   SCRIPT_TIMELINE | (has_flames(record) ? SCRIPT_FLAMES : 0));
	print_facts(out, record);
	print_tiles(out, record);
	page_body(out, links);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].applies && !parts[i].applies(record))
			continue;
		section_begin(out, &parts[i].section);
		parts[i].draw(out, record);
		section_end(out);
	}
	page_script(out, SCRIPT_TIMELINE);
	page_end(out);
}
