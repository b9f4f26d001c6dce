// SPDX-License-Identifier: MIT
#include "keyhog/vocabulary.h"

#include <string.h>

#include "lib/snapshot/readings.h"

const char *const keyhog_stages[] = {
#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_metrics[] = {
#define KHPROF_PREDEFINED_STAGE(number, symbol, name, macro_stage) name,
#define KHPROF_PREDEFINED_WALL_TIME(number, name) name,
#define KHPROF_PREDEFINED_COUNTER(number, symbol, name, unit) name,
#define KHPROF_PREDEFINED_GAUGE(number, symbol, name, unit) name,
#define KHPROF_PREDEFINED_DISTRIBUTION(number, symbol, name, unit) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_queues[] = {
#define KHPROF_PREDEFINED_QUEUE(number, symbol, name) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_caches[] = {
#define KHPROF_PREDEFINED_CACHE(number, symbol, name) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_events[] = {
#define KHPROF_PREDEFINED_EVENT(number, symbol, name) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_annotations[] = {
#define KHPROF_PREDEFINED_ANNOTATION(number, symbol, name) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_indexed[] = {
#define KHPROF_PREDEFINED_INDEXED(number, symbol, name, unit) name,
#include "khprof_predefined.h"
	NULL,
};

const char *const keyhog_retries[] = {
#define KHPROF_PREDEFINED_RETRY(number, symbol, name) name,
#include "khprof_predefined.h"
	NULL,
};

#define COLLECTOR_NAME(symbol, name) name,
const char *const keyhog_collectors[] = { KHPROF_COLLECTOR_LIST(COLLECTOR_NAME) NULL };

const char *const keyhog_kinds[] = { "Counter", "Gauge", "Distribution", "Duration", NULL };

static const struct scalar {
	const char *name;
	int kind;
	enum khprof_unit unit;
} scalars[] = {
#define KHPROF_PREDEFINED_COUNTER(number, symbol, name, unit) \
	{ name, KHPROF_KIND_COUNTER, KHPROF_UNIT_##unit },
#define KHPROF_PREDEFINED_GAUGE(number, symbol, name, unit) \
	{ name, KHPROF_KIND_GAUGE, KHPROF_UNIT_##unit },
#define KHPROF_PREDEFINED_INDEXED(number, symbol, name, unit) { name, -1, KHPROF_UNIT_##unit },
#include "khprof_predefined.h"
	{ NULL, -1, KHPROF_UNIT_COUNT },
};

static const struct scalar *scalar_named(const char *name)
{
	const struct scalar *scalar = scalars;

	while (scalar->name && strcmp(scalar->name, name) != 0)
		scalar++;
	return scalar;
}

int keyhog_scalar_kind(const char *metric)
{
	return scalar_named(metric)->kind;
}

enum khprof_unit keyhog_unit(const char *name)
{
	return scalar_named(name)->unit;
}
