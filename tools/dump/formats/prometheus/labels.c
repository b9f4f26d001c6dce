// SPDX-License-Identifier: MIT
#include "formats/prometheus/labels.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/unicode.h"

/* A set of labels that is taken or, in `previous`, a run that had a slot. */
struct claim {
	const char *key;
	const char *labels; /* of the run that @key names */
	uint64_t number; /* the next suffix to try, or a sum of drops */
};

struct builder {
	struct record *memory;
	htab_t claims; /* of struct claim, which are in @memory */
};

/* Which run had which labels in the last exposition. */
static struct builder previous;

const char *label_text(struct record *memory, const char *format, ...)
{
	va_list args;
	size_t size;
	char *text;

	va_start(args, format);
	size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	text = record_alloc(memory, size, 1);
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

static hashval_t hash_claim(const void *claim)
{
	return htab_hash_string(((const struct claim *)claim)->key);
}

static int same_claim(const void *a, const void *b)
{
	return !strcmp(((const struct claim *)a)->key, ((const struct claim *)b)->key);
}

static struct builder builder_new(struct record *memory)
{
	return (struct builder){ memory, hash_table_new(hash_claim, same_claim, NULL) };
}

static struct claim *find_claim(const struct builder *builder, const char *key)
{
	return builder->claims ? htab_find(builder->claims, &(struct claim){ key }) : NULL;
}

/* Returns the claim for @key, which is added if there is none. */
static struct claim *claim(struct builder *builder, const char *key)
{
	void **slot = htab_find_slot(builder->claims, &(struct claim){ key }, INSERT);

	if (!*slot) {
		struct claim *entry = record_alloc(builder->memory, 1, sizeof(*entry));

		entry->key = key;
		*slot = entry;
	}
	return *slot;
}

/* The format has no escape for control characters, so they are spelled as bad bytes are. */
const char *label_value(struct record *memory, const char *text)
{
	const size_t longest = sizeof(UTF8_REPLACEMENT "ff");
	char *value = record_alloc(memory, strlen(text) + 1, longest), *end = value;

	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (length == 1 && strchr("\\\"\n", *text)) {
			*end++ = '\\';
			*end++ = *text == '\n' ? 'n' : *text;
		} else if (length && !unicode_is_control(code)) {
			end = mempcpy(end, text, length);
		} else {
			/* Each further byte of this character is then spelled as a bad byte too. */
			end += snprintf(end, longest, UTF8_REPLACEMENT "%02x",
					(unsigned char)*text);
			length = 1;
		}
		text += length;
	}
	return value;
}

/* A name that the run has used for this label already gets "#2", "#3" and so on. */
static const char *add_label(struct builder *builder, const char *run, const char *label,
			     const char *name)
{
	const char *value = label_value(builder->memory, name);
	struct claim *first = claim(builder,
				    label_text(builder->memory, "%s,%s=\"%s\"", run, label, value));
	struct claim *unique = first;

	while (unique->number)
		unique = claim(builder, label_text(builder->memory, "%s,%s=\"%s#%llu\"", run, label,
						   value, (unsigned long long)++first->number));
	unique->number = 1;
	return unique->key;
}

static const char *program_of(struct builder *builder, const struct record *record)
{
	const char *program = record_identity(record, "program");

	return label_value(builder->memory, program ? program : "");
}

static const char *key_of(struct builder *builder, const struct record *record)
{
	return label_text(builder->memory, "%s %s %s", record->started_at, record->id,
			  program_of(builder, record));
}

static const char *take_free_slot(struct builder *builder, const struct record *record)
{
	const char *program = program_of(builder, record);

	for (size_t slot = 0;; slot++) {
		const char *labels = label_text(builder->memory, "program=\"%s\",slot=\"%zu\"",
						program, slot);

		if (!find_claim(builder, labels))
			return claim(builder, labels)->key;
	}
}

static void assign_slots(struct builder *builder, struct labelled_rows *runs)
{
	struct builder next = builder_new(record_new());

	for (size_t i = 0; i < runs->count; i++) {
		const struct claim *held = find_claim(&previous, key_of(builder, runs->row[i].row));

		if (held && !find_claim(builder, held->labels))
			runs->row[i].labels =
				claim(builder, label_text(builder->memory, "%s", held->labels))->key;
	}
	for (size_t i = 0; i < runs->count; i++) {
		struct labelled *run = &runs->row[i];

		if (!run->labels)
			run->labels = take_free_slot(builder, run->row);
		claim(&next, key_of(&next, run->row))->labels = label_text(next.memory, "%s",
									   run->labels);
	}
	if (previous.claims)
		htab_delete(previous.claims);
	record_free(previous.memory);
	previous = next;
}

static int older_first(const void *a, const void *b)
{
	const struct record *left = ((const struct labelled *)a)->row;
	const struct record *right = ((const struct labelled *)b)->row;
	const int order = strcmp(left->started_at, right->started_at);

	return order ? order : strcmp(left->id, right->id);
}

static struct labelled *append(struct labelled_rows *rows, const char *labels, const void *row)
{
	APPEND(*rows, (struct labelled){ labels, row });
	return &rows->row[rows->count - 1];
}

/* Several gaps can share a name, and differ only in their reasons. */
static void add_drop(struct builder *builder, struct labelled_rows *drops, const char *run,
		     const struct khprof_gap_row *gap)
{
	const char *labels = label_text(builder->memory, "%s,what=\"%s\"", run,
					label_value(builder->memory, gap->what));
	struct claim *sum = claim(builder, labels);

	if (sum->key == labels)
		append(drops, labels, &sum->number);
	sum->number = figure_add(sum->number, gap->count);
}

static void add_stages(struct builder *builder, struct exposition *to, const char *run,
		       const struct record *record)
{
	/* Outside and unattributed come first, so that a stage cannot take their names. */
	const char *labels = add_label(builder, run, "stage", "(outside)");

	append(&to->stages, labels, NULL)->kernel = &record->outside;
	append(&to->stage_heaps, labels, &record->outside_heap);
	labels = add_label(builder, run, "stage", "(unattributed)");
	append(&to->stages, labels, NULL)->kernel = &record->unattributed;
	for_each_row(stage, record->stages) {
		labels = add_label(builder, run, "stage", stage->name);
		append(&to->stages, labels, stage)->kernel = &stage->kernel;
		append(&to->stage_heaps, labels, &stage->heap);
	}
}

static void add_rows(struct builder *builder, struct exposition *to, const char *run,
		     const struct record *record)
{
	add_stages(builder, to, run, record);
	for_each_row(total, record->state_totals) {
		const char *labels = add_label(builder, run, "state", state_names[total->state]);

		append(&to->states, labels, total)->kernel = &total->kernel;
	}
	for_each_row(gap, record->gaps) {
		if (known(gap->count))
			add_drop(builder, &to->drops, run, gap);
	}
}

static void complete(struct builder *builder, struct exposition *exposition)
{
	for_each_row(run, exposition->runs)
		add_rows(builder, exposition, run->labels, run->row);
	htab_delete(builder->claims);
	exposition->memory = builder->memory;
}

void exposition_by_slot(struct exposition *exposition, const struct record *const *records,
			size_t count)
{
	struct builder builder = builder_new(record_new());

	*exposition = (struct exposition){ 0 };
	for (size_t i = 0; i < count; i++)
		append(&exposition->runs, NULL, records[i])->kernel = &records[i]->totals;
	if (count)
		qsort(exposition->runs.row, count, sizeof(struct labelled), older_first);
	assign_slots(&builder, &exposition->runs);
	complete(&builder, exposition);
}

void exposition_by_program(struct exposition *exposition, const struct record *record)
{
	struct builder builder = builder_new(record_new());
	const char *labels = label_text(builder.memory, "program=\"%s\"",
					program_of(&builder, record));

	*exposition = (struct exposition){ 0 };
	append(&exposition->runs, labels, record)->kernel = &record->totals;
	complete(&builder, exposition);
}

void exposition_free(struct exposition *exposition)
{
	free(exposition->runs.row);
	free(exposition->stages.row);
	free(exposition->stage_heaps.row);
	free(exposition->states.row);
	free(exposition->drops.row);
	record_free(exposition->memory);
}

struct labelled_rows label_list(const struct exposition *exposition, const struct field *list,
				const char *label, bool (*wanted)(const void *row))
{
	struct builder builder = builder_new(exposition->memory);
	struct labelled_rows labelled = { 0 };

	for_each_row(run, exposition->runs) {
		const struct any_list rows = field_list(list, run->row);

		for (size_t i = 0; i < rows.count; i++) {
			const char *const *row = (const void *)(rows.row + i * list->row_size);

			if (!wanted || wanted(row))
				append(&labelled, add_label(&builder, run->labels, label, *row),
				       row);
		}
	}
	htab_delete(builder.claims);
	return labelled;
}
