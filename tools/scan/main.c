// SPDX-License-Identifier: MIT
/* Parses the command line, and takes the scan through its states. */
#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "scan.h"

#define MAX_WORKERS 256

/* The help text is in a file, since the manual page is made from it too. */
__asm__(".pushsection .rodata\n"
	"usage: .incbin \"tools/scan/help.txt\"\n"
	".byte 0\n"
	".popsection");
extern const char usage[] __attribute__((visibility("hidden")));

/* @argument is escaped, since it may be a file's name that the shell expanded. */
__attribute__((noreturn)) static void refuse(const char *problem, const char *argument)
{
	fprintf(stderr, "khprof-scan: %s '", problem);
	put_escaped(argument, stderr);
	fputs("'; see khprof-scan --help\n", stderr);
	exit(EXIT_TROUBLE);
}

static unsigned int default_workers(void)
{
	cpu_set_t cpus;

	/* The call fails only with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > MAX_WORKERS)
		return MAX_WORKERS;
	return (unsigned int)CPU_COUNT(&cpus);
}

static unsigned int parse_workers(const char *text)
{
	char *end;
	const long count = strtol(text, &end, 10);

	if (*end || count < 1 || count > MAX_WORKERS)
		refuse("the number of threads must be 1 to 256, not", text);
	return (unsigned int)count;
}

/* Returns the number of workers, and leaves optind at the first path. */
static unsigned int parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "jobs", required_argument, NULL, 'j' },
		{ "name-jobs", no_argument, NULL, 'n' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	unsigned int workers = default_workers();
	int option;

	while ((option = getopt_long(argc, argv, ":j:nh", options, NULL)) != -1) {
		const char letter[] = { '-', (char)optopt, '\0' };

		switch (option) {
		case 'j':
			workers = parse_workers(optarg);
			break;
		case 'n':
			profile.names_jobs = true;
			break;
		case 'h':
			if (fputs(usage, stdout) == EOF || fflush(stdout))
				die("cannot write the help text: %m");
			exit(EXIT_CLEAN);
		case ':':
			refuse("a number must follow", argv[optind - 1]);
		default:
			refuse("unknown option", strchr("hn", optopt) ? argv[optind - 1] : letter);
		}
	}
	if (optind == argc)
		die("no path to scan; see khprof-scan --help");
	return workers;
}

int main(int argc, char **argv)
{
	struct khprof_run *run;
	unsigned int workers;
	int status;

	/* Paths are printed a byte at a time, and should still arrive as whole lines. */
	setlinebuf(stderr);
	workers = parse_options(argc, argv);
	run = profile_start(workers);

	khprof_transition(run, KHPROF_STATE_ACQUIRING);
	rules_load();
	workers_start(workers);

	khprof_transition(run, KHPROF_STATE_SCANNING);
	for (int i = optind; i < argc; i++)
		walk(argv[i]);
	workers_join();

	khprof_transition(run, KHPROF_STATE_REPORTING);
	status = report_print();
	rules_free();

	profile_finish(run, status == EXIT_TROUBLE ? KHPROF_STATE_FAILED : KHPROF_STATE_COMPLETED);
	return status;
}
