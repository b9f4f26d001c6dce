/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests of the CPU and off-CPU profiles, which drive the program stepwise. */
#ifndef KHPROF_TESTS_SAMPLER_H
#define KHPROF_TESTS_SAMPLER_H

#include "../module/live.h"
#include "module_profiles.h"

/* A period shorter than the kernel's tick, which is what stepwise counts. */
#define SAMPLING "--profile cpu,offcpu --frequency 500 -o run.json"
#define RECORD "khprof-dump record " SAMPLING

static inline json_object *record_steps(const char *options, const char *steps)
{
	output_of(text_of("echo start %s | " RECORD " %s -- stepwise 2>&1", steps, options));
	return record_read("run.json");
}

/* Returns the program's pid once the step is done. */
static inline pid_t take_step(struct command *program, const char *step)
{
	dprintf(program->input, "%s\n", step);
	return (pid_t)strtol(command_read_line(program), NULL, 10);
}

/* A view of run.json, as folded stacks. */
static inline const char *folded(const char *view)
{
	return output_of(text_of("khprof-dump show --format folded --view %s run.json", view));
}

/* The weight of the folded @stacks in @stage that pass through @function. NULL stands for any. */
static inline uint64_t weight_of(const char *stacks, const char *stage, const char *function)
{
	uint64_t sum = 0;

	for (char *line = strtok(text_of("%s", stacks), "\n"); line; line = strtok(NULL, "\n")) {
		char *weight = strrchr(line, ' ');

		*weight = ';';
		if ((!stage || strstr(line, text_of("[%s];", stage)) == line) &&
		    (!function || strstr(line, text_of(";%s;", function))))
			sum += strtoull(weight + 1, NULL, 10);
	}
	return sum;
}

/* Whether @function has samples, and all of them are in @stage. */
static inline bool is_only_in(const char *stacks, const char *stage, const char *function)
{
	const uint64_t weight = weight_of(stacks, stage, function);

	if (weight && weight == weight_of(stacks, NULL, function))
		return true;
	fprintf(stderr, "# %s is not in %s alone:\n%s\n", function, stage, stacks);
	return false;
}

/* The true shares are 80% and 20%, and a loaded machine keeps most ticks from being taken. */
static inline bool brief_tasks_get_their_share(const char *kind, const char *options)
{
	const char *stacks;

	output_of(text_of(
		"khprof-dump record --profile cpu --frequency 400 -o run.json %s -- brief_tasks %s 2>&1",
		options, kind));
	stacks = folded("cpu");
	if (weight_of(stacks, NULL, "work_briefly") > weight_of(stacks, NULL, "work_steadily"))
		return true;
	fprintf(stderr, "# brief %s have too few samples:\n%s\n", kind, stacks);
	return false;
}

static inline uint64_t length_of(json_object *profile)
{
	return record_number(profile, "end_ns") - record_number(profile, "start_ns");
}

#endif /* KHPROF_TESTS_SAMPLER_H */
