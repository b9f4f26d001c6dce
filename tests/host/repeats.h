/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up repeats for compare, whose noise comes from a seed and never from a clock. */
#ifndef KHPROF_TESTS_REPEATS_H
#define KHPROF_TESTS_REPEATS_H

#include <math.h>
#include <sys/stat.h>

#include "../dump/sample.h"

#define MS 1e6
#define SLICE_NS (4 * MS)
#define MAX_STAGES 40
#define REPEATS 10

struct made_stage {
	char name[32];
	double cpu_ns;
	double sleep_ns;
	double faults;
	double crowded_ns; /* waiting for a CPU, in whole slices that miss the median span */
	bool waits; /* its sleep is a wait for another task */
	double sleeps;
	double read_chars;
};

struct made_run {
	bool module;
	double wall_ns; /* 0 for the sum of the stages */
	struct made_stage stages[MAX_STAGES]; /* up to one without a name */
	bool plain; /* a command without the library: of its waits, only the switches are known */
	bool sequential; /* made by --repeat auto */
	double peak_bytes;
	double steal_ns;
	double interrupt_ns;
	double suspended_ns;
};

static const struct made_run usual_run = {
	.module = true,
	.stages = { { "read", 20 * MS, 10 * MS, 100 },
		    { "parse", 50 * MS, 0, 1000 },
		    { "write", 20 * MS, 0, 0 } },
};

static unsigned short seed[3] = { 1, 2, 3 };

/* A factor near 1, with a standard deviation of about @spread. */
static inline double noise(double spread)
{
	const double radius = sqrt(-2 * log(1 - erand48(seed)));

	return exp(spread * radius * cos(2 * M_PI * erand48(seed)));
}

enum measured {
	NOTHING,
	EVERYTHING,
	ALL_BUT_WAITS
};

static inline void print_kernel(FILE *out, enum measured measured, const struct made_stage *stage)
{
	static const char *const keys[] = {
		"cpu_ns",
		"sleep_ns",
		"runqueue_ns",
		"io_wait_ns",
		"minor_faults",
		"voluntary_switches",
		"involuntary_switches",
		"migrations",
		"major_faults",
		"read_chars",
		"write_chars",
		"read_syscalls",
		"write_syscalls",
		"read_bytes",
		"write_bytes",
		"cancelled_write_bytes",
	};
	const double values[ARRAY_SIZE(keys)] = {
		stage->cpu_ns,
		stage->sleep_ns,
		stage->crowded_ns,
		0,
		stage->faults,
		stage->sleeps,
		stage->crowded_ns / SLICE_NS,
		[9] = stage->read_chars,
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		fprintf(out, "%c\"%s\":", i ? ',' : '{', keys[i]);
		if (measured == EVERYTHING || (measured == ALL_BUT_WAITS &&
					       !strstr("sleep_ns runqueue_ns io_wait_ns", keys[i])))
			fprintf(out, "%.0f", values[i]);
		else
			fputs("null", out);
	}
	fputc('}', out);
}

static inline void print_stages(FILE *out, const struct made_run *run, struct made_stage *sum)
{
	const char *comma = "";

	fputs("\"stages\":[", out);
	for (const struct made_stage *stage = run->stages; *stage->name; stage++) {
		const double own_ns = stage->cpu_ns + stage->sleep_ns,
			     ns = own_ns + stage->crowded_ns;

		fprintf(out,
			"%s{\"name\":\"%s\",\"calls\":5,\"total_ns\":%.0f,\"self_ns\":%.0f,"
			"\"p50_ns\":%.0f,\"blocked_ns\":%.0f,\"kernel\":",
			stage == run->stages ? "" : ",", stage->name, ns, ns, own_ns / 5,
			stage->waits && !run->module ? ns : 0);
		print_kernel(out, run->module, stage);
		fputc('}', out);
		sum->cpu_ns += stage->cpu_ns;
		sum->sleep_ns += stage->sleep_ns;
		sum->faults += stage->faults;
		sum->sleeps += stage->sleeps;
		sum->read_chars += stage->read_chars;
		sum->crowded_ns += stage->crowded_ns;
	}
	fputs("],\"waits\":[", out);
	for (const struct made_stage *stage = run->stages; *stage->name; stage++) {
		if (!stage->waits || !run->module)
			continue;
		fprintf(out,
			"%s{\"stage\":\"%s\",\"waker\":\"task\",\"waker_stage\":null,"
			"\"lock\":false,\"count\":5,\"wait_ns\":%.0f}",
			comma, stage->name, stage->sleep_ns);
		comma = ",";
	}
	fputs("],", out);
}

/* Writes "a/INDEX" or "b/INDEX". The run began @second seconds into the hour. */
static inline void write_run(char side, int index, int second, const struct made_run *run)
{
	struct made_stage sum = { 0 };
	char path[16] = { side };
	FILE *out;

	mkdir(path, 0777);
	snprintf(path, sizeof(path), "%c/%d", side, index);
	out = fopen(path, "w");
	REQUIRE(out);
	fprintf(out,
		"{\"schema\":\"khprof-run\",\"version\":1,\"id\":\"%012x\","
		"\"started_at\":\"2026-01-01T00:%02d:%02dZ\",\"identity\":{\"workload\":\"small\"%s},"
		"\"mode\":\"%s\",\"detail\":\"io\",\"status\":\"completed\","
		"\"exit\":{\"code\":0,\"signal\":null},\"task_count\":1,"
		"\"states\":[],\"tasks\":[],\"findings\":[],\"gaps\":[],\"counters\":{\"input-bytes\":7},"
		"\"metrics\":{\"input-bytes\":{\"kind\":\"counter\",\"unit\":\"bytes\"}},",
		second, second / 60, second % 60,
		run->sequential ? ",\"khprof_repeat\":\"auto\"" : "",
		run->module ? "module" : "userspace");
	fprintf(out, "\"peak_resident_bytes\":%.0f,\"peak_total_resident_bytes\":%.0f,",
		run->peak_bytes, 2 * run->peak_bytes);
	if (run->steal_ns + run->interrupt_ns + run->suspended_ns > 0)
		fprintf(out,
			"\"steal_ns\":%.0f,\"interrupt_ns\":%.0f,\"machine_suspended_ns\":%.0f,",
			run->steal_ns, run->interrupt_ns, run->suspended_ns);
	print_stages(out, run, &sum);
	fprintf(out, "\"wall_ns\":%.0f,\"totals\":",
		run->wall_ns ?: sum.cpu_ns + sum.sleep_ns + sum.crowded_ns);
	print_kernel(out, run->plain ? ALL_BUT_WAITS : EVERYTHING, &sum);
	fputs(",\"outside\":", out);
	print_kernel(out, run->module, &(struct made_stage){ 0 });
	fputs(",\"unattributed\":", out);
	print_kernel(out, EVERYTHING, &(struct made_stage){ 0 });
	fputs("}\n", out);
	REQUIRE_EQ(0, fclose(out));
}

struct conditions {
	int repeats;
	bool interleaved;
	double spread; /* of each stage's time */
	double drift; /* by how much each run is slower than the one before */
	double outliers; /* the share of runs that take twice as long */
};

static const struct conditions quiet = { REPEATS, true, 0.005 };
static const struct conditions quiet_in_a_row = { REPEATS, false, 0.005 };

static inline void write_repeats(const struct made_run *a, const struct made_run *b,
				 struct conditions conditions)
{
	for (int turn = 0; turn < 2 * conditions.repeats; turn++) {
		const int index = conditions.interleaved ? turn / 2 : turn % conditions.repeats;
		const bool is_b = conditions.interleaved ? (turn + index) % 2 : turn != index;
		const double load = pow(1 + conditions.drift, turn) *
				    (erand48(seed) < conditions.outliers ? 2 : 1);
		struct made_run run = is_b ? *b : *a;

		run.wall_ns *= load * noise(conditions.spread);
		for (struct made_stage *stage = run.stages; *stage->name; stage++) {
			stage->cpu_ns *= load * noise(conditions.spread);
			stage->sleep_ns *= load * noise(conditions.spread);
			if (stage->crowded_ns > 0)
				stage->crowded_ns *= noise(0.6);
		}
		write_run(is_b ? 'b' : 'a', index, turn, &run);
	}
}

/* The JSON of a comparison that must end with @status. */
static inline json_object *compared(const char *arguments, int status)
{
	struct command command;
	json_object *result;

	if (command_run(&command, "khprof-dump compare --format json %s", arguments) != status)
		FAIL("compare %s ended with status %d: %s", arguments, command.status, command.err);
	result = json_tokener_parse(command.out);
	REQUIRE(result);
	return result;
}

static inline void edit(const char *files, const char *from, const char *to)
{
	struct command command;

	REQUIRE_EQ(0, command_run(&command, "grep -q '%s' %s && sed -i 's/%s/%s/g' %s", from, files,
				  from, to, files));
}

static inline double real_at(json_object *from, const char *path)
{
	REQUIRE(!record_is_null(from, path));
	return json_object_get_double(record_at(from, path));
}

#define EXPECT_NEAR(wanted, value, within)                                               \
	do {                                                                             \
		const double real = (value);                                             \
                                                                                         \
		EXPECT_TRUE(fabs(real - (wanted)) <= (within)) TH_LOG("it is %f", real); \
	} while (0)

#define EXPECT_TEXT(wanted, from, path) EXPECT_STREQ(wanted, record_string(from, path))

#endif /* KHPROF_TESTS_REPEATS_H */
