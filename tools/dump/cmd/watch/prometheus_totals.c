// SPDX-License-Identifier: MIT
#include "cmd/watch/prometheus_totals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/containers.h"
#include "base/errors.h"
#include "lib/base/text.h"
#include "formats/prometheus/prometheus.h"
#include "formats/prometheus/family.h"
#include "formats/prometheus/sums.h"

#define HEADING "# Totals by program, version 1. The next khprof-dump watch goes on from them."
/* Each note is followed by a run's id, and that of a live run also by the run's shares. */
#define ENDED_NOTE "# counted "
#define LIVE_NOTE "# counting "

/* How much of a series a run has added so far. The hash leaves the program out. */
struct share {
	uint64_t hash;
	amount_t amount;
};

/* A run whose figures have been added, wholly or in part. */
struct counted {
	uint64_t id;
	bool ended;
	LIST(struct share) shares; /* of a live run, in order of hash */
};

struct totals {
	struct sums *sums;
	LIST(struct counted) runs;
	struct losses losses; /* of this watch, as far as they have been added */
};

struct totals *totals_new(void)
{
	struct totals *totals = allocated(calloc(1, sizeof(*totals)));

	totals->sums = sums_new();
	return totals;
}

void totals_free(struct totals *totals)
{
	for_each_row(run, totals->runs)
		free(run->shares.row);
	free(totals->runs.row);
	sums_free(totals->sums);
	free(totals);
}

static struct counted *find_or_add(struct totals *totals, uint64_t id)
{
	for (size_t i = totals->runs.count; i--;) {
		if (totals->runs.row[i].id == id)
			return &totals->runs.row[i];
	}
	APPEND(totals->runs, (struct counted){ .id = id });
	return &totals->runs.row[totals->runs.count - 1];
}

static int by_hash(const void *a, const void *b)
{
	const struct share *left = a, *right = b;

	return (left->hash > right->hash) - (left->hash < right->hash);
}

static void sort_shares(struct counted *run)
{
	if (run->shares.count)
		qsort(run->shares.row, run->shares.count, sizeof(struct share), by_hash);
}

/*
 * Returns by how much @sample is above the most that the run has shown, and notes the new amount.
 * Only the run's first @sorted shares are in order; the others were added for this same text.
 */
static amount_t take_growth(struct counted *run, size_t sorted, const struct sample *sample)
{
	const struct share now = {
		khprof_hash(sample->name, strlen(sample->name)) * 3 +
			khprof_hash(sample->labels, strlen(sample->labels)),
		sample->amount,
	};
	struct share *share = sorted ?
				      bsearch(&now, run->shares.row, sorted, sizeof(now), by_hash) :
				      NULL;
	const amount_t before = share ? share->amount : 0;

	if (now.amount <= before)
		return 0;
	if (share)
		*share = now;
	else
		APPEND(run->shares, now);
	return now.amount - before;
}

/*
 * Frees @text. With a @run, only what is new of that run is added; and none of that if the run has
 * been under an experiment meanwhile, which shows in @experiment_ns.
 */
static void add_text(struct totals *totals, struct text *text, struct counted *run,
		     uint64_t experiment_ns)
{
	const size_t sorted = run ? run->shares.count : 0;
	const struct sample experiments = { .name = "experiments",
					    .labels = "",
					    .amount = experiment_ns };
	const bool disturbed = run && take_growth(run, sorted, &experiments);
	const uint64_t now = (uint64_t)time(NULL);
	struct sample sample;
	char *line, *rest;

	text_close(text);
	for (rest = text->data; (line = strsep(&rest, "\n"));) {
		if (sums_announce(totals->sums, line) || !sample_parse(line, &sample))
			continue;
		if (run)
			sample.amount = take_growth(run, sorted, &sample);
		if (disturbed)
			sample.amount = 0;
		sums_add(totals->sums, &sample, now);
	}
	free(text->data);
}

void totals_add_run(struct totals *totals, uint64_t id, const struct record *record)
{
	struct counted *run = find_or_add(totals, id);
	struct text text;

	if (run->ended)
		return;
	text_open(&text);
	prometheus_write_counters(text.out, record);
	add_text(totals, &text, run, or_zero(record->experiment_ns));
	if (record->status == STATUS_RUNNING) {
		sort_shares(run);
	} else {
		free(run->shares.row);
		*run = (struct counted){ .id = id, .ended = true };
	}
}

static void add_losses(struct totals *totals, const struct losses *now)
{
	const struct losses *before = &totals->losses;
	struct family family;
	struct text text;

	text_open(&text);
	family = family_of(&(struct streams){ .counters = text.out }, "watch_lost_runs_total",
			   "counter", "Runs that were lost to a running watch, by reason");
	put_figure(&family, "reason=\"forgotten\"", now->forgotten - before->forgotten, plain);
	put_figure(&family, "reason=\"refused\"", now->refused - before->refused, plain);
	put_figure(&family, "reason=\"unreadable\"", now->unreadable - before->unreadable, plain);
	add_text(totals, &text, NULL, 0);
	totals->losses = *now;
}

void totals_update(struct totals *totals, const struct live_runs *live)
{
	size_t kept = 0;

	add_losses(totals, &live->losses);
	for (size_t i = 0; i < totals->runs.count; i++) {
		if (live_runs_have(live, totals->runs.row[i].id))
			totals->runs.row[kept++] = totals->runs.row[i];
		else
			free(totals->runs.row[i].shares.row);
	}
	totals->runs.count = kept;
}

void totals_write(const struct totals *totals, FILE *out)
{
	fputs(HEADING "\n", out);
	sums_write(totals->sums, out);
	for_each_row(run, totals->runs) {
		fprintf(out, "%s%" PRIu64, run->ended ? ENDED_NOTE : LIVE_NOTE, run->id);
		for_each_row(share, run->shares) {
			fprintf(out, " %" PRIx64 "=", share->hash);
			amount_write(out, share->amount);
		}
		putc('\n', out);
	}
}

static bool resume_run(struct totals *totals, const char *text, bool ended)
{
	char *end;
	struct counted *run = find_or_add(totals, strtoull(text, &end, 10));
	const char *rest = end;

	run->ended = ended;
	while (rest && *rest == ' ') {
		struct share share = { .hash = strtoull(rest, &end, 16) };

		rest = *end == '=' ? amount_parse(end + 1, &share.amount) : NULL;
		if (rest)
			APPEND(run->shares, share);
	}
	sort_shares(run);
	return rest && !*rest;
}

static bool resume_line(struct totals *totals, char *line)
{
	struct sample sample;

	if (!strncmp(line, ENDED_NOTE, strlen(ENDED_NOTE)))
		return resume_run(totals, line + strlen(ENDED_NOTE), true);
	if (!strncmp(line, LIVE_NOTE, strlen(LIVE_NOTE)))
		return resume_run(totals, line + strlen(LIVE_NOTE), false);
	return sums_announce(totals->sums, line) || sums_resume_use(totals->sums, line) ||
	       (sample_parse(line, &sample) && sums_add(totals->sums, &sample, 0));
}

size_t totals_resume(struct totals *totals, FILE *in)
{
	size_t size = 0, damaged = 0;
	bool begun = false;
	char *line = NULL;

	while (getline(&line, &size, in) > 0) {
		line[strcspn(line, "\r\n")] = '\0';
		if (!begun)
			begun = !strcmp(line, HEADING);
		else if (*line)
			damaged += !resume_line(totals, line);
	}
	free(line);
	return damaged;
}
