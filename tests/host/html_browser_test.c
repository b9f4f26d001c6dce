// SPDX-License-Identifier: GPL-2.0
/* The pages of --format html in Chromium, which is slow to start, so there is one test. */
#include "flame_steps.h"
#include "timeline_steps.h"

/* A hostile name, escaped for JSON and sed. Its tail is long, with nowhere to break the line. */
#define HOSTILE_JSON                                                                       \
	"\\\\\"'><\\/title><\\/svg><img src=x onerror=alert(1)>\\&lt;\\\\u001b\\\\u202e%s" \
	"WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"
#define HOSTILE_TEXT "\"'></title></svg><img src=x onerror=alert(1)>&lt;\\x1b\\u202e%sWWWWW"

#define TAGS                                                                                   \
	" a b bdi body button caption dd details div dl dt figcaption figure footer h1 h2 h3 " \
	"head header html i li link main meta nav ol p path script section small span style "  \
	"summary svg table tbody td th thead title tr u ul "
#define ATTRIBUTES                                                                             \
	" aria-label charset class content d data-does data-fills data-full data-jobs "        \
	"data-label data-pieces data-run data-unit data-window height hidden href http-equiv " \
	"id lang name open preserveAspectRatio rel role scope start style tabindex title "     \
	"type viewBox "
#define FLAME_TAGS TAGS "input label noscript option output select "
#define FLAME_ATTRIBUTES                                                                        \
	ATTRIBUTES                                                                              \
	"aria-describedby aria-pressed autocomplete data-place data-roots data-runs data-step " \
	"data-title data-view "                                                                 \
	"placeholder value "

static const struct {
	const char *name;
	bool flames;
	const struct step *steps;
} stepped_pages[] = {
	{ "flame", true, flame_steps },	     { "differential", true, differential_steps },
	{ "large", true, large_steps },	     { "timeline", false, timeline_steps },
	{ "crowded", false, crowded_steps }, { "programs", true, program_steps },
	{ "build", false, build_steps },
};

/* A page with every fault that the checks look for. Its picture is a file that is not there. */
static const char faulty_page[] =
	"<!DOCTYPE html><p style=\"color:#888;width:900px\">faint</p><p style=\"margin-top:-2.1em\">over</p>"
	"<p style=\"width:nan%\"><img src=missing.png><script>missing()</script>"
	"<ul class=legend><li><i style=\"background:red\"></i>one"
	"<li><i style=\"background:green\"></i>twin</ul><a href=#nowhere>link</a>"
	"<div class=table aria-label=narrow style=\"width:9px;overflow:auto\">column</div>";

static const char *const views[] = { "light", "dark", "phone", "print" };

static void save_as(const char *directory, const char *name, const char *line)
{
	struct command command;

	if (command_run(&command, "%s >'%s/%s.html'", line, directory, name))
		FAIL("\"%s\": %s", line, command.err);
}

static void make_names_hostile(void)
{
	rewrite("s/\"(staged|worker|parse|decode|source-read|rows|row-size|storage-bound|"
		"make|cc1|gzip|tar|pack|deflate|write|cc1 -O2|"
		"It waited.|Read less.)\"/\"" HOSTILE_JSON "\\1\"/g");
}

static void add_stages(int count)
{
	json_object *record = sample_load();

	for (int i = (int)record_length(record, "stages"); i < count; i++) {
		json_object *stage = NULL, *wait = NULL;
		char name[32];

		snprintf(name, sizeof(name), "stage-%d", i);
		REQUIRE_EQ(0, json_object_deep_copy(record_at(record, "stages.0"), &stage, NULL));
		REQUIRE_EQ(0, json_object_deep_copy(record_at(record, "waits.1"), &wait, NULL));
		json_object_object_add(stage, "name", json_object_new_string(name));
		json_object_object_add(wait, "stage", json_object_new_string(name));
		json_object_object_add(wait, "waker_stage", json_object_new_string(name));
		json_object_array_add(record_at(record, "stages"), stage);
		json_object_array_add(record_at(record, "waits"), wait);
	}
	sample_store(record);
}

/*
 * Each repeat gets a year of its own, since compare takes copies for one run. So the runs of two
 * such sides alternate in time.
 */
#define SIX_REPEATS_IN(directory)                                                                         \
	"for n in 1 2 3 4 5 6; do sed -E 's/(\"started_at\": *\")[0-9]{4}/\\1202'$n/ in.json >" directory \
	"/$n.json; done"

static void make_pages(const char *directory)
{
	file_write("faulty.html", faulty_page, strlen(faulty_page));
	save_as(directory, "userspace",
		"khprof-dump show --format html \"$KHPROF_FIXTURES/userspace-v1.json\"");
	save_as(directory, "keyhog",
		"khprof-dump show --format html \"$KHPROF_FIXTURES/keyhog-v2.json\"");

	small_run_begin();
	add_stages(160);
	save_as(directory, "many", SHOW_HTML);

	small_run_begin();
	add_processes(3);
	change("", "wall_ns", "400");
	name_the_places();
	make_names_hostile();
	save_as(directory, "hostile", SHOW_HTML);
	output_of("mkdir a '<b>' && " SIX_REPEATS_IN("a"));
	change("", "wall_ns", "800");
	change("stages.0", "self_ns", "900000000");
	output_of(SIX_REPEATS_IN("'<b>'"));
	save_as(directory, "comparison",
		"khprof-dump compare --format html --fail-above wall_ns=500 a '<b>'");

	make_timeline_record();
	save_as(directory, "timeline", SHOW_HTML);
	make_crowded_record(150000);
	save_as(directory, "crowded", SHOW_HTML);

	make_flame_record();
	save_as(directory, "flame", SHOW_HTML);
	make_program_record();
	save_as(directory, "programs", SHOW_HTML);
	make_build_record(10000);
	save_as(directory, "build", SHOW_HTML);
	make_large_record();
	save_as(directory, "large", SHOW_HTML);
	make_profiled_sides();
	save_as(directory, "differential", "khprof-dump compare --format html old new");
}

static const char *json_at(json_object *from, const char *path)
{
	return json_object_to_json_string_ext(record_at(from, path), JSON_C_TO_STRING_PLAIN);
}

/* The first string at @path that is not one of the words in @allowed, or "". */
static const char *stranger(json_object *page, const char *path, const char *allowed)
{
	for (size_t i = 0; i < record_length(page, path); i++) {
		const char *name = record_string(record_row(page, path, i), "");
		char word[64];

		snprintf(word, sizeof(word), " %s ", name);
		if (!strstr(allowed, word))
			return name;
	}
	return "";
}

static void expect_inert(struct __test_metadata *_metadata, json_object *page, bool flames)
{
	EXPECT_STREQ("[]", json_at(page, "requests"));
	EXPECT_STREQ("[]", json_at(page, "console"));
	EXPECT_STREQ("[]", json_at(page, "dropped_styles"));
	EXPECT_STREQ("[]", json_at(page, "dead_links"));
	EXPECT_HAS(record_string(page, "policy"), "default-src 'none'");
	EXPECT_LACKS(strstr(record_string(page, "policy"), "script-src") ?: "", "unsafe");
	EXPECT_STREQ("", stranger(page, "tags", flames ? FLAME_TAGS : TAGS));
	EXPECT_STREQ("", stranger(page, "attributes", flames ? FLAME_ATTRIBUTES : ATTRIBUTES));
	EXPECT_LACKS(record_string(page, "text"), "\x1b");
	EXPECT_LACKS(record_string(page, "text"), "\xe2\x80\xae");
}

static void expect_readable(struct __test_metadata *_metadata, json_object *page)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		json_object *view = record_at(record_at(page, "views"), views[i]);

		EXPECT_EQ(!strcmp(views[i], "dark"), record_flag(view, "dark"));
		EXPECT_LT(50, record_number(view, "texts"));
		EXPECT_STREQ("[]", json_at(view, "faint"));
		EXPECT_STREQ("[]", json_at(view, "overlaps"));
		EXPECT_STREQ("[]", json_at(view, "alike"));
		EXPECT_FALSE(record_flag(view, "too_wide")) TH_LOG("in %s", views[i]);
	}
	EXPECT_STREQ("[]", json_at(page, "views.phone.cut_off"));
}

static void expect_usable_by_keyboard(struct __test_metadata *_metadata, json_object *page)
{
	size_t summaries = 0;

	EXPECT_STREQ("Skip to the report", record_string(page, "stops.0.text"));
	EXPECT_TRUE(record_flag(page, "after_first_link.in_main"));
	for (size_t i = 0; i < record_length(page, "stops"); i++) {
		json_object *stop = record_row(page, "stops", i);

		EXPECT_EQ(i, record_number(stop, "place"));
		EXPECT_TRUE(record_flag(stop, "ring"));
		EXPECT_TRUE(record_flag(stop, "on_screen"));
		if (!strcmp(record_string(stop, "tag"), "summary")) {
			EXPECT_TRUE(record_flag(stop, "toggled"));
			summaries++;
		}
	}
	EXPECT_LT(0, summaries);
}

static void expect_faults_found(struct __test_metadata *_metadata, json_object *page)
{
	EXPECT_HAS(json_at(page, "requests"), "missing.png");
	EXPECT_HAS(json_at(page, "console"), "missing is not defined");
	EXPECT_HAS(json_at(page, "dropped_styles"), "nan");
	EXPECT_STREQ("img", stranger(page, "tags", TAGS));
	EXPECT_HAS(json_at(page, "views.light.faint"), "faint");
	EXPECT_HAS(json_at(page, "views.light.overlaps"), "over");
	EXPECT_HAS(json_at(page, "views.light.alike"), "twin");
	EXPECT_TRUE(record_flag(page, "views.phone.too_wide"));
	EXPECT_HAS(json_at(page, "views.phone.cut_off"), "narrow");
	EXPECT_HAS(json_at(page, "dead_links"), "nowhere");
}

TEST(pages_are_inert_readable_and_usable_by_keyboard)
{
	static const char *const names[] = { "hostile", "comparison", "many", "userspace",
					     "keyhog" };
	char *directory;
	json_object *pages;

	enter_scratch_directory();
	directory = get_current_dir_name();
	make_pages(directory);
	REQUIRE_EQ(0, chdir(directory));
	for (size_t i = 0; i < ARRAY_SIZE(stepped_pages); i++)
		write_steps(stepped_pages[i].name, stepped_pages[i].steps);
	pages = json_tokener_parse(
		output_of("\"$KHPROF_SOURCE/tests/browser/inspect-pages\" *.html"));
	REQUIRE(pages);

	expect_faults_found(_metadata, record_at(pages, "faulty"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		TH_LOG("%s", names[i]);
		expect_inert(_metadata, record_at(pages, names[i]), false);
		expect_readable(_metadata, record_at(pages, names[i]));
		expect_usable_by_keyboard(_metadata, record_at(pages, names[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(stepped_pages); i++) {
		json_object *page = record_at(pages, stepped_pages[i].name);

		TH_LOG("%s", stepped_pages[i].name);
		expect_inert(_metadata, page, stepped_pages[i].flames);
		expect_readable(_metadata, page);
		expect_usable_by_keyboard(_metadata, page);
		expect_steps(_metadata, page, stepped_pages[i].steps);
	}
	EXPECT_HAS(record_string(pages, "hostile.title"), HOSTILE_TEXT);
	EXPECT_HAS(record_string(pages, "hostile.text"), HOSTILE_TEXT);
	EXPECT_STREQ("Findings", record_string(pages, "hostile.headings.0"));
	EXPECT_HAS(record_string(pages, "comparison.title"), "slower");
	EXPECT_HAS(record_string(pages, "comparison.text"), HOSTILE_TEXT);
	EXPECT_HAS(record_string(pages, "comparison.text"), "B: <b>, 6 runs");
	EXPECT_HAS(record_string(pages, "comparison.text"), "+100");
	EXPECT_HAS(record_string(pages, "many.text"), "stage-159");
	EXPECT_HAS(record_string(pages, "userspace.text"),
		   "Only the module and tracepoints see who woke whom");
	EXPECT_HAS(record_string(pages, "keyhog.text"), "recorded by KeyHog");
}

TEST_HARNESS_MAIN
