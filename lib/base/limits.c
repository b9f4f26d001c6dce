// SPDX-License-Identifier: MIT
#include "base/limits.h"

#include "base/compiler.h"
#include "base/text.h"

const uint32_t khprof_own_name_room[KHPROF_KINDS] = {
	[KHPROF_KIND_COUNTER] = KHPROF_OWN_COUNTERS,
	[KHPROF_KIND_GAUGE] = KHPROF_OWN_GAUGES,
	[KHPROF_KIND_DISTRIBUTION] = KHPROF_OWN_DISTRIBUTIONS,
	[KHPROF_KIND_INDEXED] = KHPROF_OWN_INDEXED,
	[KHPROF_KIND_QUEUE] = KHPROF_OWN_QUEUES,
	[KHPROF_KIND_CACHE] = KHPROF_OWN_CACHES,
	[KHPROF_KIND_EVENT] = KHPROF_OWN_EVENTS,
	[KHPROF_KIND_ANNOTATION] = KHPROF_OWN_ANNOTATIONS,
};

#define KHPROF_PREDEFINED_STAGE(...) KHPROF_KIND_STAGE,
#define KHPROF_PREDEFINED_COUNTER(...) KHPROF_KIND_COUNTER,
#define KHPROF_PREDEFINED_GAUGE(...) KHPROF_KIND_GAUGE,
#define KHPROF_PREDEFINED_DISTRIBUTION(...) KHPROF_KIND_DISTRIBUTION,
#define KHPROF_PREDEFINED_INDEXED(...) KHPROF_KIND_INDEXED,
#define KHPROF_PREDEFINED_QUEUE(...) KHPROF_KIND_QUEUE,
#define KHPROF_PREDEFINED_CACHE(...) KHPROF_KIND_CACHE,
#define KHPROF_PREDEFINED_EVENT(...) KHPROF_KIND_EVENT,
#define KHPROF_PREDEFINED_ANNOTATION(...) KHPROF_KIND_ANNOTATION,

static const uint8_t predefined_kinds[] = {
#include "khprof_predefined.h"
};

uint32_t khprof_name_room(int kind)
{
	uint32_t count = khprof_own_name_room[kind];
	size_t i;

	for (i = 0; i < KHPROF_COUNT_OF(predefined_kinds); i++)
		count += predefined_kinds[i] == kind;
	return count;
}

bool khprof_label_keys_fit(const char *list)
{
	size_t count = 0, length;

	while (khprof_next_item(&list, &length)) {
		if (length > KHPROF_NAME_MAX || ++count > KHPROF_MAX_LABEL_KEYS)
			return false;
	}
	return true;
}
