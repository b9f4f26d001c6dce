// SPDX-License-Identifier: MIT
/*
 * Subtracts the labelled rows, to give what each stage did under each set of labels in an
 * interval.
 */
#include "snapshot/subtract.h"

/* A labelled row of a snapshot, and where its labels begin. */
struct cursor {
	const struct khprof_snapshot *snapshot;
	size_t row;
	size_t first;
};

/* Returns one of the row's labels, or NULL past its last. */
static const struct khprof_label_row *label_at(const struct cursor *cursor, size_t index)
{
	const struct khprof_snapshot *snapshot = cursor->snapshot;
	const size_t at = cursor->first + index;

	if (at >= snapshot->labels.count || snapshot->labels.row[at].owner != cursor->row)
		return NULL;
	return &snapshot->labels.row[at];
}

static void advance(struct cursor *cursor)
{
	while (label_at(cursor, 0))
		cursor->first++;
	cursor->row++;
}

static bool is_same(const struct cursor *left, const struct cursor *right)
{
	size_t i;

	if (strcmp(left->snapshot->labelled.row[left->row].stage,
		   right->snapshot->labelled.row[right->row].stage) != 0)
		return false;
	for (i = 0;; i++) {
		const struct khprof_label_row *a = label_at(left, i), *b = label_at(right, i);

		if (!a || !b)
			return !a && !b;
		if (strcmp(a->key, b->key) != 0 || strcmp(a->value, b->value) != 0)
			return false;
	}
}

static void append_row(struct khprof_snapshot *to, const struct cursor *from,
		       struct khprof_labelled_row row)
{
	const struct khprof_label_row *label;
	size_t i;

	for (i = 0; (label = label_at(from, i)); i++)
		khprof_append_copy(to, labels,
				   ((struct khprof_label_row){ label->key, label->value,
							       to->labelled.count }));
	khprof_append_copy(to, labelled, row);
}

/* The later snapshot has all the earlier one's rows, in the same order. */
void khprof_subtract_labelled(const struct khprof_pair *pair)
{
	struct cursor later = { pair->later, 0, 0 }, earlier = { pair->earlier, 0, 0 };

	for (; later.row < pair->later->labelled.count; advance(&later)) {
		struct khprof_labelled_row row = pair->later->labelled.row[later.row];

		if (earlier.row < pair->earlier->labelled.count && is_same(&later, &earlier)) {
			const struct khprof_labelled_row *old =
				&pair->earlier->labelled.row[earlier.row];

			row.calls = khprof_minus(row.calls, old->calls);
			row.total_ns = khprof_minus(row.total_ns, old->total_ns);
			advance(&earlier);
		}
		if (row.calls || (row.total_ns && row.total_ns != KHPROF_UNKNOWN))
			append_row(pair->to, &later, row);
	}
}
