// SPDX-License-Identifier: MIT
/* The report's section on why the run took as long as it did. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "findings/findings.h"
#include "formats/text/report.h"

/* Only the very shortest tables go with fewer findings than this. */
#define USUAL_FINDINGS 3

size_t findings_shown(size_t most)
{
	return MAX(most / 2, MIN(most - 1, USUAL_FINDINGS));
}

static void write_place(FILE *out, const struct record *record, const struct finding *finding)
{
	const char *program = finding->program, *thread = finding->thread;

	if (finding->stage || program || thread)
		fprintf(out, " in %s", place_in_words(finding->stage, program, thread).text);
	if (!finding->stage)
		return;
	/* Beside a stage, a name helps only if it tells this part of the run from others. */
	if (program && record->programs.count > 1)
		fprintf(out, ", program %s", program);
	if (thread && strcmp(thread, program ?: "") != 0)
		fprintf(out, ", thread %s", thread);
}

/* Such as "lock-bound in parse, state scanning (433 ms, 91% of the run)". The caller frees it. */
static char *heading_of(const struct record *record, const struct finding *finding)
{
	struct clauses stake = { 0 };
	char *text = NULL;
	size_t size = 0;
	FILE *out = allocated(open_memstream(&text, &size));

	fputs(finding->kind, out);
	write_place(out, record, finding);
	if (finding->state && state_was_set(record, name_index(state_names, finding->state)))
		fprintf(out, ", state %s", finding->state);
	if (or_zero(finding->impact_ns)) {
		clause(&stake, "", as_duration(finding->impact_ns), "");
		if (finding->impact_ns <= or_zero(record->wall_ns))
			clause(&stake, "", as_percent(finding->impact_ns, record->wall_ns),
			       " of the run");
		fprintf(out, " (%s)", stake.text);
	}
	if (ferror(out) || fclose(out))
		out_of_memory();
	return text;
}

void report_findings(const struct printer *printer, const struct record *record, size_t most)
{
	const size_t shown = MIN(record->findings.count, findings_shown(most));

	if (shown)
		print_heading(printer, "Findings");
	for (size_t i = 0; i < shown; i++) {
		const struct finding *finding = &record->findings.row[i];
		char *heading = heading_of(record, finding);

		print_item(printer, heading, "%s", finding->text);
		if (finding->advice)
			print_paragraph(printer, ITEM_INDENT, "Try: %s", finding->advice);
		free(heading);
	}
	note_rest(printer, shown, record->findings.count);
}
