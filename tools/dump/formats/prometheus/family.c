// SPDX-License-Identifier: MIT
#include "formats/prometheus/family.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "model/quantity.h"

const struct scale scales[] = {
	[KHPROF_UNIT_COUNT] = { "", 0, 0, 12 },
	[KHPROF_UNIT_BYTES] = { "_bytes", 0, 2, 16 },
	[KHPROF_UNIT_NANOSECONDS] = { "_seconds", 9, 5, 18 },
	[KHPROF_UNIT_MILLISECONDS] = { "_seconds", 3, 0, 10 },
};

const struct scale *const plain = &scales[KHPROF_UNIT_COUNT];
const struct scale *const nanoseconds = &scales[KHPROF_UNIT_NANOSECONDS];

struct family family_of(const struct streams *out, const char *name, const char *type,
			const char *help)
{
	struct family family = { .out = strcmp(type, "gauge") ? out->counters : out->gauges,
				 .type = type };

	snprintf(family.name, sizeof(family.name), "khprof_%s", name);
	snprintf(family.help, sizeof(family.help), "%s", help);
	return family;
}

/* Moves the point without a detour through a double, which would lose digits. */
static struct quantity decimal(uint64_t number, const struct scale *scale)
{
	struct quantity result;
	uint64_t one = 1;
	char *end;

	for (int i = 0; i < scale->decimals; i++)
		one *= 10;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%0*" PRIu64, number / one,
		 scale->decimals, number % one);
	for (end = strchr(result.text, '\0'); end[-1] == '0'; end--)
		;
	end[end[-1] == '.' ? -1 : 0] = '\0';
	return result;
}

void put_number(struct family *family, const char *suffix, const char *labels,
		const char *more_labels, uint64_t number, const struct scale *scale)
{
	if (!family->out)
		return;
	if (!family->announced)
		fprintf(family->out, "# HELP %s %s.\n# TYPE %s %s\n", family->name, family->help,
			family->name, family->type);
	family->announced = true;
	fprintf(family->out, "%s%s{%s%s} %s\n", family->name, suffix, labels, more_labels,
		decimal(number, scale).text);
}

void put_figure(struct family *family, const char *labels, uint64_t figure,
		const struct scale *scale)
{
	if (known(figure))
		put_number(family, "", labels, "", figure, scale);
}

/*
 * The bounds are edges of the record's own buckets, so the counts are exact. Values
 * that found no histogram are in +Inf alone.
 */
void put_histogram(struct family *family, const char *labels, const struct histogram *histogram,
		   uint64_t count, uint64_t sum, const struct scale *scale)
{
	const bool bucketed = histogram->count || !count;
	uint64_t all = 0;

	for (int n = scale->first_bound; bucketed && n <= scale->last_bound; n++) {
		const uint64_t bound = (1ULL << 2 * n) - 1;
		char le[sizeof(struct quantity) + sizeof(",le=\"\"")];
		uint64_t within = 0;

		for_each_row(bucket, *histogram) {
			if (bucket->high <= bound)
				within = figure_add(within, or_zero(bucket->count));
		}
		snprintf(le, sizeof(le), ",le=\"%s\"", decimal(bound, scale).text);
		put_number(family, "_bucket", labels, le, within, plain);
	}
	for_each_row(bucket, *histogram)
		all = figure_add(all, or_zero(bucket->count));
	if (!known(count) && !all)
		return;
	/* In a live run the buckets can be a value ahead of the count. */
	all = MAX(all, or_zero(count));
	put_number(family, "_bucket", labels, ",le=\"+Inf\"", all, plain);
	if (known(sum))
		put_number(family, "_sum", labels, "", sum, scale);
	put_number(family, "_count", labels, "", all, plain);
}

uint64_t figure_at(const void *row, size_t offset)
{
	return *(const uint64_t *)((const char *)row + offset);
}

void write_member(struct family family, const struct labelled_rows *rows, size_t offset,
		  const struct scale *scale)
{
	for_each_row(item, *rows) {
		if (item->row)
			put_figure(&family, item->labels, figure_at(item->row, offset), scale);
	}
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

void write_field(const struct streams *out, const char *prefix, const struct field *field,
		 const struct labelled_rows *rows, size_t offset)
{
	const char *type = ends_with(field->series, "_total") ? "counter" : "gauge";
	struct family family = family_of(out, "", type, field->help ?: field->meaning);

	snprintf(family.name, sizeof(family.name), "khprof_%s%s", prefix, field->series);
	write_member(family, rows, offset + field->offset,
		     ends_with(field->key, "_ns") ? nanoseconds : plain);
}

void write_fields(const struct streams *out, const char *prefix, const struct field *fields,
		  const struct labelled_rows *rows, size_t offset)
{
	for (const struct field *field = fields; field->key; field++) {
		if (field->series)
			write_field(out, prefix, field, rows, offset);
	}
}
