// SPDX-License-Identifier: GPL-2.0
/* The crate's calls against C's. Both use the copy of the library that the crate compiles. */
#include "host/host.h"

/* loops.rs */
void rust_counter_loop(uint64_t count);
void rust_predefined_loop(uint64_t count);
void rust_span_loop(uint64_t count);

static uint64_t counter_total(const struct khprof_snapshot *snapshot)
{
	return metric_stats(snapshot, "rust-counter").value;
}

static uint64_t predefined_total(const struct khprof_snapshot *snapshot)
{
	return metric_stats(snapshot, "input-bytes").value;
}

static uint64_t span_total(const struct khprof_snapshot *snapshot)
{
	return stage_stats(snapshot, "rust-stage").calls;
}

static const struct subject rust_counter = {
	.name = "Rust counter",
	.loop = rust_counter_loop,
	.total = counter_total,
};

static const struct subject rust_predefined_counter = {
	.name = "Rust predefined counter",
	.loop = rust_predefined_loop,
	.total = predefined_total,
};

static const struct subject rust_span = {
	.name = "Rust span",
	.loop = rust_span_loop,
	.total = span_total,
};

static const struct row rows[] = {
	{ &rust_counter, RUNNING, &call_counter, 2.5 },
	{ &rust_predefined_counter, RUNNING, &call_predefined_counter, 2.5 },
	{ &rust_span, RUNNING, &call_span, 1.25 },
};

int main(void)
{
	measure_rows("Calls from Rust", rows, ARRAY_SIZE(rows));
	return EXIT_SUCCESS;
}
