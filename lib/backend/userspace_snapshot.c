// SPDX-License-Identifier: MIT
/* Builds the snapshot of a run in userspace mode, from the region and the caller's own account. */
#include <errno.h>

#include "backend/userspace.h"

/* Adds a row for each sum of exited threads whose slots were reused. */
static void add_folds(struct khprof_decoder *decoder)
{
	const struct khprof_region *region = decoder->region;
	/* The first row has no name. */
	const uint32_t end = khprof_names_end(region, KHPROF_TABLE_FOLDS, 1);
	uint32_t i;

	for (i = 0; i < end; i++) {
		const struct khprof_fold_row *fold = khprof_shared(region, KHPROF_TABLE_FOLDS, i);
		struct khprof_task_row task = { .name = "",
						.folded = khprof_acquire(&fold->sum.count) };
		struct khprof_name name;

		if (!task.folded)
			continue;
		if (khprof_name_read(&fold->name, &name))
			task.name = khprof_keep_text(decoder->snapshot, name.text);
		task.kernel = khprof_usage_sum_read(&fold->sum, &task.wall_ns);
		khprof_decode_task(decoder, task, KHPROF_NO_SLOT, 0);
	}
}

static void add_thread(struct khprof_decoder *decoder, const struct khprof_account *account,
		       uint32_t slot)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_thread_row *shared = khprof_shared(region, KHPROF_TABLE_THREADS, slot);
	const uint32_t status = khprof_acquire(&shared->status);
	struct khprof_task_row task = { .kernel = khprof_unknown_kernel };
	struct khprof_thread_row row = *shared;
	uint64_t until_ns;

	if (status != KHPROF_ROW_ALIVE && status != KHPROF_ROW_EXITED)
		return;
	row.name[sizeof(row.name) - 1] = '\0';
	if (status == KHPROF_ROW_EXITED) {
		task.kernel = khprof_kernel_from(&row.usage);
	} else {
		/* Another process may have died unnoticed, so its end is unknown. */
		row.end_ns = row.pid == account->pid ? account->now_ns : KHPROF_UNKNOWN;
		task.alive = !account->ended;
		if (account->run && row.pid == account->pid)
			task.kernel = khprof_thread_usage(account->run, row.tid, row.name);
		else if (account->measure_thread && row.pid == account->pid)
			task.kernel = account->measure_thread(row.pid, row.tid, row.name);
		khprof_kernel_subtract(&task.kernel, &row.usage);
	}
	task.name = khprof_keep_text(decoder->snapshot, row.name);
	task.tid = (uint32_t)row.tid;
	task.pid = (uint32_t)row.pid;
	task.start_ns = khprof_minus(row.start_ns, decoder->start_ns);
	task.wall_ns = khprof_minus(row.end_ns, row.start_ns);
	until_ns = row.end_ns;
	if (until_ns == KHPROF_UNKNOWN)
		until_ns = khprof_load(
			khprof_slot_part(region, khprof_slot(region, slot), KHPROF_TABLE_EDGE, 0));
	khprof_decode_task(decoder, task, slot, until_ns);
}

static void add_closed_states(struct khprof_decoder *decoder)
{
	const struct khprof_region *region = decoder->region;
	const uint64_t logged = khprof_load(&khprof_userspace_state(region)->states_logged);
	const uint32_t room = khprof_rows(region, KHPROF_TABLE_STATE_LOG);
	uint64_t i;

	for (i = logged > room ? logged - room : 0; i < logged; i++) {
		const struct khprof_state_log_row *from =
			khprof_shared(region, KHPROF_TABLE_STATE_LOG, i % room);
		const bool ready = khprof_acquire(&from->number) == i + 1;
		const struct khprof_state_row row = { from->state % KHPROF_RUN_STATES,
						      (uint32_t)from->pid,
						      khprof_minus(from->start_ns,
								   decoder->start_ns),
						      from->wall_ns,
						      khprof_kernel_from(&from->kernel),
						      khprof_resources_from(&from->at_start),
						      khprof_resources_from(&from->at_end) };

		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (ready && khprof_load(&from->number) == i + 1)
			khprof_append(decoder->snapshot, states, row);
	}
	for (i = 0; i < KHPROF_RUN_STATES; i++) {
		const struct khprof_usage_sum *sum = khprof_shared(region,
								   KHPROF_TABLE_STATE_TOTALS, i);
		struct khprof_state_total_row total = { .state = i,
							.count = khprof_acquire(&sum->count) };

		total.kernel = khprof_usage_sum_read(sum, &total.wall_ns);
		if (total.count)
			khprof_append(decoder->snapshot, state_totals, total);
	}
}

static void add_open_states(struct khprof_decoder *decoder, const struct khprof_account *account)
{
	const struct khprof_local *local = account->run ? account->run->local : NULL;
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint32_t i;

	for (i = 0; i < khprof_rows(decoder->region, KHPROF_TABLE_PROCESS_STATES); i++) {
		const struct khprof_process_state *process =
			khprof_shared(decoder->region, KHPROF_TABLE_PROCESS_STATES, i);
		struct khprof_state_row row = { .wall_ns = KHPROF_UNKNOWN,
						.kernel = khprof_unknown_kernel,
						.at_end = khprof_unknown_resources };

		if (khprof_acquire(&process->status) != KHPROF_ROW_ALIVE)
			continue;
		row.state = khprof_load(&process->state) % KHPROF_RUN_STATES;
		row.pid = (uint32_t)khprof_load(&process->pid);
		row.start_ns = khprof_minus(khprof_load(&process->start_ns), decoder->start_ns);
		row.at_start = khprof_resources_from(&process->at_start);
		if (row.pid == (uint64_t)account->pid)
			row.wall_ns = khprof_minus(snapshot->run.row->wall_ns, row.start_ns);
		if (row.pid == snapshot->summary.row->pid)
			snapshot->summary.row->state = row.state;
		if (local && process == local->process_state) {
			row.at_end = account->resources;
			row.kernel = account->totals;
			khprof_kernel_add(&row.kernel, &local->first_usage);
			khprof_kernel_subtract(&row.kernel, &local->state_usage);
		}
		khprof_append(snapshot, states, row);
	}
	/* A program that never heard of khprof stays in its first state. */
	if (!snapshot->states.count)
		khprof_append(snapshot, states,
			      (struct khprof_state_row){
				      KHPROF_STATE_CREATED, snapshot->summary.row->pid, 0,
				      snapshot->run.row->wall_ns, account->totals,
				      khprof_unknown_resources, khprof_unknown_resources });
}

static uint64_t final_status(const struct khprof_snapshot *snapshot,
			     const struct khprof_userspace_state *userspace)
{
	const uint64_t given_status = khprof_load(&userspace->given_status);

	if (given_status == KHPROF_STATE_COMPLETED || given_status == KHPROF_STATE_FAILED)
		return given_status;
	if (snapshot->summary.row->exit_signal != KHPROF_UNKNOWN ||
	    khprof_load(&userspace->member_failed))
		return KHPROF_STATE_FAILED;
	return KHPROF_STATE_COMPLETED;
}

static bool is_wrappers(const struct khprof_account *account)
{
	return !account->run && !account->from_outside;
}

static void add_gaps(struct khprof_snapshot *snapshot, const struct khprof_account *account)
{
	bool unmeasured = false;
	size_t i;

	khprof_add_gap(snapshot, "task-rows",
		       "without the module, tasks are not counted, and only threads that recorded "
		       "have a row: from their first call, and with no I/O");
	if (account->joined)
		khprof_add_gap(snapshot, "totals",
			       "this process joined the run, and without the module knows only its "
			       "own totals");
	if (account->why_unmeasured)
		khprof_add_gap(snapshot, "totals", account->why_unmeasured);
	else if (account->children_mixed)
		khprof_add_gap(snapshot, "earlier-children",
			       "a child that is older than the run was waited for; without the "
			       "module, children are left out from then on, and I/O is unknown");
	else if (account->totals.read_chars == KHPROF_UNKNOWN)
		khprof_add_gap(snapshot, "io", "/proc/self/io could not be read");
	for (i = 0; i < snapshot->states.count; i++)
		unmeasured |= snapshot->states.row[i].kernel.cpu_ns == KHPROF_UNKNOWN;
	for (i = 0; i < snapshot->tasks.count; i++)
		unmeasured |= snapshot->tasks.row[i].kernel.cpu_ns == KHPROF_UNKNOWN;
	if (unmeasured)
		khprof_add_gap(
			snapshot, "unfinished-processes",
			"without the module, a process's threads and last state are measured "
			"only when it calls khprof_finish");
}

/*
 * Whether a high-water mark from before the run hides the run's peak. The kernel's mark is only
 * good to a few pages for each CPU, so one that is a little higher hides nothing.
 */
static bool hides_peak(uint64_t earlier_mark_bytes, uint64_t peak_bytes)
{
	return earlier_mark_bytes > peak_bytes + peak_bytes / 16;
}

static void add_peaks(struct khprof_snapshot *snapshot, const struct khprof_account *account)
{
	struct khprof_run_stats *run = snapshot->run.row;

	run->peak_resident_bytes = account->resources.resident_high_water_bytes;
	khprof_raise(&run->peak_resident_bytes, account->children_peak_bytes);
	run->peak_total_resident_bytes = account->peak_total_resident_bytes;
	khprof_raise(&run->peak_total_resident_bytes, run->peak_resident_bytes);
	if (account->why_unmeasured)
		return;
	if (run->peak_resident_bytes == KHPROF_UNKNOWN)
		khprof_add_gap(snapshot, "peak-resident-bytes",
			       "/proc/self/status could not be read");
	else if (hides_peak(account->earlier_mark_bytes, run->peak_resident_bytes))
		khprof_add_gap(snapshot, "peak-resident-bytes",
			       "the process was larger before the run, so without the module the "
			       "peak is only the most seen at a transition, snapshot or finish");
	if (account->peak_total_resident_bytes == KHPROF_UNKNOWN && !is_wrappers(account))
		khprof_add_gap(snapshot, "peak-total-resident-bytes",
			       "the memory of several processes at once needs the module, or "
			       "khprof-dump record");
}

static void add_machine_time(struct khprof_snapshot *snapshot, const struct khprof_region *region,
			     const struct khprof_account *account)
{
	const struct khprof_sampler *sampler = account->sampler;
	struct khprof_run_stats *run = snapshot->run.row;
	const struct khprof_machine_time taken = khprof_machine_time_share(
		sampler ? &sampler->first_machine_time : &account->machine_time[0],
		sampler ? &sampler->machine_time : &account->machine_time[1], run->totals.cpu_ns);

	run->machine_suspended_ns = account->from_outside ? account->suspended_ns :
							    khprof_suspended_ns(region);
	run->steal_ns = taken.steal_ns;
	run->interrupt_ns = taken.interrupt_ns;
	if (taken.steal_ns == KHPROF_UNKNOWN) {
		khprof_add_gap(snapshot, "taken-time",
			       "without the module, steal and interrupt time need /proc/stat, as "
			       "the run's creator reads it");
	} else if (account->run) {
		/* These estimates can fall, but no figure of a live run may. */
		khprof_raise(&account->run->local->steal_floor_ns, taken.steal_ns);
		khprof_raise(&account->run->local->interrupt_floor_ns, taken.interrupt_ns);
		run->steal_ns = account->run->local->steal_floor_ns;
		run->interrupt_ns = account->run->local->interrupt_floor_ns;
	}
}

int khprof_userspace_snapshot(const struct khprof_region *region,
			      const struct khprof_account *account, struct khprof_snapshot **result)
{
	const struct khprof_userspace_state *userspace = khprof_userspace_state(region);
	struct khprof_decoder *decoder = khprof_decode_begin(region, account->start_ns);
	struct khprof_evidence evidence = {
		.region = region,
		.sampler = account->sampler,
		.threads = khprof_thread_scan_totals(region, &account->totals),
		.io_closed = account->io_closed,
		.why_no_io = account->why_unmeasured,
	};
	struct khprof_snapshot *snapshot;
	uint32_t slot, used;
	size_t closed;

	if (!decoder)
		return -ENOMEM;
	if (evidence.threads.delay_ns == KHPROF_UNKNOWN && account->delay_ns)
		evidence.threads.delay_ns = account->delay_ns;
	snapshot = decoder->snapshot;
	snapshot->run.row->wall_ns = khprof_minus(account->now_ns, account->start_ns);
	snapshot->run.row->totals = account->totals;
	snapshot->summary.row->realtime_ns = khprof_load(&userspace->realtime_ns);
	snapshot->summary.row->ended = account->ended;
	snapshot->summary.row->pid = is_wrappers(account) ? (uint64_t)account->pid :
							    (uint32_t)khprof_load(&userspace->pid);
	if (account->exited)
		khprof_decode_exit(snapshot, account->wait_status);
	/* An open span's time can be missed for a moment, which must not show as a fall. */
	if (!account->ended)
		decoder->self_floor = account->self_floor;

	add_folds(decoder);
	used = khprof_userspace_slots_used(region);
	for (slot = 0; slot < used; slot++)
		add_thread(decoder, account, slot);
	add_closed_states(decoder);
	closed = snapshot->states.count;
	add_open_states(decoder, account);
	khprof_decode_states(snapshot, closed);
	if (account->ended)
		snapshot->summary.row->state = final_status(snapshot, userspace);
	add_gaps(snapshot, account);
	add_peaks(snapshot, account);
	add_machine_time(snapshot, region, account);
	return khprof_decode_end(decoder, account->program, result) ?:
		       khprof_decode_collectors(&evidence, result);
}
