// SPDX-License-Identifier: MIT
#include "cmd/watch/spool.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "cmd/cli.h"
#include "base/waiting.h"

#define ROOM 1024
#define RETRY_SECONDS 1
/* How long the exit waits for one write to a pipe, and for one write to a disk. */
#define READER_GRACE_NS SECOND_NS
#define DISK_GRACE_NS (30 * SECOND_NS)

/* One entry of the queue: a snapshot, or for a tick the list of live runs. */
struct item {
	struct item *next;
	struct khprof_snapshot *snapshot;
	struct live_runs *live;
	/*
	 * These are copied from the snapshot, which the sink can free while the item is still
	 * queued.
	 */
	uint64_t id;
	bool ended;
};

struct spool {
	struct sink *sink;
	pthread_t thread;
	int exited; /* an eventfd */
	int error; /* the result of the last attempt to write */

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	struct item *first; /* stays queued while it is being written */
	struct item **end;
	size_t count;
	uint64_t written;
	bool finishing;
};

static struct item *await_item(struct spool *spool)
{
	struct item *item;

	pthread_mutex_lock(&spool->mutex);
	while (!spool->first && !spool->finishing)
		pthread_cond_wait(&spool->changed, &spool->mutex);
	item = spool->first;
	pthread_mutex_unlock(&spool->mutex);
	return item;
}

/* Returns whether the queue is empty now. */
static bool remove_first(struct spool *spool)
{
	struct item *item;
	bool last;

	pthread_mutex_lock(&spool->mutex);
	item = spool->first;
	spool->first = item->next;
	last = !--spool->count;
	if (last)
		spool->end = &spool->first;
	spool->written++;
	pthread_mutex_unlock(&spool->mutex);
	free(item->live);
	free(item);
	return last;
}

static bool is_finishing(struct spool *spool)
{
	bool finishing;

	pthread_mutex_lock(&spool->mutex);
	finishing = spool->finishing;
	pthread_mutex_unlock(&spool->mutex);
	return finishing;
}

/* Each change of the error is reported once, so that a full disk does not flood a log on it. */
static void note_result(struct spool *spool, int err)
{
	const struct sink *sink = spool->sink;

	if (err == spool->error)
		return;
	spool->error = err;
	if (!err)
		complain("writing to %s again", sink->destination);
	else
		complain("cannot write to %s: %s%s", sink->destination, strerror(-err),
			 sink->retries ? "; trying again every second" : "");
}

static void *write_items(void *argument)
{
	struct spool *spool = argument;
	struct sink *sink = spool->sink;
	const struct item *item;

	while ((item = await_item(spool))) {
		const bool last_chance = is_finishing(spool) || !sink->retries;
		const int err = item->snapshot ? sink->take(sink, item->snapshot) :
						 sink->tick(sink, item->live);

		note_result(spool, err);
		if ((err || remove_first(spool)) && sink->tidy)
			sink->tidy(sink);
		if (err && last_chance)
			break;
		if (err)
			sleep(RETRY_SECONDS);
	}
	eventfd_write(spool->exited, 1);
	return NULL;
}

struct spool *spool_start(struct sink *sink)
{
	struct spool *spool = allocated(malloc(sizeof(*spool)));
	int err;

	*spool = (struct spool){
		.sink = sink,
		.exited = eventfd(0, EFD_CLOEXEC),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.end = &spool->first,
	};
	err = spool->exited < 0 ? errno : pthread_create(&spool->thread, NULL, write_items, spool);
	if (!err)
		return spool;
	complain("cannot start a thread to write to %s: %s", sink->destination, strerror(err));
	sink->close(sink);
	free(spool);
	return NULL;
}

bool spool_is_full(struct spool *spool)
{
	bool full;

	pthread_mutex_lock(&spool->mutex);
	full = spool->count >= ROOM;
	pthread_mutex_unlock(&spool->mutex);
	return full;
}

static void append(struct spool *spool, struct item content)
{
	struct item *item = allocated(malloc(sizeof(*item)));

	*item = content;
	pthread_mutex_lock(&spool->mutex);
	*spool->end = item;
	spool->end = &item->next;
	spool->count++;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->mutex);
}

void spool_snapshot(struct spool *spool, struct khprof_snapshot *snapshot)
{
	const struct item item = {
		.snapshot = snapshot,
		.id = snapshot_id(snapshot),
		.ended = snapshot_ended(snapshot),
	};

	append(spool, item);
}

void spool_tick(struct spool *spool, struct live_runs *live)
{
	append(spool, (struct item){ .live = live });
}

bool spool_owes_run(struct spool *spool, uint64_t id)
{
	const struct item *item;

	pthread_mutex_lock(&spool->mutex);
	for (item = spool->first; item && item->id != id;)
		item = item->next;
	pthread_mutex_unlock(&spool->mutex);
	return item;
}

bool spool_owes_tick(struct spool *spool)
{
	/* A tick's item has the id 0, which no run has. */
	return spool_owes_run(spool, 0);
}

int spool_fd(const struct spool *spool)
{
	return spool->exited;
}

/* Tells the thread to finish. Returns how many items have been written so far. */
static uint64_t urge(struct spool *spool)
{
	uint64_t written;

	pthread_mutex_lock(&spool->mutex);
	spool->finishing = true;
	pthread_cond_signal(&spool->changed);
	written = spool->written;
	pthread_mutex_unlock(&spool->mutex);
	return written;
}

static bool await_exit(struct spool *spool, int stop_fd)
{
	const uint64_t grace = spool->sink->retries ? DISK_GRACE_NS : READER_GRACE_NS;
	struct pollfd fds[] = { { spool->exited, POLLIN }, { stop_fd, POLLIN } };
	uint64_t written = urge(spool);

	poll_until(fds, ARRAY_SIZE(fds), NEVER);
	while (!poll_until(fds, 1, monotonic_ns() + grace)) {
		const uint64_t before = written;

		written = urge(spool);
		if (written == before)
			return false;
	}
	return true;
}

static void name_unwritten(struct spool *spool)
{
	pthread_mutex_lock(&spool->mutex);
	for (const struct item *item = spool->first; item; item = item->next) {
		if (item->ended)
			complain("run %0*" PRIx64 " was not written", RUN_ID_DIGITS, item->id);
	}
	pthread_mutex_unlock(&spool->mutex);
}

bool spool_finish(struct spool *spool, int stop_fd)
{
	struct sink *sink = spool->sink;
	bool ok;

	if (!await_exit(spool, stop_fd)) {
		/* The thread still uses the spool and the sink, so they last until the exit. */
		complain("stopped while waiting to write to %s", sink->destination);
		name_unwritten(spool);
		return !sink->retries;
	}
	pthread_join(spool->thread, NULL);
	ok = !spool->error;
	name_unwritten(spool);
	while (spool->first) {
		khprof_snapshot_free(spool->first->snapshot);
		remove_first(spool);
	}
	sink->close(sink);
	close(spool->exited);
	free(spool);
	return ok;
}
