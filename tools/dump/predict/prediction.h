/* SPDX-License-Identifier: MIT */
/*
 * What predict found: for each stage a *curve* of gains, at several speed-ups. docs/predict.md gives
 * the meaning of each member. Figures that are not known are NAN.
 */
#ifndef DUMP_PREDICT_PREDICTION_H
#define DUMP_PREDICT_PREDICTION_H

#include "base/errors.h"
#include "formats/output.h"
#include "model/record.h"

#define PREDICTION_VERSION 1
#define PREDICTION_FORMATS "text, markdown, json or html"
#define MOST_SPEEDUPS 10
#define MOST_STAGES 128

/* In percent, with a 95% interval. */
struct gain {
	double value;
	double low;
	double high;
};

struct point {
	double speedup; /* in percent */
	double repeats;
	struct gain gain; /* of wall time saved; for a live run, of throughput added */
	struct gain latency; /* of the jobs' mean latency saved */
};

struct texts {
	const char **row;
	size_t count;
};

struct curve {
	const char *stage;
	LIST(struct point) points; /* by speed-up, and at least one */
	double levels_off; /* the speed-up beyond which there is no more gain */
	const char *takes_over; /* or NULL */
	struct texts cautions;
};

struct prediction {
	struct record *memory; /* holds the texts */
	const char *program; /* or NULL */
	const char *progress; /* what a live run's throughput is of; NULL for a command */
	bool for_jobs; /* the run is mostly idle, so the jobs' latency is what matters */
	/* These three are the medians of the plain runs or windows. */
	double wall_ns;
	double per_second;
	double job_ns;
	double plain_runs;
	LIST(struct curve) curves; /* the best first */
	struct texts cautions;
};

struct prediction *prediction_new(void);
/* Accepts NULL. */
void prediction_free(struct prediction *prediction);

/* The point by which a curve is ranked and summed up: the nearest to halving. */
const struct point *main_point(const struct curve *curve);
/* The gain that matters most. */
const struct gain *main_gain(const struct prediction *prediction, const struct point *point);
void prediction_rank(struct prediction *prediction);

/* Releases @document. Returns NULL and sets @cause on failure. */
struct prediction *prediction_from_json(struct json_object *document, struct cause *cause);

/* The writer of a struct prediction, or NULL if @format is none of PREDICTION_FORMATS. */
document_writer *prediction_writer(const char *format);
void write_prediction_text(FILE *out, const void *what);
void write_prediction_markdown(FILE *out, const void *what);
void write_prediction_json(FILE *out, const void *what);
void write_prediction_html(FILE *out, const void *what);

#endif /* DUMP_PREDICT_PREDICTION_H */
