// SPDX-License-Identifier: GPL-2.0
/* Usage: exec_in_run COMMAND...  Starts a run of the module, and becomes the command. */
#include <stdio.h>
#include <unistd.h>

#include "khprof.h"

int main(int argc, char **argv)
{
	const struct khprof_options options = { sizeof(options), KHPROF_REQUIRE_MODULE };
	struct khprof_run *run;

	if (argc < 2 || khprof_start(&options, &run))
		return 125;
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 127;
}
