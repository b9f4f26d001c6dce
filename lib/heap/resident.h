/* SPDX-License-Identifier: MIT */
/* A process's resident memory, as both ends of the channel read it. */
#ifndef KHPROF_HEAP_RESIDENT_H
#define KHPROF_HEAP_RESIDENT_H

#include <stdlib.h>
#include <unistd.h>

#include "channel.h"
#include "files.h"

/* Reads a statm file, and notes the anonymous part. Returns 0 if the process is gone. */
static inline uint64_t heap_measure_resident(struct heap_channel *channel, const char *path)
{
	const uint64_t page = (uint64_t)getpagesize();
	uint64_t resident, shared;
	char text[160], *rest;

	if (khprof_read_text(path, text, sizeof(text)) <= 0 || !strtoull(text, &rest, 10))
		return 0;
	resident = strtoull(rest, &rest, 10);
	shared = strtoull(rest, &rest, 10);
	if (resident > shared)
		khprof_raise(&channel->most_anonymous_bytes, (resident - shared) * page);
	return resident * page;
}

#endif /* KHPROF_HEAP_RESIDENT_H */
