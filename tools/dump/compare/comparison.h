/* SPDX-License-Identifier: MIT */
/*
 * A finished comparison of A, the baseline, with B: the one model that each of its formats is
 * written from. docs/compare.md defines its members.
 *
 * A double is NAN where there is no value. Strings are valid UTF-8, but may hold control
 * characters.
 */
#ifndef DUMP_COMPARE_COMPARISON_H
#define DUMP_COMPARE_COMPARISON_H

#include <stdio.h>

#include "views/call_tree.h"
#include "model/quantity.h"
#include "model/record.h"

#define CONFIDENCE_PERCENT 95

/* The identity that marks a record of --repeat auto. */
#define REPEAT_KEY "khprof_repeat"
#define REPEAT_AUTO "auto"

enum {
	SIDE_A,
	SIDE_B,
	SIDES
};

/*
 * The measures that only the whole run has, as X(SYMBOL, key, unit, noise, slack, label, figure).
 * The columns are those of khprof_figures.h, and @figure gives the value for one `record`.
 */
/* clang-format off */
#define RUN_MEASURES(X) \
	X(WALL_NS, wall_ns, NANOSECONDS, TIME, 0, "wall time", record->wall_ns) \
	X(PEAK_RESIDENT_BYTES, peak_resident_bytes, BYTES, PAGING, 1 << 20, \
	  "peak, largest process", record->peak_resident_bytes) \
	X(PEAK_TOTAL_RESIDENT_BYTES, peak_total_resident_bytes, BYTES, SCHEDULING, 4 << 20, \
	  "peak, all processes", record->peak_total_resident_bytes)

/* What is compared. The kernel figures come last, from MEASURE_CPU_NS on. */
#define MEASURE_SYMBOL(symbol, ...) MEASURE_##symbol,
enum measure {
	RUN_MEASURES(MEASURE_SYMBOL)
	MEASURE_CALLS, /* of stages only */
	MEASURE_TOTAL_NS, /* of stages only */
	MEASURE_SELF_NS, /* of stages and of the time outside them */
	KHPROF_KERNEL_FIGURES(MEASURE_SYMBOL)
	MEASURES,
	MEASURE_SLEEPS = MEASURE_VOLUNTARY_SWITCHES,
	MEASURE_PREEMPTIONS = MEASURE_INVOLUNTARY_SWITCHES
};
/* clang-format on */

/* What makes a measure differ between two runs of one program. */
enum noise {
	NOISE_NONE,
	NOISE_TIME, /* the machine's speed and load */
	NOISE_LOAD, /* other work on the machine, which the measure shows more than the program */
	NOISE_SCHEDULING, /* the order in which tasks ran */
	NOISE_PAGING /* the layout of memory, and what was in the page cache */
};

struct measure_info {
	const char *key; /* as in the record: "cpu_ns" */
	const char *label; /* for people: "running" */
	enum khprof_unit unit;
	enum noise noise;
	double slack; /* by how much that noise can move even a small figure */
};

extern const struct measure_info measures[MEASURES];

enum direction {
	DIRECTION_UNMEASURED, /* null on a side, or not a measure of this part */
	DIRECTION_SAME,
	DIRECTION_LOWER,
	DIRECTION_HIGHER,
	DIRECTION_INCONCLUSIVE
};

/* @low and @high are NAN without enough repeats, and can be infinite. */
struct estimate {
	double value;
	double low;
	double high;
};

struct change {
	double median[SIDES];
	struct estimate delta; /* B's median less A's, in the measure's unit */
	struct estimate percent; /* of A; infinite for a rise from 0 */
	/*
	 * The change is judged by these: the percentage's interval, or an assumed one for
	 * single records.
	 */
	double least_percent;
	double most_percent;
	enum direction direction;
	bool drifted; /* it had a trend within the sides, which the interval allows for */
	bool doubted; /* the sides differ, but the machine could be the cause */
};

/* What a comparison's "stages" are. Programs or threads stand in where no record has a stage. */
enum part_kind {
	PART_STAGE,
	PART_PROGRAM,
	PART_THREAD,
	PART_KINDS
};

/* The whole run, the time outside any span, or a stage. */
struct part {
	const char *name; /* a stage's or a path's, or NULL */
	const char *stage; /* NULL unless the part is one of this stage's paths */
	/* How many records have the part. In the others its figures count as 0. */
	size_t records[SIDES];
	/* The measure that stands for its time: wall_ns, self_ns or, failing that, total_ns. */
	enum measure time;
	struct change changes[MEASURES];
};

/* A stage, or the time outside any, whose time changed. */
struct mover {
	const struct part *part;
	/* The one of the four kernel times that moved most the same way, or NULL if unknown. */
	const struct measure_info *resource;
	double delta_ns;
	double percent;
	const char *text; /* one sentence */
};

enum verdict {
	VERDICT_SAME,
	VERDICT_FASTER,
	VERDICT_SLOWER,
	VERDICT_INCONCLUSIVE,
	VERDICT_NOT_COMPARABLE /* then there are no changes, stages, movers, gates or profiles */
};

enum gate_result {
	GATE_PASSED,
	GATE_FAILED,
	GATE_INCONCLUSIVE
};

struct gate {
	const char *rule; /* as it was given */
	const struct part *part;
	enum measure measure;
	double limit_percent;
	enum gate_result result;
	const char *text; /* one sentence */
};

/* A way in which the two sides differ, other than in what was measured. */
struct difference {
	const char *what; /* "mode", "identity.version", "counters.input-bytes" */
	const char *value[SIDES]; /* NULL where a side has none */
	bool blocking; /* it makes them not comparable */
};

/* Means per run, over all stages. */
struct function_change {
	const char *name;
	double self[SIDES];
	double total[SIDES]; /* with its callees */
};

/* A view that both sides have. */
struct profile_change {
	enum view_kind kind;
	const struct call_tree *tree;
	LIST(struct function_change) functions; /* the largest change in self first */
};

struct side {
	const char *name; /* the last part of the path that was given */
	LIST(double) wall_ns; /* of each record, in the order in which they were made */
	bool crowded; /* its runs waited for a CPU for much of their time */
};

struct comparison {
	struct side sides[SIDES];
	bool interleaved;
	double margin_percent;
	enum verdict verdict;
	const char *summary; /* the verdict and its grounds, in a sentence or two */
	LIST(struct difference) differences;
	LIST(const char *) notes; /* sentences on what weakens the comparison */
	struct part totals;
	struct part outside;
	enum part_kind kind;
	LIST(struct part) stages; /* the largest change in time first */
	LIST(struct part) paths; /* of the stages that have several, in the same order */
	LIST(struct mover) movers; /* those that explain the verdict first, and the largest first */
	LIST(struct gate) gates;
	LIST(struct profile_change) profiles;
	struct call_trees *trees;

	struct record *memory; /* owns all else that the members point to */
};

/* Each list ends with NULL. */
extern const char *const part_kind_names[];
extern const char *const direction_names[];
extern const char *const verdict_names[];
extern const char *const gate_result_names[];

/*
 * For people, as in quantity.h: "12.3 ms", "+1.20 ms", "+10.2%", "+8.1% to +12.0%".
 * A rise from 0 has no percentage.
 */
struct quantity as_median(double median, enum measure measure);
struct quantity as_delta(double delta, enum measure measure);
struct quantity as_change(double percent);
struct quantity as_interval(const struct change *change);

/* The stage's name, "(outside)" or "(whole run)". */
const char *part_label(const struct comparison *comparison, const struct part *part);

void write_comparison_text(FILE *out, const struct comparison *comparison);
void write_comparison_markdown(FILE *out, const struct comparison *comparison);
void write_comparison_short_markdown(FILE *out, const struct comparison *comparison);
void write_comparison_html(FILE *out, const struct comparison *comparison);
void write_comparison_json(FILE *out, const struct comparison *comparison);

#endif /* DUMP_COMPARE_COMPARISON_H */
