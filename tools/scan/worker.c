// SPDX-License-Identifier: MIT
/*
 * The threads that scan files. A file passes through a window of fixed size, as
 * bytes, so neither its length, its lines' lengths nor its encoding matter.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scan.h"

#define WINDOW_SIZE ((size_t)128 * 1024)

struct worker {
	pthread_t thread;
	struct matcher *matcher;
	char *text; /* the window */
};

/* How far the scan of one file has come. Positions count from the window's start. */
struct progress {
	size_t length;
	uint64_t bytes_read;
	uint64_t first_line;
	size_t resume[RULE_COUNT];
	uint64_t reported_line[RULE_COUNT];
};

static struct worker *workers;
static unsigned int worker_count;

static uint64_t count_newlines(const char *text, size_t from, size_t to)
{
	const char *const end = text + to;
	uint64_t count = 0;

	for (text += from; (text = memchr(text, '\n', (size_t)(end - text))); text++)
		count++;
	return count;
}

/* Returns whether the window is full, so that more of the file may follow. */
static bool fill_window(char *text, const struct source *source, struct progress *at)
{
	KHPROF_SCOPE(KHPROF_STAGE_SOURCE_READ);

	while (at->length < WINDOW_SIZE) {
		const ssize_t got = read(source->fd, text + at->length, WINDOW_SIZE - at->length);

		if (got < 0 && errno == EINTR) {
			khprof_retry(KHPROF_RETRY_INTERRUPTED);
			continue;
		}
		if (got < 0)
			report_error(source->path, "cannot read", strerror(errno));
		if (got <= 0)
			return false;
		at->length += (size_t)got;
		at->bytes_read += (size_t)got;
		khprof_add(KHPROF_COUNTER_INPUT_BYTES, (size_t)got);
		khprof_add_bytes(KHPROF_STAGE_SOURCE_READ, (size_t)got);
	}
	return true;
}

/* Reports the credentials that start before @limit, once for each line and rule. */
static void match_window(const struct worker *worker, const char *path, struct progress *at,
			 size_t limit)
{
	KHPROF_SCOPE(profile.match_rules);

	/* What a rule looks back at was counted with the window before. */
	khprof_add_bytes(profile.match_rules,
			 at->bytes_read > at->length ? limit - RULE_BEHIND : limit);
	for (unsigned int rule = 0; rule < RULE_COUNT; rule++) {
		uint64_t line = at->first_line;
		struct match match;
		size_t counted = 0;

		while (matcher_find(worker->matcher, rule, worker->text, at->length,
				    at->resume[rule], limit, &match)) {
			line += count_newlines(worker->text, counted, match.start);
			counted = match.start;
			at->resume[rule] = match.end;
			if (line != at->reported_line[rule])
				report_finding(path, line, rule);
			at->reported_line[rule] = line;
		}
	}
}

/* Drops the text before @limit, but for what a rule may look back at. */
static void slide_window(char *text, struct progress *at, size_t limit)
{
	const size_t dropped = limit - RULE_BEHIND;

	at->first_line += count_newlines(text, 0, dropped);
	at->length -= dropped;
	memmove(text, text + dropped, at->length);
	for (unsigned int rule = 0; rule < RULE_COUNT; rule++)
		at->resume[rule] = (at->resume[rule] > limit ? at->resume[rule] : limit) - dropped;
}

static void scan_file(const struct worker *worker, const struct source *source)
{
	/* A match that starts any later could be cut off; the next window has it whole. */
	const size_t limit = WINDOW_SIZE - RULE_AHEAD;
	struct progress at = { .first_line = 1 };

	while (fill_window(worker->text, source, &at)) {
		match_window(worker, source->path, &at, limit);
		slide_window(worker->text, &at, limit);
	}
	match_window(worker, source->path, &at, at.length);
	khprof_add(KHPROF_COUNTER_INPUT_UNITS, 1);
	khprof_observe(profile.file_size, at.bytes_read);
}

/* A file is to this program what a request is to a server: one job. */
static void serve(const struct worker *worker, const struct source *source)
{
	KHPROF_SCOPE(profile.scan_file);
	const khprof_job_t job = khprof_job_begin(source->id);
	const struct khprof_job_visit visit = khprof_job_enter(job);

	if (profile.names_jobs)
		khprof_job_name(job, source->path);
	scan_file(worker, source);
	close(source->fd);
	free(source->path);
	khprof_job_leave(visit);
	khprof_job_end(job, NULL);
}

/* A thread needs no set-up call: it is in the run from its first instruction. */
static void *work(void *worker)
{
	struct source source;

	while (queue_pop(&source))
		serve(worker, &source);
	return NULL;
}

void workers_start(unsigned int count)
{
	KHPROF_SCOPE(profile.worker_start);

	workers = need(calloc(count, sizeof(*workers)));
	for (worker_count = 0; worker_count < count; worker_count++) {
		struct worker *worker = &workers[worker_count];
		int err;

		worker->matcher = matcher_new();
		worker->text = need(malloc(WINDOW_SIZE));
		err = pthread_create(&worker->thread, NULL, work, worker);
		if (err)
			die("cannot start a worker thread: %s", strerror(err));
		pthread_setname_np(worker->thread, "scan-worker");
	}
}

void workers_join(void)
{
	/* This wait has the same stage as a full queue: in both, the walk waits for the workers. */
	const struct khprof_span wait = khprof_span_begin_as(KHPROF_STAGE_SOURCE_QUEUE_WAIT,
							     KHPROF_SPAN_BLOCKED);

	queue_close();
	for (unsigned int i = 0; i < worker_count; i++) {
		pthread_join(workers[i].thread, NULL);
		matcher_free(workers[i].matcher);
		free(workers[i].text);
	}
	free(workers);
	khprof_span_end(wait);
}
