// SPDX-License-Identifier: GPL-2.0
/* A counter among Performance Co-Pilot's memory-mapped values. Its file is in $PCP_TMP_DIR. */
#include <pcp/pmapi.h>

#include <pcp/mmv_stats.h>

#include "peers.h"

static void *mapping;
static pmAtomValue *value;

static void prepare(void)
{
	const pmUnits units = MMV_UNITS(0, 0, 1, 0, 0, PM_COUNT_ONE);

	if (!mapping) {
		mmv_registry_t *registry = mmv_stats_registry("bench", 1, 0);

		must(registry && mmv_stats_add_metric(registry, "counter", 1, MMV_TYPE_U64,
						      MMV_SEM_COUNTER, units, 0, "", "") >= 0,
		     "define a value");
		mapping = mmv_stats_start(registry);
		must(mapping, "map the values");
	}
	value = mmv_lookup_value_desc(mapping, "counter", NULL);
	must(value, "find the value");
	value->ull = 0;
}

static void loop(uint64_t count)
{
	REPEAT(count, mmv_inc(mapping, value));
}

static uint64_t total(const struct khprof_snapshot *snapshot)
{
	return value->ull;
}

const struct subject peer_mmv = {
	.name = "mmv_inc",
	.prepare = prepare,
	.loop = loop,
	.total = total,
	.loses_races = true,
};
