/* SPDX-License-Identifier: MIT */
/*
 * The follower keeps up with the module's runs for watch, and queues their snapshots in the spool.
 * It learns of runs from netlink events, and from dumps: lists of all the module's runs, which make
 * up for lost events.
 *
 * The module holds each ended run until the follower releases it. A run is open only while it is
 * being read, so a watch that is stuck pins no user's memory. The exception is the first release's
 * module, which cannot hold runs: there the follower keeps each run open from when it first hears
 * of it.
 *
 * Runs in userspace mode send no events. The follower polls for them while there is no module, or
 * if it was asked for one by its id, and for that long it has a hold on them (lib/backend/hold.h).
 */
#ifndef DUMP_CMD_WATCH_FOLLOWER_H
#define DUMP_CMD_WATCH_FOLLOWER_H

#include "input/netlink.h"
#include "cmd/watch/push/pusher.h"
#include "cmd/watch/spool.h"

struct follower {
	/* Set by the caller: */
	struct spool *spool;
	struct pusher *pusher; /* told of each run and of its end; or NULL */
	uint64_t only_id; /* the one run to follow, or 0 */
	uint64_t every_ns; /* how often in its own life a run is sampled, or 0 */
	bool wants_timeline; /* a timeline can have millions of rows, too many for every second */

	struct netlink *subscription; /* NULL while there is no module */
	bool unread; /* call follower_read_events() again without waiting */
	bool only_is_over; /* the run only_id has ended */
	bool failed; /* the run only_id was lost, or some run was still unread at the exit */

	LIST(struct followed) runs;
	bool pins_runs; /* each run is kept open until it is read, since the module holds none */
	bool told_of_pinning;
	uint64_t round; /* counts the dumps */
	uint64_t dump_ns; /* when the next dump is due */
	uint64_t poll_ns; /* when to look at the runs in userspace mode next */
	struct khprof_hold *hold; /* on the runs in userspace mode, or NULL */
	int shortage; /* the last error that was reported and will be retried, or 0 */

	struct netlink_event missed; /* the subscription's last KHPROF_CMD_GET_MISSED event */
	struct losses losses;
	struct losses told; /* the part of the losses that has been reported */
	uint64_t untold_kept; /* losses in userspace mode, which count as told but are yet to be */
	uint64_t quiet_until_ns;
};

/*
 * Subscribes, and learns of the runs that there are. Those that have ended are skipped unless
 * @with_past. Returns 0, or an error of input/netlink.h after which the follower is disconnected.
 */
int follower_connect(struct follower *follower, bool with_past);
/* Reads some of the events that are waiting. Returns the same as follower_connect(). */
int follower_read_events(struct follower *follower);

/* Learns of the runs in userspace mode, as follower_connect() does of the module's. */
void follower_poll(struct follower *follower, bool with_past);

/* Whether the last dump or poll had @id. */
bool follower_knows(const struct follower *follower, uint64_t id);

/* Reads some ended runs, and those that are due by every_ns. Returns when to call it again. */
uint64_t follower_work(struct follower *follower);
/* Samples the live runs, if @sample, and ends the sink's interval. */
void follower_tick(struct follower *follower, bool sample);

/* Reads every run that has ended by now, however full the spool is. */
void follower_drain(struct follower *follower);
/* Takes a last snapshot of each live run that has lasted every_ns, and frees everything. */
void follower_close(struct follower *follower);

#endif /* DUMP_CMD_WATCH_FOLLOWER_H */
