// SPDX-License-Identifier: MIT
/* Turns record's command line into a struct repeat_plan. */
#include <stdio.h>
#include <string.h>

#include "compare/compare.h"
#include "cmd/record/repeat.h"

#define VERSUS "--versus"
#define DEFAULT_MAX_REPEATS 100
#define DEFAULT_RULE "wall_ns=5"

static void take_repeats(struct repeat_plan *plan, const char *text)
{
	plan->automatic = !strcmp(text, REPEAT_AUTO);
	if (!plan->automatic && text[strspn(text, "0123456789")])
		usage_error("--repeat must be a whole number from 1 to %d, or auto, not '%s'",
			    MAX_REPEATS, text);
	plan->repeats = plan->automatic ? DEFAULT_MAX_REPEATS :
					  parse_positive("--repeat", text, MAX_REPEATS);
}

static void take_rule(struct repeat_plan *plan, const char *rule)
{
	gate_check_rule(rule);
	if (plan->rule_count == MAX_RULES)
		usage_error("--fail-above can be given at most %d times", MAX_RULES);
	plan->rules[plan->rule_count++] = rule;
	plan->gates_given = true;
}

bool repeat_options_take(struct repeat_plan *plan, int option)
{
	if (option == OPTION_REPEATS)
		take_repeats(plan, optarg);
	else if (option == OPTION_MAX_REPEATS)
		plan->max_repeats = parse_positive("--max-repeats", optarg, MAX_REPEATS);
	else if (option == OPTION_GATE)
		take_rule(plan, optarg);
	else if (option == OPTION_WARMUPS)
		plan->warmups = strcmp(optarg, "0") ?
					parse_positive("--warmup", optarg, MAX_REPEATS) :
					0;
	else
		return false;
	return true;
}

void repeat_options_add_output(struct repeat_plan *plan, const char *path)
{
	if (plan->count < MAX_COMMANDS)
		plan->directories[plan->count] = path;
	plan->count++;
}

static void split_commands(struct repeat_plan *plan, char **words)
{
	size_t commands = 1;

	plan->commands[0] = words;
	for (; *words; words++) {
		if (strcmp(*words, VERSUS) != 0)
			continue;
		if (commands == MAX_COMMANDS)
			usage_error("only two commands can take turns");
		*words = NULL;
		plan->commands[commands++] = words + 1;
	}
	if (!plan->count)
		usage_error("--repeat needs -o DIRECTORY");
	if (plan->count != commands)
		usage_error("give one -o DIRECTORY for each command, and " VERSUS " between two");
	for (size_t i = 0; i < commands; i++) {
		if (!*plan->commands[i])
			usage_error(VERSUS " needs a command on each side");
		if (!strcmp(plan->directories[i], "-"))
			usage_error("--repeat writes to a directory, not to standard output");
	}
}

static void finish_automatic(struct repeat_plan *plan)
{
	if (plan->count != MAX_COMMANDS)
		usage_error("--repeat auto compares two commands: give -o A -o B, and " VERSUS
			    " between them");
	plan->repeats = plan->max_repeats ?: DEFAULT_MAX_REPEATS;
	if (!plan->gates_given)
		plan->rules[plan->rule_count++] = DEFAULT_RULE;
}

void repeat_options_finish(struct repeat_plan *plan, char **command)
{
	if (plan->automatic)
		finish_automatic(plan);
	else if (plan->gates_given || plan->max_repeats)
		usage_error("%s needs --repeat auto",
			    plan->gates_given ? "--fail-above" : "--max-repeats");
	if (plan->repeats)
		split_commands(plan, command);
	else if (plan->warmups)
		usage_error("--warmup needs --repeat");
}
