/* SPDX-License-Identifier: GPL-2.0 */
/* A process that asks about runs: which runs it may read, and copying rows out to it. */
#ifndef KHPROF_READER_H
#define KHPROF_READER_H

#include <linux/uidgid.h>

#include "khprof_uapi.h"
#include "run.h"

/**
 * struct khprof_reader - the rights of a process that asks, and its view of pids
 * @uid: its effective uid
 * @perfmon: it has CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace
 * @pid_ns: the inode number of its pid namespace
 */
struct khprof_reader {
	kuid_t uid;
	bool perfmon;
	unsigned int pid_ns;
};

void khprof_reader_init(struct khprof_reader *reader);
int khprof_copy_row(const struct khprof_buffer *buffer, unsigned int index, const void *row,
		    size_t size);

/* Owning an attached run is not enough: it may be of another user's process. */
static inline bool khprof_may_read(const struct khprof_reader *reader, const struct khprof_run *run)
{
	return reader->perfmon || (uid_eq(reader->uid, run->owner) && !READ_ONCE(run->attached));
}

#endif /* KHPROF_READER_H */
