// SPDX-License-Identifier: MIT
#include "follower.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "observer.h"
#include "waiting.h"

/* Between two looks at the clock and at signals. */
#define EVENTS_AT_ONCE 64
/* A program that changes state very fast can keep any reader behind. */
#define QUIET_NS (10 * SECOND_NS)

/* A run stays here after its end, since an event and a dump can both tell of it. */
struct followed {
	uint64_t id;
	char name[sizeof(((struct netlink_row *)0)->name)];
	struct khprof_observer *observer;
	uint64_t round; /* in which it was last heard of */
	uint64_t due_ns;
	bool long_lived; /* it has outlived an every_ns */
	bool done;
	int error; /* the last that was reported */
};

static struct followed *find(const struct follower *follower, uint64_t id)
{
	for (size_t i = follower->runs.count; i--;) {
		if (follower->runs.row[i].id == id)
			return &follower->runs.row[i];
	}
	return NULL;
}

bool follower_knows(const struct follower *follower, uint64_t id)
{
	return find(follower, id);
}

static void let_go(struct follower *follower, struct followed *run)
{
	khprof_observer_close(run->observer);
	run->observer = NULL;
	run->done = true;
	if (follower->pusher)
		pusher_let_go(follower->pusher, run->id);
	if (run->id == follower->only_id)
		follower->only_is_over = true;
}

static void lose(struct follower *follower, struct followed *run, const char *reason)
{
	let_go(follower, run);
	if (run->id == follower->only_id)
		follower->only_is_lost = true;
	complain("lost run %0*" PRIx64 " of %s: %s", RUN_ID_DIGITS, run->id, run->name, reason);
}

/* Any other failure leaves the run to be tried again, at its end or the next dump. */
static bool succeeded(struct follower *follower, struct followed *run, int err)
{
	if (err == -ENOENT || err == -ENODEV)
		lose(follower, run,
		     "the module forgot it before it could be read; see its parameter retained_runs");
	else if (err && err != run->error)
		complain("cannot read run %0*" PRIx64 " of %s: %s", RUN_ID_DIGITS, run->id,
			 run->name, strerror(-err));
	if (err)
		run->error = err;
	return !err;
}

static bool hold(struct follower *follower, struct followed *run)
{
	return run->observer ||
	       succeeded(follower, run, khprof_observer_open(run->id, &run->observer));
}

static void sample(struct follower *follower, struct followed *run)
{
	struct khprof_snapshot *snapshot;
	bool ended;

	if (!hold(follower, run))
		return;
	if (!follower->wants_timeline)
		khprof_observer_skip_rings(run->observer);
	if (!succeeded(follower, run, khprof_observer_snapshot(run->observer, &snapshot)))
		return;
	ended = snapshot_ended(snapshot);
	if (ended)
		let_go(follower, run);
	/* An interval that finds no room is no loss: the next one covers it. */
	if (!spool_snapshot(follower->spool, snapshot) && ended)
		lose(follower, run, "too many records are waiting to be written");
}

static struct followed *add(struct follower *follower, const struct netlink_row *row)
{
	const uint64_t every = follower->every_ns;
	struct followed *run;

	follower->runs.row =
		allocated(reallocarray(follower->runs.row, follower->runs.count + 1, sizeof(*run)));
	run = &follower->runs.row[follower->runs.count++];
	*run = (struct followed){
		.id = row->id,
		.due_ns = every ? monotonic_ns() + every - row->wall_ns % every : NEVER,
		.long_lived = every && row->wall_ns >= every,
		.done = follower->only_id && row->id != follower->only_id,
	};
	return run;
}

/* Holds the run, and reads it later: in a burst, the next one is about to be forgotten too. */
static struct followed *hear_of(struct follower *follower, const struct netlink_row *row, bool skip)
{
	struct followed *run = find(follower, row->id);
	const bool is_new = !run;

	if (is_new)
		run = add(follower, row);
	/* An exec changes it. */
	memcpy(run->name, row->name, sizeof(run->name));
	run->round = follower->round;
	run->done |= skip;
	if (!run->done)
		hold(follower, run);
	if (is_new && !run->done && follower->pusher)
		pusher_follow(follower->pusher, row, follower->only_id);
	return run;
}

static bool has_ended(const struct netlink_row *row)
{
	return row->flags & KHPROF_REPORT_ENDED;
}

static void sample_unless_done(struct follower *follower, struct followed *run)
{
	if (!run->done)
		sample(follower, run);
}

/* Those that the dump lacks have ended. An event of theirs may be unread for one more round. */
static void sweep(struct follower *follower)
{
	size_t kept = 0;

	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (run->round != follower->round)
			sample_unless_done(follower, run);
		if (run->round + 1 >= follower->round)
			follower->runs.row[kept++] = *run;
		else if (!run->done)
			lose(follower, run, strerror(-run->error));
	}
	follower->runs.count = kept;
}

static int disconnect(struct follower *follower, int err)
{
	netlink_close(follower->subscription);
	follower->subscription = NULL;
	follower->unread = false;
	/* Without a module, the runs that were not yet held have gone too. */
	if (err == -ENODEV) {
		follower->round += 2;
		sweep(follower);
	}
	return err;
}

static int catch_up(struct follower *follower, bool with_past)
{
	struct netlink_list runs;
	const int err = netlink_runs(&runs);

	if (err)
		return disconnect(follower, err);
	follower->round++;
	for_each_row(row, runs)
		hear_of(follower, row, has_ended(row) && !with_past);
	sweep(follower);
	for_each_row(row, runs) {
		if (has_ended(row))
			sample_unless_done(follower, find(follower, row->id));
	}
	free(runs.row);
	return 0;
}

int follower_resync(struct follower *follower)
{
	return catch_up(follower, true);
}

int follower_connect(struct follower *follower, bool with_past)
{
	int err;

	/* What was lost can include the news that the module was replaced, so start afresh. */
	netlink_close(follower->subscription);
	follower->behind = false;
	err = netlink_subscribe(&follower->subscription);
	return err ? disconnect(follower, err) : catch_up(follower, with_past);
}

static void fall_behind(struct follower *follower)
{
	const uint64_t now = monotonic_ns();

	follower->behind = true;
	if (now < follower->quiet_until_ns)
		return;
	follower->quiet_until_ns = now + QUIET_NS;
	complain("fell behind the module's events, and is catching up; a run that began and "
		 "ended meanwhile is lost unless the module still keeps it");
}

int follower_read_events(struct follower *follower)
{
	uint64_t ended[EVENTS_AT_ONCE];
	size_t count = 0;
	int err = 0;

	for (int i = 0; i < EVENTS_AT_ONCE && (!err || err == -ENOBUFS); i++) {
		struct netlink_event event;

		err = netlink_next_event(follower->subscription, &event);
		if (err == -ENOBUFS || (!err && event.after_loss))
			fall_behind(follower);
		if (err || event.what == KHPROF_CMD_STATE_CHANGED)
			continue;
		hear_of(follower, &event.run, false);
		if (event.what == KHPROF_CMD_RUN_ENDED)
			ended[count++] = event.run.id;
	}
	for (size_t i = 0; i < count; i++)
		sample_unless_done(follower, find(follower, ended[i]));
	follower->unread = !err || err == -ENOBUFS;
	if (!follower->unread && err != -EAGAIN)
		return disconnect(follower, err);
	/* A full socket takes nothing more until it is empty, so the events do run out. */
	return follower->behind && !follower->unread ? follower_connect(follower, true) : 0;
}

void follower_tick(struct follower *follower, bool sample_live)
{
	struct roster *roster =
		allocated(malloc(sizeof(*roster) + follower->runs.count * sizeof(*roster->id)));

	roster->count = follower->runs.count;
	for (size_t i = 0; i < follower->runs.count; i++) {
		roster->id[i] = follower->runs.row[i].id;
		if (sample_live)
			sample_unless_done(follower, &follower->runs.row[i]);
	}
	spool_tick(follower->spool, roster);
}

uint64_t follower_sample_due(struct follower *follower)
{
	const uint64_t now = monotonic_ns(), every = follower->every_ns;
	uint64_t next = NEVER;

	for (size_t i = 0; every && i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (!run->done && run->due_ns <= now) {
			run->due_ns += ((now - run->due_ns) / every + 1) * every;
			run->long_lived = true;
			/* While the disk is full, intervals grow instead of piling up. */
			if (!spool_owes_run(follower->spool, run->id))
				sample(follower, run);
		}
		if (!run->done)
			next = MIN(next, run->due_ns);
	}
	return next;
}

void follower_close(struct follower *follower)
{
	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (run->long_lived)
			sample_unless_done(follower, run);
		khprof_observer_close(run->observer);
	}
	free(follower->runs.row);
	netlink_close(follower->subscription);
}
