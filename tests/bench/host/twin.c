// SPDX-License-Identifier: GPL-2.0
/* A second process on the same CPU, for a subject that needs another kind of run. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static pid_t twin;
static int twin_socket;

__attribute__((noreturn)) static void serve(int socket, const struct subject *subject)
{
	struct khprof_run *run = start_run_with(subject->own_run);
	uint64_t count, operations = 0;

	while (read(socket, &count, sizeof(count)) == sizeof(count)) {
		const double ns = time_loop(subject, count);

		operations += count;
		must(write(socket, &ns, sizeof(ns)) == sizeof(ns), "answer");
	}
	check_total(subject->name, subject->total(finish_run(run)), operations);
	_exit(EXIT_SUCCESS);
}

void twin_start(const struct subject *subject)
{
	int sockets[2];

	must(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), "make sockets");
	twin = fork();
	must(twin >= 0, "fork");
	if (!twin) {
		close(sockets[0]);
		serve(sockets[1], subject);
	}
	close(sockets[1]);
	twin_socket = sockets[0];
}

double twin_time(uint64_t count)
{
	double ns;

	if (send(twin_socket, &count, sizeof(count), MSG_NOSIGNAL) != sizeof(count) ||
	    read(twin_socket, &ns, sizeof(ns)) != sizeof(ns))
		errx(EXIT_FAILURE, "the second process has failed");
	return ns;
}

void twin_stop(void)
{
	int status;

	close(twin_socket);
	if (waitpid(twin, &status, 0) != twin || status)
		errx(EXIT_FAILURE, "the second process has failed");
}
