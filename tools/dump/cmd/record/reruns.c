// SPDX-License-Identifier: MIT
#include "cmd/record/reruns.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.h"

bool same_input_begin(struct same_input *input)
{
	struct stat status;
	int null;

	*input = (struct same_input){ -1, -1 };
	if (!fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode)) {
		input->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
		return true;
	}
	null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (null < 0) {
		complain("cannot open /dev/null: %s", strerror(errno));
		return false;
	}
	if (!isatty(STDIN_FILENO))
		input->unread = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(null, STDIN_FILENO);
	close(null);
	return true;
}

void same_input_end(const struct same_input *input)
{
	int waiting;

	if (input->unread < 0)
		return;
	if (!ioctl(input->unread, FIONREAD, &waiting) && waiting > 0)
		complain(
			"the command got no input: a pipe cannot be repeated, so redirect from a file");
	close(input->unread);
}

void prepare_rerun(const struct same_input *input)
{
	/* The wrapper's resident memory at the fork would count towards the run's peak. */
	malloc_trim(0);
	if (input->start >= 0)
		lseek(STDIN_FILENO, input->start, SEEK_SET);
}

int check_ending(struct ending *ending, const char *name, const struct record *record, int status)
{
	if (known(record->exit.signal)) {
		complain("%s was killed by signal %d", name, (int)record->exit.signal);
		return status;
	}
	if (ending->is_set && status != ending->status) {
		complain("%s exited with %d, but with %d in its earlier runs", name, status,
			 ending->status);
		return status ?: ending->status;
	}
	*ending = (struct ending){ true, status };
	return 0;
}
