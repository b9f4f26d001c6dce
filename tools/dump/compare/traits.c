// SPDX-License-Identifier: MIT
#include "compare/traits.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"

#define SEVERAL "(several)"
#define NONE "none"
/*
 * Stands for the exit code of a run that khprof_finish() ended. It counts as equal to a code of 0.
 */
#define FINISHED "not recorded"

/*
 * A difference in one of these keys means different work, and so does having it on one side only.
 */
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

/* Not every format has these keys, so they are compared only if both sides have them. */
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

static struct trait_values *values_new(void)
{
	struct trait_values *values = allocated(calloc(1, sizeof(*values)));

	values->keys = string_pool_new();
	return values;
}

/* Accepts NULL. */
static void values_free(struct trait_values *values)
{
	if (!values)
		return;
	for_each_row(text, values->texts)
		free(*text);
	free(values->texts.row);
	string_pool_free(values->keys);
	free(values);
}

/* NULL if the key is not set. */
static const char *value_of(const struct trait_values *values, const char *key)
{
	const size_t index = string_pool_find(values->keys, key);

	return index == NOT_IN_POOL ? NULL : values->texts.row[index];
}

static void set(struct trait_values *values, const char *prefix, const char *name,
		const char *value)
{
	size_t index;
	char *key;

	if (asprintf(&key, "%s%s", prefix, name) < 0)
		out_of_memory();
	index = string_pool_index(values->keys, key);
	if (index < values->texts.count)
		free(values->texts.row[index]);
	else
		APPEND(values->texts, NULL);
	values->texts.row[index] = allocated(strdup(value));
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

static void describe_exit(struct trait_values *values, const struct record *record)
{
	const struct khprof_ending *exit = &record->exit;

	if (known(exit->signal))
		set(values, "exit.", "signal", as_id(exit->signal).text);
	if (known(exit->code))
		set(values, "exit.", "code", as_id(exit->code).text);
	else if (known(exit->signal))
		set(values, "exit.", "code", NONE);
	else if (!by_keyhog(record))
		set(values, "exit.", "code", FINISHED);
}

static struct trait_values *describe(const struct record *record)
{
	struct trait_values *values = values_new();

	set(values, "", "status", status_names[record->status]);
	set(values, "", "mode", mode_names[record->mode]);
	if (record->source)
		set(values, "", "source", record->source);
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

/* The keys of @a, and then those that only @b has. The caller frees the result. */
static struct string_pool *all_keys(const struct trait_values *a, const struct trait_values *b)
{
	struct string_pool *keys = string_pool_new();

	for (size_t i = 0; i < a->keys->count; i++)
		string_pool_add(keys, a->keys->strings[i]);
	for (size_t i = 0; i < b->keys->count; i++)
		string_pool_add(keys, b->keys->strings[i]);
	return keys;
}

void traits_take(struct traits *traits, int side, const struct record *record, const char *file,
		 struct record *memory)
{
	struct trait_values *values = describe(record), *so_far = traits->sides[side].values;
	struct string_pool *keys;

	if (!so_far) {
		traits->sides[side].values = values;
		traits->sides[side].first_file = file;
		return;
	}
	keys = all_keys(so_far, values);
	for (size_t i = 0; i < keys->count; i++) {
		const char *key = keys->strings[i];
		const char *first = value_of(so_far, key), *now = value_of(values, key);

		if (!differ(key, first, now))
			continue;
		if (!blocks(key, first, now)) {
			/*
			 * A key of the workload keeps a real value, for later records to be
			 * compared with.
			 */
			if (!matches(optional_workload_keys, key))
				set(so_far, "", key, SEVERAL);
			else if (now)
				set(so_far, "", key, now);
		} else if (!traits->mixture) {
			traits->mixture = record_printf(
				memory,
				"The records of %c are not repeats of one run: %s is %s in %s, but %s in %s.",
				'A' + side, key, first ?: "not set", traits->sides[side].first_file,
				now ?: "not set", file);
		}
	}
	string_pool_free(keys);
	values_free(values);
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

/*
 * keyhog-profile always describes the workload and the exit, and a program that has moved to khprof
 * may not. Between the two, what one side does not say is unknown, and not different.
 */
static bool is_unchecked(const struct traits *traits, const char *key, const char *a, const char *b)
{
	if (traits_shared(traits, "profiler", "khprof") ||
	    traits_shared(traits, "profiler", "keyhog"))
		return false;
	return !a || !b ||
	       (!strcmp(key, "exit.code") && (!strcmp(a, FINISHED) || !strcmp(b, FINISHED)));
}

static void list_differences(const struct traits *traits, const struct string_pool *keys,
			     bool blocking, struct comparison *comparison)
{
	struct record *memory = comparison->memory;

	for (size_t i = 0; i < keys->count; i++) {
		const char *key = keys->strings[i];
		const char *a = value_of(traits->sides[SIDE_A].values, key);
		const char *b = value_of(traits->sides[SIDE_B].values, key);

		if ((blocks(key, a, b) && !is_unchecked(traits, key, a, b)) != blocking ||
		    !worth_listing(key, a, b))
			continue;
		comparison->differences.row[comparison->differences.count++] = (struct difference){
			record_text(memory, key),
			{ a ? record_text(memory, a) : NULL, b ? record_text(memory, b) : NULL },
			blocking,
		};
	}
}

void traits_compare(const struct traits *traits, struct comparison *comparison)
{
	struct string_pool *keys = all_keys(traits->sides[SIDE_A].values,
					    traits->sides[SIDE_B].values);

	comparison->differences.row = record_alloc(comparison->memory, keys->count,
						   sizeof(struct difference));
	list_differences(traits, keys, true, comparison);
	list_differences(traits, keys, false, comparison);
	string_pool_free(keys);
}

bool traits_shared(const struct traits *traits, const char *key, const char *value)
{
	return !differ(key, value_of(traits->sides[SIDE_A].values, key), value) &&
	       !differ(key, value_of(traits->sides[SIDE_B].values, key), value);
}

void traits_free(struct traits *traits)
{
	for (int side = 0; side < SIDES; side++)
		values_free(traits->sides[side].values);
}
