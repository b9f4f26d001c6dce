// SPDX-License-Identifier: GPL-2.0
/* The reports as Markdown, as GitHub's own renderer reads them. */
#include "builds.h"

#define RENDER \
	" >out.md && cmark-gfm --unsafe -e table -e autolink -e strikethrough -e tasklist -e footnotes out.md"
#define TAME "tame-name"
#define SHOW "khprof-dump show --format markdown "
#define COMPARE "khprof-dump compare --format markdown "

/* Each name, and how it must read once it is rendered. */
static const char *const hostile[][2] = {
	{ "a|b \\| c\\" },
	{ "`tick` ``two" },
	{ "<img src=x onerror=y> <!-- &amp; &#35;" },
	{ "[link](x) ![i](y) [^1] [x] ]" },
	{ "*a* __b__ ~~c~~ **" },
	{ "@octocat @a|@b `@c` a@example.com" },
	{ "#123 o/r#4 GH-5 #" },
	{ "https://example.com www.example.com <ftp://x>" },
	{ ":smile: $x$ $$" },
	{ "- item" },
	{ "12. item" },
	{ "> quote" },
	{ "+++" },
	{ "---" },
	{ "a\n\n# b\r", "a\\x0a\\x0a# b\\x0d" },
	{ "\xe2\x80\xaexy\xe2\x80\xac", "\\u202exy\\u202c" },
};

/* Takes the tags out of @html. With @skip_code, what is in a code span goes too. */
static char *text_in(const char *html, bool skip_code)
{
	static const char *const entities[] = { "<&lt;", ">&gt;", "&&amp;", "\"&quot;" };
	char *text = calloc(1, strlen(html) + 1), *end = text;

	for (const char *at = html; *at; at++) {
		if (skip_code && !strncmp(at, "<code>", strlen("<code>")))
			at = strstr(at, "</code>");
		if (*at == '<') {
			at = strchr(at, '>');
			continue;
		}
		*end++ = *at;
		for (size_t i = 0; i < ARRAY_SIZE(entities); i++) {
			const char *entity = entities[i] + 1;

			if (!strncmp(at, entity, strlen(entity))) {
				end[-1] = *entities[i];
				at += strlen(entity) - 1;
				break;
			}
		}
	}
	return text;
}

/* The tags of @html in order, without those of code spans. */
static char *structure_of(const char *html)
{
	char *tags = calloc(1, strlen(html) + 1), *end = tags;

	for (const char *at = html; (at = strchr(at, '<')); at++) {
		if (strncmp(at + 1 + (at[1] == '/'), "code>", strlen("code>")) != 0)
			end = mempcpy(end, at, strcspn(at, ">") + 1);
	}
	return tags;
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text += strlen(part))
		count++;
	return count;
}

/* A run with @name in its title, in cells, and at both ends of items and paragraphs. */
static void run_named(const char *name, int cpu_ms)
{
	model_begin();
	model->run.row->wall_ns = MS(cpu_ms);
	model->summary.row->exit_code = model->summary.row->exit_signal = KHPROF_UNKNOWN;
	ADD(identity, "program", name);
	ADD(gaps, name, name, KHPROF_UNKNOWN);
	ADD(gaps, "intervals", name, KHPROF_UNKNOWN);
	STAGE(name, .cpu = cpu_ms);
	model_to_json();
}

static const char *shown_with(const char *name)
{
	run_named(name, 1000);
	return output_of(SHOW "--all in.json" RENDER);
}

static const char *compared_with(const char *name)
{
	run_named(name, 1000);
	model->run.row->wall_ns = model->stages.row->self_ns = MS(3000);
	REQUIRE_EQ(0, khprof_save(model, "slower"));
	return output_of(COMPARE "--all saved slower" RENDER);
}

static void require_alike(const char *tame, const char *html, const char *name)
{
	char *expected = structure_of(tame), *structure = structure_of(html);
	char *text = text_in(html, false), *prose = text_in(html, true);

	if (strcmp(expected, structure) != 0 || count_of(tame, TAME) != count_of(text, name))
		FAIL("\"%s\" did not stay text:\n%s", name, html);
	/* GitHub makes links of these after rendering, but not in code. */
	REQUIRE(!strpbrk(prose, "@#$") && !strstr(prose, "GH-5") && !strstr(prose, ":smile:"));
	REQUIRE(is_inert(html));
	free(expected);
	free(structure);
	free(text);
	free(prose);
}

TEST(hostile_names_stay_text)
{
	const char *(*const reports[])(const char *name) = { shown_with, compared_with };

	for (size_t report = 0; report < ARRAY_SIZE(reports); report++) {
		const char *tame = reports[report](TAME);

		ASSERT_LE(3, count_of(tame, TAME));
		for (size_t i = 0; i < ARRAY_SIZE(hostile); i++)
			require_alike(tame, reports[report](hostile[i][0]),
				      hostile[i][1] ?: hostile[i][0]);
	}
}

TEST(report_has_real_headings_lists_and_tables)
{
	const char *html = shown_with("parse");

	EXPECT_HAS(html, "<h2>parse: completed</h2>");
	EXPECT_HAS(html, "<h3>Findings</h3>\n<ul>\n<li>\n<p><strong>");
	EXPECT_HAS(html, "<td align=\"left\">wall time</td>\n<td align=\"right\">1.00 s</td>");
	EXPECT_HAS(html, "<h3>Time by stage, summed over threads</h3>\n<table>");
	EXPECT_LACKS(html, "##");
}

TEST(both_reports_are_short_unless_given_all)
{
	sample_begin();
	EXPECT_LACKS(output_of(SHOW "in.json"), "Counters");
	EXPECT_HAS(output_of(SHOW "--all in.json"), "\n### Counters\n");
	EXPECT_HAS(output_of(COMPARE "in.json in.json"), "\n## B against A: same\n");
	EXPECT_LACKS(output_of(COMPARE "in.json in.json"), "how the time was spent");
	EXPECT_HAS(output_of(COMPARE "--all in.json in.json"),
		   "### Change in how the time was spent");
}

TEST(record_writes_markdown_to_standard_output)
{
	EXPECT_HAS(output_of("khprof-dump record --format markdown staged work"),
		   "\n## staged: completed");
}

TEST_HARNESS_MAIN
