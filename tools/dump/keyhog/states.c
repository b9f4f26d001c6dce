// SPDX-License-Identifier: MIT
/* Reads and writes KeyHog's states, transitions and resource samples. */
#include <string.h>

#include "keyhog/parts.h"

static int state_of(struct node row)
{
	return row.json ? name_index(state_names, node_text(row, "state")) : -1;
}

static uint64_t from_ms(uint64_t ms)
{
	return scaled_ratio(ms, 1, NS_PER_MS);
}

static uint64_t to_ms(uint64_t ns)
{
	return scaled_ratio(ns, NS_PER_MS, 1);
}

static uint64_t growth(struct node from, struct node to, const char *path)
{
	return figure_less(node_number(to, path), node_number(from, path));
}

/*
 * Fills in a state from the transitions and samples on either side of it. Files of an early KeyHog
 * have only those, and no rows of states.
 */
static void read_edges(struct record *record, struct node document, size_t index,
		       struct khprof_state_row *row)
{
	const struct node transitions = node_at(document, "transitions");
	const struct node samples = node_at(document, "resource_samples");
	const struct node entry = node_row(transitions, index), before = node_row(samples, index);
	const struct node after = node_row(samples, index + 1);

	if (state_of(entry) == (int)row->state) {
		row->start_ns = node_number(entry, "elapsed_ns");
		row->wall_ns = growth(entry, node_row(transitions, index + 1), "elapsed_ns");
	}
	if (state_of(before) == (int)row->state) {
		bindings_read(record, node_at(before, "snapshot"), snapshot_bindings,
			      &row->at_start);
		bindings_read(record, node_at(after, "snapshot"), snapshot_bindings, &row->at_end);
		row->kernel.cpu_ns = from_ms(growth(before, after, "snapshot.cpu_time_ms"));
	}
}

static void sum_states(struct record *record)
{
	record_blank_rows(record, &record->state_totals, KHPROF_STATE_FAILED + 1);
	for (unsigned int state = 0; state <= KHPROF_STATE_FAILED; state++) {
		struct khprof_state_total_row *total =
			&record->state_totals.row[record->state_totals.count];

		total->state = state;
		total->count = total->wall_ns = total->kernel.cpu_ns = 0;
		for_each_row(row, record->states) {
			if (row->state != state)
				continue;
			total->count++;
			total->wall_ns = figure_add(total->wall_ns, row->wall_ns);
			total->kernel.cpu_ns = figure_add(total->kernel.cpu_ns, row->kernel.cpu_ns);
		}
		record->state_totals.count += total->count != 0;
	}
}

void read_states(struct record *record, struct node document)
{
	const int status = name_index(state_names, node_text(document, "status"));
	const struct node states = node_at(document, "states");
	const struct node rows = node_count(states) ? states : node_at(document, "transitions");
	const size_t count = node_count(rows) - (!node_count(states) && node_count(rows));

	record_blank_rows(record, &record->states, count);
	for (size_t i = 0; i < count; i++) {
		const struct node from = node_row(rows, i);
		struct khprof_state_row *row;

		if (state_of(from) < 0)
			continue;
		row = append_row(record->states);
		row->state = state_of(from);
		row->pid = record->pid;
		read_edges(record, document, i, row);
		if (node_count(states)) {
			bindings_read(record, from, state_bindings, row);
			row->kernel.cpu_ns = from_ms(node_number(from, "cpu_time_ms"));
		}
	}
	if (record->states.count < count)
		add_gap(record, "state-rows", "their states are of a later KeyHog",
			count - record->states.count);
	sum_states(record);

	record->status = status == KHPROF_STATE_COMPLETED ? STATUS_COMPLETED :
			 status == KHPROF_STATE_FAILED	  ? STATUS_FAILED :
							    STATUS_RUNNING;
	record->state = record->status == STATUS_RUNNING ? (enum khprof_state)status :
							   record_last_state(record);
	record->totals.cpu_ns = from_ms(growth(node_at(document, "resources.start"),
					       node_at(document, "resources.finish"),
					       "cpu_time_ms"));
}

/*
 * KeyHog has one sequence of states for a run, where khprof has one for each process. This is that
 * sequence while it is being written.
 */
struct sequence {
	const struct writer *writer;
	struct khprof_state_row last; /* entered, and not yet written as a state */
	bool begun;
	uint64_t cpu_ns; /* the CPU time used before @last began */
	uint64_t most_resident, most_threads;
};

static struct khprof_state_row unmeasured(enum khprof_state state, uint64_t start_ns)
{
	struct khprof_state_row row;

	memset(&row, 0xff, sizeof(row));
	row.state = state;
	row.start_ns = start_ns;
	return row;
}

static void write_snapshot(struct node to, const struct khprof_resources *resources,
			   uint64_t cpu_ns)
{
	bindings_write(to, snapshot_bindings, resources);
	node_put_figure(to, "cpu_time_ms", to_ms(cpu_ns));
}

static struct node append_state(struct node document, const char *list, enum khprof_state state,
				uint64_t elapsed_ns)
{
	const struct node row = node_append(document, list);

	node_put_text(row, "state", state_names[state]);
	node_put_figure(row, "elapsed_ns", elapsed_ns);
	return row;
}

static void leave(struct sequence *sequence, uint64_t now_ns)
{
	const struct khprof_state_row *last = &sequence->last;
	const uint64_t elapsed_ns = now_ns - last->start_ns;
	const struct node row = append_state(sequence->writer->document, "states", last->state, 0);

	bindings_write(row, state_bindings, last);
	node_put_number(row, "elapsed_ns", elapsed_ns);
	node_put_figure(row, "cpu_time_ms", to_ms(last->kernel.cpu_ns));
	/*
	 * The share is worked out from nanoseconds, since milliseconds are coarse for a short
	 * state.
	 */
	node_put_figure(row, "aggregate_cpu_milli_percent",
			scaled_ratio(last->kernel.cpu_ns, last->wall_ns, 100000));
	if (elapsed_ns)
		sequence->cpu_ns = figure_add(sequence->cpu_ns, last->kernel.cpu_ns);
}

/* Returns the new sample's snapshot. */
static struct node enter(struct sequence *sequence, struct khprof_state_row row)
{
	const struct node document = sequence->writer->document;
	struct node sample;

	row.start_ns = sequence->begun ? figure_max(row.start_ns, sequence->last.start_ns) : 0;
	if (sequence->begun)
		leave(sequence, row.start_ns);
	append_state(document, "transitions", row.state, row.start_ns);
	sample = node_at(append_state(document, "resource_samples", row.state, row.start_ns),
			 "snapshot");
	write_snapshot(sample, &row.at_start, sequence->cpu_ns);
	sequence->most_resident = figure_max(sequence->most_resident, row.at_start.resident_bytes);
	sequence->most_threads = figure_max(sequence->most_threads, row.at_start.thread_count);
	sequence->last = row;
	sequence->begun = true;
	return sample;
}

static uint64_t end_of(const struct sequence *sequence)
{
	return sequence->begun ?
		       figure_add(sequence->last.start_ns, or_zero(sequence->last.wall_ns)) :
		       0;
}

/* Time that belongs to no row of the sequence is "created", with nothing measured. */
static void enter_between(struct sequence *sequence)
{
	struct khprof_state_row row = unmeasured(KHPROF_STATE_CREATED, end_of(sequence));

	if (sequence->begun)
		row.at_start = sequence->last.at_end;
	enter(sequence, row);
}

/* A table of the processes whose states count. A launcher never leaves the first state. */
static htab_t working_processes(const struct record *record)
{
	htab_t pids = id_table_new();

	for_each_row(row, record->states) {
		if (row->state != KHPROF_STATE_CREATED && row->state < KHPROF_STATE_COMPLETED)
			id_table_set(pids, row->pid, 1);
	}
	if (!htab_elements(pids))
		id_table_set(pids, record->pid, 1);
	return pids;
}

/*
 * Enters the states of the working processes, one process after another. Of processes that overlap
 * in time, only the first is entered. To KeyHog, completed and failed are only the last transition,
 * so the time that a process spends in them is no state.
 */
static void enter_rows(struct sequence *sequence)
{
	const struct record *record = sequence->writer->record;
	htab_t pids = working_processes(record), passed = id_table_new();
	bool ended = false;

	for_each_row(from, record->states) {
		const bool same = sequence->begun && from->pid == sequence->last.pid;
		const bool follows = same && !ended;
		struct khprof_state_row row = *from;

		if (row.state >= KHPROF_STATE_COMPLETED) {
			ended |= same;
			continue;
		}
		row.start_ns = first_known(offset_of(record, row.start_ns), end_of(sequence));
		if (!follows && row.start_ns < end_of(sequence))
			id_table_set(passed, row.pid, 1);
		if (!known(id_table_get(pids, row.pid)) || known(id_table_get(passed, row.pid)))
			continue;
		if (!follows && (sequence->begun || row.state != KHPROF_STATE_CREATED ||
				 (row.start_ns && row.pid != record->pid)))
			enter_between(sequence);
		enter(sequence, row);
		ended = false;
	}
	if (!sequence->begun || sequence->last.pid != record->pid)
		enter_between(sequence);
	htab_delete(pids);
	htab_delete(passed);
}

/* The resources at the end of the last state, or failing that the collector's readings. */
static struct khprof_resources final_resources(const struct sequence *sequence)
{
	struct khprof_resources resources = sequence->last.at_end;

	for (const struct binding *binding = snapshot_bindings; binding->path; binding++) {
		uint64_t *figure = (void *)((char *)&resources + binding->offset);

		*figure = first_known(*figure, find_reading(sequence->writer->record,
							    COLLECTOR_RESOURCES, binding->path));
	}
	return resources;
}

void write_states(const struct writer *writer)
{
	const struct record *record = writer->record;
	const struct node resources = node_at(writer->document, "resources");
	const enum khprof_state status = record->status == STATUS_RUNNING ? record->state :
					 record->status == STATUS_FAILED  ? KHPROF_STATE_FAILED :
									    KHPROF_STATE_COMPLETED;
	struct sequence sequence = { .writer = writer,
				     .cpu_ns = known(record->totals.cpu_ns) ? 0 : KHPROF_UNKNOWN,
				     .most_resident = KHPROF_UNKNOWN,
				     .most_threads = KHPROF_UNKNOWN };
	struct khprof_state_row final;

	node_put_text(writer->document, "status", state_names[status]);
	enter_rows(&sequence);
	final = unmeasured(status,
			   known(sequence.last.wall_ns) ? end_of(&sequence) : record->wall_ns);
	final.at_start = final_resources(&sequence);
	write_snapshot(enter(&sequence, final), &final.at_start, record->totals.cpu_ns);

	node_put(resources, "start",
		 json_copy(node_at(node_row(node_at(writer->document, "resource_samples"), 0),
				   "snapshot")
				   .json));
	write_snapshot(node_at(resources, "finish"), &final.at_start, record->totals.cpu_ns);
	node_put_figure(resources, "max_observed_resident_bytes", sequence.most_resident);
	node_put_figure(resources, "max_observed_threads", sequence.most_threads);
	if (known(record->totals.cpu_ns) && or_zero(record->wall_ns))
		node_put(resources, "aggregate_cpu_percent",
			 allocated(json_object_new_double(100.0 * (double)record->totals.cpu_ns /
							  (double)record->wall_ns)));
}
