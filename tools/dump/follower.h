/* SPDX-License-Identifier: MIT */
/*
 * Keeps up with the module's runs for watch, and spools their snapshots. It
 * holds each live run open, so that the module cannot forget it before it has
 * been read, and lets go as soon as it has ended.
 */
#ifndef DUMP_FOLLOWER_H
#define DUMP_FOLLOWER_H

#include "netlink.h"
#include "push/pusher.h"
#include "spool.h"

struct follower {
	/* Set by the caller: */
	struct spool *spool;
	struct pusher *pusher; /* told of each run and of its end; or NULL */
	uint64_t only_id; /* the one run to follow, or 0 */
	uint64_t every_ns; /* how often in its own life a run is sampled, or 0 */
	bool wants_timeline; /* which can have millions of rows, too many for every second */

	struct netlink *subscription; /* NULL while there is no module */
	bool unread; /* call follower_read_events() again without waiting */
	bool only_is_over; /* that one run has ended */
	bool only_is_lost;

	LIST(struct followed) runs;
	uint64_t round; /* of dumps */
	bool behind; /* events were lost, and no dump has made up for it yet */
	uint64_t quiet_until_ns;
};

/*
 * Subscribes, and catches up with the runs that there are. Those that have
 * ended are skipped unless @with_past. This and the next two return 0, or an
 * error of netlink.h after which the follower is disconnected.
 */
int follower_connect(struct follower *follower, bool with_past);
/* Deals with some of the events that are waiting. */
int follower_read_events(struct follower *follower);
/* Compares its runs with the module's, and forgets those that are long gone. */
int follower_resync(struct follower *follower);

/* Whether the module's last dump had @id. */
bool follower_knows(const struct follower *follower, uint64_t id);

/* Samples the live runs, if @sample, and ends the sink's interval. */
void follower_tick(struct follower *follower, bool sample);
/* Samples the runs that are due by every_ns. Returns when the next one is, or NEVER. */
uint64_t follower_sample_due(struct follower *follower);

/* Ends the interval of each run that has had one, and lets go of everything. */
void follower_close(struct follower *follower);

#endif /* DUMP_FOLLOWER_H */
