// SPDX-License-Identifier: MIT
#include "base/waiting.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <time.h>

#include "base/errors.h"
#include "lib/base/clock.h"

int stop_signals_catch(void)
{
	struct sigaction hangup;
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal is kept even if it is ignored, which would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0)
		complain("cannot wait for signals: %s", strerror(errno));
	return fd;
}

uint64_t monotonic_ns(void)
{
	return khprof_clock_ns(CLOCK_MONOTONIC);
}

int poll_until(struct pollfd *fds, nfds_t count, uint64_t deadline_ns)
{
	for (;;) {
		const uint64_t now = monotonic_ns();
		const uint64_t left = deadline_ns > now ? deadline_ns - now : 0;
		const struct timespec timeout = { (time_t)(left / SECOND_NS),
						  (long)(left % SECOND_NS) };
		const int ready = ppoll(fds, count, deadline_ns == NEVER ? NULL : &timeout, NULL);

		if (ready >= 0)
			return ready;
		/*
		 * The arguments are valid, so the only other error that ppoll() can give is ENOMEM.
		 */
		if (errno != EINTR)
			out_of_memory();
	}
}
