// SPDX-License-Identifier: MIT
/* Starts and ends the run. A scan never fails because its profile did. */
#include <string.h>

#include "scan.h"

struct profile_names profile;

static void define_names(void)
{
	profile.worker_start = khprof_stage_define("worker-start");
	profile.scan_file = khprof_stage_define("scan-file");
	profile.match_rules = khprof_stage_define("match-rules");
	profile.directories = khprof_counter_define("directories", KHPROF_UNIT_COUNT);
	profile.skipped_entries = khprof_counter_define("skipped-entries", KHPROF_UNIT_COUNT);
	profile.candidates = khprof_counter_define("candidates", KHPROF_UNIT_COUNT);
	profile.findings = khprof_counter_define("findings", KHPROF_UNIT_COUNT);
	profile.errors = khprof_counter_define("errors", KHPROF_UNIT_COUNT);
	profile.file_size = khprof_distribution_define("file-size", KHPROF_UNIT_BYTES);
}

struct khprof_run *profile_start(unsigned int workers)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.detail = KHPROF_DETAIL_IO,
	};
	struct khprof_run *run;
	char number[16];
	int err;

	define_names();
	err = khprof_start(&options, &run);
	if (err) {
		fprintf(stderr, "khprof-scan: scanning without a profile: %s\n", strerror(-err));
		return NULL;
	}

	/* These say which runs are comparable. Records get shared, so they have no paths. */
	snprintf(number, sizeof(number), "%u", workers);
	khprof_identify(run, "program", "khprof-scan");
	khprof_identify(run, "binary_version", KHPROF_VERSION);
	khprof_identify(run, "source_kind", "filesystem");
	khprof_identify(run, "workload_class", "filesystem");
	khprof_identify(run, "scanner_threads", number);
	return run;
}

void profile_finish(struct khprof_run *run, enum khprof_state status)
{
	const int err = khprof_finish(run, status);

	if (run && err)
		fprintf(stderr, "khprof-scan: cannot save the profile: %s\n", strerror(-err));
}
