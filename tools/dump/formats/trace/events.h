/* SPDX-License-Identifier: MIT */
/*
 * Writes the syntax of the Trace Event format. An event is written by one begin_*() call, any
 * number of add_*() calls for its arguments, and one end_*() call.
 */
#ifndef DUMP_FORMATS_TRACE_EVENTS_H
#define DUMP_FORMATS_TRACE_EVENTS_H

#include <stdio.h>

#include "model/record.h"

/* Perfetto keeps times, and sums of two, in signed 64 bits. */
#define LATEST_NS (UINT64_C(1) << 62)
/* Twice as deep as spans can nest, and no deeper than viewers accept. */
#define MAX_NESTING 128

struct trace {
	FILE *out;
	const struct record *record;
	struct htab *threads; /* each struct thread of tracks.h, by its tid */
	uint32_t made_up_tids;
	uint64_t last_id;
	uint64_t left_out; /* rows without a usable time */
	unsigned int lost_bits; /* of every time: see steps_at() */
	bool has_events;
	bool has_arguments;
	/* There can be a hundred million pieces, too many to hand to stdio one by one. */
	size_t used;
	char buffer[BUFSIZ];
};

struct track {
	uint32_t pid;
	uint32_t tid;
};

struct slice {
	struct track track;
	const char *category;
	const char *name;
	uint64_t start_ns;
	uint64_t end_ns;
	/* The slice may overlap others on its track, so the viewer gives it a row of its own. */
	bool async;
};

/* The ends of the slices that are open on one track. */
struct nesting {
	size_t depth;
	uint64_t end_ns[MAX_NESTING];
};

/*
 * Returns whether the slice nests within the open ones, and if so opens it. Offer slices in order
 * of start, and among equal starts the longest first.
 */
bool nesting_admits(struct nesting *nesting, const struct slice *slice);

/* Whether a row's time can be drawn. If not, the row is counted as left out. */
bool drawable(struct trace *trace, uint64_t time_ns);

void begin_events(struct trace *trace);
/* Leaves the document open for further keys. */
void end_events(struct trace *trace);

void begin_instant(struct trace *trace, struct track track, const char *category, const char *name,
		   uint64_t time_ns);
/* Each argument of a counter is a series, and must be added by add_level(). */
void begin_counter(struct trace *trace, uint32_t pid, const char *category, const char *name,
		   uint64_t time_ns);
void begin_metadata(struct trace *trace, struct track track, const char *name);
void end_event(struct trace *trace);

void begin_slice(struct trace *trace, const struct slice *slice);
void end_slice(struct trace *trace, const struct slice *slice);

/* A number that a double would round is written as a string. */
void add_number(struct trace *trace, const char *key, uint64_t number);
void add_level(struct trace *trace, const char *key, uint64_t level);
/* These add nothing for what is unknown, NULL, empty or false. */
void add_figure(struct trace *trace, const char *key, uint64_t figure);
void add_text(struct trace *trace, const char *key, const char *text);
void add_texts(struct trace *trace, const char *key, const char *const *texts, size_t count);
void add_flag(struct trace *trace, const char *key, bool flag);
void add_kernel(struct trace *trace, const struct khprof_kernel *kernel);

/*
 * These draw an arrow between the starts of two slices, neither of them async. Write the tail
 * first. Write each end right after its slice, because the viewer binds the end to that slice.
 */
uint64_t write_arrow_tail(struct trace *trace, const struct slice *from);
void write_arrow_head(struct trace *trace, uint64_t id, const struct slice *from,
		      const struct slice *to);

#endif /* DUMP_FORMATS_TRACE_EVENTS_H */
