// SPDX-License-Identifier: MIT
#include "cmd/shared_options.h"

#include <string.h>

#include "capture/options.h"
#include "lib/base/limits.h"
#include "lib/base/option_flags.h"
#include "stacks/stacks.h"
#include "views/samples.h"

bool run_options_take(struct khprof_options *options, int option)
{
	switch (option) {
	case OPTION_DETAIL:
		options->detail = parse_detail_level(optarg);
		return true;
	case OPTION_TIMELINE:
		options->flags |= KHPROF_TIMELINE;
		if (optarg)
			options->max_spans = parse_positive("--timeline", optarg, KHPROF_MAX_SPANS);
		return true;
	case OPTION_MAX_EVENTS:
		options->max_events = parse_positive("--max-events", optarg, KHPROF_MAX_EVENTS);
		return true;
	case OPTION_HARDWARE_COUNTERS:
		options->flags |= KHPROF_HARDWARE_COUNTERS;
		return true;
	case OPTION_LABELS:
		if (!khprof_label_keys_fit(optarg))
			usage_error("--labels takes at most %d keys, of at most %d bytes each",
				    KHPROF_MAX_LABEL_KEYS, KHPROF_NAME_MAX);
		options->label_keys = optarg;
		return true;
	default:
		return false;
	}
}

bool reveal_take(struct khprof_options *options, struct profile_options *profiles, int option)
{
	static const struct {
		const char *word;
		uint32_t of_run;
		unsigned int of_profiles;
	} kinds[] = {
		{ "commands", KHPROF_OBSERVE_COMMANDS },
		{ "files", KHPROF_OBSERVE_FILES },
		{ "peers", KHPROF_OBSERVE_PEERS },
		{ "sources", .of_profiles = REVEAL_SOURCES },
	};
	const char *list = optarg;

	if (option != OPTION_REVEAL)
		return false;
	do {
		const size_t length = strcspn(list, ",");
		size_t i = 0;

		while (strlen(kinds[i].word) != length ||
		       strncmp(kinds[i].word, list, length) != 0) {
			if (++i == ARRAY_SIZE(kinds))
				usage_error(
					"cannot reveal '%.*s': use commands, files, peers or sources",
					(int)length, list);
		}
		options->flags |= kinds[i].of_run;
		profiles->reveal |= kinds[i].of_profiles;
		list += length;
	} while (*list++);
	return true;
}

static void take_view(struct selection *selection, const char *name)
{
	const int view = name_index(view_names, name);

	if (view < 0)
		usage_error("unknown view '%s': use cpu, offcpu, wall, locks, parked, syscalls, "
			    "allocated, live or stages",
			    name);
	selection->has_view = true;
	selection->view = view;
}

static void take_label(struct selection *selection, const char *text)
{
	if (*text == '=' || !strchr(text, '='))
		usage_error("--label takes KEY=VALUE, not '%s'", text);
	if (selection->label_count == MAX_SELECTED_LABELS)
		usage_error("--label can be given at most %d times", MAX_SELECTED_LABELS);
	selection->labels[selection->label_count++] = text;
}

static void take_once(const char **name, const char *option)
{
	if (*name)
		usage_error("%s can be given only once", option);
	*name = optarg;
}

bool selection_take(struct selection *selection, int option)
{
	switch (option) {
	case OPTION_VIEW:
		take_view(selection, optarg);
		return true;
	case OPTION_ALL:
		selection->all = true;
		return true;
	case OPTION_ONLY_STAGE:
		take_once(&selection->stage, "--stage");
		return true;
	case OPTION_ONLY_PROGRAM:
		take_once(&selection->program, "--program");
		return true;
	case OPTION_ONLY_THREAD:
		take_once(&selection->thread, "--thread");
		return true;
	case OPTION_ONLY_LABEL:
		take_label(selection, optarg);
		return true;
	default:
		return false;
	}
}

void selection_check_profiles(const struct selection *selection, unsigned int kinds)
{
	const char *needed = selection->has_view ? view_types[selection->view].profiles : NULL;

	if (needed && parse_profile_kinds(needed) & ~kinds)
		usage_error("--view %s needs --profile %s", view_names[selection->view], needed);
}
