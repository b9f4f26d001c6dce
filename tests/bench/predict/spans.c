// SPDX-License-Identifier: GPL-2.0
/*
 * A preload library that gives an unmodified program a stage for each of two library calls.
 * With SKIP_SYNC=1 in the environment, the second one does nothing.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "khprof.h"

#define EXPORTED __attribute__((visibility("default")))

static struct khprof_run *run;
static bool skips_sync;
static khprof_stage_t deflate_stage, sync_stage;
static __typeof__(deflate) *next_deflate;
static __typeof__(fdatasync) *next_fdatasync;

__attribute__((constructor)) static void start(void)
{
	next_deflate = (__typeof__(next_deflate))dlsym(RTLD_NEXT, "deflate");
	next_fdatasync = (__typeof__(next_fdatasync))dlsym(RTLD_NEXT, "fdatasync");
	skips_sync = !strcmp(getenv("SKIP_SYNC") ?: "", "1");
	if (khprof_start(NULL, &run))
		errx(1, "khprof_start failed");
	deflate_stage = khprof_stage_define("deflate");
	sync_stage = khprof_stage_define("sync");
}

__attribute__((destructor)) static void finish(void)
{
	khprof_finish(run, KHPROF_STATE_COMPLETED);
}

EXPORTED int deflate(z_streamp strm, int flush)
{
	KHPROF_SCOPE(deflate_stage);

	return next_deflate(strm, flush);
}

EXPORTED int fdatasync(int fildes)
{
	KHPROF_SCOPE(sync_stage);

	return skips_sync ? 0 : next_fdatasync(fildes);
}
