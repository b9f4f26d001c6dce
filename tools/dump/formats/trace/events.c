// SPDX-License-Identifier: MIT
#include "formats/trace/events.h"

#include <string.h>
#include <sys/param.h>

#include "base/unicode.h"
#include "model/fields.h"

#define LARGEST_EXACT_DOUBLE (UINT64_C(1) << 53)
#define NS_PER_US 1000
#define STEPS_PER_US 2048
/* Without these bits a step is 125 ns, the shortest that is both binary and whole nanoseconds. */
#define LEAST_LOST_BITS 8

typedef unsigned __int128 wide_number;

bool nesting_admits(struct nesting *nesting, const struct slice *slice)
{
	while (nesting->depth && nesting->end_ns[nesting->depth - 1] <= slice->start_ns)
		nesting->depth--;
	if (nesting->depth == MAX_NESTING ||
	    (nesting->depth && nesting->end_ns[nesting->depth - 1] < slice->end_ns))
		return false;
	nesting->end_ns[nesting->depth++] = slice->end_ns;
	return true;
}

bool drawable(struct trace *trace, uint64_t time_ns)
{
	trace->left_out += time_ns > LATEST_NS;
	return time_ns <= LATEST_NS;
}

static void flush(struct trace *trace)
{
	fwrite(trace->buffer, 1, trace->used, trace->out);
	trace->used = 0;
}

/* @size must not exceed the buffer's. */
static inline void put_bytes(struct trace *trace, const char *bytes, size_t size)
{
	if (trace->used + size > sizeof(trace->buffer))
		flush(trace);
	memcpy(trace->buffer + trace->used, bytes, size);
	trace->used += size;
}

static inline void put(struct trace *trace, const char *piece)
{
	put_bytes(trace, piece, strlen(piece));
}

static void put_number(struct trace *trace, uint64_t number)
{
	char digits[20], *const end = digits + sizeof(digits), *first = end;

	do {
		*--first = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	put_bytes(trace, first, end - first);
}

/*
 * Readers add "ts" and "dur" as doubles, in which decimal fractions are not exact, so slices that
 * touch would overlap. Times are therefore rounded up to steps that are a binary fraction of a
 * microsecond, and whose sums are exact. A step is under half a nanosecond, so both figures still
 * round to the record's. Only a run too long for a double to count such steps gets longer ones.
 */
static wide_number steps_at(const struct trace *trace, uint64_t ns)
{
	const wide_number steps = ((wide_number)ns * STEPS_PER_US + NS_PER_US - 1) / NS_PER_US;

	return steps >> trace->lost_bits << trace->lost_bits;
}

static void put_microseconds(struct trace *trace, wide_number steps)
{
	unsigned int rest = steps % STEPS_PER_US;

	put_number(trace, (uint64_t)(steps / STEPS_PER_US));
	if (rest)
		put(trace, ".");
	for (; rest; rest = 10 * rest % STEPS_PER_US)
		put_bytes(trace, &"0123456789"[10 * rest / STEPS_PER_US], 1);
}

/* Writes one character that is not plain ASCII, escaped if need be. Returns its length in @text. */
static size_t put_unusual(struct trace *trace, const char *text)
{
	uint32_t code;
	const size_t length = utf8_decode(text, &code);
	char escape[16];

	if (!length) {
		put(trace, UTF8_REPLACEMENT);
		return 1;
	}
	if (code == '"' || code == '\\' || unicode_is_control(code)) {
		snprintf(escape, sizeof(escape), "\\u%04x", code);
		put(trace, escape);
	} else {
		put_bytes(trace, text, length);
	}
	return length;
}

static void put_string(struct trace *trace, const char *text)
{
	put(trace, "\"");
	while (*text) {
		if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
			put_bytes(trace, text++, 1);
		else
			text += put_unusual(trace, text);
	}
	put(trace, "\"");
}

void begin_events(struct trace *trace)
{
	const uint64_t end_ns = MIN(or_zero(record_end_ns(trace->record)), LATEST_NS);

	while (steps_at(trace, end_ns) >> trace->lost_bits > LARGEST_EXACT_DOUBLE)
		trace->lost_bits = MAX(trace->lost_bits + 1, LEAST_LOST_BITS);
	put(trace, "{\"traceEvents\":[");
}

void end_events(struct trace *trace)
{
	put(trace, "\n],\n");
	flush(trace);
}

static void begin_event(struct trace *trace, char phase, struct track track, const char *category,
			const char *name, uint64_t time_ns)
{
	if (trace->has_events)
		put(trace, ",");
	trace->has_events = true;
	put(trace, "\n{\"ph\":\"");
	put_bytes(trace, &phase, 1);
	put(trace, "\",\"cat\":\"");
	put(trace, category);
	put(trace, "\",\"name\":");
	put_string(trace, name);
	put(trace, ",\"pid\":");
	put_number(trace, track.pid);
	put(trace, ",\"tid\":");
	put_number(trace, track.tid);
	put(trace, ",\"ts\":");
	put_microseconds(trace, steps_at(trace, time_ns));
}

void end_event(struct trace *trace)
{
	put(trace, trace->has_arguments ? "}}" : "}");
	trace->has_arguments = false;
}

void begin_instant(struct trace *trace, struct track track, const char *category, const char *name,
		   uint64_t time_ns)
{
	begin_event(trace, 'i', track, category, name, time_ns);
	put(trace, ",\"s\":\"t\"");
}

void begin_counter(struct trace *trace, uint32_t pid, const char *category, const char *name,
		   uint64_t time_ns)
{
	begin_event(trace, 'C', (struct track){ pid, pid }, category, name, time_ns);
}

void begin_metadata(struct trace *trace, struct track track, const char *name)
{
	begin_event(trace, 'M', track, "__metadata", name, 0);
}

/* A local id keeps the slice with its process. */
static void begin_async(struct trace *trace, char phase, const struct slice *slice,
			uint64_t time_ns)
{
	begin_event(trace, phase, slice->track, slice->category, slice->name, time_ns);
	put(trace, ",\"id2\":{\"local\":\"");
	put_number(trace, trace->last_id);
	put(trace, "\"}");
}

void begin_slice(struct trace *trace, const struct slice *slice)
{
	if (slice->async) {
		trace->last_id++;
		begin_async(trace, 'b', slice, slice->start_ns);
		return;
	}
	begin_event(trace, 'X', slice->track, slice->category, slice->name, slice->start_ns);
	put(trace, ",\"dur\":");
	put_microseconds(trace, steps_at(trace, slice->end_ns) - steps_at(trace, slice->start_ns));
}

void end_slice(struct trace *trace, const struct slice *slice)
{
	end_event(trace);
	if (slice->async) {
		begin_async(trace, 'e', slice, slice->end_ns);
		end_event(trace);
	}
}

static void put_key(struct trace *trace, const char *key)
{
	put(trace, trace->has_arguments ? ",\"" : ",\"args\":{\"");
	trace->has_arguments = true;
	put(trace, key);
	put(trace, "\":");
}

void add_number(struct trace *trace, const char *key, uint64_t number)
{
	const char *quote = number > LARGEST_EXACT_DOUBLE ? "\"" : "";

	put_key(trace, key);
	put(trace, quote);
	put_number(trace, number);
	put(trace, quote);
}

/*
 * Viewers plot doubles. A large level gets ".0", since Perfetto wants a whole number to fit 63
 * bits.
 */
void add_level(struct trace *trace, const char *key, uint64_t level)
{
	put_key(trace, key);
	put_number(trace, level);
	if (level > LARGEST_EXACT_DOUBLE)
		put(trace, ".0");
}

void add_figure(struct trace *trace, const char *key, uint64_t figure)
{
	if (known(figure))
		add_number(trace, key, figure);
}

void add_text(struct trace *trace, const char *key, const char *text)
{
	if (!text)
		return;
	put_key(trace, key);
	put_string(trace, text);
}

void add_texts(struct trace *trace, const char *key, const char *const *texts, size_t count)
{
	if (!count)
		return;
	put_key(trace, key);
	for (size_t i = 0; i < count; i++) {
		put(trace, i ? "," : "[");
		put_string(trace, texts[i]);
	}
	put(trace, "]");
}

void add_flag(struct trace *trace, const char *key, bool flag)
{
	if (!flag)
		return;
	put_key(trace, key);
	put(trace, "true");
}

void add_kernel(struct trace *trace, const struct khprof_kernel *kernel)
{
	const struct field *totals = record_fields;

	while (totals->offset != offsetof(struct record, totals))
		totals++;
	for (const struct field *field = totals->fields; field->key; field++) {
		const void *figure = (const char *)kernel + field->offset;

		add_figure(trace, field->key, *(const uint64_t *)figure);
	}
}

/* The two ends of an arrow must agree in category, name and id. */
static void begin_arrow(struct trace *trace, char phase, uint64_t id, const char *kind,
			const struct slice *at)
{
	begin_event(trace, phase, at->track, kind, kind, at->start_ns);
	put(trace, ",\"id\":");
	put_number(trace, id);
}

uint64_t write_arrow_tail(struct trace *trace, const struct slice *from)
{
	begin_arrow(trace, 's', ++trace->last_id, from->category, from);
	end_event(trace);
	return trace->last_id;
}

void write_arrow_head(struct trace *trace, uint64_t id, const struct slice *from,
		      const struct slice *to)
{
	begin_arrow(trace, 'f', id, from->category, to);
	/* This binds the head to the slice that encloses it, and not to the next slice. */
	put(trace, ",\"bp\":\"e\"");
	end_event(trace);
}
