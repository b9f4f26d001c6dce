// SPDX-License-Identifier: GPL-2.0
/* What khprof-dump takes to show a large record in each format, against parsing it. */
#include <fcntl.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export.h"

#define ROWS 1000000
#define GROWTH 10
#define PARSE_TARGET 5.0
#define GROWTH_TARGET 12.0
#define DEFAULT_ROUNDS 3
#define MAX_ROUNDS 99
#define MIB 1048576.0

static const struct mix mixes[] = {
	{ "mixed", 4, 4, 1, 1 },  { "spans", .spans = 10 },   { "switches", .switches = 10 },
	{ "links", .links = 10 }, { "events", .events = 10 },
};

static const char *const formats[] = { "text",	    "json",  "prometheus", "keyhog-v1",
				       "keyhog-v2", "trace", "html" };

struct cost {
	double seconds;
	double mib;
};

/* Files without names, so that nothing is left behind. */
struct inputs {
	int json;
	int snapshot;
};

static const char *dump;
static size_t rounds = DEFAULT_ROUNDS;

static pid_t start_child(void)
{
	pid_t pid;

	fflush(stdout);
	pid = fork();
	must(pid >= 0, "fork");
	return pid;
}

static struct cost cost_of(pid_t child)
{
	struct rusage usage;
	struct timeval time;
	int status;

	must(wait4(child, &status, 0, &usage) == child, "wait");
	if (status)
		errx(EXIT_FAILURE, "a child ended with wait status %#x", status);
	timeradd(&usage.ru_utime, &usage.ru_stime, &time);
	return (struct cost){ (double)time.tv_sec + (double)time.tv_usec / 1e6,
			      (double)usage.ru_maxrss / 1024 };
}

static size_t size_of(int fd)
{
	struct stat status;

	must(!fstat(fd, &status), "measure a file");
	return (size_t)status.st_size;
}

/* The least that a user of json-c can do: it neither copies the text nor frees the tree. */
static struct cost parse(int input)
{
	const size_t size = size_of(input);
	const pid_t child = start_child();
	const char *text;

	if (child)
		return cost_of(child);
	text = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, input, 0);
	must(text != MAP_FAILED, "map a record");
	_exit(!json_tokener_parse_ex(json_tokener_new(), text, (int)size));
}

static struct cost show(int input, const char *format, int output)
{
	const pid_t child = start_child();

	if (child)
		return cost_of(child);
	must(!lseek(input, 0, SEEK_SET) && dup2(input, STDIN_FILENO) >= 0 &&
		     dup2(output, STDOUT_FILENO) >= 0,
	     "redirect");
	execl(dump, dump, "show", "--format", format, "-", NULL);
	err(EXIT_FAILURE, "cannot run %s", dump);
}

static struct inputs make_inputs(const struct mix *mix, size_t rows)
{
	char path[] = "/tmp/khprof-bench-XXXXXX";
	struct inputs inputs = { .json = mkstemp(path) };
	pid_t child;

	must(inputs.json >= 0, "create a file");
	/* In a child, since later children would inherit this process's peak memory. */
	child = start_child();
	if (!child) {
		save_large_run(path, mix, rows);
		_exit(EXIT_SUCCESS);
	}
	cost_of(child);
	/* The snapshot has replaced the first file, which lives on for the JSON. */
	inputs.snapshot = open(path, O_RDONLY);
	must(inputs.snapshot >= 0 && !unlink(path), "open the snapshot");
	show(inputs.snapshot, "json", inputs.json);
	return inputs;
}

static void print_row(const char *format, const char *what, double *ratios, double target)
{
	printf("%-11s %-38s", format, what);
	print_ratio(summarize(ratios, rounds), target);
}

/* @parsed has the time of each round's bare parse, which was measured during the same minutes. */
static void measure(const char *format, const char *source, int small, int large,
		    const double *parsed)
{
	double to_parse[MAX_ROUNDS], time_growth[MAX_ROUNDS], memory_growth[MAX_ROUNDS];
	const int nowhere = open("/dev/null", O_WRONLY);
	struct cost cost = { 0 };
	char what[64];

	must(nowhere >= 0, "open /dev/null");
	for (size_t i = 0; i < rounds; i++) {
		const struct cost tenth = show(small, format, nowhere);

		cost = show(large, format, nowhere);
		to_parse[i] = cost.seconds / parsed[i];
		time_growth[i] = cost.seconds / tenth.seconds;
		memory_growth[i] = cost.mib / tenth.mib;
	}
	close(nowhere);
	snprintf(what, sizeof(what), "%s, %.2f s, %.0f MiB", source, cost.seconds, cost.mib);
	print_row(format, what, to_parse, PARSE_TARGET);
	print_row("", "  time for ten times the rows", time_growth, GROWTH_TARGET);
	print_row("", "  memory for ten times the rows", memory_growth, GROWTH_TARGET);
}

static void measure_mix(const struct mix *mix)
{
	const struct inputs small = make_inputs(mix, ROWS / GROWTH), large = make_inputs(mix, ROWS);
	double parsed[MAX_ROUNDS];
	struct cost cost = { 0 };

	for (size_t i = 0; i < rounds; i++) {
		cost = parse(large.json);
		parsed[i] = cost.seconds;
	}
	printf("%d tasks and %d rows (%s): %.0f MiB of JSON, %.0f MiB as a snapshot\n"
	       "json-c parses the JSON in %.2f s of CPU time and %.0f MiB\n\n%-11s %-38s",
	       TASKS, ROWS, mix->name, (double)size_of(large.json) / MIB,
	       (double)size_of(large.snapshot) / MIB, cost.seconds, cost.mib, "format",
	       "against the parse");
	print_heading("ratio");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		measure(formats[i], "from JSON", small.json, large.json, parsed);
		measure(formats[i], "from a snapshot", small.snapshot, large.snapshot, parsed);
	}
}

int main(int argc, char **argv)
{
	const char *mix = argc > 2 ? argv[2] : mixes[0].name;

	if (argc > 3)
		rounds = strtoul(argv[3], NULL, 10);
	dump = argc > 1 && argc <= 4 && rounds && rounds <= MAX_ROUNDS ? argv[1] : NULL;
	for (size_t i = 0; dump && i < ARRAY_SIZE(mixes); i++) {
		if (!strcmp(mixes[i].name, mix)) {
			measure_mix(&mixes[i]);
			return EXIT_SUCCESS;
		}
	}
	errx(2, "usage: export KHPROF-DUMP [mixed|spans|switches|links|events [ROUNDS]]");
}
