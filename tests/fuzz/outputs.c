// SPDX-License-Identifier: GPL-2.0
/* What becomes of an input that a reader accepted. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/contents.h"
#include "compare/compare.h"
#include "formats/format.h"
#include "formats/html/html.h"
#include "formats/prometheus/prometheus.h"
#include "fuzz.h"
#include "input/from_snapshot.h"
#include "input/input.h"
#include "json/json.h"
#include "lib/region/names.h"
#include "lib/snapshot/snapshot.h"

static int memory_file = -1;

const char *file_holding(const void *data, size_t size)
{
	static char path[32];

	if (memory_file < 0) {
		memory_file = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", memory_file);
	}
	REQUIRE_EQ(0, ftruncate(memory_file, 0));
	REQUIRE_EQ(size, pwrite(memory_file, data, size, 0));
	return path;
}

static struct contents written(const char *format, const struct record *record)
{
	struct contents text = { 0 };
	FILE *out = allocated(open_memstream(&text.data, &text.size));

	format_write(out, format_named(format), record, &(struct selection){ .all = true });
	REQUIRE_EQ(0, fclose(out));
	return text;
}

static void require_same_json(const struct contents *expected, const struct record *record)
{
	const struct contents json = written("json", record);
	size_t same = 0;

	while (same < json.size && json.data[same] == expected->data[same])
		same++;
	if (same != json.size || same != expected->size) {
		same -= same < 100 ? same : 100;
		FAIL("\"%.200s\" was read back as \"%.200s\"", expected->data + same,
		     json.data + same);
	}
	free(json.data);
}

static struct record *read_back(const struct contents *text)
{
	struct record *record = input_from_file(file_holding(text->data, text->size));

	REQUIRE(record);
	return record;
}

static void check_report(FILE *nowhere, const struct record *record)
{
	const struct contents text = written("text", record);

	for (size_t i = 0; i < text.size; i++)
		REQUIRE(text.data[i] == '\n' || (unsigned char)text.data[i] >= ' ');
	free(text.data);
	format_write(nowhere, format_named("markdown"), record, &(struct selection){ 0 });
	write_prometheus(nowhere, record);
}

static void check_trace(FILE *nowhere, const struct record *record)
{
	const struct contents text = written("trace", record);
	json_object *document = json_tokener_parse(text.data);

	REQUIRE(document);
	json_object_put(document);
	free(text.data);
}

static void check_views(FILE *nowhere, const struct record *record)
{
	for (int view = 0; view < VIEW_KINDS; view++) {
		if (!view_exists(record, view))
			continue;
		format_named("folded")->write_view(nowhere, record, view);
		format_named("pprof")->write_view(nowhere, record, view);
	}
}

static void check_keyhog(const char *format, const struct record *record)
{
	const struct contents text = written(format, record);

	record_free(read_back(&text));
	free(text.data);
}

static void check_keyhog_v1(FILE *nowhere, const struct record *record)
{
	check_keyhog("keyhog-v1", record);
}

static void check_keyhog_v2(FILE *nowhere, const struct record *record)
{
	check_keyhog("keyhog-v2", record);
}

static void check_comparison(FILE *nowhere, const struct record *record)
{
	const struct contents json = written("json", record);
	char *path = allocated(strdup(file_holding(json.data, json.size)));
	struct comparison *comparison = comparison_make((char *const[]){ path, path },
							DEFAULT_MARGIN_PERCENT);

	REQUIRE(comparison);
	write_comparison_text(nowhere, comparison);
	write_comparison_short_markdown(nowhere, comparison);
	write_comparison_json(nowhere, comparison);
	write_comparison_html(nowhere, comparison);
	comparison_free(comparison);
	free(path);
	free(json.data);
}

/* Checking every format would be ten times as slow, so the input's contents choose one. */
void check_record(const struct record *record)
{
	static void (*const checks[])(FILE *, const struct record *) = {
		check_report,	 check_trace,	  check_views,	    write_html,
		check_keyhog_v1, check_keyhog_v2, check_comparison,
	};
	const struct contents json = written("json", record);
	struct record *again = read_back(&json);
	FILE *nowhere = allocated(fopen("/dev/null", "we"));

	require_same_json(&json, again);
	record_free(again);
	checks[khprof_hash(json.data, json.size) % ARRAY_SIZE(checks)](nowhere, record);
	REQUIRE_EQ(0, fclose(nowhere));
	free(json.data);
}

static struct contents saved(const struct khprof_snapshot *snapshot)
{
	struct contents file = { 0 };
	struct cause cause;

	REQUIRE_EQ(0, khprof_save(snapshot, file_holding("", 0)));
	REQUIRE_EQ(0, lseek(memory_file, 0, SEEK_SET));
	REQUIRE(contents_read(memory_file, &file, &cause));
	return file;
}

static void check_saving(const struct khprof_snapshot *snapshot)
{
	const struct contents first = saved(snapshot);
	struct khprof_snapshot *loaded;
	struct contents second;
	const char *cause;

	REQUIRE_EQ(0, khprof_snapshot_parse(first.data, first.size, &loaded, &cause));
	second = saved(loaded);
	REQUIRE(first.size == second.size && !memcmp(first.data, second.data, first.size));
	khprof_snapshot_free(loaded);
	free(first.data);
	free(second.data);
}

void check_snapshot(const struct khprof_snapshot *snapshot)
{
	struct record *record = record_from_snapshot(snapshot);
	struct khprof_snapshot *difference;

	check_saving(snapshot);
	if (!khprof_snapshot_subtract(snapshot, snapshot, &difference)) {
		check_saving(difference);
		khprof_snapshot_free(difference);
	}
	check_record(record);
	record_free(record);
}
