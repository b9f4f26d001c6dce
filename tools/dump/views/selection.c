// SPDX-License-Identifier: MIT
#include "views/selection.h"

#include <json-c/json.h>
#include <string.h>

#include "model/paths.h"
#include "views/samples.h"

bool selection_is_empty(const struct selection *selection)
{
	return !selection->has_view && !selection->stage && !selection->program &&
	       !selection->thread && !selection->label_count;
}

static bool has_threads(enum view_kind kind)
{
	return kind == VIEW_CPU || kind == VIEW_OFFCPU || kind == VIEW_WALL;
}

static bool has_programs(enum view_kind kind)
{
	return has_threads(kind) || kind == VIEW_LOCKS || kind == VIEW_PARKED;
}

/* What @selection asks about and the view's samples do not say, or NULL. */
static const char *misfit(const struct selection *selection, enum view_kind kind)
{
	if (selection->thread && !has_threads(kind))
		return "thread";
	if (selection->program && !has_programs(kind))
		return "program";
	return selection->label_count && kind == VIEW_SYSCALLS ? "label" : NULL;
}

bool selection_fits(const struct selection *selection, enum view_kind kind)
{
	return !misfit(selection, kind);
}

enum view_kind selection_view(const struct selection *selection, const struct record *record)
{
	enum view_kind kind = VIEW_CPU;

	if (selection->has_view)
		return selection->view;
	while (kind < VIEW_STAGES &&
	       !(view_exists(record, kind) && selection_fits(selection, kind)))
		kind++;
	return kind;
}

static bool has_label(const struct labels *labels, const char *wanted)
{
	for_each_row(label, *labels) {
		const size_t length = strlen(label->key);

		if (!strncmp(wanted, label->key, length) && wanted[length] == '=' &&
		    !strcmp(wanted + length + 1, label->value))
			return true;
	}
	return false;
}

static bool selects_stage(const struct selection *selection, const char *stage)
{
	return !selection->stage || !strcmp(selection->stage, stage ?: OUTSIDE_STAGE);
}

static bool selects(const struct selection *selection, const char *stage,
		    const struct labels *labels)
{
	for (size_t i = 0; i < selection->label_count; i++) {
		if (!has_label(labels, selection->labels[i]))
			return false;
	}
	return selects_stage(selection, stage);
}

static bool matches(const char *wanted, const char *name)
{
	return !wanted || (name && !strcmp(wanted, name));
}

static bool selects_task(const struct selection *selection, const char *program, const char *thread)
{
	return matches(selection->program, program) && matches(selection->thread, thread);
}

struct search {
	struct selection wanted;
	bool found;
};

static void look_at(const struct sample *sample, void *context)
{
	struct search *search = context;

	search->found |= selects(&search->wanted, sample->site.stage, &sample->site.labels) &&
			 selects_task(&search->wanted, sample->program, sample->thread);
}

static bool occurs(const struct record *record, struct selection wanted)
{
	struct search search = { wanted };

	for (enum view_kind kind = VIEW_CPU; kind < VIEW_KINDS && !search.found; kind++)
		visit_samples(record, kind, look_at, &search);
	for_each_row(span, record->profiles.heap.spans)
		search.found |= selects(&wanted, span->stage, &span->labels) &&
				selects_task(&wanted, NULL, NULL);
	return search.found;
}

static bool stage_exists(const struct record *record, const char *stage)
{
	return !strcmp(stage, OUTSIDE_STAGE) || !strcmp(stage, UNATTRIBUTED) ||
	       occurs(record, (struct selection){ .stage = stage });
}

/*
 * Refuses what the record does not have: a mistyped name would look like a stage that cost nothing.
 */
static bool can_select(const struct selection *selection, const struct record *record)
{
	if (selection->has_view && !view_exists(record, selection->view)) {
		complain("the record has no %s view, which needs record --profile %s",
			 view_names[selection->view], view_types[selection->view].profiles);
		return false;
	}
	if (selection->has_view && !selection_fits(selection, selection->view)) {
		complain("the %s view is counted by stage, not by %s", view_names[selection->view],
			 misfit(selection, selection->view));
		return false;
	}
	if (selection->program &&
	    !occurs(record, (struct selection){ .program = selection->program })) {
		complain("no sample in the record's profiles is of the program '%s'",
			 selection->program);
		return false;
	}
	if (selection->thread &&
	    !occurs(record, (struct selection){ .thread = selection->thread })) {
		complain("no sample in the record's profiles is of the thread '%s'",
			 selection->thread);
		return false;
	}
	if (selection->stage && !stage_exists(record, selection->stage)) {
		complain("the record has no stage '%s'", selection->stage);
		return false;
	}
	for (size_t i = 0; i < selection->label_count; i++) {
		const char *label = selection->labels[i];

		if (!occurs(record, (struct selection){ .labels = { label }, .label_count = 1 })) {
			complain("nothing in the record has the label '%s'", label);
			return false;
		}
	}
	return true;
}

/*
 * Replaces the rows of @list, a member of @copy, with copies of those rows "item" that meet
 * @condition.
 */
#define keep_if(copy, list, condition)                                                         \
	do {                                                                                   \
		__typeof__((list).row) kept = record_alloc(copy, (list).count, sizeof(*kept)); \
		size_t kept_count = 0;                                                         \
                                                                                               \
		for_each_row(item, list) {                                                     \
			if (condition)                                                         \
				kept[kept_count++] = *item;                                    \
		}                                                                              \
		(list).row = kept;                                                             \
		(list).count = kept_count;                                                     \
	} while (0)

#define keep_sites(copy, list, selection, program, thread)                  \
	keep_if(copy, list,                                                 \
		selects(selection, item->site.stage, &item->site.labels) && \
			selects_task(selection, program, thread))

/* Labels divide only a stage's calls and its total time. */
static void reduce_to_labelled(struct stage *stage, const struct record *copy)
{
	stage->calls = 0;
	stage->total_ns = 0;
	stage->self_ns = KHPROF_UNKNOWN;
	for_each_row(row, copy->labelled_stages) {
		if (strcmp(row->stage, stage->name) != 0)
			continue;
		stage->calls = figure_add(stage->calls, row->calls);
		stage->total_ns = figure_add(stage->total_ns, row->total_ns);
	}
}

static void filter(const struct selection *selection, struct record *copy)
{
	struct profiles *profiles = &copy->profiles;

	profiles->by_stage = copy->stages.count;
	keep_sites(copy, profiles->cpu.samples, selection, item->program, item->thread);
	keep_sites(copy, profiles->offcpu.samples, selection, item->program, item->thread);
	keep_sites(copy, profiles->locks.waits, selection, item->program, NULL);
	keep_sites(copy, profiles->heap.samples, selection, NULL, NULL);
	keep_if(copy, profiles->heap.spans, selects(selection, item->stage, &item->labels));
	keep_if(copy, profiles->syscalls.calls, selects_stage(selection, item->stage));
	keep_if(copy, copy->labelled_stages, selects(selection, item->stage, &item->labels));
	keep_if(copy, copy->stages, selects_stage(selection, item->name));
	keep_if(copy, copy->stage_tree,
		!selection->label_count && selects_stage(selection, stage_of_path(&item->path)));
	for (size_t i = 0; selection->label_count && i < copy->stages.count; i++)
		reduce_to_labelled(&copy->stages.row[i], copy);
}

struct record *selection_apply(const struct selection *selection, const struct record *record)
{
	struct record *copy;

	if (!can_select(selection, record))
		return NULL;
	copy = record_new();
	*copy = *record;
	copy->blocks = NULL;
	json_object_get(copy->keyhog);
	filter(selection, copy);
	return copy;
}
