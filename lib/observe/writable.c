// SPDX-License-Identifier: MIT
#include "observe/writable.h"

#include <unistd.h>

#include "base/atomic_file.h"

int khprof_check_writable(const char *path)
{
	struct khprof_target target = { .direct = false };
	const int err = khprof_target_resolve(&target, path);
	int fd;

	if (err || target.direct)
		return err;
	fd = khprof_target_open_temporary(&target);
	if (fd < 0)
		return fd;
	close(fd);
	unlink(target.temporary);
	return 0;
}
