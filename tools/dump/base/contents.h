/* SPDX-License-Identifier: MIT */
/* Reads a whole input file into memory, and unpacks it if it is gzip. */
#ifndef DUMP_BASE_CONTENTS_H
#define DUMP_BASE_CONTENTS_H

#include "base/errors.h"

/* The most that is read, before and after unpacking. */
#define CONTENTS_MAX_MIB 256
#define CONTENTS_MAX_SIZE ((size_t)CONTENTS_MAX_MIB << 20)

struct contents {
	char *data; /* followed by a NUL; the caller frees it, also after a failure */
	size_t size;
	/* Set after a failure if the gzip data ends early. @data then holds what was unpacked. */
	bool cut;
};

/* Fills a zeroed @contents, or returns false and sets @cause. */
bool contents_read(int fd, struct contents *contents, struct cause *cause);

#endif /* DUMP_BASE_CONTENTS_H */
