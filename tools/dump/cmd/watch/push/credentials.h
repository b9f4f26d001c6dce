/* SPDX-License-Identifier: MIT */
/*
 * Loads the credentials for Pyroscope, which are one line: "basic USER:PASSWORD" or "bearer TOKEN".
 * No message ever quotes any of that line.
 */
#ifndef DUMP_CMD_WATCH_PUSH_CREDENTIALS_H
#define DUMP_CMD_WATCH_PUSH_CREDENTIALS_H

#include <stdbool.h>

#define CREDENTIALS_VARIABLE "KHPROF_PYROSCOPE_CREDENTIALS"
#define CREDENTIALS_ROOM 8192

enum credentials_kind {
	CREDENTIALS_NONE,
	CREDENTIALS_BASIC,
	CREDENTIALS_BEARER
};

struct credentials {
	enum credentials_kind kind;
	char secret[CREDENTIALS_ROOM]; /* what follows the first word */
};

/*
 * Reads them from @path or, if that is NULL, from the environment, which need not have any.
 * Complains and returns false on failure.
 */
bool credentials_load(struct credentials *credentials, const char *path);
/* Reads @path again, if it is a regular file with valid credentials. @path may be NULL. */
void credentials_renew(struct credentials *credentials, const char *path);
/* Whether printing @text could give the credentials away. */
bool credentials_show_in(const struct credentials *credentials, const char *text);

#endif /* DUMP_CMD_WATCH_PUSH_CREDENTIALS_H */
