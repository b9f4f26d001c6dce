// SPDX-License-Identifier: MIT
#include "compare/traits.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "json/json.h"
#include "compare/wording.h"

#define SEVERAL "(several)"
#define NONE "none"
/* The exit code of a run that khprof_finish() ended. Only a code of 0 says the same. */
#define FINISHED "not recorded"

/* A difference in one of these means different work. Having the key on one side only is one. */
static const char *const workload_keys[] = {
	"status",
	"counters.*",
	"identity.workload*",
	"identity.input*",
	"identity.dataset*",
	"identity.source_kind",
	"identity.source.adapters",
	"identity.detector_digest",
	"identity.config_digest",
	"identity.backend_requested",
	"identity.cache_state",
	"identity.daemon_state",
	"identity.scanner_threads",
	"identity.reader_threads",
	NULL,
};

/* Not every format has these, so they count where both sides have them. */
static const char *const optional_workload_keys[] = {
	"exit.*",
	"identity.source.*_digest",
	"identity.config.*",
	"identity.detectors.enabled_detector_digest",
	"identity.caches.*.state",
	NULL,
};

/* These are new in every run. */
static const char *const ignored_keys[] = { "run_id", "outcome.report_digest", NULL };

static const char *const input_counters[] = { "input-bytes", "input-units", NULL };

static bool matches(const char *const *patterns, const char *key)
{
	for (; *patterns; patterns++) {
		if (!fnmatch(*patterns, key, 0))
			return true;
	}
	return false;
}

static bool blocks(const char *key, const char *a, const char *b)
{
	return matches(workload_keys, key) || (a && b && matches(optional_workload_keys, key));
}

static bool is_success(const char *code)
{
	return !strcmp(code, "0") || !strcmp(code, FINISHED);
}

static bool differ(const char *key, const char *a, const char *b)
{
	if (!a || !b)
		return a != b;
	return strcmp(a, b) != 0 && !(!strcmp(key, "exit.code") && is_success(a) && is_success(b));
}

static const char *value_of(json_object *values, const char *key)
{
	return json_object_get_string(json_object_object_get(values, key));
}

static void set(json_object *values, const char *prefix, const char *name, const char *value)
{
	char *key;

	if (asprintf(&key, "%s%s", prefix, name) < 0)
		out_of_memory();
	document_add(values, key, allocated(json_object_new_string(value)));
	free(key);
}

bool by_keyhog(const struct record *record)
{
	for_each_row(gap, record->gaps) {
		if (!strcmp(gap->what, "keyhog"))
			return true;
	}
	return false;
}

static void describe_exit(json_object *values, const struct record *record)
{
	const struct ending *exit = &record->exit;

	if (known(exit->signal))
		set(values, "exit.", "signal", as_id(exit->signal).text);
	if (known(exit->code))
		set(values, "exit.", "code", as_id(exit->code).text);
	else if (known(exit->signal))
		set(values, "exit.", "code", NONE);
	else if (!by_keyhog(record))
		set(values, "exit.", "code", FINISHED);
}

static json_object *describe(const struct record *record)
{
	json_object *values = allocated(json_object_new_object());

	set(values, "", "status", status_names[record->status]);
	set(values, "", "mode", mode_names[record->mode]);
	set(values, "", "detail", detail_names[record->detail]);
	set(values, "", "profiler", by_keyhog(record) ? "keyhog" : "khprof");
	if (!by_keyhog(record))
		set(values, "", "timeline",
		    known(record->timeline.spans.emitted) ? "kept" : "not kept");
	describe_exit(values, record);
	/* "unknown" is how KeyHog's v1 leaves a key out. A counter that was never added to is 0. */
	for_each_row(identity, record->identity) {
		if (name_index(ignored_keys, identity->key) < 0 &&
		    strcmp(identity->value, "unknown") != 0)
			set(values, "identity.", identity->key, identity->value);
	}
	for (const char *const *name = input_counters; *name; name++)
		set(values, "counters.", *name, "0");
	for_each_row(metric, record->metrics) {
		if (name_index(input_counters, metric->name) >= 0)
			set(values, "counters.", metric->name, as_id(metric->value).text);
	}
	return values;
}

/* An object with the keys of both. The caller releases it. */
static json_object *all_keys(json_object *a, json_object *b)
{
	json_object *keys = allocated(json_object_new_object());
	struct json_object_iter entry;

	json_object_object_foreachC(a, entry)
		document_add(keys, entry.key, NULL);
	json_object_object_foreachC(b, entry)
		document_add(keys, entry.key, NULL);
	return keys;
}

void traits_take(struct traits *traits, int side, const struct record *record, const char *file,
		 struct record *memory)
{
	json_object *values = describe(record), *so_far = traits->sides[side].values, *keys;
	struct json_object_iter entry;

	if (!so_far) {
		traits->sides[side].values = values;
		traits->sides[side].first_file = file;
		return;
	}
	keys = all_keys(so_far, values);
	json_object_object_foreachC(keys, entry) {
		const char *first = value_of(so_far, entry.key), *now = value_of(values, entry.key);

		if (!differ(entry.key, first, now))
			continue;
		if (!blocks(entry.key, first, now)) {
			/* A workload's key has to keep its value, for the records to come. */
			if (!matches(optional_workload_keys, entry.key))
				set(so_far, "", entry.key, SEVERAL);
			else if (now)
				set(so_far, "", entry.key, now);
		} else if (!traits->mixture) {
			traits->mixture = record_printf(
				memory,
				"The records of %c are not repeats of one run: %s is %s in %s, but %s in %s.",
				'A' + side, entry.key, first ?: "not set",
				traits->sides[side].first_file, now ?: "not set", file);
		}
	}
	json_object_put(keys);
	json_object_put(values);
}

static bool worth_listing(const char *key, const char *a, const char *b)
{
	if (blocks(key, a, b))
		return differ(key, a, b);
	/* KeyHog's v2 has dozens of dotted keys that its v1 lacks. */
	if (!a || !b)
		return fnmatch("identity.*.*", key, 0) != 0;
	return differ(key, a, b) || !strcmp(a, SEVERAL);
}

static void list_differences(const struct traits *traits, json_object *keys, bool blocking,
			     struct comparison *comparison)
{
	struct record *memory = comparison->memory;
	struct json_object_iter entry;

	json_object_object_foreachC(keys, entry) {
		const char *a = value_of(traits->sides[SIDE_A].values, entry.key);
		const char *b = value_of(traits->sides[SIDE_B].values, entry.key);

		if (blocks(entry.key, a, b) != blocking || !worth_listing(entry.key, a, b))
			continue;
		comparison->differences.row[comparison->differences.count++] = (struct difference){
			record_text(memory, entry.key),
			{ a ? record_text(memory, a) : NULL, b ? record_text(memory, b) : NULL },
			blocking,
		};
	}
}

void traits_compare(const struct traits *traits, struct comparison *comparison)
{
	json_object *keys = all_keys(traits->sides[SIDE_A].values, traits->sides[SIDE_B].values);

	comparison->differences.row = record_alloc(
		comparison->memory, json_object_object_length(keys), sizeof(struct difference));
	list_differences(traits, keys, true, comparison);
	list_differences(traits, keys, false, comparison);
	json_object_put(keys);
}

bool traits_shared(const struct traits *traits, const char *key, const char *value)
{
	return !differ(key, value_of(traits->sides[SIDE_A].values, key), value) &&
	       !differ(key, value_of(traits->sides[SIDE_B].values, key), value);
}

void traits_free(struct traits *traits)
{
	for (int side = 0; side < SIDES; side++)
		json_object_put(traits->sides[side].values);
}
