// SPDX-License-Identifier: MIT
/*
 * Draws histograms of stages, queues, distributions and system calls, on logarithmic axes. Each
 * histogram is a card in a grid.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/html/sections.h"
#include "views/samples.h"

/*
 * How many cards of each kind show before the rest are folded away, and how many are drawn at all.
 */
#define CARDS_SHOWN 8
#define MAX_CARDS 256
/* The most steps between the labels of an axis. */
#define MAX_STEPS 3

struct card {
	const char *name;
	const struct histogram *histogram;
	const struct khprof_spread *spread;
	enum khprof_unit unit;
	uint64_t count;
	uint64_t weight;
};

struct cards {
	struct card *row;
	size_t count;
};

/* Sizes are round at powers of four, and all else at powers of ten. */
static double base_of(const struct card *card)
{
	return card->unit == KHPROF_UNIT_BYTES ? 4 : 10;
}

/* The position of @value on the axis. Zero has no logarithm, so it is drawn where 1 is. */
static double position_of(const struct card *card, double value)
{
	return log(fmax(value, 1)) / log(base_of(card));
}

static struct window bucket_window(const struct card *card, const struct bucket *bucket)
{
	const double low = position_of(card, (double)bucket->low);

	return (struct window){ low, position_of(card, fmax((double)bucket->high + 1, 2)) - low };
}

static int step_of(double powers)
{
	return (int)ceil(powers / MAX_STEPS);
}

/* The range of the card's axis, which begins and ends at a label. */
static struct window card_window(const struct card *card)
{
	double first = INFINITY, last = 0, powers;

	for_each_row(bucket, *card->histogram) {
		const struct window span = bucket_window(card, bucket);

		first = fmin(first, floor(span.start));
		last = fmax(last, ceil(span.start + span.length));
	}
	powers = fmax(last - first, 1);
	return (struct window){ first, ceil(powers / step_of(powers)) * step_of(powers) };
}

static void draw_marker(FILE *out, const struct card *card, const struct window *window,
			const char *class, uint64_t value)
{
	if (known(value))
		markup(out, "<b class=%s style=\"left:%g%%\"></b>", class,
		       100 * fraction(position_of(card, (double)value) - window->start,
				      window->length));
}

static void draw_axis(FILE *out, const struct card *card, const struct window *window)
{
	fputs("<span class=axis>", out);
	for (int power = 0; power <= (int)window->length; power += step_of(window->length)) {
		const double value = pow(base_of(card), window->start + power);

		markup(out, "<span style=\"left:%g%%\">%s</span>",
		       100 * fraction(power, window->length), as_tick(value, card->unit).text);
	}
	fputs("</span>", out);
}

static void draw_card(FILE *out, const struct card *card)
{
	const struct window window = card_window(card);
	struct track track = { 0 };
	double all = 0;

	for_each_row(bucket, *card->histogram)
		all += (double)or_zero(bucket->count);
	/* Buckets differ in width, so it is their areas that stand for their counts. */
	for_each_row(bucket, *card->histogram) {
		const struct window span = bucket_window(card, bucket);

		if (span.length > 0)
			track_add(&track, &window, FILL_SPAN, span.start, span.start + span.length,
				  fraction((double)or_zero(bucket->count), all) / span.length);
	}
	markup(out,
	       "<figure style=\"--tick:%g%%\"><figcaption><bdi>%s</bdi> <small>%s</small>"
	       "</figcaption>\n<div>",
	       100 * fraction(1, window.length), card->name, as_count(card->count).text);
	track_draw(out, &track, track_peak(&track));
	draw_marker(out, card, &window, "p50", card->spread->p50);
	draw_marker(out, card, &window, "p99", card->spread->p99);
	fputs("</div>", out);
	draw_axis(out, card, &window);
	markup(out,
	       "<dl><div><dt>p50<dd>%s</div><div><dt>p90<dd>%s</div><div><dt>p99<dd>%s</div>"
	       "<div><dt>max<dd>%s</div></dl></figure>\n",
	       as_unit(card->spread->p50, card->unit).text,
	       as_unit(card->spread->p90, card->unit).text,
	       as_unit(card->spread->p99, card->unit).text,
	       as_unit(card->spread->max, card->unit).text);
}

static uint64_t card_weight(const void *row)
{
	return ((const struct card *)row)->weight;
}

static void draw_grid(FILE *out, const struct ranked *ranking, size_t count)
{
	fputs("<div class=cards>\n", out);
	for (size_t i = 0; i < count; i++)
		draw_card(out, ranking[i].row);
	fputs("</div>\n", out);
}

/* Empties @cards. Returns how many there were. */
static size_t draw_cards(FILE *out, struct cards *cards, const char *title)
{
	const size_t count = cards->count, drawn = MIN(count, MAX_CARDS);
	struct ranked *ranking = rank(*cards, card_weight);

	if (count) {
		markup(out, "<h3>%s</h3>\n", title);
		draw_grid(out, ranking, MIN(count, CARDS_SHOWN));
	}
	if (count > CARDS_SHOWN) {
		fold_begin(out, "%zu more", count - CARDS_SHOWN);
		draw_grid(out, ranking + CARDS_SHOWN, drawn - CARDS_SHOWN);
		if (count > drawn)
			page_note(out, "Left out: %zu smaller ones.", count - drawn);
		fold_end(out);
	}
	free(ranking);
	cards->count = 0;
	return count;
}

static void add_card(struct cards *cards, struct card card)
{
	if (card.histogram->count)
		cards->row[cards->count++] = card;
}

void draw_histograms(FILE *out, const struct record *record)
{
	const size_t room = record->stages.count + record->queues.count + record->metrics.count;
	struct cards cards = { allocated(calloc(room + 1, sizeof(*cards.row))) };
	const enum khprof_unit ns = KHPROF_UNIT_NANOSECONDS;
	size_t drawn = 0;

	for_each_row(stage, record->stages)
		add_card(&cards, (struct card){ stage->name, &stage->histogram, &stage->duration_ns,
						ns, stage->calls, stage->total_ns });
	drawn += draw_cards(out, &cards, "Spans, by duration");
	for_each_row(queue, record->queues)
		add_card(&cards, (struct card){ queue->name, &queue->histogram, &queue->latency_ns,
						ns, queue->links, queue->wait_ns });
	drawn += draw_cards(out, &cards, "Queued items, by wait");
	for_each_row(metric, record->metrics)
		add_card(&cards, (struct card){ metric->name, &metric->histogram, &metric->spread,
						metric->unit, metric->count, metric->count });
	drawn += draw_cards(out, &cards, "Distributions");
	page_note(
		out, "%s",
		drawn ? "The axes are logarithmic. A solid line marks p50, and a dashed one p99." :
			"The record has no histograms.");
	free(cards.row);
}

/* The upper end of the bucket that holds the percentile, or @max if that is less. */
static uint64_t percentile(const struct histogram *histogram, uint64_t max, double share)
{
	double all = 0, seen = 0;

	for_each_row(bucket, *histogram)
		all += (double)bucket->count;
	for_each_row(bucket, *histogram) {
		seen += (double)bucket->count;
		if (seen >= share * all)
			return MIN(bucket->high, max);
	}
	return KHPROF_UNKNOWN;
}

static const char *syscall_title(const struct syscall_row *call, struct record *memory)
{
	const char *name = call->overflow ? OVERFLOW_NAME : call->name;

	if (!name)
		name = record_printf(memory, "syscall %s", as_count(call->number).text);
	return record_printf(memory, "%s%s in %s", name, call->compat ? " (32-bit)" : "",
			     stage_label(call->stage));
}

static struct card syscall_card(const struct syscall_row *call, struct record *memory)
{
	struct histogram *histogram = record_alloc(memory, 1, sizeof(*histogram));
	struct khprof_spread *spread = record_alloc(memory, 1, sizeof(*spread));

	histogram->row = record_alloc(memory, call->buckets.count, sizeof(*histogram->row));
	for (size_t i = 0; i < MIN(call->buckets.count, SYSCALL_BUCKETS); i++) {
		struct bucket bucket = { i ? UINT64_C(1) << i : 0, (UINT64_C(2) << i) - 1,
					 or_zero(call->buckets.row[i]) };

		/* The last bucket also holds every longer call. */
		if (i == SYSCALL_BUCKETS - 1)
			bucket.high = MAX(bucket.high, or_zero(call->max_ns));
		if (bucket.count)
			histogram->row[histogram->count++] = bucket;
	}
	spread->p50 = percentile(histogram, call->max_ns, 0.5);
	spread->p90 = percentile(histogram, call->max_ns, 0.9);
	spread->p99 = percentile(histogram, call->max_ns, 0.99);
	spread->max = call->max_ns;
	return (struct card){ syscall_title(call, memory), histogram,	spread,
			      KHPROF_UNIT_NANOSECONDS,	   call->count, call->total_ns };
}

void draw_syscall_latency(FILE *out, const struct record *record)
{
	const struct syscall_profile *profile = &record->profiles.syscalls;
	struct record *memory = record_new();
	struct cards cards = { record_alloc(memory, profile->calls.count, sizeof(*cards.row)) };

	for_each_row(call, profile->calls)
		add_card(&cards, syscall_card(call, memory));
	if (draw_cards(out, &cards, "System calls, by duration"))
		page_note(
			out,
			"Buckets are powers of two, so a percentile can be up to twice too high.");
	record_free(memory);
}
