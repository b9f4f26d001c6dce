// SPDX-License-Identifier: MIT
#include "formats/prometheus/labels.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

/* What has been given out, as a tree of these. */
struct claim {
	const char *key;
	const char *labels; /* of the run that @key names */
	uint64_t number; /* the next suffix to try, or a sum of drops */
};

struct builder {
	struct record *memory;
	void *claims;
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

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct claim *)a)->key, ((const struct claim *)b)->key);
}

static struct claim *find_claim(const struct builder *builder, const char *key)
{
	struct claim **node = tfind(&(struct claim){ key }, &builder->claims, by_key);

	return node ? *node : NULL;
}

/* Finds or adds. */
static struct claim *claim(struct builder *builder, const char *key)
{
	struct claim *entry = record_alloc(builder->memory, 1, sizeof(*entry));

	entry->key = key;
	return *(struct claim **)allocated(tsearch(entry, &builder->claims, by_key));
}

static void leave_to_its_owner(void *entry)
{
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
			/* The rest of a longer character then comes here too. */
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
	struct builder next = { record_new() };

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
	tdestroy(previous.claims, leave_to_its_owner);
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

static struct labelled *append(struct builder *builder, struct labelled_rows *rows,
			       const char *labels, const void *row)
{
	if (rows->count == rows->room) {
		const struct labelled *old = rows->row;

		rows->room = rows->room * 2 + 16;
		rows->row = record_alloc(builder->memory, rows->room, sizeof(*old));
		if (old)
			memcpy(rows->row, old, rows->count * sizeof(*old));
	}
	rows->row[rows->count] = (struct labelled){ labels, row };
	return &rows->row[rows->count++];
}

/* Several gaps can share a name, and differ only in their reasons. */
static void add_drop(struct builder *builder, struct labelled_rows *drops, const char *run,
		     const struct gap *gap)
{
	const char *labels = label_text(builder->memory, "%s,what=\"%s\"", run,
					label_value(builder->memory, gap->what));
	struct claim *sum = claim(builder, labels);

	if (sum->key == labels)
		append(builder, drops, labels, &sum->number);
	sum->number = figure_add(sum->number, gap->count);
}

static void add_stages(struct builder *builder, struct exposition *to, const char *run,
		       const struct record *record)
{
	/* These come first, so that a stage cannot take their names. */
	const char *labels = add_label(builder, run, "stage", "(outside)");

	append(builder, &to->stages, labels, NULL)->kernel = &record->outside;
	append(builder, &to->stage_heaps, labels, &record->outside_heap);
	labels = add_label(builder, run, "stage", "(unattributed)");
	append(builder, &to->stages, labels, NULL)->kernel = &record->unattributed;
	for_each_row(stage, record->stages) {
		labels = add_label(builder, run, "stage", stage->name);
		append(builder, &to->stages, labels, stage)->kernel = &stage->kernel;
		append(builder, &to->stage_heaps, labels, &stage->heap);
	}
}

static void add_rows(struct builder *builder, struct exposition *to, const char *run,
		     const struct record *record)
{
	add_stages(builder, to, run, record);
	append(builder, &to->run_heaps, run, &record->heap);
	for_each_row(total, record->state_totals) {
		const char *labels = add_label(builder, run, "state", state_names[total->state]);

		append(builder, &to->states, labels, total)->kernel = &total->kernel;
	}
	for_each_row(metric, record->metrics)
		append(builder, &to->metrics, add_label(builder, run, "name", metric->name),
		       metric);
	for_each_row(counter, record->indexed_counters)
		append(builder, &to->indexed, add_label(builder, run, "counter", counter->name),
		       counter);
	for_each_row(queue, record->queues)
		append(builder, &to->queues, add_label(builder, run, "queue", queue->name), queue);
	for_each_row(cache, record->caches)
		append(builder, &to->caches, add_label(builder, run, "cache", cache->name), cache);
	for_each_row(retry, record->retries)
		append(builder, &to->retries, add_label(builder, run, "cause", retry->cause),
		       retry);
	for_each_row(backend, record->backends)
		append(builder, &to->backends, add_label(builder, run, "backend", backend->name),
		       backend);
	for_each_row(total, record->event_totals) {
		const char *label = total->annotation ? "annotation" : "event";

		append(builder, total->annotation ? &to->annotations : &to->events,
		       add_label(builder, run, label, total->name), total);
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
	tdestroy(builder->claims, leave_to_its_owner);
	exposition->memory = builder->memory;
}

void exposition_by_slot(struct exposition *exposition, const struct record *const *records,
			size_t count)
{
	struct builder builder = { record_new() };

	*exposition = (struct exposition){ 0 };
	for (size_t i = 0; i < count; i++)
		append(&builder, &exposition->runs, NULL, records[i])->kernel = &records[i]->totals;
	if (count)
		qsort(exposition->runs.row, count, sizeof(struct labelled), older_first);
	assign_slots(&builder, &exposition->runs);
	complete(&builder, exposition);
}

void exposition_by_program(struct exposition *exposition, const struct record *record)
{
	struct builder builder = { record_new() };
	const char *labels = label_text(builder.memory, "program=\"%s\"",
					program_of(&builder, record));

	*exposition = (struct exposition){ 0 };
	append(&builder, &exposition->runs, labels, record)->kernel = &record->totals;
	complete(&builder, exposition);
}
