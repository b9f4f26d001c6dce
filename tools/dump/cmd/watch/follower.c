// SPDX-License-Identifier: MIT
#include "cmd/watch/follower.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "lib/base/clock.h"
#include "lib/observe/kept_hold.h"
#include "lib/observe/observer.h"
#include "base/waiting.h"

/* How many events and runs are read between two checks of the clock and of signals. */
#define EVENTS_AT_ONCE 64
#define RUNS_AT_ONCE 16
/* How many batches of events are read at the exit: enough to empty a full socket, but bounded. */
#define LAST_READS 256
#define DUMP_INTERVAL_NS (60 * SECOND_NS)
#define POLL_INTERVAL_NS (SECOND_NS / 10)
#define RETRY_NS (SECOND_NS / 4)
/* The time between reports of lost runs. A user who stays at a limit is refused again and again. */
#define QUIET_NS (10 * SECOND_NS)

/*
 * A run that the follower knows of. It is kept for a while after it has been read, since an event
 * and a dump can both tell of its end.
 */
struct followed {
	uint64_t id;
	char name[sizeof(((struct netlink_row *)0)->name)];
	struct khprof_observer *pin; /* open only with the follower's pins_runs; or NULL */
	struct khprof_kept_run kept; /* its id is 0 for a run of the module */
	uint64_t round; /* the follower's round in which the run was last heard of */
	uint64_t due_ns; /* when every_ns next asks for a snapshot */
	bool long_lived; /* the run has lasted longer than every_ns */
	bool ended;
	bool done; /* it has been read to its end, is lost, or is not wanted */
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

static bool mark_kept(const struct follower *follower, const struct khprof_kept_run *kept,
		      bool done)
{
	return !follower->hold || !kept->id || khprof_hold_mark(follower->hold, kept, done);
}

/* Lets an ended run be forgotten. If the module misses that, the next dump has the run again. */
static void release(const struct follower *follower, const struct followed *run)
{
	mark_kept(follower, &run->kept, true);
	if (run->ended && follower->subscription && !run->kept.id)
		netlink_release(follower->subscription, run->id);
}

static void let_go(struct follower *follower, struct followed *run)
{
	run->done = true;
	khprof_observer_close(run->pin);
	run->pin = NULL;
	if (follower->pusher)
		pusher_let_go(follower->pusher, run->id);
	release(follower, run);
	if (run->id == follower->only_id)
		follower->only_is_over = true;
}

static void lose(struct follower *follower, struct followed *run, int err)
{
	const char *reason = strerror(-err);

	if (err == -ENOENT)
		reason = run->kept.id ? "it was removed before it could be read" :
					"the module forgot it before it could be read";
	else
		follower->losses.unreadable++;
	/* Only a module that holds runs sends its own count of those that it forgot. */
	if (err == -ENOENT && (follower->pins_runs || run->kept.id)) {
		follower->losses.forgotten++;
		follower->told.forgotten++;
	}
	if (err == -ENODEV)
		reason = "the module was unloaded before it could be read";
	let_go(follower, run);
	if (run->id == follower->only_id)
		follower->failed = true;
	complain("lost run %0*" PRIx64 " of %s: %s", RUN_ID_DIGITS, run->id, run->name, reason);
}

/* Whether @err is a passing shortage and not a fault of the run, so that a retry may succeed. */
static bool may_pass(int err)
{
	return err == -EMFILE || err == -ENFILE || err == -ENOMEM || err == -EACCES ||
	       err == -EAGAIN;
}

static void note_shortage(struct follower *follower, int err)
{
	if (err != follower->shortage)
		complain("cannot read the module's runs: %s; trying again", strerror(-err));
	follower->shortage = err;
}

static int take_snapshot(const struct follower *follower, const struct followed *run,
			 struct khprof_snapshot **snapshot)
{
	struct khprof_observer *observer = run->pin;
	int err;

	if (run->kept.id)
		return khprof_kept_snapshot(&run->kept, !follower->wants_timeline, snapshot);
	err = observer ? 0 : khprof_observer_open(run->id, &observer);
	if (err)
		return err;
	if (!follower->wants_timeline)
		khprof_observer_skip_rings(observer);
	err = khprof_observer_snapshot(observer, snapshot);
	if (observer != run->pin)
		khprof_observer_close(observer);
	return err;
}

static void sample(struct follower *follower, struct followed *run)
{
	struct khprof_snapshot *snapshot;
	const int err = take_snapshot(follower, run, &snapshot);

	if (may_pass(err)) {
		note_shortage(follower, err);
	} else if (err) {
		lose(follower, run, err);
	} else {
		run->ended = snapshot_ended(snapshot);
		spool_snapshot(follower->spool, snapshot);
		if (run->ended)
			let_go(follower, run);
	}
}

/* Skipping a snapshot while the spool is full loses nothing: the next one covers its time. */
static void sample_if_room(struct follower *follower, struct followed *run)
{
	if (!run->done && !spool_is_full(follower->spool))
		sample(follower, run);
}

static struct followed *add(struct follower *follower, const struct netlink_row *row)
{
	const uint64_t every = follower->every_ns;
	const struct followed run = {
		.id = row->id,
		.due_ns = every ? monotonic_ns() + every - row->wall_ns % every : NEVER,
		.long_lived = every && row->wall_ns >= every,
		.done = follower->only_id && row->id != follower->only_id,
	};

	APPEND(follower->runs, run);
	return &follower->runs.row[follower->runs.count - 1];
}

/* @kept is NULL for a run of the module. */
static void hear_of(struct follower *follower, const struct netlink_row *row,
		    const struct khprof_kept_run *kept, bool skip_if_ended)
{
	struct followed *run = find(follower, row->id);
	const bool is_new = !run;

	if (is_new)
		run = add(follower, row);
	if (kept)
		run->kept = *kept;
	if (!mark_kept(follower, &run->kept, run->done) && !follower->only_id)
		run->done = true;
	/* An exec changes the run's name. */
	memcpy(run->name, row->name, sizeof(run->name));
	run->round = follower->round;
	run->ended |= row->flags & KHPROF_REPORT_ENDED;
	run->done |= run->ended && skip_if_ended;
	/* After a failure, the run is opened again when it is read. */
	if (follower->pins_runs && !kept && !run->done && !run->pin)
		khprof_observer_open(run->id, &run->pin);
	if (run->done)
		release(follower, run);
	else if (is_new && follower->pusher)
		pusher_follow(follower->pusher, row, follower->only_id);
}

/*
 * Deals with the runs that the last dump lacked, which the module has forgotten. One that is pinned
 * can still be read, and any other unread one is lost. Their entries are kept while an event about
 * them may still be unread.
 */
static void sweep(struct follower *follower, int why)
{
	size_t kept = 0;

	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (run->kept.id)
			run->round = follower->round;
		if (run->round != follower->round && run->pin)
			run->ended = true;
		else if (run->round != follower->round && !run->done)
			lose(follower, run, why);
		if (run->round + 1 >= follower->round || follower->unread || run->pin)
			follower->runs.row[kept++] = *run;
	}
	follower->runs.count = kept;
}

static bool is_among(const struct khprof_kept_run *runs, size_t count, uint64_t id)
{
	for (size_t i = 0; i < count; i++) {
		if (runs[i].id == id)
			return true;
	}
	return false;
}

static void hear_of_kept(struct follower *follower, const struct khprof_kept_run *kept,
			 bool with_past)
{
	const uint64_t now = khprof_clock_ns(CLOCK_REALTIME);
	struct netlink_row row = { .id = kept->id,
				   .flags = kept->ended ? KHPROF_REPORT_ENDED : 0,
				   .realtime_ns = kept->realtime_ns,
				   .wall_ns = now - MIN(now, kept->realtime_ns) };
	const bool known = find(follower, kept->id);

	memcpy(row.name, kept->program, sizeof(row.name));
	if (known || !follower->subscription || kept->id == follower->only_id)
		hear_of(follower, &row, kept, !with_past && !known);
	else
		mark_kept(follower, kept, true);
}

static bool needs_polls(const struct follower *follower)
{
	for_each_row(run, follower->runs) {
		if (run->kept.id && !run->done)
			return true;
	}
	return !follower->subscription;
}

static void drop_hold(struct follower *follower)
{
	if (follower->hold)
		khprof_hold_close(follower->hold);
	follower->hold = NULL;
}

static void take_kept_losses(struct follower *follower)
{
	uint64_t forgotten = 0, refused = 0;

	khprof_hold_take_losses(follower->hold, &forgotten, &refused);
	if (follower->only_id)
		return;
	follower->untold_kept += forgotten + refused;
	follower->losses.forgotten += forgotten;
	follower->told.forgotten += forgotten;
	follower->losses.refused += refused;
	follower->told.refused += refused;
}

void follower_poll(struct follower *follower, bool with_past)
{
	struct khprof_kept_run runs[KHPROF_MAX_KEPT_RUNS];
	size_t count, left = 0;

	/* Where no segment can be made, no run is kept either. */
	if (!follower->hold && needs_polls(follower))
		follower->hold = khprof_hold_open();
	count = khprof_kept_runs(runs);
	follower->poll_ns = monotonic_ns() + POLL_INTERVAL_NS;
	for (size_t i = 0; i < count; i++)
		hear_of_kept(follower, &runs[i], with_past);
	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (!run->kept.id || is_among(runs, count, run->id))
			follower->runs.row[left++] = *run;
		else if (!run->done)
			lose(follower, run, -ENOENT);
	}
	follower->runs.count = left;
	if (follower->hold)
		take_kept_losses(follower);
}

static uint64_t poll_if_due(struct follower *follower, uint64_t now)
{
	if (!needs_polls(follower)) {
		drop_hold(follower);
		return NEVER;
	}
	if (now >= follower->poll_ns)
		follower_poll(follower, true);
	return follower->poll_ns;
}

static int disconnect(struct follower *follower, int err)
{
	netlink_close(follower->subscription);
	follower->subscription = NULL;
	follower->unread = false;
	if (err == -ENODEV) {
		follower->round += 2;
		sweep(follower, err);
	}
	return err;
}

static int catch_up(struct follower *follower, bool with_past)
{
	struct netlink_list runs;
	int err = netlink_ask_missed(follower->subscription);

	if (!err)
		err = netlink_runs(&runs);
	follower->dump_ns = monotonic_ns() + (err ? RETRY_NS : DUMP_INTERVAL_NS);
	if (err)
		return err;
	follower->round++;
	for_each_row(row, runs)
		hear_of(follower, row, NULL, !with_past);
	sweep(follower, -ENOENT);
	free(runs.row);
	return 0;
}

int follower_connect(struct follower *follower, bool with_past)
{
	int err;

	/* With a subscription, a poll no longer takes on the runs that were held until now. */
	if (follower->hold)
		follower_poll(follower, true);
	err = netlink_watch(&follower->subscription);
	follower->missed = (struct netlink_event){ 0 };
	follower->pins_runs = !err && !netlink_holds_runs(follower->subscription);
	if (follower->pins_runs && !follower->told_of_pinning)
		complain(
			"the loaded module is older than this khprof-dump, so runs can be lost in a "
			"burst until the module is reloaded");
	follower->told_of_pinning |= follower->pins_runs;
	if (!err)
		err = catch_up(follower, with_past);
	return err ? disconnect(follower, err) : 0;
}

static void note_missed(struct follower *follower, const struct netlink_event *event)
{
	if (follower->only_id)
		return;
	follower->losses.forgotten += event->forgotten - follower->missed.forgotten;
	follower->losses.refused += event->refused - follower->missed.refused;
	follower->missed = *event;
}

int follower_read_events(struct follower *follower)
{
	int err = 0;

	for (int i = 0; i < EVENTS_AT_ONCE && (!err || err == -ENOBUFS); i++) {
		struct netlink_event event;

		err = netlink_next_event(follower->subscription, &event);
		/* The module still holds the runs that the lost events told of. */
		if (err == -ENOBUFS || (!err && event.after_loss))
			follower->dump_ns = MIN(follower->dump_ns, monotonic_ns() + RETRY_NS);
		if (!err && event.what == KHPROF_CMD_GET_MISSED)
			note_missed(follower, &event);
		else if (!err && event.what != KHPROF_CMD_STATE_CHANGED)
			hear_of(follower, &event.run, NULL, false);
	}
	follower->unread = !err || err == -ENOBUFS;
	if (follower->unread || err == -EAGAIN)
		return 0;
	disconnect(follower, err);
	/* The runs that went without the module while it was there are not news. */
	follower_poll(follower, false);
	return err;
}

/* The subscription is kept whatever happens: closing it would release every run. */
static uint64_t dump_if_due(struct follower *follower, uint64_t now)
{
	if (!follower->subscription)
		return NEVER;
	if (now >= follower->dump_ns) {
		const int err = catch_up(follower, true);

		/* After ENODEV, the subscription is about to report that the module has gone. */
		if (err && err != -ENODEV)
			note_shortage(follower, err);
	}
	return follower->dump_ns;
}

static uint64_t read_ended(struct follower *follower, uint64_t now)
{
	size_t read = 0;
	bool waiting = false;

	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (!run->ended || run->done)
			continue;
		if (read == RUNS_AT_ONCE)
			return now;
		sample_if_room(follower, run);
		read += run->done;
		waiting |= !run->done;
	}
	if (read && !waiting)
		follower->shortage = 0;
	if (follower->hold && !waiting)
		khprof_hold_caught_up(follower->hold);
	return waiting ? now + RETRY_NS : NEVER;
}

static uint64_t sample_due(struct follower *follower, uint64_t now)
{
	const uint64_t every = follower->every_ns;
	uint64_t next = NEVER;

	for (size_t i = 0; every && i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (!run->done && run->due_ns <= now) {
			run->due_ns += ((now - run->due_ns) / every + 1) * every;
			run->long_lived = true;
			/* While the disk is full, intervals grow instead of piling up. */
			if (!spool_owes_run(follower->spool, run->id))
				sample_if_room(follower, run);
		}
		if (!run->done)
			next = MIN(next, run->due_ns);
	}
	return next;
}

static const char *runs_word(uint64_t count)
{
	return count == 1 ? "run" : "runs";
}

/* Reports the losses that are new since the last report. Returns whether there were any. */
static bool tell_losses(struct follower *follower)
{
	const uint64_t forgotten = follower->losses.forgotten - follower->told.forgotten;
	const uint64_t refused = follower->losses.refused - follower->told.refused;
	const uint64_t kept = follower->untold_kept;

	if (kept)
		complain("lost %" PRIu64 " %s in userspace mode, where too many were live or "
			 "unread at once",
			 kept, runs_word(kept));
	if (forgotten)
		complain("lost %" PRIu64 " %s that the module forgot unread, at a discard or for "
			 "want of memory; see its parameter max_memory_mb",
			 forgotten, runs_word(forgotten));
	if (refused)
		complain("lost %" PRIu64 " %s that the module refused, the last of %s; see its "
			 "parameters max_runs and max_memory_mb",
			 refused, runs_word(refused), follower->missed.run.name);
	follower->told = follower->losses;
	follower->untold_kept = 0;
	return forgotten || refused || kept;
}

static uint64_t tell_losses_if_due(struct follower *follower, uint64_t now)
{
	if (now >= follower->quiet_until_ns && tell_losses(follower))
		follower->quiet_until_ns = now + QUIET_NS;
	return now < follower->quiet_until_ns ? follower->quiet_until_ns : NEVER;
}

uint64_t follower_work(struct follower *follower)
{
	static uint64_t (*const steps[])(struct follower *, uint64_t) = {
		dump_if_due, poll_if_due, read_ended, sample_due, tell_losses_if_due,
	};
	uint64_t next = NEVER;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const uint64_t due = steps[i](follower, monotonic_ns());

		next = MIN(next, due);
	}
	return next;
}

void follower_tick(struct follower *follower, bool sample_live)
{
	struct live_runs *live =
		allocated(malloc(sizeof(*live) + follower->runs.count * sizeof(*live->id)));

	live->count = follower->runs.count;
	for (size_t i = 0; i < follower->runs.count; i++) {
		live->id[i] = follower->runs.row[i].id;
		if (sample_live)
			sample_if_room(follower, &follower->runs.row[i]);
	}
	live->losses = follower->losses;
	spool_tick(follower->spool, live);
}

static void read_last_events(struct follower *follower)
{
	for (int i = 0; i < LAST_READS && follower->subscription && (!i || follower->unread); i++)
		follower_read_events(follower);
}

void follower_drain(struct follower *follower)
{
	int err;

	read_last_events(follower);
	err = follower->subscription ? catch_up(follower, true) : 0;
	if (err && err != -ENODEV) {
		complain("cannot list the last runs: %s", strerror(-err));
		follower->failed = true;
	}
	if (needs_polls(follower))
		follower_poll(follower, true);
	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (run->ended && !run->done)
			sample(follower, run);
		if (run->ended && !run->done) {
			lose(follower, run, follower->shortage);
			follower->failed = true;
		}
	}
	/* Read once more, for the module's last count of the runs that it forgot. */
	read_last_events(follower);
	tell_losses(follower);
}

void follower_close(struct follower *follower)
{
	for (size_t i = 0; i < follower->runs.count; i++) {
		struct followed *run = &follower->runs.row[i];

		if (run->long_lived && !run->done)
			sample(follower, run);
		khprof_observer_close(run->pin);
	}
	drop_hold(follower);
	free(follower->runs.row);
	netlink_close(follower->subscription);
}
