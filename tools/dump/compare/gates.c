// SPDX-License-Identifier: MIT
/* Parses the rules of --fail-above, and decides whether a comparison passes each of these gates. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/compare.h"
#include "compare/wording.h"

struct rule {
	char *stage; /* or NULL for the whole run; the caller frees it */
	enum measure measure;
	double limit_percent;
};

double parse_percent(const char *text)
{
	char *end;
	const double percent = strtod(text, &end);

	if (end == text || end != text + strspn(text, "+-0123456789.") || !isfinite(percent) ||
	    (*end && strcmp(end, "%") != 0))
		return NAN;
	return percent;
}

static enum measure measure_named(const char *name, size_t length, const char *rule)
{
	char list[MEASURES * 32] = "";

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const char *key = measures[measure].key;

		if (strlen(key) == length && !strncmp(key, name, length))
			return measure;
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s",
			 measure ? ", " : "", key);
	}
	usage_error("--fail-above %s: unknown field '%.*s'; use one of %s", rule, (int)length, name,
		    list);
}

/* Parses from the right, since a stage's name may hold ':' and '='. */
static struct rule parse_rule(const char *text)
{
	const char *equals = strrchr(text, '='), *colon, *field;
	struct rule rule = { 0 };

	if (!equals)
		usage_error("--fail-above takes [STAGE:]FIELD=PERCENT, not '%s'", text);
	colon = memrchr(text, ':', equals - text);
	field = colon ? colon + 1 : text;
	rule.measure = measure_named(field, equals - field, text);
	rule.limit_percent = parse_percent(equals + 1);
	if (!(rule.limit_percent > -100))
		usage_error("--fail-above %s: the limit must be a percentage above -100, not '%s'",
			    text, equals + 1);
	if (colon && rule.measure < MEASURE_CALLS)
		usage_error(
			"--fail-above %s: only the whole run has %s; a stage's time is self_ns or total_ns",
			text, measures[rule.measure].key);
	if (!colon && rule.measure >= MEASURE_CALLS && rule.measure <= MEASURE_SELF_NS)
		usage_error("--fail-above %s: only a stage has %s; the whole run's time is wall_ns",
			    text, measures[rule.measure].key);
	if (colon)
		rule.stage = allocated(strndup(text, colon - text));
	return rule;
}

void gate_check_rule(const char *rule)
{
	free(parse_rule(rule).stage);
}

static const struct part *find_part(const struct comparison *comparison, const char *name)
{
	if (!name)
		return &comparison->totals;
	for_each_row(stage, comparison->stages) {
		if (comparison->kind == PART_STAGE && !strcmp(stage->name, name))
			return stage;
	}
	for_each_row(path, comparison->paths) {
		if (!strcmp(path->name, name))
			return path;
	}
	return !strcmp(name, "outside") || !strcmp(name, "(outside)") ? &comparison->outside : NULL;
}

static void complain_of_null(const char *rule, const struct gate *gate)
{
	const double *median = gate->part->changes[gate->measure].median;
	const char *where = !isnan(median[SIDE_A]) ? "B" : !isnan(median[SIDE_B]) ? "A" : "A and B";

	complain(
		"--fail-above %s: %s is null in %s: it was not measured, and a record's gaps say why",
		rule, measures[gate->measure].key, where);
}

static void decide(struct comparison *comparison, struct gate *gate)
{
	const struct change *change = &gate->part->changes[gate->measure];
	const char *relation = "may be on either side of";

	gate->result = GATE_INCONCLUSIVE;
	if (change->least_percent > gate->limit_percent) {
		gate->result = GATE_FAILED;
		relation = "is above";
	} else if (change->most_percent <= gate->limit_percent) {
		gate->result = GATE_PASSED;
		relation = "is within";
	}
	gate->text = record_printf(comparison->memory, "The change, %s, %s the limit of %g%%.",
				   change_in_words(comparison->memory, change), relation,
				   gate->limit_percent);
}

static bool apply(struct comparison *comparison, const char *text, const struct rule *rule)
{
	struct gate gate = {
		.rule = record_text(comparison->memory, text),
		.part = find_part(comparison, rule->stage),
		.measure = rule->measure,
		.limit_percent = rule->limit_percent,
	};

	if (!gate.part) {
		complain("--fail-above %s: no record has a stage named '%s'", text, rule->stage);
		return false;
	}
	if (gate.part->changes[gate.measure].direction == DIRECTION_UNMEASURED) {
		complain_of_null(text, &gate);
		return false;
	}
	decide(comparison, &gate);
	comparison->gates.row[comparison->gates.count++] = gate;
	return true;
}

bool gates_apply(struct comparison *comparison, const char *const *rules, size_t count)
{
	bool ok = true;

	comparison->gates.row = record_alloc(comparison->memory, count, sizeof(struct gate));
	for (size_t i = 0; i < count; i++) {
		const struct rule rule = parse_rule(rules[i]);

		ok &= apply(comparison, rules[i], &rule);
		free(rule.stage);
	}
	return ok;
}

int gates_status(const struct comparison *comparison)
{
	int status = EXIT_SUCCESS;

	for_each_row(gate, comparison->gates) {
		if (gate->result == GATE_FAILED)
			return EXIT_GATE_FAILED;
		if (gate->result == GATE_INCONCLUSIVE)
			status = EXIT_GATE_INCONCLUSIVE;
	}
	return status;
}

void gate_report(const struct gate *gate)
{
	complain("gate %s: %s. %s", gate_result_names[gate->result], gate->rule, gate->text);
}
