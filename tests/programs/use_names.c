// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: use_names NAME...
 *
 * Starts or joins a run. In the state "scanning", it defines a stage and a
 * counter for each name, enters the one and adds 1 to the other. After the
 * finish it prints its pid.
 */
#include <khprof.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct khprof_run *run;
	int err = khprof_start(NULL, &run);

	if (!err)
		err = khprof_transition(run, KHPROF_STATE_SCANNING);
	for (int i = 1; i < argc; i++) {
		KHPROF_SCOPE(khprof_stage_define(argv[i]));

		khprof_add(khprof_counter_define(argv[i], KHPROF_UNIT_COUNT), 1);
	}
	if (!err)
		err = khprof_finish(run, KHPROF_STATE_COMPLETED);
	if (err) {
		fprintf(stderr, "use_names: %s\n", strerror(-err));
		return 1;
	}
	printf("%d\n", getpid());
	return 0;
}
