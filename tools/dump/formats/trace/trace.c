// SPDX-License-Identifier: MIT
/* Puts a trace together from its parts, and adds the findings, the gaps and the run's identity. */
#include <sys/param.h>

#include "formats/text/report.h"
#include "formats/trace/parts.h"
#include "formats/trace/trace.h"
#include "json/json.h"

#define NO_TIMELINE                                                                    \
	"the run kept no timeline, so the trace has only its outline: record it with " \
	"--timeline, or start it with KHPROF_TIMELINE"
#define NO_SWITCHES "the trace has no scheduling states or wake-ups: those need the module"

static void write_gap(struct trace *trace, struct track track, uint64_t time_ns,
		      const struct khprof_gap_row *gap)
{
	begin_instant(trace, track, "gap", gap->what, time_ns);
	add_text(trace, "reason", gap->reason);
	add_figure(trace, "count", gap->count);
	end_event(trace);
}

/* Perfetto shows nothing but events, so findings and gaps become events at the start of the run. */
static void write_remarks(struct trace *trace)
{
	const struct record *record = trace->record;
	const struct track track = new_track(trace, RUN_PID, "findings and gaps");
	const uint64_t time_ns = MIN(or_zero(record->interval_start_ns), LATEST_NS);
	struct khprof_gap_row own = { "trace", NULL, KHPROF_UNKNOWN };

	for_each_row(finding, record->findings) {
		begin_instant(trace, track, "finding", finding->kind, time_ns);
		add_text(trace, "stage", finding->stage);
		add_text(trace, "program", finding->program);
		add_text(trace, "thread", finding->thread);
		add_text(trace, "function", finding->function);
		add_texts(trace, "candidates", finding->candidates.row, finding->candidates.count);
		if (finding->state &&
		    state_was_set(record, name_index(state_names, finding->state)))
			add_text(trace, "state", finding->state);
		add_figure(trace, "impact_ns", finding->impact_ns);
		add_text(trace, "text", finding->text);
		add_text(trace, "advice", finding->advice);
		end_event(trace);
	}
	for_each_row(gap, record->gaps)
		write_gap(trace, track, time_ns, gap);

	if (!known(record->timeline.spans.emitted)) {
		own.reason = NO_TIMELINE;
		complain(NO_TIMELINE);
	} else if (!known(record->timeline.switches.emitted)) {
		own.reason = NO_SWITCHES;
	}
	if (own.reason)
		write_gap(trace, track, time_ns, &own);
	if (trace->left_out)
		write_gap(trace, track, time_ns,
			  &(struct khprof_gap_row){
				  "trace", "rows with unknown or impossible times are left out",
				  trace->left_out });
}

static void write_other_data(FILE *out, const struct record *record)
{
	static const char *const keys[] = { "id",     "started_at", "identity", "mode", "detail",
					    "status", "findings",   "gaps",	NULL };
	json_object *other = allocated(json_object_new_object());

	document_add_keys(other, record, keys);
	fputs("\"displayTimeUnit\":\"ns\",\n\"otherData\":", out);
	document_print(out, other);
	fputs("}\n", out);
}

void write_trace(FILE *out, const struct record *record)
{
	struct trace trace = { .out = out, .record = record };

	begin_events(&trace);
	tracks_begin(&trace);
	trace_run(&trace);
	trace_spans(&trace);
	trace_scheduling(&trace);
	trace_queues(&trace);
	write_remarks(&trace);
	tracks_end(&trace);
	end_events(&trace);
	write_other_data(out, record);
}
