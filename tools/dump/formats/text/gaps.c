// SPDX-License-Identifier: MIT
/* The report's last section, on what was not measured. */
#include <stdlib.h>
#include <string.h>

#include "formats/text/report.h"
#include "views/shortfall.h"

/*
 * The gaps that concern only what the short report leaves out, or that spell out another gap, as
 * those of userspace mode do for "module". A gap that is not listed here is always shown.
 */
/* clang-format off */
static const char *const fine_print[] = {
	/* Userspace mode, and KeyHog's records. */
	"cpu-ticks", "percentiles", "stage-kernel", "start", "taken-time", "task-rows", "waits",
	/* The title and the totals show what they lack. */
	"exit", "io", "peak-total-resident-bytes",
	/* Tables of single rows, whose totals are exact. */
	"events", "indexed-slots", "jobs", "process-rows", "queue-links", "record-size",
	"refused-routes", "routes", "sampled-events", "state-rows", "timeline-links",
	"timeline-spans", "timeline-switches", "transitions",
	/* Other figures by stage. */
	"allocations", "extremes", "heap-tracking", "histogram-values", "hooked-processes",
	"label-keys", "label-sets", "label-values", "stage-io", "untagged-frees",
	NULL,
};
/* clang-format on */

static bool shows_gap(const struct record *record, const struct khprof_gap_row *gap, bool full)
{
	if (gap_is_heading(gap))
		return false;
	/* With an older module or procfs alone, the table of programs may be partial. */
	if (!strcmp(gap->what, "processes"))
		return full || record->mode == KHPROF_MODE_MODULE ||
		       (record->processes.count > 1 && !known(record->totals.blocked_ns));
	return full || (name_index(fine_print, gap->what) < 0 && !is_view_caveat(record, gap));
}

/* Hardware counters are the one collector that the user has to ask for, and so would miss. */
static bool shows_collector(const struct collector *collector, bool full)
{
	if (collector->availability == KHPROF_AVAILABLE)
		return false;
	return full || (collector->availability != KHPROF_DISABLED &&
			!strcmp(collector->name, "hardware-counters"));
}

static void print_gap(const struct printer *printer, const char *what, const char *aside,
		      const char *reason)
{
	char *lead = aside ? text_printf("%s (%s)", what, aside) : text_printf("%s", what);

	if (reason)
		print_item(printer, lead, "%s", reason);
	else
		print_item(printer, NULL, "%s", lead);
	free(lead);
}

void report_gaps(const struct printer *printer, const struct record *record, bool full)
{
	bool any = false;

	for_each_row(gap, record->gaps)
		any |= shows_gap(record, gap, full);
	for_each_row(collector, record->collectors)
		any |= shows_collector(collector, full);
	if (any)
		print_heading(printer, "Not measured");
	for_each_row(gap, record->gaps) {
		const struct quantity count = as_exact(gap->count);

		if (shows_gap(record, gap, full))
			print_gap(printer, gap->what, known(gap->count) ? count.text : NULL,
				  gap->reason);
	}
	for_each_row(collector, record->collectors) {
		if (shows_collector(collector, full))
			print_gap(printer, collector->name,
				  availability_names[collector->availability], collector->detail);
	}
}
