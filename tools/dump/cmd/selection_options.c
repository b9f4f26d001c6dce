// SPDX-License-Identifier: MIT
#include "cmd/selection_options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "capture/profiler.h"
#include "views/samples.h"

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

bool selection_take(struct selection *selection, int option)
{
	switch (option) {
	case OPTION_VIEW:
		take_view(selection, optarg);
		return true;
	case OPTION_ONLY_STAGE:
		if (selection->stage)
			usage_error("--stage can be given only once");
		selection->stage = optarg;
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
