// SPDX-License-Identifier: MIT
/* The page's section on findings. */
#include "findings/findings.h"
#include "formats/html/flame.h"
#include "formats/html/sections.h"

#define FINDINGS_SHOWN 3

static void print_kind_and_place(FILE *out, const struct record *record,
				 const struct finding *finding)
{
	const char *program = finding->program, *thread = finding->thread;

	markup(out, "<h3>%s", finding->kind);
	if (finding->stage || program || thread)
		markup(out, " <small>in</small> <bdi>%s</bdi>",
		       finding->stage ?: place_in_words(NULL, program, thread).text);
	if (finding->stage && (program || thread))
		markup(out, " <small>of <bdi>%s</bdi></small>",
		       place_in_words(NULL, program, thread).text);
	if (finding->state && state_was_set(record, name_index(state_names, finding->state)))
		markup(out, " <small>in state %s</small>", finding->state);
	fputs("</h3>\n", out);
}

static void print_candidates(FILE *out, const struct finding *finding)
{
	if (!finding->candidates.count)
		return;
	fputs("<p><b>Cannot tell apart:</b>", out);
	for (size_t i = 0; i < finding->candidates.count; i++)
		markup(out, "%s <bdi>%s</bdi>", i ? "," : "", finding->candidates.row[i]);
	fputs("</p>\n", out);
}

static void print_finding(FILE *out, const struct record *record, const struct finding *finding)
{
	const uint64_t wall_ns = record->wall_ns;
	const struct split solid = { .share[FILL_SPAN] = 1 };

	fputs("<li><div>", out);
	print_kind_and_place(out, record, finding);
	markup(out, "<p>%s</p>\n", finding->text);
	print_candidates(out, finding);
	if (finding->function)
		markup(out, "<p><b>Function:</b> <bdi>%s</bdi></p>\n", finding->function);
	if (finding->advice)
		markup(out, "<p><b>Try:</b> %s</p>\n", finding->advice);
	link_to_flame(out, record, finding);
	fputs("</div>", out);
	if (or_zero(finding->impact_ns)) {
		markup(out, "<div class=stake><b>%s</b> at stake<span class=meter>",
		       as_duration(finding->impact_ns).text);
		chart_bar(out, &solid,
			  fraction((double)finding->impact_ns, (double)or_zero(wall_ns)));
		markup(out, "</span>%s of the wall time</div>",
		       as_percent(finding->impact_ns, wall_ns).text);
	}
	fputc('\n', out);
}

void draw_findings(FILE *out, const struct record *record)
{
	const size_t count = record->findings.count;

	if (!count) {
		page_note(out, "This record has no findings.");
		return;
	}
	fputs("<ol class=findings>\n", out);
	for (size_t i = 0; i < count; i++) {
		if (i == FINDINGS_SHOWN) {
			fputs("</ol>\n", out);
			fold_begin(out, "%zu more, with less at stake", count - i);
			markup(out, "<ol class=findings start=%zu>\n", i + 1);
		}
		print_finding(out, record, &record->findings.row[i]);
	}
	fputs("</ol>\n", out);
	if (count > FINDINGS_SHOWN)
		fold_end(out);
}
