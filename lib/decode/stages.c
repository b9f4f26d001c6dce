// SPDX-License-Identifier: MIT
/* Decodes the call tree, the stages that are its sums, and what is in no stage. */
#include "decode/decode.h"

#define PATH_TEXT_ROOM 4096

static struct khprof_kernel charged_kernel(const struct khprof_decoder *decoder, uint32_t row)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_stage_sums *sums = &decoder->stage[row];
	struct khprof_kernel kernel = khprof_zero_columns(region);
	uint32_t cpu;

	for (cpu = 0; region->module && cpu < region->layout.cpus.count; cpu++)
		khprof_add_columns(&kernel, region,
				   khprof_table_row(khprof_stage_table(region, cpu),
						    &region->layout.stage_rows, row));
	kernel.cpu_ns += region->module ? sums->self_ns : sums->cpu_ns;
	return kernel;
}

/* Leaves in @kernel, which was charged to @row, the figures that this run has for each stage. */
static void keep_attributable(const struct khprof_decoder *decoder, uint32_t row,
			      struct khprof_kernel *kernel)
{
	khprof_forget_unattributable(kernel, decoder->region);
	if (khprof_is_from_perf(decoder->snapshot))
		khprof_put_perf_figures(kernel, &decoder->stage[row].perf);
}

static void decode_unstaged(const struct khprof_decoder *decoder)
{
	struct khprof_run_stats *run = decoder->snapshot->run.row;

	run->outside = charged_kernel(decoder, KHPROF_ROW_OUTSIDE);
	keep_attributable(decoder, KHPROF_ROW_OUTSIDE, &run->outside);
	run->unattributed = charged_kernel(decoder, KHPROF_ROW_UNATTRIBUTED);
	if (decoder->region->app.flags & KHPROF_APP_NO_CPU_TIME)
		run->unattributed.cpu_ns = run->totals.cpu_ns;
}

static void forget_wall_times(struct khprof_stage_stats *stage)
{
	stage->total_ns = stage->self_ns = stage->suspended_ns = KHPROF_UNKNOWN;
	stage->blocked_ns = stage->serial_ns = stage->derived_ns = KHPROF_UNKNOWN;
	stage->first_start_ns = stage->last_end_ns = stage->busiest_thread_ns = KHPROF_UNKNOWN;
	stage->duration_ns = khprof_unknown_spread;
}

static void add_histogram(struct khprof_histogram *sum, const struct khprof_histogram *more)
{
	uint32_t i;

	if (!more->count)
		return;
	if (!sum->count || more->spread.min < sum->spread.min)
		sum->spread.min = more->spread.min;
	if (!sum->count || more->spread.max > sum->spread.max)
		sum->spread.max = more->spread.max;
	sum->count += more->count;
	for (i = 0; i < KHPROF_BUCKETS; i++)
		sum->bucket[i] += more->bucket[i];
}

/* Reads the figures of @row, and adds its durations to @durations. */
static struct khprof_path_row read_path(struct khprof_decoder *decoder, uint32_t row,
					struct khprof_histogram *durations)
{
	const struct khprof_region *region = decoder->region;
	const struct khprof_stage_sums *sums = &decoder->stage[row];
	struct khprof_path_row path = { sums->name, row,
					.merged = !!(sums->path_word & KHPROF_PATH_MERGED) };
	struct khprof_histogram histogram;

	decoder->unbucketed += khprof_read_histogram(region, KHPROF_TABLE_STAGES, row, &histogram);
	add_histogram(durations, &histogram);
	path.kernel = charged_kernel(decoder, row);
	path.self_ns = region->module ? khprof_kernel_time(&path.kernel) : sums->self_ns;
	keep_attributable(decoder, row, &path.kernel);
	if (decoder->self_floor) {
		khprof_raise(&decoder->self_floor[row], path.self_ns);
		path.self_ns = decoder->self_floor[row];
	}
	/* In an untimed run the cell of the sum counts calls; see struct khprof_cells. */
	path.calls = khprof_is_untimed(region) ? histogram.sum : histogram.count;
	/* Open spans of a live run are left out: one could end between the two readings. */
	path.total_ns = histogram.sum + (decoder->snapshot->summary.row->ended ? sums->open_ns : 0);
	if (path.self_ns != KHPROF_UNKNOWN)
		khprof_raise(&path.total_ns, path.self_ns);
	return path;
}

static void append_path(struct khprof_decoder *decoder, struct khprof_path_row path)
{
	path.total_ns = khprof_wall_time(decoder->region, path.total_ns);
	path.self_ns = khprof_wall_time(decoder->region, path.self_ns);
	khprof_append(decoder->snapshot, paths, path);
}

/* Whether @row got its caller while the rows were being read. The next snapshot will have it. */
static bool is_too_new(const struct khprof_decoder *decoder, uint32_t row)
{
	const uint32_t word = khprof_path_word(decoder->region, row);
	const uint32_t parent = khprof_path_parent(word);

	return !decoder->snapshot->summary.row->ended && word &&
	       (!decoder->stage[row].path_word || (parent && !decoder->stage[parent].name));
}

/* Appends the stage at @home and its paths, if it was used. */
static void decode_stage(struct khprof_decoder *decoder, uint32_t home)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	struct khprof_histogram durations = { .spread = khprof_unknown_spread };
	struct khprof_stage_stats stage = { .name = decoder->stage[home].name };
	bool used = khprof_decode_stage_extras(decoder, home, &stage);
	uint32_t row;

	for (row = home; row; row = decoder->stage[row].next_path) {
		struct khprof_path_row path;

		if (is_too_new(decoder, row))
			continue;
		path = read_path(decoder, row, &durations);
		stage.calls += path.calls;
		stage.total_ns = khprof_plus(stage.total_ns, path.total_ns);
		stage.self_ns = khprof_plus(stage.self_ns, path.self_ns);
		khprof_kernel_add(&stage.kernel, &path.kernel);
		/* A caller that is suspended in an untimed run has no figure yet. */
		if (!path.calls && !path.self_ns && !decoder->stage[row].open &&
		    !decoder->stage[row].has_callees)
			continue;
		used = true;
		decoder->unplaced |= !khprof_path_word(decoder->region, row);
		if (khprof_has_paths(decoder->region))
			append_path(decoder, path);
	}
	if (!used)
		return;
	decoder->overflowed |= !strcmp(stage.name, KHPROF_OVERFLOW_STAGE);
	if (decoder->region->app.flags & KHPROF_APP_NO_WALL_TIME) {
		forget_wall_times(&stage);
	} else {
		stage.duration_ns = durations.spread;
		khprof_add_histogram(snapshot, KHPROF_KIND_STAGE, durations.bucket,
				     &stage.duration_ns);
	}
	khprof_append(snapshot, stages, stage);
}

/* Turns each path's parent from a row into an index. */
static void link_paths(struct khprof_decoder *decoder)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint16_t index_of[KHPROF_MAX_ROWS] = { 0 };
	bool merged = false;
	size_t i;

	for (i = 0; i < snapshot->paths.count; i++)
		index_of[snapshot->paths.row[i].number] = (uint16_t)(i + 1);
	for (i = 0; i < snapshot->paths.count; i++) {
		struct khprof_path_row *path = &snapshot->paths.row[i];
		const uint32_t parent = khprof_path_parent(decoder->stage[path->number].path_word);

		path->parent = index_of[parent] && !path->merged ? index_of[parent] - 1U :
								   KHPROF_UNKNOWN;
		merged |= path->merged;
	}
	if (merged)
		khprof_add_gap(
			snapshot, "path-overflow",
			"The program has more paths than the run has room for, so some callers are shown as (overflow). Each stage's own figures are whole.");
}

/* Puts @name before the text at *@at, which is in @room. A path that does not fit loses its start. */
static void put_before(const char *room, char **at, const char *name)
{
	const size_t length = strlen(name), gap = **at ? strlen(KHPROF_PATH_SEPARATOR) : 0;

	if ((size_t)(*at - room) < length + gap)
		return;
	*at -= length + gap;
	mempcpy(mempcpy(*at, name, length), KHPROF_PATH_SEPARATOR, gap);
}

const char *khprof_decode_path_text(struct khprof_decoder *decoder, uint32_t row)
{
	struct khprof_stage_sums *sums = &decoder->stage[row % KHPROF_MAX_ROWS];
	const struct khprof_stage_sums *step = sums;
	char room[PATH_TEXT_ROOM], *at = room + sizeof(room) - 1;
	uint32_t depth;

	if (sums->path_text || !sums->name || !decoder->stage[sums->home].next_path)
		return sums->path_text ?: "";
	*at = '\0';
	for (depth = 0; step->name && depth < decoder->stage_rows; depth++) {
		put_before(room, &at, step->name);
		if (step->path_word & KHPROF_PATH_MERGED) {
			if (strcmp(step->name, KHPROF_OVERFLOW_STAGE) != 0)
				put_before(room, &at, KHPROF_OVERFLOW_STAGE);
			break;
		}
		step = &decoder->stage[khprof_path_parent(step->path_word)];
	}
	sums->path_text = khprof_keep_text(decoder->snapshot, at);
	return sums->path_text;
}

void khprof_decode_stages(struct khprof_decoder *decoder)
{
	struct khprof_snapshot *snapshot = decoder->snapshot;
	uint32_t row;

	for (row = 0; row < decoder->stage_rows; row++) {
		if (decoder->stage[row].name && decoder->stage[row].home == row)
			decode_stage(decoder, row);
	}
	link_paths(decoder);
	decode_unstaged(decoder);
	if (decoder->overflowed)
		khprof_add_gap(
			snapshot, "stage-overflow",
			"The program has more stages than the run has room for, so the stage (overflow) has the spans of the later ones.");
	if (decoder->unplaced)
		khprof_add_gap(
			snapshot, "stage-tree",
			"the module or a program's library is of an earlier version, so spans lack their callers");
}
