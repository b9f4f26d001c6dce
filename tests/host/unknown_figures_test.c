// SPDX-License-Identifier: GPL-2.0
/*
 * A module that is older than the tool lacks some of the kernel's figures. Each figure in turn is
 * made null in records captured with the module, and no output may then make anything up.
 */
#include <ctype.h>

#include "base/string_pool.h"
#include "findings/findings.h"
#include "formats/format.h"
#include "json/json.h"

#include "../module/live.h"

/* A count that none of the captured records has. */
#define FILLER 7777

static const char *const captures[] = {
	"cpu-bound.pipeline",	  "cpu-starved.pool",	     "fault-bound.pool",
	"imbalance.fork-join",	  "lock-bound.pipeline",     "quota-throttled.fork-join",
	"serial-phase.fork-join", "sleep-bound.pipeline",    "storage-bound.pool",
	"uninstrumented.pool",	  "syscall-bound.fork-join",
};

static json_object *capture(const char *name)
{
	return record_from(
		"khprof-dump show --format json \"$KHPROF_FIXTURES/findings/%s.khprof.gz\"", name);
}

/* Calls @change for each set of the kernel's figures in @value. */
static void change_figures(json_object *value, const char *key,
			   void (*change)(json_object *figures, const char *key))
{
	struct json_object_iter entry;

	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			change_figures(json_object_array_get_idx(value, i), key, change);
	} else if (json_object_object_get_ex(value, "cancelled_write_bytes", NULL)) {
		change(value, key);
	} else if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, entry)
			change_figures(entry.val, key, change);
	}
}

static void make_null(json_object *figures, const char *key)
{
	json_object_object_add(figures, key, NULL);
}

/* A figure that really is 0 would hide a 0 that stands for null. */
static void make_nonzero(json_object *figures, const char *key)
{
	json_object *figure = json_object_object_get(figures, key);

	if (figure && !json_object_get_uint64(figure))
		json_object_set_uint64(figure, FILLER);
}

/* The record of @document, without the figure @key unless that is NULL. */
static struct record *record_without(json_object *document, const char *key)
{
	json_object *copy = NULL;
	struct record *record;
	struct cause cause;

	REQUIRE_EQ(0, json_object_deep_copy(document, &copy, NULL));
	if (key)
		change_figures(copy, key, make_null);
	record = record_from_json(copy, &cause);
	if (!record)
		FAIL("without %s: %s", key, cause.text);
	json_object_put(copy);
	/* An empty timeline keeps the trace from warning that there is none. */
	record->timeline.spans.emitted = record->timeline.spans.dropped = 0;
	return record;
}

static char *written(const struct record *record, const char *format)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	format_write(out, format_named(format), record, &(struct selection){ .all = true });
	REQUIRE_EQ(0, fclose(out));
	return text;
}

/* Blanks the tags, whose attributes hold the sizes of bars. */
static void blank_tags(char *html)
{
	for (char *tag = html; (tag = strchr(tag, '<'));)
		memset(tag, ' ', strcspn(tag, ">"));
}

/* What a format shows of @record, as far as its numbers must not depend on an unknown figure. */
static char *shown(const struct record *record, const char *format)
{
	char *text = written(record, format);
	json_object *document;

	if (!strcmp(format, "html"))
		blank_tags(text);
	if (strncmp(format, "keyhog", strlen("keyhog")) != 0)
		return text;
	document = json_tokener_parse(text);
	free(text);
	/* Without the kernel's times, a worker is busy or blocked as its spans declare. */
	json_object_object_del(document, "worker_occupancy");
	text = strdup(json_object_to_json_string(document));
	json_object_put(document);
	return text;
}

/* Returns the first number that @text has more often than @allowed has, or "". */
static const char *new_number(const char *text, const char *allowed)
{
	struct string_pool *numbers = string_pool_new();
	int *spare = calloc(strlen(text) + strlen(allowed) + 1, sizeof(*spare));
	const char *found = "";

	for (int step = 1; step >= -1; step -= 2) {
		for (const char *at = step > 0 ? allowed : text; *at && !*found;) {
			char number[32];
			size_t length = strspn(at, "0123456789.");

			if (!isdigit(*at)) {
				at++;
				continue;
			}
			length -= at[length - 1] == '.';
			snprintf(number, sizeof(number), "%.*s", (int)length, at);
			if ((spare[string_pool_index(numbers, number)] += step) < 0)
				found = text_of("%s in \"%.120s\"", number,
						at - text > 60 ? at - 60 : text);
			at += length;
		}
	}
	string_pool_free(numbers);
	free(spare);
	return found;
}

TEST(no_format_shows_a_number_that_the_whole_record_lacks)
{
	static const char *const formats[] = { "text", "html", "trace", "keyhog-v1", "keyhog-v2" };
	static const char *const names[] = { "storage-bound.pool", "lock-bound.pipeline" };
	struct json_object_iter figure;

	for (size_t n = 0; n < ARRAY_SIZE(names); n++) {
		json_object *document = capture(names[n]);

		json_object_object_foreachC(record_at(document, "totals"), figure) {
			struct record *whole, *record;

			change_figures(document, figure.key, make_nonzero);
			whole = record_without(document, NULL);
			record = record_without(document, figure.key);
			for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
				char *before = shown(whole, formats[i]);
				char *after = shown(record, formats[i]);

				EXPECT_STREQ("", new_number(after, before))
				TH_LOG("%s of %s without %s", formats[i], names[n], figure.key);
				free(before);
				free(after);
			}
			record_free(whole);
			record_free(record);
		}
		json_object_put(document);
	}
}

static const struct finding *same_finding(const struct record *record, const struct finding *wanted)
{
	for_each_row(finding, record->findings) {
		if (!strcmp(finding->kind, wanted->kind) &&
		    !strcmp(finding->stage ?: "", wanted->stage ?: ""))
			return finding;
	}
	return NULL;
}

/* Returns how the findings of @record go wrong, measured by those of @whole, or "". */
static const char *wrong_finding(const struct record *record, const struct record *whole)
{
	const struct finding *first = record->findings.row;

	for_each_row(finding, record->findings) {
		const struct finding *truth = same_finding(whole, finding);

		if (!strcmp(finding->kind, "insufficient"))
			continue;
		if (!truth ||
		    (*new_number(finding->text, truth->text) && !strstr(finding->text, "at least")))
			return text_of("%s: %s", finding->kind, finding->text);
	}
	if (strcmp(first->kind, "insufficient") != 0 &&
	    same_finding(whole, first) != whole->findings.row)
		return text_of("%s comes first", first->kind);
	return "";
}

TEST(a_finding_stays_or_says_what_cannot_be_told)
{
	struct json_object_iter figure;

	for (size_t n = 0; n < ARRAY_SIZE(captures); n++) {
		json_object *document = capture(captures[n]);
		struct record *whole = record_without(document, NULL);

		json_object_object_foreachC(record_at(document, "totals"), figure) {
			struct record *record = record_without(document, figure.key);

			record_diagnose(record);
			EXPECT_STREQ("", wrong_finding(record, whole))
			TH_LOG("%s without %s", captures[n], figure.key);
			record_free(record);
		}
		record_free(whole);
		json_object_put(document);
	}
}

static const char *first_kind(const char *name, const char *key)
{
	json_object *document = capture(name);
	struct record *record = record_without(document, key);
	const char *kind;

	record_diagnose(record);
	kind = text_of("%s", record->findings.row->kind);
	record_free(record);
	json_object_put(document);
	return kind;
}

TEST(a_finding_is_withheld_only_if_it_needs_the_figure)
{
	EXPECT_STREQ("insufficient", first_kind("cpu-starved.pool", "runqueue_ns"));
	EXPECT_STREQ("cpu-starved", first_kind("cpu-starved.pool", "involuntary_switches"));
	/* The ticks tell this, and the count only confirms it. */
	EXPECT_STREQ("fault-bound", first_kind("fault-bound.pool", "minor_faults"));
	EXPECT_STREQ("fault-bound", first_kind("fault-bound.pool", "major_faults"));
	EXPECT_STREQ("cpu-bound", first_kind("cpu-bound.pipeline", "minor_faults"));
	EXPECT_STREQ("storage-bound", first_kind("storage-bound.pool", "write_bytes"));
}

static void save(json_object *document, const char *key, const char *path)
{
	struct record *record = record_without(document, key);
	char *text = written(record, "json");

	file_write(path, text, strlen(text));
	free(text);
	record_free(record);
}

/* Compares a.json with b.json. A comparison is no record, so record_from() is not for it. */
static json_object *compared(void)
{
	return json_tokener_parse(output_of("khprof-dump compare --format json a.json b.json"));
}

TEST(a_comparison_calls_the_figure_unmeasured)
{
	json_object *a = capture("cpu-bound.pipeline"), *b = capture("cpu-bound.pipeline"), *whole;
	struct json_object_iter figure;

	enter_scratch_directory();
	json_object_object_add(b, "started_at",
			       json_object_new_string("2036-01-01T00:00:00.000000Z"));
	json_object_set_uint64(record_at(b, "wall_ns"), 10 * record_number(a, "wall_ns"));
	save(a, NULL, "a.json");
	save(b, NULL, "b.json");
	whole = compared();
	ASSERT_STREQ("slower", record_string(whole, "verdict"));
	json_object_object_foreachC(record_at(a, "totals"), figure) {
		json_object *comparison, *change;
		struct command gate;

		save(b, figure.key, "b.json");
		comparison = compared();
		change = record_at(record_at(comparison, "totals"), figure.key);
		EXPECT_STREQ("unmeasured", record_string(change, "direction"));
		EXPECT_TRUE(record_is_null(change, "b") && record_is_null(change, "percent"));
		EXPECT_STREQ(
			"unmeasured",
			record_string(record_at(record_row(comparison, "stages", 0), figure.key),
				      "direction"));
		EXPECT_EQ(0, record_length(comparison, "moved"));
		EXPECT_HAS("slower inconclusive", record_string(comparison, "verdict"));
		json_object_put(comparison);

		EXPECT_LACKS(output_of("khprof-dump compare a.json b.json"), "-100%");
		EXPECT_LACKS(output_of("khprof-dump compare --format html a.json b.json"),
			     ">-100%");
		EXPECT_EQ(2,
			  command_run(&gate, "khprof-dump compare --fail-above %s=5 a.json b.json",
				      figure.key));
		EXPECT_HAS(gate.err, "is null in B");
		command_free(&gate);
	}
}

TEST_HARNESS_MAIN
