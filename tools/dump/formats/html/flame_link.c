// SPDX-License-Identifier: MIT
/* Chooses the flame graph that shows what a finding speaks of, and writes the link to it. */
#include <string.h>

#include "findings/findings.h"
#include "formats/html/flame.h"
#include "formats/html/page.h"

#define MAX_CHOICES 4

/* For each kind of finding, the views that bear on it, the best first. */
static const struct choice {
	const char *kind;
	const char *views[MAX_CHOICES];
	bool whole_run; /* without a place, it is about every stage and not the time outside them */
} choices[] = {
	{ "cpu-bound", { "cpu" } },
	{ "cpu-starved", { "cpu" } },
	{ "quota-throttled", { "cpu" } },
	{ "syscall-bound", { "syscalls", "cpu" } },
	{ "fault-bound", { "cpu", "allocated" } },
	{ "storage-bound", { "offcpu", "syscalls" } },
	{ "sleep-bound", { "offcpu", "syscalls" } },
	{ "network-bound", { "offcpu", "syscalls" } },
	{ "wakeup-bound", { "offcpu", "cpu" } },
	/* The finding names the holder, which need never have waited itself. */
	{ "lock-bound", { "locks", "wall", "cpu", "offcpu" } },
	{ "serial-phase", { "wall", "cpu", "offcpu" } },
	{ "imbalance", { "wall", "cpu", "offcpu" } },
	{ "memory-throttled", { "allocated", "offcpu", "cpu" } },
	{ "memory-floor", { "allocated" }, true },
	{ "memory-amplification", { "allocated" }, true },
	{ "idle", { "offcpu", "parked" }, true },
};

struct search {
	const struct record *record;
	const struct finding *finding;
	bool everywhere;
	size_t weight;
	struct string_pool *roots; /* those of the graph that hold the finding's samples */
};

static bool is_at_fault(const struct search *search, const struct sample *sample)
{
	const struct finding *finding = search->finding;

	if (search->everywhere)
		return true;
	if (finding->stage || sample->site.stage)
		return finding->stage && sample->site.stage &&
		       !strcmp(finding->stage, sample->site.stage);
	/* Some views know no threads, and some no programs either. */
	if (finding->thread && sample->thread && strcmp(finding->thread, sample->thread) != 0)
		return false;
	if (finding->program && sample->program)
		return !strcmp(finding->program, sample->program);
	return !finding->program || search->record->programs.count <= 1;
}

static void look_at(const struct sample *sample, void *context)
{
	struct search *search = context;
	char room[FRAME_NAME_ROOM];

	if (sample->values[search->weight] && is_at_fault(search, sample))
		string_pool_add(search->roots, sample_stand_in(search->record, sample, room) ?:
						       sample->site.stage		     ?:
						       OUTSIDE_STAGE);
}

static void print_link(FILE *out, const struct search *search, enum view_kind kind)
{
	const struct finding *finding = search->finding;
	const struct string_pool *roots = search->roots;
	const struct words shared = place_in_words(NULL, finding->program, finding->thread);
	const char *place = roots->count == 1 ? *roots->strings : shared.text;
	const char *title = view_types[kind].title;

	markup(out, "<p><a href=#flames data-view=\"%s\" data-place=\"[%s]\" data-roots=\"", title,
	       place);
	for (size_t i = 0; i < roots->count && !search->everywhere; i++)
		markup(out, "[%s]&#10;", roots->strings[i]);
	markup(out, "\">Flame graph: %s", title);
	if (!search->everywhere)
		markup(out, ", <bdi>%s</bdi>", place);
	fputs("</a></p>\n", out);
}

/* Returns false if the view has no sample of the finding's place. */
static bool link_to_view(FILE *out, struct search search, enum view_kind kind)
{
	bool found;

	if (!view_exists(search.record, kind))
		return false;
	search.weight = view_weight(search.record, kind);
	search.roots = string_pool_new();
	visit_samples(search.record, kind, look_at, &search);
	found = search.roots->count;
	if (found)
		print_link(out, &search, kind);
	string_pool_free(search.roots);
	return found;
}

void link_to_flame(FILE *out, const struct record *record, const struct finding *finding)
{
	const struct record by_place = with_stand_ins(record);
	const bool placed = finding->stage || finding->program || finding->thread;

	for (const struct choice *choice = choices; choice < choices + ARRAY_SIZE(choices);
	     choice++) {
		const struct search search = { &by_place, finding, choice->whole_run && !placed };

		if (strcmp(choice->kind, finding->kind) != 0)
			continue;
		for (int i = 0; i < MAX_CHOICES && choice->views[i]; i++) {
			if (link_to_view(out, search, name_index(view_names, choice->views[i])))
				return;
		}
	}
}
