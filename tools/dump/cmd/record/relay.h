/* SPDX-License-Identifier: MIT */
/*
 * The relay passes the wrapper's signals on to its command, except those that were sent to the
 * whole process group, which the command has had already.
 */
#ifndef DUMP_CMD_RECORD_RELAY_H
#define DUMP_CMD_RECORD_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct relay {
	const sigset_t *signals;
	pid_t command;
	pid_t witness;
	int channel; /* a socket to the witness, a helper process (see relay.c) */
};

/* The caller keeps @signals blocked. Complains and returns false on failure. */
bool relay_start(struct relay *relay, const sigset_t *signals, pid_t command);
/* Takes all the signals that are pending, and adds them to @received. SIGCHLD is not passed on. */
void relay_pass_on(const struct relay *relay, sigset_t *received);
void relay_stop(struct relay *relay);

#endif /* DUMP_CMD_RECORD_RELAY_H */
