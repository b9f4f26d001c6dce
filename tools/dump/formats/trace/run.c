// SPDX-License-Identifier: MIT
/*
 * The trace's events for the whole run, which need no timeline: its extent, states, critical path,
 * processes, jobs and stages.
 */
#include <stdlib.h>

#include "findings/findings.h"
#include "formats/text/report.h"
#include "formats/trace/parts.h"

static void write_extent(struct trace *trace)
{
	const struct record *record = trace->record;
	const struct slice slice = { new_track(trace, RUN_PID, "run"), "run",
				     status_names[record->status], record->interval_start_ns,
				     figure_add(record->interval_start_ns, record->wall_ns) };

	if (!drawable(trace, slice.end_ns))
		return;
	begin_slice(trace, &slice);
	add_text(trace, "id", record->id);
	add_figure(trace, "peak_resident_bytes", record->peak_resident_bytes);
	add_figure(trace, "peak_total_resident_bytes", record->peak_total_resident_bytes);
	add_figure(trace, "machine_suspended_ns", record->machine_suspended_ns);
	add_figure(trace, "steal_ns", record->steal_ns);
	add_figure(trace, "interrupt_ns", record->interrupt_ns);
	add_kernel(trace, &record->totals);
	end_slice(trace, &slice);

	for_each_row(metric, record->metrics) {
		if (metric->kind == KHPROF_KIND_DISTRIBUTION)
			continue;
		begin_counter(trace, RUN_PID, kind_names[metric->kind], metric->name, slice.end_ns);
		add_level(trace, "final", metric->value);
		end_event(trace);
	}
}

static void write_memory(struct trace *trace, uint32_t pid, uint64_t time_ns,
			 const struct khprof_resources *resources)
{
	if (!known(resources->resident_bytes))
		return;
	begin_counter(trace, pid, "state", "memory", time_ns);
	add_level(trace, "resident_bytes", resources->resident_bytes);
	end_event(trace);
}

/* Makes @slice the next on its track, or async if it does not nest there, and begins it. */
static void begin_nested(struct trace *trace, struct nesting *nesting, struct slice *slice,
			 const char *name, const struct interval *interval)
{
	slice->name = name;
	slice->start_ns = interval->start_ns;
	slice->end_ns = interval->end_ns;
	slice->async = !nesting_admits(nesting, slice);
	begin_slice(trace, slice);
}

static void write_states(struct trace *trace)
{
	const bool were_set = state_was_set(trace->record, KHPROF_STATE_CREATED);
	struct slice slice = { .category = "state" };
	struct intervals rows = { 0 };
	struct nesting nesting = { 0 };

	for_each_row(state, trace->record->states)
		add_interval(trace, &rows,
			     (struct interval){ process_of(state->pid), state->start_ns,
						figure_add(state->start_ns, state->wall_ns),
						state });
	sort_intervals(&rows);
	for_each_row(interval, rows) {
		const struct khprof_state_row *state = interval->row;
		const uint32_t pid = (uint32_t)interval->group;

		write_memory(trace, pid, interval->start_ns, &state->at_start);
		write_memory(trace, pid, interval->end_ns, &state->at_end);
		if (!were_set)
			continue;
		if (begins_group(&rows, interval)) {
			slice.track = new_track(trace, pid, "state");
			nesting.depth = 0;
		}
		begin_nested(trace, &nesting, &slice, state_names[state->state], interval);
		add_kernel(trace, &state->kernel);
		end_slice(trace, &slice);
	}
	free(rows.row);
}

static struct slice run_slice(const char *category, const char *name, uint64_t start_ns,
			      uint64_t end_ns)
{
	return (struct slice){ { RUN_PID, RUN_PID }, category, name, start_ns, end_ns, true };
}

/* Without spans, a stage is one slice from the start of its first span to the end of its last. */
static void write_stage(struct trace *trace, const struct stage *stage)
{
	const struct slice slice = run_slice("stage", stage->name, stage->first_start_ns,
					     stage->last_end_ns);

	if (!stage->calls || slice.start_ns > slice.end_ns || slice.end_ns > LATEST_NS)
		return;
	begin_slice(trace, &slice);
	add_figure(trace, "calls", stage->calls);
	add_figure(trace, "total_ns", stage->total_ns);
	add_figure(trace, "self_ns", stage->self_ns);
	add_kernel(trace, &stage->kernel);
	end_slice(trace, &slice);
}

static void write_job(struct trace *trace, const struct job *job)
{
	const struct slice slice = run_slice("job", "job", job->start_ns,
					     figure_add(job->start_ns, job->wall_ns));

	if (!drawable(trace, slice.end_ns))
		return;
	begin_slice(trace, &slice);
	add_number(trace, "job", job->id);
	add_text(trace, "name", job->name);
	add_flag(trace, "open", job->open);
	add_kernel(trace, &job->kernel);
	end_slice(trace, &slice);
}

/* These are async, so that a viewer packs all processes of one program into a few rows. */
static void write_process(struct trace *trace, const struct khprof_process_row *process)
{
	const struct slice slice = run_slice("process", process->name, process->start_ns,
					     figure_add(process->start_ns, process->wall_ns));

	if (!drawable(trace, slice.end_ns))
		return;
	begin_slice(trace, &slice);
	add_number(trace, "pid", process->pid);
	add_number(trace, "parent_pid", process->parent_pid);
	add_text(trace, "command", process->command);
	add_flag(trace, "alive", process->alive);
	add_figure(trace, "exit_code", process->exit.code);
	add_figure(trace, "exit_signal", process->exit.signal);
	add_figure(trace, "peak_resident_bytes", process->peak_resident_bytes);
	add_kernel(trace, &process->kernel);
	end_slice(trace, &slice);
}

static void write_chain(struct trace *trace)
{
	struct slice slice = { new_track(trace, RUN_PID, "chain of processes"), "chain" };
	struct intervals rows = { 0 };
	struct nesting nesting = { 0 };

	for_each_row(link, trace->record->process_chain)
		add_interval(trace, &rows,
			     (struct interval){ 0, link->start_ns,
						figure_add(link->start_ns, link->wall_ns), link });
	sort_intervals(&rows);
	for_each_row(interval, rows) {
		const struct chain_link *link = interval->row;

		begin_nested(trace, &nesting, &slice, link->name, interval);
		add_number(trace, "pid", link->pid);
		end_slice(trace, &slice);
	}
	free(rows.row);
}

static void write_sampled(struct trace *trace, uint64_t time_ns, const char *name, uint64_t count)
{
	if (!known(count))
		return;
	begin_counter(trace, RUN_PID, "sample", name, time_ns);
	add_level(trace, "threads (sampled)", count);
	end_event(trace);
}

static void write_samples(struct trace *trace)
{
	const struct track track = new_track(trace, RUN_PID, "critical path");

	for_each_row(sample, trace->record->critical_path.samples) {
		const struct words place = place_in_words(sample->stage, sample->program,
							  sample->thread);
		const struct words call = wait_in_words(&(struct khprof_wait_row){
			.call = sample->call, .object = sample->object });

		if (!drawable(trace, sample->time_ns))
			continue;
		begin_instant(trace, track, "sample", sample->stage ?: place.text, sample->time_ns);
		add_text(trace, "cause", cause_names[sample->cause]);
		add_text(trace, "program", sample->program);
		add_text(trace, "thread", sample->thread);
		add_text(trace, "in", *call.text ? call.text : NULL);
		add_flag(trace, "lock", sample->lock);
		end_event(trace);
		write_sampled(trace, sample->time_ns, "running", sample->running);
		write_sampled(trace, sample->time_ns, "runnable", sample->runnable);
		write_sampled(trace, sample->time_ns, "waiting for storage", sample->io_waiting);
		write_sampled(trace, sample->time_ns, "waiting for a lock", sample->lock_waiting);
	}
}

void trace_run(struct trace *trace)
{
	const struct record *record = trace->record;

	write_extent(trace);
	write_states(trace);
	if (record->critical_path.samples.count)
		write_samples(trace);
	if (record->process_chain.count > 1)
		write_chain(trace);
	for_each_row(process, record->processes)
		write_process(trace, process);
	for_each_row(job, record->jobs)
		write_job(trace, job);
	if (record->timeline.spans.kept.count)
		return;
	for_each_row(stage, record->stages)
		write_stage(trace, stage);
}
