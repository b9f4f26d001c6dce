/* SPDX-License-Identifier: MIT */
/* Decodes what the module knows of waits: their table, and the samples, ticks and switches. */
#ifndef KHPROF_DECODE_WAITS_H
#define KHPROF_DECODE_WAITS_H

#include "decode/decode.h"

static inline void *khprof_buffer_rows(const struct khprof_buffer *buffer)
{
	return (void *)(uintptr_t)buffer->address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Call this once @report's tasks have been appended to the snapshot, in their order. */
void khprof_decode_waits(struct khprof_decoder *decoder, const struct khprof_report *report);

#endif /* KHPROF_DECODE_WAITS_H */
