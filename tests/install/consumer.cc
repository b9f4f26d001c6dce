// SPDX-License-Identifier: GPL-2.0
/*
 * A C++ program, compiled twice: with SECOND_OBJECT and without. Both objects
 * then hold count_rows(), and the linker must be able to discard one copy
 * together with its restartable sequence.
 */
#include <iostream>
#include <stdexcept>

#include <khprof.h>
#include <khprof_uapi.h>

__attribute__((noinline)) inline void count_rows(khprof_counter_t rows, uint64_t amount)
{
	KHPROF_FUNCTION();

	khprof_add(rows, amount);
}

void parse_and_throw(khprof_stage_t stage, khprof_counter_t rows);

#ifdef SECOND_OBJECT
void parse_and_throw(khprof_stage_t stage, khprof_counter_t rows)
{
	KHPROF_SCOPE(stage);
	KHPROF_SCOPE(KHPROF_STAGE_SOURCE_READ);

	count_rows(rows, 2);
	throw std::runtime_error("the spans must end on the way out");
}
#else
int main()
{
	const khprof_stage_t stage = khprof_stage_define("parse");
	const khprof_counter_t rows = khprof_counter_define("rows", KHPROF_UNIT_COUNT);
	khprof_snapshot *snapshot;
	khprof_run *run;

	if (khprof_start(nullptr, &run))
		return 1;
	for (int i = 0; i < 1000; i++) {
		try {
			parse_and_throw(stage, rows);
		} catch (const std::runtime_error &) {
			count_rows(rows, 1);
		}
	}
	if (khprof_snapshot_take(run, &snapshot))
		return 2;

	const khprof_stage_stats *parsed = khprof_snapshot_find_stage(snapshot, "parse");
	const khprof_metric_stats *counted = khprof_snapshot_find_metric(snapshot, "rows");

	if (parsed && counted)
		std::cout << parsed->calls << " calls, " << counted->value << " rows\n";
	khprof_snapshot_free(snapshot);
	return khprof_finish(run, KHPROF_STATE_COMPLETED) ? 3 : 0;
}
#endif
