// SPDX-License-Identifier: MIT
#include "cmd/record/repeat_auto.h"

#include <string.h>

#include "cmd/record/child.h"
#include "compare/compare.h"
#include "compare/statistics.h"

void repeat_auto_mark(struct record *record)
{
	struct khprof_identity_row *rows = record_alloc(record, record->identity.count + 1,
							sizeof(*rows));
	size_t count = 0;

	for_each_row(identity, record->identity) {
		if (strcmp(identity->key, REPEAT_KEY) != 0)
			rows[count++] = *identity;
	}
	rows[count++] = (struct khprof_identity_row){ REPEAT_KEY, REPEAT_AUTO };
	record->identity.row = rows;
	record->identity.count = count;
	record_sort_maps(record);
}

static bool all_decided(const struct comparison *comparison)
{
	for_each_row(gate, comparison->gates) {
		if (gate->result == GATE_INCONCLUSIVE)
			return false;
	}
	return true;
}

static bool judge(const struct repeat_plan *plan, struct comparison *comparison, size_t repeats,
		  int *status)
{
	if (comparison->verdict == VERDICT_NOT_COMPARABLE) {
		complain("%s", comparison->summary);
		*status = EXIT_NOT_COMPARABLE;
		return true;
	}
	if (!gates_apply(comparison, plan->rules, plan->rule_count)) {
		*status = EXIT_WRAPPER_FAILED;
		return true;
	}
	if (repeats < plan->repeats && !(is_look(repeats) && all_decided(comparison)))
		return false;
	complain("stopped after %zu run%s of each%s", repeats, repeats == 1 ? "" : "s",
		 all_decided(comparison) ? "" : ", the limit of --max-repeats");
	for_each_row(gate, comparison->gates)
		gate_report(gate);
	*status = gates_status(comparison);
	return true;
}

bool repeat_auto_is_done(const struct repeat_plan *plan, size_t repeats, int *status)
{
	struct comparison *comparison;
	bool done = true;

	/* The first pair decides no gate, but shows whether the rest would be in vain. */
	if (repeats > 1 && repeats < plan->repeats && !is_look(repeats))
		return false;
	comparison = comparison_make((char *const *)plan->directories, DEFAULT_MARGIN_PERCENT);
	if (comparison)
		done = judge(plan, comparison, repeats, status);
	else
		*status = EXIT_WRAPPER_FAILED;
	comparison_free(comparison);
	return done;
}
