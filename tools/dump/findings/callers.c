// SPDX-License-Identifier: MIT
/* Says under which callers a finding's stage held the run up, if it has several. */
#include <stdio.h>

#include "findings/analysis.h"
#include "model/paths.h"

/* The weight of the finding's moments that were in the path @text, or for NULL in any. */
static double sampled_in(const struct analysis *analysis, const struct part *part,
			 enum bottleneck kind, const char *text)
{
	double weight_ns = 0;

	for_each_row(moment, analysis->moments) {
		if (moment->part == part && is_about(kind, moment->need) && moment->sample->path &&
		    same_name(moment->sample->stage, part->name) &&
		    (!text || !strcmp(moment->sample->path, text)))
			weight_ns += moment->weight_ns;
	}
	return weight_ns;
}

void say_callers(FILE *out, struct record *record, const struct analysis *analysis,
		 const struct part *part, enum bottleneck kind, struct finding *finding)
{
	const struct record *source = analysis->record;
	const double sampled_ns = sampled_in(analysis, part, kind, NULL);
	/* The exact times include what the run did not wait for, so the samples are preferred. */
	const bool sampled = !analysis->for_jobs && sampled_ns > amount(finding->impact_ns) / 2;
	const char *longest = NULL;
	double longest_ns = 0, all_ns = 0;
	size_t paths = 0;

	for_each_row(row, source->stage_tree) {
		const char *text;
		double time_ns;

		if (!same_name(stage_of_path(&row->path), part->name) ||
		    paths++ >= KHPROF_MAX_PATHS)
			continue;
		text = path_text(record, &row->path);
		time_ns = sampled ? sampled_in(analysis, part, kind, text) : amount(row->self_ns);
		all_ns += time_ns;
		if (time_ns > longest_ns) {
			longest_ns = time_ns;
			longest = text;
		}
	}
	if (paths < 2 || !longest)
		return;
	if (!sampled) {
		fprintf(out, " Of the stage's %zu paths, %s has %s of its self time.", paths,
			longest, PERCENT(longest_ns, all_ns));
		return;
	}
	fprintf(out, " Of the stage's %zu paths, %s held the run up for about %s of this.", paths,
		longest, PERCENT(longest_ns, sampled_ns));
	if (longest_ns >= ONE_PATH_FROM * sampled_ns)
		finding->path = longest;
}
