/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reader of pprof for pyroscope.h's stand-in server. It goes by profile.proto's field numbers,
 * and uses none of the tool's code.
 */
#ifndef KHPROF_TESTS_PYROSCOPE_PPROF_H
#define KHPROF_TESTS_PYROSCOPE_PPROF_H

#include "pyroscope.h"

enum {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION,
	PPROF_STRING
};
enum {
	PPROF_TIME = 9,
	PPROF_DURATION
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	TYPE_NAME = 1,
	OWN_ID = 1,
	LINE_FUNCTION = 1,
	FUNCTION_NAME = 2,
	LOCATION_LINE = 4
};
enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

struct wire {
	const uint8_t *at;
	const uint8_t *end;
};

static inline uint64_t wire_varint(struct wire *wire)
{
	uint64_t value = 0;

	for (int shift = 0;; shift += 7) {
		REQUIRE(wire->at < wire->end && shift < 64);
		value |= (uint64_t)(*wire->at & 0x7f) << shift;
		if (!(*wire->at++ & 0x80))
			return value;
	}
}

/* Moves past the next field of that @number, and gives its bytes, even if it is a varint. */
static inline bool wire_next(struct wire *message, uint64_t number, struct wire *field)
{
	while (message->at < message->end) {
		const uint64_t key = wire_varint(message);
		const uint8_t *start = message->at;
		const uint64_t size = wire_varint(message);

		if (key % 8 == WIRE_BYTES) {
			REQUIRE(size <= message->end - message->at);
			start = message->at;
			message->at += size;
		} else {
			REQUIRE_EQ(WIRE_VARINT, key % 8);
		}
		*field = (struct wire){ start, message->at };
		if (key / 8 == number)
			return true;
	}
	return false;
}

/* Value @index of the field @number, which may be repeated or packed, or 0 if there is none. */
static inline uint64_t wire_number(struct wire message, uint64_t number, size_t index)
{
	for (struct wire field; wire_next(&message, number, &field);) {
		while (field.at < field.end) {
			const uint64_t value = wire_varint(&field);

			if (!index--)
				return value;
		}
	}
	return 0;
}

static inline struct wire pprof_of(const struct request *request)
{
	const uint8_t *bytes;
	size_t size;

	file_write("body.gz", request->body, request->size);
	output_of("gzip -dc body.gz >body");
	bytes = (const uint8_t *)file_read("body", &size);
	return (struct wire){ bytes, bytes + size };
}

/* Whether @message's field of that @number is the index of @text. */
static inline bool pprof_says(struct wire pprof, struct wire message, uint64_t number,
			      const char *text)
{
	struct wire string = pprof;

	for (uint64_t left = wire_number(message, number, 0) + 1; left; left--)
		REQUIRE(wire_next(&pprof, PPROF_STRING, &string));
	return string.end - string.at == strlen(text) && !memcmp(string.at, text, strlen(text));
}

static inline struct wire pprof_by_id(struct wire pprof, uint64_t number, uint64_t id)
{
	struct wire message;

	do
		REQUIRE(wire_next(&pprof, number, &message));
	while (wire_number(message, OWN_ID, 0) != id);
	return message;
}

static inline bool sample_has_label(struct wire pprof, struct wire sample, const char *key,
				    const char *text)
{
	for (struct wire label; wire_next(&sample, SAMPLE_LABEL, &label);) {
		if (pprof_says(pprof, label, LABEL_KEY, key))
			return pprof_says(pprof, label, LABEL_TEXT, text);
	}
	return false;
}

static inline bool sample_is_in(struct wire pprof, struct wire sample, const char *name)
{
	for (uint64_t i = 0, id; (id = wire_number(sample, SAMPLE_LOCATION, i)); i++) {
		struct wire location = pprof_by_id(pprof, PPROF_LOCATION, id), line;

		while (wire_next(&location, LOCATION_LINE, &line)) {
			const struct wire function = pprof_by_id(
				pprof, PPROF_FUNCTION, wire_number(line, LINE_FUNCTION, 0));

			if (pprof_says(pprof, function, FUNCTION_NAME, name))
				return true;
		}
	}
	return false;
}

/* The values of @type in @stage's samples; with a @function, in those that have it on the stack. */
static inline uint64_t pprof_sum(struct wire pprof, const char *type, const char *stage,
				 const char *function)
{
	struct wire rest = pprof, field;
	uint64_t sum = 0;
	size_t column = 0;

	for (;; column++) {
		if (!wire_next(&rest, PPROF_SAMPLE_TYPE, &field))
			return 0;
		if (pprof_says(pprof, field, TYPE_NAME, type))
			break;
	}
	for (rest = pprof; wire_next(&rest, PPROF_SAMPLE, &field);) {
		if (sample_has_label(pprof, field, "stage", stage) &&
		    (!function || sample_is_in(pprof, field, function)))
			sum += wire_number(field, SAMPLE_VALUE, column);
	}
	return sum;
}

#endif /* KHPROF_TESTS_PYROSCOPE_PPROF_H */
