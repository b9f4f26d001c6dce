// SPDX-License-Identifier: MIT
/* Describes the record's top-level keys and most of its tables. fields.h explains the notation. */
#include "model/fields.h"

#define ROW struct khprof_kernel
#define KERNEL_FIELD(symbol, name, unit, detail, noise, slack, label, meaning) \
	{ TOTAL(name, meaning), .optional = KHPROF_FIELD_##symbol >= KHPROF_FIRST_KERNEL_FIELDS },
#define STOCK_FIELD(name, meaning) { TOTAL(name, meaning), .optional = true, .sparse = true },
const struct field kernel_fields[] = {
	KHPROF_KERNEL_FIGURES(KERNEL_FIELD) KHPROF_STOCK_FIGURES(STOCK_FIELD){ 0 },
};
#undef ROW

/* The names of these series come after "run_heap_" and after "stage_heap_". */
#define ROW struct khprof_heap
static const struct field heap_fields[] = {
	{ TOTAL(allocations, "Blocks allocated"), .series = "allocations_total" },
	{ TOTAL(frees, "Blocks freed"), .series = "frees_total" },
	{ TOTAL(allocated_bytes, "Bytes allocated"), .series = "allocated_bytes_total" },
	{ TOTAL(freed_bytes, "Bytes freed"), .series = "freed_bytes_total" },
	{ IS(FIGURE, live_bytes, "Bytes allocated and not yet freed"), .series = "live_bytes" },
	{ IS(FIGURE, peak_live_bytes, "The most bytes that were live at once"),
	  .series = "peak_live_bytes" },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_resources
static const struct field resources_fields[] = {
	{ IS(FIGURE, resident_bytes, "The process's resident size") },
	{ IS(FIGURE, virtual_bytes, "The size of its address space") },
	{ IS(FIGURE, resident_high_water_bytes, "The largest resident size that it had reached") },
	{ IS(FIGURE, swap_bytes, "How much of its memory was swapped out") },
	{ IS(FIGURE, thread_count, "How many threads it had") },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_identity_row
static const struct field identity_fields[] = {
	{ IS(TEXT, value, NULL), .prose = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_ending
const struct field exit_fields[] = {
	{ IS(FIGURE, code, "The code that the process exited with"), .series = "run_exit_code" },
	{ IS(FIGURE, signal, "The signal that killed the process"), .series = "run_exit_signal" },
	{ 0 },
};
#undef ROW

#define ROW struct bucket
static const struct field bucket_fields[] = {
	{ IS(NUMBER, low, "The lowest value that belongs in the bucket") },
	{ IS(NUMBER, high, "The highest value that belongs in the bucket") },
	{ IS(NUMBER, count, "How many values fell into it") },
	{ 0 },
};
#undef ROW

/* The keys of a struct khprof_spread of times. @thing is what was timed. */
/* clang-format off */
#define PERCENTILE_NS(member, n, thing) \
	{ AS("p" #n "_ns", FIGURE, member.p##n, \
	     "The " #n "th percentile of the length of " thing "s, within 7%"), PROMISED }
#define SPREAD_NS(member, thing) \
	{ AS("min_ns", FIGURE, member.min, "The shortest " thing ", exactly"), PROMISED }, \
	{ AS("max_ns", FIGURE, member.max, "The longest " thing ", exactly"), PROMISED }, \
	PERCENTILE_NS(member, 50, thing), PERCENTILE_NS(member, 90, thing), \
	PERCENTILE_NS(member, 95, thing), PERCENTILE_NS(member, 99, thing)
/* clang-format on */

#define ROW struct stage_so_far
static const struct field so_far_fields[] = {
	{ IS(FIGURE, total_ns, "The stage's `total_ns` since the run's start") },
	{ IS(FIGURE, first_start_ns, "Its `first_start_ns` since the run's start") },
	{ IS(FIGURE, thread_count, "Its `thread_count` since the run's start") },
	{ IS(FIGURE, busiest_thread_ns, "Its `busiest_thread_ns` since the run's start") },
	{ 0 },
};
#undef ROW

#define ROW struct stage
static const struct field stage_fields[] = {
	{ IS(TEXT, name, "The name that the program gave the stage"), .matches = true },
	{ IS(TEXT_OR_NULL, macro_stage,
	     "For a predefined stage, its group: `acquire`, `scan`, `resolve`, "
	     "`verify` or `report`"),
	  .optional = true },
	{ TOTAL(calls, "How many of the stage's spans have ended") },
	{ TOTAL(total_ns, "The time of those spans, including the stages nested in them") },
	{ TOTAL(self_ns, "The time in which the stage was a thread's innermost span, "
			 "including spans that are still open"),
	  .series = "stage_self_seconds_total", .help = "Time as a thread's innermost span" },
	SPREAD_NS(duration_ns, "ended span"),
	{ TOTAL(suspended_ns, "Time that spans were suspended"), .optional = true,
	  .series = "stage_suspended_seconds_total" },
	{ TOTAL(blocked_calls, "How many spans were declared blocked, with `KHPROF_SPAN_BLOCKED`"),
	  .optional = true },
	{ TOTAL(blocked_ns, "Time in spans declared blocked"), .optional = true,
	  .series = "stage_blocked_seconds_total" },
	{ TOTAL(serial_calls, "How many spans were declared serial, with `KHPROF_SPAN_SERIAL`"),
	  .optional = true },
	{ TOTAL(serial_ns, "Time in spans declared serial"), .optional = true,
	  .series = "stage_serial_seconds_total" },
	{ TOTAL(derived_ns, "Time in spans whose origin was not `root`, leaving out blocked spans"),
	  .optional = true },
	{ TOTAL(bytes, "The sum of the bytes that `khprof_add_bytes()` gave the stage"),
	  .optional = true, .series = "stage_processed_bytes_total",
	  .help = "Bytes that the stage says it moved or examined" },
	{ IS(FIGURE, first_start_ns,
	     "When the first of its ended spans and entered contexts began"),
	  .optional = true },
	{ IS(FIGURE, last_end_ns, "When the last of its spans and contexts ended"),
	  .optional = true },
	{ IS(FIGURE, thread_count, "How many threads had such a span or context"),
	  .optional = true },
	{ IS(FIGURE, busiest_thread_ns,
	     "The most time that one thread spent in those spans and contexts"),
	  .optional = true },
	{ GROUP(so_far, so_far_fields,
		"Figures since the run's start, which only `watch`'s intervals "
		"after the first have"),
	  .sparse = true, .only_figures = true },
	{ OBJECT(kernel, kernel_fields, "The kernel figures over the stage's self time") },
	{ GROUP(heap, heap_fields,
		"The heap that was allocated while this was the innermost stage") },
	{ ROWS(ARRAY, histogram, bucket_fields, "The ended spans, by their length"), PROMISED },
	{ 0 },
};
#undef ROW

static const struct field name_fields[] = {
	{ .key = "name", .type = FIELD_TEXT },
	{ 0 },
};

#define ROW struct stage_path
static const struct field stage_path_fields[] = {
	{ ROWS(ARRAY, path, name_fields,
	       "The stage's callers, the outermost first, and then the stage"),
	  .bare = true },
	{ TOTAL(calls, "The part of the stage's `calls` that had this path") },
	{ TOTAL(total_ns, "The same part of its `total_ns`") },
	{ TOTAL(self_ns, "The same part of its `self_ns`") },
	{ IS(FIGURE, total_ns_so_far, "In an interval, `total_ns` since the run's start"),
	  .optional = true, .sparse = true },
	{ OBJECT(kernel, kernel_fields, "The kernel figures over that self time") },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_state_row
static const struct field state_row_fields[] = {
	{ CHOICE(state, state_names, "The state that the process was in") },
	{ IS(NUMBER, pid, "The process") },
	{ IS(FIGURE, start_ns, "When the process entered the state") },
	{ TOTAL(wall_ns, "How long it stayed in the state") },
	{ OBJECT(kernel, kernel_fields, "The kernel figures over that time") },
	{ GROUP(at_start, resources_fields, "The process's size when it entered the state") },
	{ GROUP(at_end, resources_fields, "The process's size at the end of the row") },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_state_total_row
static const struct field state_total_fields[] = {
	{ CHOICE(state, state_names, "The state"), .matches = true },
	{ TOTAL(count, "Times that a process entered the state"), .series = "state_entries_total" },
	{ TOTAL(wall_ns, "Time that processes stayed in the state"),
	  .series = "state_wall_seconds_total" },
	{ OBJECT(kernel, kernel_fields, "The kernel figures over that time") },
	{ 0 },
};
#undef ROW

#define ROW struct open_span
static const struct field open_span_fields[] = {
	{ IS(TEXT, stage, "The span's stage") },
	{ IS(FIGURE, start_ns, "When the span began") },
	{ 0 },
};
#undef ROW

#define ROW struct task
static const struct field task_fields[] = {
	{ IS(NUMBER, tid, "The thread's id, or 0 in a folded row") },
	{ IS(NUMBER, pid, "The id of its process, or 0 in a folded row") },
	{ IS(TEXT, name, "The last name that the thread had") },
	{ IS(FIGURE, start_ns, "When khprof began to count the thread, or 0 in a folded row"),
	  PROMISED },
	{ TOTAL(wall_ns, "How long the thread was counted"), PROMISED },
	{ IS(FLAG, alive, "Whether the thread is still being counted"), PROMISED },
	{ IS(NUMBER, folded, "How many exited threads the row sums, or 0 in a thread's own row"),
	  PROMISED, .adds = true },
	{ TOTAL(span_calls, "How many of its outermost spans and contexts have ended"),
	  .optional = true },
	{ TOTAL(busy_ns, "The time of those spans and contexts, without `blocked_ns`"),
	  .optional = true },
	{ TOTAL(blocked_ns, "The thread's time in blocked spans, at any depth"), .optional = true },
	{ ROWS(ARRAY, open_spans, open_span_fields,
	       "The spans that the thread has open, or had when it ended, the "
	       "outermost first"),
	  PROMISED },
	{ OBJECT(kernel, kernel_fields, "The thread's kernel figures") },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_cpu_row
static const struct field cpu_fields[] = {
	{ IS(NUMBER, cpu, "The CPU's number"), .matches = true },
	{ OBJECT(kernel, kernel_fields, "The kernel figures that were counted on that CPU") },
	{ 0 },
};
#undef ROW

#define GAUGE (1 << KHPROF_KIND_GAUGE)
#define DISTRIBUTION (1 << KHPROF_KIND_DISTRIBUTION)
#define PERCENTILE(n)                                                                        \
	AS("p" #n, FIGURE, spread.p##n, "The " #n "th percentile of the values, within 7%"), \
		.only_for = DISTRIBUTION

#define ROW struct metric
static const struct field metric_fields[] = {
	{ CHOICE(kind, kind_names, "The kind of metric") },
	{ CHOICE(unit, unit_names, "The unit of its values") },
	{ IS(NUMBER, value, "The last value that was set"), .only_for = GAUGE },
	{ TOTAL(count, "How many values were observed"), .only_for = DISTRIBUTION },
	{ IS(FIGURE, sum, "The sum of the values"), .only_for = DISTRIBUTION },
	{ AS("min", FIGURE, spread.min, "The lowest value, exactly"), .only_for = DISTRIBUTION },
	{ AS("max", FIGURE, spread.max, "The highest value, exactly"),
	  .only_for = GAUGE | DISTRIBUTION },
	{ PERCENTILE(50) },
	{ PERCENTILE(90) },
	{ PERCENTILE(95) },
	{ PERCENTILE(99) },
	{ ROWS(ARRAY, histogram, bucket_fields, "The values, by their size"),
	  .only_for = DISTRIBUTION },
	{ 0 },
};
#undef ROW

#define ROW struct job_stage
static const struct field job_stage_fields[] = {
	{ IS(TEXT, name, "The stage's name") },
	{ IS(FIGURE, calls, "The part of the stage's `calls` that was within the job") },
	{ IS(FIGURE, total_ns, "The part of its `total_ns` that was within the job") },
	{ IS(FIGURE, self_ns, "The part of its `self_ns` that was within the job") },
	{ 0 },
};
#undef ROW

#define ROW struct job_counter
static const struct field job_counter_fields[] = {
	{ IS(NUMBER, value, NULL) },
	{ 0 },
};
#undef ROW

#define ROW struct job
static const struct field job_fields[] = {
	{ IS(NUMBER, id, "The id that the program gave to `khprof_job_begin()`"),
	  .identifier = true },
	{ DIGITS_OF(id) },
	{ IS(TEXT_OR_NULL, name, "What the program last gave to `khprof_job_name()`, if anything"),
	  .optional = true },
	{ IS(FLAG, open, "Whether the job has yet to end") },
	{ IS(FIGURE, start_ns, "When the job began") },
	{ IS(FIGURE, wall_ns, "How long it was open, or has been so far") },
	{ OBJECT(kernel, kernel_fields,
		 "The kernel figures of threads while they were in the job") },
	{ ROWS(ARRAY, stages, job_stage_fields, "The stages that ran within the job") },
	{ ROWS(MAP, counters, job_counter_fields,
	       "What was added to each counter within the job, by the counter's name"),
	  .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct queue
static const struct field queue_fields[] = {
	{ IS(TEXT, name, "The name that the program gave the queue"), .matches = true },
	{ IS(FIGURE, depth, "Items in the queue at the end of the record"), .series = "queue_depth",
	  .help = "Items in the queue now" },
	{ IS(FIGURE, high_water, "The most items that the queue has held"),
	  .series = "queue_peak_depth" },
	{ TOTAL(enqueues, "Items put in"), .series = "queue_enqueues_total" },
	{ TOTAL(dequeues, "Items taken out"), .series = "queue_dequeues_total" },
	{ TOTAL(links, "Dequeues that found the enqueue of their item, so that its wait "
		       "was timed") },
	{ TOTAL(unmatched, "Dequeues that named an item and did not find its enqueue") },
	{ TOTAL(wait_ns, "The sum of the timed waits, each from an enqueue to its dequeue") },
	SPREAD_NS(latency_ns, "timed wait"),
	{ ROWS(ARRAY, histogram, bucket_fields, "The timed waits, by their length"), PROMISED },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_cache_row
static const struct field cache_fields[] = {
	{ IS(TEXT, name, "The name that the program gave the cache"), .matches = true },
	{ TOTAL(hits, "Look-ups that the cache answered"), .series = "cache_hits_total" },
	{ TOTAL(misses, "Look-ups that it did not answer"), .series = "cache_misses_total" },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_retry_row
static const struct field retry_fields[] = {
	{ IS(TEXT, cause, "The cause that the program gave to `khprof_retry()`"), .matches = true },
	{ TOTAL(attempts, "Attempts made again, by cause"), .series = "retry_attempts_total" },
	{ 0 },
};
#undef ROW

static const struct field slot_fields[] = {
	{ .key = "value", .type = FIELD_NUMBER },
	{ 0 },
};

#define ROW struct indexed_counter
static const struct field indexed_counter_fields[] = {
	{ IS(TEXT, name, "The name that the program gave the counter"), .matches = true },
	{ CHOICE(unit, unit_names, "The unit of its amounts") },
	{ TOTAL(out_of_range, "How many adds named a slot past the last, so that their amounts "
			      "were dropped"),
	  .series = "app_indexed_out_of_range_total", .help = "Adds to an index past the last" },
	{ ROWS(ARRAY, slots, slot_fields, "The sum in each of the 16 slots"), .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_event_total_row
static const struct field event_total_fields[] = {
	{ IS(TEXT, name, "The name that the program gave the event or annotation"),
	  .matches = true },
	{ IS(FLAG, annotation, "Whether it is an annotation rather than a point event"),
	  .matches = true },
	{ TOTAL(count, "How many were emitted"), .series = "event_emitted_total",
	  .help = "Point events emitted" },
	{ TOTAL(sampled_out, "How many `khprof_emit_sampled()` left out"),
	  .series = "event_sampled_out_total", .help = "Point events left out by sampling" },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_backend_row
static const struct field backend_fields[] = {
	{ IS(TEXT, name, "The name that the program gave to `khprof_route_batch()`"),
	  .matches = true },
	{ TOTAL(batches, "Batches that completed on the backend"),
	  .series = "backend_batches_total" },
	{ TOTAL(recovered, "Batches that completed on it after another failed"),
	  .series = "backend_recovered_batches_total" },
	{ 0 },
};
#undef ROW

#define ROW struct reading
static const struct field reading_fields[] = {
	{ IS(FIGURE, value, NULL) },
	{ 0 },
};
#undef ROW

#define ROW struct collector
static const struct field collector_fields[] = {
	{ IS(TEXT, name, "The collector's name") },
	{ CHOICE(availability, availability_names,
		 "Whether the collector could take its readings") },
	{ IS(TEXT_OR_NULL, detail,
	     "The reason in words, which can be null only if the collector is "
	     "available") },
	{ ROWS(MAP, readings, reading_fields, "The collector's figures, by name"), .bare = true },
	{ 0 },
};
#undef ROW

#define ROW struct finding
static const struct field finding_fields[] = {
	{ IS(TEXT, kind, "The kind of bottleneck") },
	{ IS(TEXT_OR_NULL, stage, "The stage that the bottleneck is in, if it is in one") },
	{ IS(TEXT_OR_NULL, state, "The state that the bottleneck is in, if it is in one") },
	{ IS(FIGURE, impact_ns, "The wall time at stake") },
	{ IS(TEXT, text, "The evidence, in words") },
	{ IS(TEXT_OR_NULL, advice, "What to try"), .optional = true },
	{ IS(TEXT_OR_NULL, program,
	     "The name of the process to change, unless it differs among those at fault"),
	  .optional = true },
	{ IS(TEXT_OR_NULL, thread,
	     "The name of the thread to change, unless it differs among those at fault"),
	  .optional = true },
	{ IS(TEXT_OR_NULL, function,
	     "The function that a profile found most often there, if a profile was taken"),
	  .optional = true },
	{ IS(TEXT_OR_NULL, path,
	     "If the stage has several paths and one is at fault, that one, as in `login > db`"),
	  .optional = true },
	{ ROWS(ARRAY, candidates, name_fields,
	       "Empty, unless the finding cannot tell stages apart. It then names them, the "
	       "likeliest first, with a thread's name in place of a missing stage"),
	  .bare = true, .optional = true },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_gap_row
static const struct field gap_fields[] = {
	{ IS(TEXT, what, "A short name for what is missing"), .prose = true, .matches = true },
	{ IS(TEXT, reason, "Why it is missing, in words"), .prose = true, .matches = true },
	{ TOTAL(count, "How many things were dropped; only a gap that counts drops has "
		       "this key"),
	  .optional = true, .sparse = true },
	{ 0 },
};
#undef ROW

#define ROW struct record
const struct field record_fields[] = {
	{ IS(TEXT, id, "The run's id, as 12 hexadecimal digits") },
	{ IS(TIME, started_at,
	     "When the run started, in RFC 3339 and UTC, also in a record of an "
	     "interval") },
	{ SNAPSHOT_ROWS(MAP, identity, identity, identity_fields,
			"Strings that say what was run and where, by key"),
	  .bare = true },
	{ CHOICE(mode, mode_names, "Whether the kernel module counted the run") },
	{ IS(TEXT_OR_NULL, source,
	     "Without the module, where the kernel figures come from: `procfs`, `perf` or "
	     "`tracepoints`"),
	  .optional = true, .sparse = true },
	{ CHOICE(detail, detail_names, "The detail level that the run was granted") },
	{ CHOICE(status, status_names, "Whether the run is still live, and if not, how it ended") },
	{ CHOICE(state, state_names, "The last working state of the process that began the run"),
	  PROMISED },
	{ OBJECT(exit, exit_fields, "How the process that began the run ended") },
	{ IS(NUMBER, pid, "The process that began the run, or the daemon that the run passed to"),
	  PROMISED },
	{ IS(NUMBER, interval_start_ns,
	     "When the interval begins, or 0 in a record that goes back to the "
	     "run's start"),
	  PROMISED },
	{ TOTAL(wall_ns, "The length of the run so far, or of the interval"),
	  .series = "run_wall_seconds_total", .help = "Time that runs have lasted" },
	{ IS(FIGURE, task_count, "How many threads were ever counted, in all processes"),
	  .series = "run_threads_started_total", .help = "Threads ever counted" },
	{ IS(FIGURE, peak_resident_bytes, "The peak resident size of the largest process"),
	  .series = "run_peak_resident_bytes", .help = "High-water mark of the largest process" },
	{ IS(FIGURE, peak_total_resident_bytes,
	     "The most that all of the run's processes held at once, with shared "
	     "pages counted in each"),
	  .optional = true, .series = "run_peak_total_resident_bytes" },
	{ TOTAL(machine_suspended_ns,
		"How long the machine was suspended during the run, which every "
		"other time leaves out"),
	  .optional = true, .series = "run_machine_suspended_seconds_total",
	  .help = "Time that the machine was suspended during runs, which their other "
		  "times leave out" },
	{ TOTAL(steal_ns, "The part of the threads' CPU time that the hypervisor took"),
	  .optional = true, .series = "run_steal_seconds_total" },
	{ TOTAL(interrupt_ns, "The part of the threads' CPU time that interrupt handlers took"),
	  .optional = true, .series = "run_interrupt_seconds_total" },
	{ TOTAL(experiment_ns, "The part of `wall_ns` that was under an experiment of `predict`"),
	  .optional = true },
	{ OBJECT(totals, kernel_fields,
		 "The kernel figures of the whole run, including tasks that have exited") },
	{ OBJECT(outside, kernel_fields, "The part of `totals` from while no span was open") },
	{ OBJECT(unattributed, kernel_fields,
		 "The part of `totals` that was counted but that no probe could give "
		 "to a stage") },
	{ ROWS(ARRAY, stages, stage_fields, "A row for each stage that was entered") },
	{ ROWS(ARRAY, stage_tree, stage_path_fields,
	       "A row for each path by which a stage was entered"),
	  .optional = true },
	{ SNAPSHOT_ROWS(ARRAY, states, states, state_row_fields,
			"A row for each stay of a process in a state, in order of start") },
	{ SNAPSHOT_ROWS(ARRAY, state_totals, state_totals, state_total_fields,
			"A row for each state that was entered"),
	  PROMISED },
	{ ROWS(ARRAY, tasks, task_fields, "A row for each thread") },
	{ SNAPSHOT_ROWS(ARRAY, processes, processes, process_fields,
			"A row for each process, in order of birth"),
	  .optional = true },
	{ SNAPSHOT_ROWS(ARRAY, programs, programs, program_fields,
			"The totals of the processes by name, the most CPU time first"),
	  .optional = true },
	{ ROWS(ARRAY, process_chain, chain_link_fields,
	       "The processes that decided the run's length, in order of time"),
	  .optional = true },
	{ SNAPSHOT_ROWS(ARRAY, cpus, cpus, cpu_fields, "A row for each CPU that the run used"),
	  PROMISED },
	{ ROWS(MAP, metrics, metric_fields, "Every counter, gauge and distribution, by name") },
	/*
	 * It must follow the metrics, because the reader stores the counters' values in their
	 * rows.
	 */
	{ .key = "counters",
	  .meaning = "The value of every counter, by name",
	  .type = FIELD_COUNTERS },
	{ TOTAL(job_count, "Jobs that have ended"), PROMISED, .series = "run_jobs_total" },
	{ ROWS(ARRAY, jobs, job_fields,
	       "The slowest jobs that have ended and all open ones, the longest first"),
	  PROMISED },
	{ GROUP(heap, heap_fields, "The heap of the whole run") },
	{ GROUP(outside_heap, heap_fields,
		"The part of `heap` that was allocated while no span was open") },
	{ ROWS(ARRAY, queues, queue_fields, "A row for each queue"), .optional = true,
	  .label = "queue" },
	{ SNAPSHOT_ROWS(ARRAY, caches, caches, cache_fields, "A row for each cache"),
	  .optional = true, .label = "cache" },
	{ SNAPSHOT_ROWS(ARRAY, retries, retries, retry_fields, "A row for each cause of retries"),
	  .optional = true, .label = "cause" },
	{ ROWS(ARRAY, indexed_counters, indexed_counter_fields, "A row for each indexed counter"),
	  .optional = true },
	{ SNAPSHOT_ROWS(ARRAY, event_totals, event_totals, event_total_fields,
			"A row for each point event and each annotation"),
	  .optional = true, .label = "event" },
	{ SNAPSHOT_ROWS(ARRAY, backends, backends, backend_fields,
			"A row for each of the program's own backends that a batch completed on"),
	  .optional = true, .label = "backend" },
	{ ROWS(ARRAY, collectors, collector_fields, "A row for each of the eight collectors"),
	  .optional = true },
	{ IS(FIGURE, verbosity,
	     "The level of the program's own diagnostics, from `khprof_verbosity()`"),
	  .optional = true },
	{ SNAPSHOT_ROWS(ARRAY, waits, waits, wait_fields,
			"The sleeps and I/O waits that have ended, by who waited, for what "
			"and for whom, the longest first"),
	  .optional = true },
	{ SNAPSHOT_ROWS(ARRAY, wait_targets, targets, wait_target_fields,
			"With `--reveal`, the files and peers that were waited on, the longest "
			"wait first"),
	  .optional = true },
	{ OBJECT(revealed, revealed_fields, "What `--reveal` added to the record"),
	  .optional = true },
	{ SNAPSHOT_ROWS(
		  ARRAY, cpu_ticks, ticks, cpu_ticks_fields,
		  "Where timer interrupts found the threads, by stage, thread and system call"),
	  .optional = true },
	{ GROUP(critical_path, critical_path_fields,
		"Samples of the chain of work and waits that decided the run's length") },
	{ GROUP(run_critical_path, critical_path_fields,
		"The whole run's critical path, which only the last of `watch`'s "
		"intervals has"),
	  .sparse = true },
	{ ROWS(ARRAY, labelled_stages, labelled_stage_fields,
	       "A row for each stage and each set of labels that its spans carried"),
	  .optional = true },
	{ ROWS(ARRAY, findings, finding_fields,
	       "Why the run was slow, beginning with the finding that has the most "
	       "time at stake") },
	{ SNAPSHOT_ROWS(ARRAY, gaps, gaps, gap_fields, "What the record lacks, and why") },
	{ IS(OPAQUE, keyhog,
	     "In a record that was read from one of KeyHog's, whatever fits no "
	     "other key"),
	  .optional = true, .sparse = true },
	/* These two come last, so that the head of a long file shows all the rest. */
	{ GROUP(profiles, profiles_fields, "The profiles that were taken") },
	{ OBJECT(timeline, timeline_fields,
		 "The newest events, batch routes, spans, queue links and switches, "
		 "one by one"),
	  .optional = true },
	{ 0 },
};
#undef ROW
