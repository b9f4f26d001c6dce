// SPDX-License-Identifier: MIT
/*
 * Keeps the process's names, both predefined and its own. A name has a handle, which lasts as long
 * as the process, and a row in each run.
 */
#include <errno.h>
#include <string.h>

#include "record/thread.h"

/* The stage that takes the spans of those that there is no room for. */
#define OVERFLOW_ID KHPROF_IDS

struct definition {
	const char *text; /* NULL if the id is not in use */
	uint8_t kind;
	uint8_t unit;
};

#define DEFINITION(family, number, text, kind, unit) \
	[KHPROF_FIRST_##family##_ID + (number)] = { text, KHPROF_KIND_##kind, KHPROF_UNIT_##unit },
#define KHPROF_PREDEFINED_STAGE(number, symbol, text, macro_stage) \
	DEFINITION(METRIC, number, text, STAGE, NANOSECONDS)
#define KHPROF_PREDEFINED_COUNTER(number, symbol, text, unit) \
	DEFINITION(METRIC, number, text, COUNTER, unit)
#define KHPROF_PREDEFINED_GAUGE(number, symbol, text, unit) \
	DEFINITION(METRIC, number, text, GAUGE, unit)
#define KHPROF_PREDEFINED_DISTRIBUTION(number, symbol, text, unit) \
	DEFINITION(METRIC, number, text, DISTRIBUTION, unit)
#define KHPROF_PREDEFINED_INDEXED(number, symbol, text, unit) \
	DEFINITION(INDEXED, number, text, INDEXED, unit)
#define KHPROF_PREDEFINED_QUEUE(number, symbol, text) DEFINITION(QUEUE, number, text, QUEUE, COUNT)
#define KHPROF_PREDEFINED_CACHE(number, symbol, text) DEFINITION(CACHE, number, text, CACHE, COUNT)
#define KHPROF_PREDEFINED_EVENT(number, symbol, text) DEFINITION(EVENT, number, text, EVENT, COUNT)
#define KHPROF_PREDEFINED_ANNOTATION(number, symbol, text) \
	DEFINITION(ANNOTATION, number, text, ANNOTATION, COUNT)

/* The lock covers all of these variables. */
static struct definition definitions[KHPROF_IDS] = {
#include "khprof_predefined.h"
};
static char own_texts[KHPROF_IDS - KHPROF_FIRST_OWN_ID][KHPROF_NAME_MAX + 1];
static uint32_t next_id = KHPROF_FIRST_OWN_ID;
static char stage_texts[KHPROF_STAGE_IDS - KHPROF_IDS][KHPROF_NAME_MAX + 1];
static uint32_t next_stage_id = OVERFLOW_ID + 1;
static bool stages_ran_out;
static uint64_t refused_since_last_run;

static uint32_t count_own(int kind)
{
	uint32_t count = 0, id;

	for (id = KHPROF_FIRST_OWN_ID; id < next_id; id++)
		count += definitions[id].kind == kind;
	return count;
}

/* Gives a name its row in @run. The name is known not to be in its kind's first @passed rows. */
static void bind_one(struct khprof_run *run, uint32_t id, uint32_t passed)
{
	const struct definition *name = &definitions[id];
	const int row = khprof_name_claim(&run->region, KHPROF_TABLE_NAMES + name->kind,
					  khprof_first_row(name->kind) + passed, name->text,
					  name->unit,
					  id < KHPROF_FIRST_OWN_ID ? KHPROF_NAME_PREDEFINED : 0);

	if (row < 0) {
		khprof_count_drop(&run->region, KHPROF_DROP_NAMES);
		return;
	}
	khprof_store(&run->local->row[name->kind][id], (uint16_t)row);
	if (name->kind == KHPROF_KIND_COUNTER)
		khprof_inline_publish(run, id, (uint32_t)row);
}

/* NULL if @id is no stage's. */
KHPROF_INLINE const char *stage_text(uint32_t id)
{
	if (id < KHPROF_IDS)
		return definitions[id].kind == KHPROF_KIND_STAGE ? definitions[id].text : NULL;
	if (id >= khprof_acquire(&next_stage_id))
		return NULL;
	return id == OVERFLOW_ID ? KHPROF_OVERFLOW_STAGE : stage_texts[id - KHPROF_IDS];
}

KHPROF_RECORDING uint32_t khprof_bind_stage(const struct khprof_run *run, uint32_t id,
					    uint32_t passed)
{
	const char *text = stage_text(id);
	const int row = text ? khprof_name_claim(&run->region,
						 KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE,
						 khprof_first_row(KHPROF_KIND_STAGE) + passed, text,
						 KHPROF_UNIT_NANOSECONDS,
						 id < KHPROF_IDS ? KHPROF_NAME_PREDEFINED : 0) :
			       0;
	const uint32_t home = row < 0 ? khprof_load(&run->local->home[OVERFLOW_ID]) : (uint32_t)row;

	if (home)
		khprof_store(&run->local->home[id], (uint16_t)home);
	return home;
}

/* A refused handle does not say why it was, so any counts as overflow once room has run out. */
KHPROF_RECORDING uint32_t khprof_home_of_refused(const struct khprof_run *run)
{
	khprof_count_drop(&run->region, KHPROF_DROP_NAMELESS);
	return khprof_load(&stages_ran_out) ? khprof_load(&run->local->home[OVERFLOW_ID]) : 0;
}

/* Predefined stages get their homes at their first spans, since few programs have any. */
void khprof_names_bind(struct khprof_run *run)
{
	uint32_t bound[KHPROF_KINDS] = { 0 };
	uint32_t id;

	for (id = 0; id < next_id; id++) {
		/* A new run has only the creator's names, in this order. */
		if (definitions[id].text && definitions[id].kind != KHPROF_KIND_STAGE)
			bind_one(run, id, run->local->creator ? bound[definitions[id].kind]++ : 0);
	}
	for (id = OVERFLOW_ID; id < next_stage_id; id++)
		khprof_bind_stage(run, id, run->local->creator ? id - OVERFLOW_ID : 0);
	khprof_fetch_add(&khprof_control(&run->region)->drop[KHPROF_DROP_NAMES],
			 refused_since_last_run);
	refused_since_last_run = 0;
}

/* Counters, gauges and distributions share one name space. */
static int name_space(int kind)
{
	return kind < KHPROF_KIND_STAGE ? KHPROF_KIND_COUNTER : kind;
}

static int find_or_add_stage(const char *text)
{
	uint32_t id;

	for (id = 0; id < next_stage_id; id++) {
		if (stage_text(id) && !strcmp(stage_text(id), text))
			return (int)id;
	}
	if (id == KHPROF_STAGE_IDS) {
		khprof_store(&stages_ran_out, true);
		return -ENOSPC;
	}
	memcpy(stage_texts[id - KHPROF_IDS], text, strlen(text) + 1);
	khprof_release(&next_stage_id, id + 1);
	return (int)id;
}

/* Returns the id, or a negative errno. */
static int find_or_add(const char *text, int kind, unsigned int unit)
{
	uint32_t id;

	if (!text || !*text || unit > KHPROF_UNIT_MILLISECONDS)
		return -EINVAL;
	if (strnlen(text, KHPROF_NAME_MAX + 1) > KHPROF_NAME_MAX)
		return -ENAMETOOLONG;
	if (kind == KHPROF_KIND_STAGE)
		return find_or_add_stage(text);
	for (id = 0; id < next_id; id++) {
		const struct definition *name = &definitions[id];

		if (name->text && name_space(name->kind) == name_space(kind) &&
		    !strcmp(name->text, text))
			return name->kind == kind && name->unit == unit ? (int)id : -EEXIST;
	}
	if (count_own(kind) >= khprof_own_name_room[kind])
		return -ENOSPC;
	memcpy(own_texts[id - KHPROF_FIRST_OWN_ID], text, strlen(text) + 1);
	definitions[id] = (struct definition){ own_texts[id - KHPROF_FIRST_OWN_ID], (uint8_t)kind,
					       (uint8_t)unit };
	/* This comes last, so that a child forked meanwhile sees all of the entry or none. */
	khprof_release(&next_id, id + 1);
	return (int)id;
}

static uint32_t define(const char *text, int kind, unsigned int unit)
{
	struct khprof_lock lock;
	struct khprof_run *run;
	int id;

	khprof_lock(&lock);
	run = khprof_current_run();
	id = find_or_add(text, kind, unit);
	if (id >= 0 && run && kind == KHPROF_KIND_STAGE)
		khprof_bind_stage(run, (uint32_t)id, 0);
	else if (id >= 0 && run)
		bind_one(run, (uint32_t)id, 0);
	else if (run)
		khprof_count_drop(&run->region, KHPROF_DROP_NAMES);
	else if (id < 0)
		refused_since_last_run++;
	khprof_unlock(&lock);
	if (id >= 0)
		return (uint32_t)id;
	errno = -id;
	return 0;
}

khprof_stage_t khprof_stage_define(const char *name)
{
	KHPROF_FORWARD(stage_define, name);
	return (khprof_stage_t){ define(name, KHPROF_KIND_STAGE, KHPROF_UNIT_NANOSECONDS) };
}

/* A refused name gets an id that has no row, so that its site does not ask again at each span. */
KHPROF_RECORDING khprof_stage_t khprof_call_site_define(khprof_stage_t *site, const char *name)
{
	const int saved_errno = errno;
	const khprof_stage_t stage = { khprof_stage_define(name).id ?: KHPROF_STAGE_IDS };

	khprof_release(&site->id, stage.id);
	errno = saved_errno;
	return stage;
}

khprof_counter_t khprof_counter_define(const char *name, enum khprof_unit unit)
{
	KHPROF_FORWARD(counter_define, name, unit);
	return (khprof_counter_t){ define(name, KHPROF_KIND_COUNTER, unit) };
}

khprof_gauge_t khprof_gauge_define(const char *name, enum khprof_unit unit)
{
	KHPROF_FORWARD(gauge_define, name, unit);
	return (khprof_gauge_t){ define(name, KHPROF_KIND_GAUGE, unit) };
}

khprof_distribution_t khprof_distribution_define(const char *name, enum khprof_unit unit)
{
	KHPROF_FORWARD(distribution_define, name, unit);
	return (khprof_distribution_t){ define(name, KHPROF_KIND_DISTRIBUTION, unit) };
}

khprof_indexed_t khprof_indexed_define(const char *name, enum khprof_unit unit)
{
	KHPROF_FORWARD(indexed_define, name, unit);
	return (khprof_indexed_t){ define(name, KHPROF_KIND_INDEXED, unit) };
}

khprof_queue_t khprof_queue_define(const char *name)
{
	KHPROF_FORWARD(queue_define, name);
	return (khprof_queue_t){ define(name, KHPROF_KIND_QUEUE, KHPROF_UNIT_COUNT) };
}

khprof_cache_t khprof_cache_define(const char *name)
{
	KHPROF_FORWARD(cache_define, name);
	return (khprof_cache_t){ define(name, KHPROF_KIND_CACHE, KHPROF_UNIT_COUNT) };
}

khprof_event_t khprof_event_define(const char *name)
{
	KHPROF_FORWARD(event_define, name);
	return (khprof_event_t){ define(name, KHPROF_KIND_EVENT, KHPROF_UNIT_COUNT) };
}

khprof_annotation_t khprof_annotation_define(const char *name)
{
	KHPROF_FORWARD(annotation_define, name);
	return (khprof_annotation_t){ define(name, KHPROF_KIND_ANNOTATION, KHPROF_UNIT_COUNT) };
}
