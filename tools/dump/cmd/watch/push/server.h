/* SPDX-License-Identifier: MIT */
/*
 * Sends a profile to Pyroscope's POST /ingest, and interprets the answer. For one thread at a time.
 */
#ifndef DUMP_CMD_WATCH_PUSH_SERVER_H
#define DUMP_CMD_WATCH_PUSH_SERVER_H

#include "cmd/cli.h"
#include "cmd/watch/push/options.h"

struct upload {
	char *name; /* from series_name() */
	uint64_t from_ns; /* this and until_ns count from 1970 */
	uint64_t until_ns;
	char *pprof;
	size_t size;
	unsigned int splits; /* how often it has been halved */
};

enum outcome {
	UPLOAD_TAKEN,
	UPLOAD_FAILED, /* but a retry may succeed */
	UPLOAD_REFUSED /* and a retry would not help */
};

struct answer {
	enum outcome outcome;
	bool size_matters; /* a smaller profile may be taken */
	long status; /* the HTTP status, or 0 without an answer */
	uint64_t retry_after_ns; /* or 0 */
	struct cause cause; /* set unless the profile was taken */
};

struct server;

/*
 * Does not connect yet. A post gives up soon after the time in *@deadline_ns,
 * which another thread may store atomically. Complains and returns NULL on failure.
 */
struct server *server_open(const struct push_options *options, const uint64_t *deadline_ns);
void server_post(struct server *server, const struct upload *upload, struct answer *answer);
void server_close(struct server *server);

#endif /* DUMP_CMD_WATCH_PUSH_SERVER_H */
