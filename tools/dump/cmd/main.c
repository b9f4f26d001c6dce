// SPDX-License-Identifier: MIT
/* khprof-dump's entry point, which finds the command that the first argument names and runs it. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/record/child.h"
#include "cmd/cli.h"

static const struct command *const commands[] = {
	&show_command, &record_command,	 &compare_command, &predict_command, &attach_command,
	&list_command, &discard_command, &top_command,	   &watch_command,   &doctor_command,
};

static void help(void)
{
	puts("Usage: khprof-dump [COMMAND] [OPTION...]\n"
	     "\n"
	     "Shows where a program's time went, stage by stage, as the kernel saw it.\n"
	     "With no command, it reports on your latest run.\n"
	     "\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s  %s\n", commands[i]->name, commands[i]->summary);
	puts("\nOptions:");
	print_help("options");
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	}
	if (!access(name, F_OK))
		usage_error("unknown command '%s'; to read that file, use 'show %s'", name, name);
	usage_error("unknown command '%s'", name);
}

/*
 * If a standard stream is closed, the next descriptor to be opened, such as a run's, would take its
 * number. So each gets a stand-in that fails every read and write. The stand-in is closed on exec,
 * so a recorded command finds the stream closed again.
 */
static void fill_closed_descriptors(void)
{
	int fd;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "-";

	fill_closed_descriptors();
	signals_init();
	/* Messages are written piece by piece, and should still arrive as lines. */
	setvbuf(stderr, NULL, _IOLBF, 0);

	if (!strcmp(first, "--help") || !strcmp(first, "-h")) {
		help();
		exit_after_printing();
	}
	if (!strcmp(first, "--version")) {
		puts("khprof-dump " KHPROF_VERSION);
		exit_after_printing();
	}
	if (first[0] == '-')
		return command_run(&show_command, argc, argv);
	return command_run(find_command(first), argc - 1, argv + 1);
}
