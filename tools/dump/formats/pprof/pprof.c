// SPDX-License-Identifier: MIT
/* Fills pprof's message with a view's samples, types and times, and compresses it. */
#include "formats/pprof/pprof.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/errors.h"
#include "base/timestamp.h"
#include "formats/pprof/builder.h"
#include "views/samples.h"
#include "views/shortfall.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

/*
 * The keys of the labels that this file adds. A span's label with such a key gets the prefix
 * "span_".
 */
static const char *const own_keys[] = { "stage", "thread", "lock", "releaser", NULL };

static Pprof__ValueType *value_type(struct pprof_builder *builder, const char *name,
				    enum khprof_unit unit)
{
	Pprof__ValueType *type = pprof_part(builder, Pprof__ValueType, pprof__value_type__init);

	type->name = pprof_string(builder, name);
	type->unit = pprof_string(builder, unit_names[unit]);
	return type;
}

static void add_label(struct pprof_builder *builder, Pprof__Sample *sample, const char *key,
		      const char *text)
{
	Pprof__Label *label = pprof_part(builder, Pprof__Label, pprof__label__init);

	label->key = pprof_string(builder, key);
	label->text = pprof_string(builder, text);
	pprof_append(sample, labels, label);
}

static void add_labels(struct pprof_builder *builder, Pprof__Sample *to, const struct sample *from)
{
	char text[32];

	add_label(builder, to, "stage", from->site.stage ?: OUTSIDE_STAGE);
	if (from->thread)
		add_label(builder, to, "thread", from->thread);
	if (from->wait && known(from->wait->address)) {
		snprintf(text, sizeof(text), "0x%" PRIx64, from->wait->address);
		add_label(builder, to, "lock", text);
	}
	if (from->wait)
		add_label(builder, to, "releaser", from->wait->releaser ?: OUTSIDE_STAGE);
	for_each_row(label, from->site.labels) {
		const bool taken = name_index(own_keys, label->key) >= 0;

		if (taken)
			snprintf(text, sizeof(text), "span_%s", label->key);
		add_label(builder, to, taken ? text : label->key, label->value);
	}
}

static void add_sample(const struct sample *from, void *context)
{
	struct pprof_builder *builder = context;
	Pprof__Sample *to;
	uint64_t any = 0;

	for (size_t i = 0; i < builder->message.n_sample_types; i++)
		any |= from->values[i];
	if (!any)
		return;
	to = pprof_part(builder, Pprof__Sample, pprof__sample__init);
	for (size_t i = 0; i < builder->message.n_sample_types; i++)
		pprof_append(to, values, pprof_figure(from->values[i]));
	if (from->leaf)
		pprof_add_name(builder, to, from->leaf);
	if (from->stack)
		pprof_add_stack(builder, to, from->stack);
	if (from->stack && from->stack->truncated)
		pprof_add_name(builder, to, TRUNCATED_NAME);
	if (!to->n_location_ids)
		pprof_add_name(builder, to, from->site.stage);
	for (size_t i = from->callers.count; i--;)
		pprof_add_name(builder, to, from->callers.row[i]);
	add_labels(builder, to, from);
	pprof_append(&builder->message, samples, to);
}

static void set_types(struct pprof_builder *builder, const struct record *record,
		      enum view_kind kind)
{
	const struct value_type *values = view_types[kind].values;
	/* Only a stage's total time is divided by labels. */
	const size_t shown = kind == VIEW_STAGES && record->labelled_stages.count ?
				     STAGE_TOTAL_VALUE :
				     view_weight(record, kind);

	for (size_t i = 0; i < MAX_SAMPLE_VALUES && values[i].name; i++)
		pprof_append(&builder->message, sample_types,
			     value_type(builder, values[i].name, values[i].unit));
	builder->message.default_sample_type = pprof_string(builder, values[shown].name);
}

static void set_period(struct pprof_builder *builder, const struct profiles *profiles,
		       enum view_kind kind)
{
	const struct value_type *values = view_types[kind].values;
	Pprof__Profile *message = &builder->message;

	if (kind == VIEW_CPU || kind == VIEW_WALL) {
		message->period_type = value_type(builder, values[1].name, values[1].unit);
		message->period = pprof_figure(profiles->cpu.period_ns);
	} else if (kind == VIEW_ALLOCATED || kind == VIEW_LIVE) {
		message->period_type = value_type(builder, "space", KHPROF_UNIT_BYTES);
		message->period = pprof_figure(profiles->heap.sample_bytes);
	} else {
		message->period_type = value_type(builder, values[0].name, values[0].unit);
		message->period = 1;
	}
}

static void set_time(Pprof__Profile *message, const struct record *record, enum view_kind kind)
{
	const struct extent extent = view_extent(record, kind);
	uint64_t started_ns;

	if (!__builtin_mul_overflow(parse_time_us(record->started_at), 1000, &started_ns))
		message->start_unix_ns = pprof_figure(figure_add(started_ns, extent.start_ns));
	if (known(extent.end_ns) && extent.end_ns > extent.start_ns)
		message->duration_ns = pprof_figure(extent.end_ns - extent.start_ns);
}

static void add_losses(struct pprof_builder *builder, const char *name,
		       const struct stack_profile *profile)
{
	char text[160];

	if (!or_zero(profile->lost_records) && !or_zero(profile->throttled_ns))
		return;
	snprintf(text, sizeof(text),
		 "%s: %" PRIu64 " records lost over %" PRIu64 " ns, throttled for %" PRIu64 " ns",
		 name, or_zero(profile->lost_records), or_zero(profile->lost_ns),
		 or_zero(profile->throttled_ns));
	pprof_append(&builder->message, comments, pprof_string(builder, text));
}

static void write_gzipped(FILE *out, const uint8_t *data, size_t size)
{
	z_stream stream = { .next_in = data };
	uint8_t piece[BUFSIZ];
	int status;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	do {
		const size_t left = size - stream.total_in;

		stream.avail_in = left < UINT_MAX ? left : UINT_MAX;
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		status = deflate(&stream, stream.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
		fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
	} while (status == Z_OK);
	deflateEnd(&stream);
}

void pprof_write(FILE *out, const struct record *record, enum view_kind kind)
{
	char **caveats = view_caveats(record, kind);
	struct pprof_builder builder;
	uint8_t *packed;

	pprof_builder_init(&builder, &record->profiles);
	set_types(&builder, record, kind);
	set_period(&builder, &record->profiles, kind);
	set_time(&builder.message, record, kind);
	for (char **caveat = caveats; *caveat; caveat++)
		pprof_append(&builder.message, comments, pprof_string(&builder, *caveat));
	if (kind == VIEW_CPU || kind == VIEW_WALL)
		add_losses(&builder, "cpu", &record->profiles.cpu);
	if (kind == VIEW_OFFCPU || kind == VIEW_WALL)
		add_losses(&builder, "offcpu", &record->profiles.offcpu);
	visit_samples(record, kind, add_sample, &builder);
	pprof_builder_finish(&builder, record_identity(record, "program") ?: "unknown");

	packed = record_alloc(builder.memory, pprof__profile__get_packed_size(&builder.message), 1);
	write_gzipped(out, packed, pprof__profile__pack(&builder.message, packed));
	pprof_builder_release(&builder);
	free(caveats);
}
