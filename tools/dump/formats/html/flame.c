// SPDX-License-Identifier: MIT
#include "formats/html/flame.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/html/page.h"
#include "views/samples.h"
#include "views/shortfall.h"

/* The most calls in one graph. Lighter ones beyond that are summed under their callers. */
#define MAX_CALLS 500000
#define REST_NAME "[smaller calls]"

struct writer {
	FILE *out;
	const struct call_trees *trees;
	int sides;
	/*
	 * The page lists only the names that it uses, and numbers them anew. Number 0 is REST_NAME.
	 */
	uint32_t *numbers; /* by a name's number in the trees' pool; 0 until the name is used */
	LIST(const char *) used;
};

struct sides {
	uint64_t weight[CALL_SIDES];
};

struct weighed {
	double weight;
	uint32_t call;
};

/* Among equal weights the earlier call is first, so no call comes before its caller. */
static int heavier_first(const void *left, const void *right)
{
	const struct weighed *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->call > b->call) - (a->call < b->call);
}

/* Returns, for each call, whether it is too light to be drawn. The caller frees the array. */
static bool *find_dropped(const struct call_tree *tree)
{
	const size_t count = tree->calls.count;
	bool *dropped = allocated(calloc(count, sizeof(*dropped)));
	struct weighed *order;

	if (count <= MAX_CALLS)
		return dropped;
	order = allocated(calloc(count, sizeof(*order)));
	for (uint32_t i = 0; i < count; i++) {
		order[i].call = i;
		for (int side = 0; side < CALL_SIDES; side++)
			order[i].weight += per_run(tree, tree->calls.row[i].total, side);
	}
	qsort(order, count, sizeof(*order), heavier_first);
	/* A stage, whose parent is 0, is never dropped: the page's menu offers every stage. */
	for (size_t i = MAX_CALLS; i < count; i++)
		dropped[order[i].call] = tree->calls.row[order[i].call].parent;
	free(order);
	return dropped;
}

/*
 * Returns, for each call, the own weight of all dropped calls beneath it. The caller frees the
 * array.
 */
static struct sides *sum_dropped(const struct call_tree *tree, const bool *dropped)
{
	struct sides *sums = allocated(calloc(tree->calls.count, sizeof(*sums)));

	for (size_t i = tree->calls.count; i--;) {
		const struct call *call = &tree->calls.row[i];
		uint64_t *above = sums[call->parent].weight;

		for (int side = 0; dropped[i] && side < CALL_SIDES; side++)
			above[side] = figure_add(above[side],
						 figure_add(call->own[side], sums[i].weight[side]));
	}
	return sums;
}

static uint64_t common_divisor(uint64_t one, uint64_t other)
{
	for (uint64_t rest; other; other = rest) {
		rest = one % other;
		one = other;
	}
	return one;
}

/*
 * The greatest common divisor of all weights. Samples weigh the same, so dividing by it makes their
 * numbers short.
 */
static uint64_t common_step(const struct call_tree *tree)
{
	uint64_t step = 0;

	for (size_t i = 0; i < tree->calls.count; i++) {
		for (int side = 0; side < CALL_SIDES; side++) {
			step = common_divisor(step, tree->calls.row[i].self[side]);
			step = common_divisor(step, tree->calls.row[i].own[side]);
		}
	}
	return step ?: 1;
}

static uint32_t number_of(struct writer *writer, uint32_t name)
{
	if (!writer->numbers[name]) {
		writer->used.row[writer->used.count++] = writer->trees->names->strings[name];
		writer->numbers[name] = (uint32_t)writer->used.count;
	}
	return writer->numbers[name];
}

static void open_call(const struct writer *writer, uint32_t number, const uint64_t self[CALL_SIDES],
		      const uint64_t own[CALL_SIDES], uint64_t step)
{
	fprintf(writer->out, "%" PRIx32, number);
	for (int side = 0; side < writer->sides && (self[0] || self[1]); side++)
		fprintf(writer->out, ":%" PRIx64, self[side] / step);
	for (int side = 0; side < writer->sides && (own[0] != self[0] || own[1] != self[1]); side++)
		fprintf(writer->out, "%c%" PRIx64, side ? ':' : '=', own[side] / step);
	fputc('(', writer->out);
}

static void write_rest(const struct writer *writer, const struct call_tree *tree,
		       const struct call *caller, const bool *dropped, const struct sides *own,
		       uint64_t step)
{
	uint64_t rest[CALL_SIDES] = { 0 };

	for (uint32_t i = caller->child; i; i = tree->calls.row[i].sibling) {
		for (int side = 0; dropped[i] && side < CALL_SIDES; side++)
			rest[side] = figure_add(rest[side], tree->calls.row[i].total[side]);
	}
	if (rest[0] || rest[1]) {
		open_call(writer, 0, rest, own->weight, step);
		fputc(')', writer->out);
	}
}

/*
 * Writes a tree for flame.js to parse. Each call is this, with its numbers in hex:
 *
 *   NAME[:SELF[:SELF]][=OWN[:OWN]](CALL...)
 *
 * SELF is there for each side if any side has a self weight. OWN is there if it differs from SELF.
 * Both are in units of data-step.
 */
static void write_tree(struct writer *writer, const struct call_tree *tree)
{
	const uint64_t step = common_step(tree);
	bool *dropped = find_dropped(tree);
	struct sides *dropped_own = sum_dropped(tree, dropped);

	markup(writer->out,
	       "<div class=calls hidden data-title=\"%s\" data-unit=%s data-step=%s "
	       "data-runs=\"%zu %zu\">",
	       tree->title, unit_names[tree->unit], as_id(step).text, tree->runs[0], tree->runs[1]);
	for (struct call_walk walk = { 0 }; call_tree_step(tree, &walk);) {
		const struct call *call = &tree->calls.row[walk.at];

		if (dropped[walk.at]) {
			walk.leaving = true;
		} else if (walk.leaving) {
			write_rest(writer, tree, call, dropped, &dropped_own[walk.at], step);
			fputc(')', writer->out);
		} else {
			open_call(writer, number_of(writer, call->name), call->self, call->own,
				  step);
		}
	}
	fputs("</div>\n", writer->out);
	if (tree->calls.count > MAX_CALLS)
		page_note(writer->out,
			  "%s has %s calls. Those beyond the %s heaviest are summed as " REST_NAME
			  ", and search does not see their names.",
			  tree->title, as_exact(tree->calls.count - 1).text,
			  as_exact(MAX_CALLS).text);
	free(dropped_own);
	free(dropped);
}

/*
 * After Back or a reload, a browser would put the old values into the controls, and not tell the
 * script. autocomplete=off keeps it from that.
 */
static void print_controls(FILE *out, bool differential, const char *roots)
{
	markup(out,
	       "<noscript><p class=note>The graphs need JavaScript.</p></noscript>\n"
	       "<div id=flame hidden>\n"
	       "<div id=flame-views role=group aria-label=Profile></div>\n"
	       "<div class=controls>\n"
	       "<label>%s <select id=flame-stage autocomplete=off></select></label>\n",
	       roots);
	if (differential)
		fputs("<label>Width <select id=flame-width autocomplete=off>"
		      "<option>A and B<option>A<option>B</select></label>\n",
		      out);
	fputs("<label>Search <input id=flame-search type=search autocomplete=off "
	      "placeholder=\"text or /pattern/\"></label>\n<button id=flame-reset>Reset zoom</button>\n"
	      "<output id=flame-matched></output>\n</div>\n",
	      out);
	if (differential)
		fputs("<ul class=legend aria-label=Key><li><i class=more></i>\u25b2 more in B"
		      "<li><i class=less></i>\u25bc less in B</ul>\n",
		      out);
	fputs("<p id=flame-detail role=status></p>\n"
	      "<div id=flame-graph role=application tabindex=0 aria-label=\"Flame graph\" "
	      "aria-describedby=flame-help></div>\n"
	      "<p class=note id=flame-help>Callers are above their callees. A click zooms. In the "
	      "graph, arrows move, Enter zooms, Escape resets and / searches; Enter in the search "
	      "goes to the next match.</p>\n"
	      "<div class=table role=group tabindex=0 aria-label=Functions>"
	      "<table id=flame-functions class=wide></table></div>\n</div>\n",
	      out);
}

/* @roots says what the top row of a graph has. */
static void draw_trees(FILE *out, const struct call_trees *trees, int sides, const char *roots)
{
	const size_t room = trees->names->count + 1;
	struct writer writer = {
		.out = out,
		.trees = trees,
		.sides = sides,
		.numbers = allocated(calloc(room, sizeof(uint32_t))),
		.used.row = allocated(calloc(room, sizeof(const char *))),
	};

	print_controls(out, sides > 1, roots);
	for (const struct call_tree *tree = trees->view; tree < trees->view + VIEW_KINDS; tree++) {
		if (tree->runs[0] && tree->runs[sides - 1])
			write_tree(&writer, tree);
	}
	/* Names are the text of an element, and never reach the script's source. */
	fputs("<div id=flame-names hidden>" REST_NAME, out);
	for (size_t i = 0; i < writer.used.count; i++)
		markup(out, "\n%s", writer.used.row[i]);
	fputs("</div>\n", out);
	page_script(out, SCRIPT_FLAMES);
	free(writer.used.row);
	free(writer.numbers);
}

bool has_flames(const struct record *record)
{
	for (enum view_kind kind = 0; kind < VIEW_KINDS; kind++) {
		if (kind != VIEW_STAGES && view_exists(record, kind))
			return true;
	}
	return false;
}

static void print_caveats(FILE *out, const struct record *record, enum view_kind kind)
{
	char **caveats = view_caveats(record, kind);

	for (char **caveat = caveats; *caveat; caveat++)
		page_note(out, "%s: %s", view_types[kind].title, *caveat);
	free(caveats);
}

void draw_flames(FILE *out, const struct record *record)
{
	const struct record by_place = with_stand_ins(record);
	struct call_trees *trees = call_trees_new();

	for (enum view_kind kind = 0; kind < VIEW_KINDS; kind++) {
		if (kind != VIEW_STAGES || record->stages.count)
			call_trees_add(trees, kind == VIEW_STAGES ? record : &by_place, kind, 0);
		/*
		 * The wall, parked and live views share the gaps of other views, which print them.
		 */
		if (view_exists(record, kind) && kind != VIEW_WALL && kind != VIEW_PARKED &&
		    kind != VIEW_LIVE)
			print_caveats(out, record, kind);
	}
	draw_trees(out, trees, 1, record->stages.count ? "Stage" : "Program");
	call_trees_free(trees);
}

void draw_differential_flames(FILE *out, const struct call_trees *trees)
{
	draw_trees(out, trees, CALL_SIDES, "Stage");
}
