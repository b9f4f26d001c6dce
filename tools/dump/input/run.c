// SPDX-License-Identifier: MIT
/* Reads the record of a run that is kept, and explains why one cannot be opened. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "input/from_snapshot.h"
#include "input/input.h"
#include "input/runs.h"

uint64_t parse_run_id(const char *text)
{
	uint64_t id = 0;

	if (strlen(text) == RUN_ID_DIGITS &&
	    strspn(text, "0123456789abcdefABCDEF") == RUN_ID_DIGITS)
		id = strtoull(text, NULL, 16);
	if (!id)
		usage_error("'%s' is not a run id: those are %d hexadecimal digits, not all 0",
			    text, RUN_ID_DIGITS);
	return id;
}

void explain_open_error(int err, uint64_t id)
{
	if (err == -ENODEV) {
		netlink_complain(err);
	} else if (err == -EACCES) {
		complain("no permission to open /dev/khprof");
		complain("join its group with 'sudo usermod -aG khprof $USER', then log in again");
	} else if (err == -ENOENT && id) {
		complain("no run %0*" PRIx64 ": it is another user's, or no longer kept",
			 RUN_ID_DIGITS, id);
		complain("only each user's last few runs are kept; save one with 'show -o FILE "
			 "--format json'");
	} else if (err == -ENOENT) {
		complain("you have no run yet");
		complain("run a program that calls khprof_start(), or use "
			 "'khprof-dump record -- COMMAND'");
	} else if (err == -EPROTO) {
		complain("cannot read the run: this khprof-dump does not understand its layout");
		complain("use the khprof-dump that came with the module and the library");
	} else {
		complain("cannot open the run: %s", strerror(-err));
	}
}

struct khprof_snapshot *input_snapshot(struct khprof_observer *observer)
{
	struct khprof_snapshot *snapshot;
	const int err = khprof_observer_snapshot(observer, &snapshot);

	if (err)
		complain("cannot take a snapshot of the run: %s", strerror(-err));
	return err ? NULL : snapshot;
}

struct record *input_from_observer(struct khprof_observer *observer)
{
	struct khprof_snapshot *snapshot = input_snapshot(observer);
	struct record *record;

	if (!snapshot)
		return NULL;
	record = record_from_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
	return record;
}

struct record *input_from_run(uint64_t id)
{
	struct khprof_observer *observer;
	struct record *record;
	int err = runs_open(id, &observer);

	if (err) {
		explain_open_error(err, id);
		return NULL;
	}
	record = input_from_observer(observer);
	khprof_observer_close(observer);
	return record;
}
