/* SPDX-License-Identifier: MIT */
/* Pyroscope's POST /ingest, and what its answers mean. For one thread at a time. */
#ifndef DUMP_CMD_WATCH_PUSH_SERVER_H
#define DUMP_CMD_WATCH_PUSH_SERVER_H

#include "cmd/cli.h"
#include "cmd/watch/push/options.h"

struct upload {
	char *name; /* from series_name() */
	uint64_t from_ns; /* since 1970, like the next */
	uint64_t until_ns;
	char *pprof;
	size_t size;
	unsigned int splits; /* how often it has been halved */
};

enum outcome {
	UPLOAD_TAKEN,
	UPLOAD_FAILED, /* for now */
	UPLOAD_REFUSED /* for good */
};

struct answer {
	enum outcome outcome;
	bool size_matters; /* a smaller profile may be taken */
	long status; /* of HTTP, or 0 without an answer */
	uint64_t retry_after_ns; /* or 0 */
	struct cause cause; /* unless it was taken */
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
