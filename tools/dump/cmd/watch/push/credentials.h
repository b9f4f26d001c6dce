/* SPDX-License-Identifier: MIT */
/* One line, "basic USER:PASSWORD" or "bearer TOKEN". No message ever quotes any of it. */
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

/* From @path or, if that is NULL, from the environment, which may have none. Complains. */
bool credentials_load(struct credentials *credentials, const char *path);
/* Takes what @path holds now, if it is a regular file and sound. @path may be NULL. */
void credentials_renew(struct credentials *credentials, const char *path);
/* Whether @text could give them away. */
bool credentials_show_in(const struct credentials *credentials, const char *text);

#endif /* DUMP_CMD_WATCH_PUSH_CREDENTIALS_H */
