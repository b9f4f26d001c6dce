// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves processes behind in various ways, for khprof-dump record. The argument names a scene, or
 * a way to launch the command that follows.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "offspring.h"

static void must(int condition)
{
	if (!condition)
		err(1, "offspring");
}

static pid_t must_fork(void)
{
	const pid_t child = fork();

	must(child >= 0);
	return child;
}

static void hold_memory(void)
{
	char *memory = mmap(NULL, HELD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	must(memory != MAP_FAILED);
	madvise(memory, HELD_BYTES, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < HELD_BYTES; at += 4096)
		memory[at] = 1;
}

static void work(void)
{
	const int null = open("/dev/null", O_WRONLY);
	static const char nothing[WRITTEN_BYTES];
	struct timespec used;

	hold_memory();
	must(write(null, nothing, sizeof(nothing)) == sizeof(nothing));
	do
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	while (!used.tv_sec && used.tv_nsec < WORK_NS);
}

/*
 * The wrapper opens this file once in each look at its command's processes, so three openings have
 * a whole look between them. Procfs keeps the watched inode for as long as the file is open here.
 */
static void wait_to_be_seen(void)
{
	static const char path[] = "/proc/self/status";
	const int file = open(path, O_RDONLY), openings = inotify_init();
	struct inotify_event event;

	must(file >= 0 && inotify_add_watch(openings, path, IN_OPEN) >= 0);
	for (int i = 0; i < 3; i++)
		must(read(openings, &event, sizeof(event)) == sizeof(event));
	close(openings);
	close(file);
}

/* Returns the pid of an orphan that has done its work. One that @stays ends with its input. */
static pid_t leave_orphan(bool stays)
{
	int ends[2];
	pid_t orphan;
	char byte;

	must(!pipe(ends));
	if (!must_fork()) {
		if (must_fork())
			_exit(0);
		work();
		orphan = getpid();
		must(write(ends[1], &orphan, sizeof(orphan)) == sizeof(orphan));
		close(STDOUT_FILENO);
		_exit(stays && read(STDIN_FILENO, &byte, 1) < 0);
	}
	must(read(ends[0], &orphan, sizeof(orphan)) == sizeof(orphan) && wait(NULL) > 0);
	return orphan;
}

static void orphan_exits(void)
{
	const int fd = (int)syscall(SYS_pidfd_open, leave_orphan(false), 0);

	if (fd >= 0)
		poll(&(struct pollfd){ fd, POLLIN }, 1, -1);
}

static void orphan_stays(void)
{
	leave_orphan(true);
}

static void child_is_not_reaped(void)
{
	if (!must_fork()) {
		work();
		_exit(0);
	}
	must(!waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
}

static void child_is_seen(void)
{
	if (!must_fork()) {
		work();
		wait_to_be_seen();
		_exit(0);
	}
	wait(NULL);
}

static void sigchld_is_ignored(void)
{
	signal(SIGCHLD, SIG_IGN);
	child_is_seen();
}

static void no_zombies(void)
{
	sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDWAIT }, NULL);
	child_is_seen();
}

static void two_at_once(void)
{
	int ready[2], done[2];
	char byte = 0;

	must(!pipe(ready) && !pipe(done));
	for (int i = 0; i < 2; i++) {
		if (!must_fork()) {
			close(done[1]);
			hold_memory();
			_exit(write(ready[1], &byte, 1) != 1 || read(done[0], &byte, 1));
		}
		must(read(ready[0], &byte, 1) == 1);
	}
	wait_to_be_seen();
	close(done[1]);
	while (wait(NULL) > 0)
		;
}

static int borrow_memory(void *unused)
{
	wait_to_be_seen();
	syscall(SYS_exit, 0);
	return 0;
}

/* Starts a child that shares this process's memory, as posix_spawn() does until its exec. */
static void shared_memory(void)
{
	static char stack[1 << 18] __attribute__((aligned(16)));

	hold_memory();
	must(clone(borrow_memory, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) >
	     0);
	wait(NULL);
}

/* Runs the command with an empty environment, as Python's subprocess does with env={}. */
static void launch_bare(char **argv)
{
	for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
		close(fd);
	execvpe(*argv, argv, (char *[]){ NULL });
}

/* Runs the command with RLIMIT_LOCKS reset, as PAM does. */
static void launch_unlimited(char **argv)
{
	must(!setrlimit(RLIMIT_LOCKS, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
	execvp(*argv, argv);
}

static void launch_as_alice(char **argv)
{
	must(!setuid(1000));
	execvp(*argv, argv);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "orphan-exits", orphan_exits },
		{ "orphan-stays", orphan_stays },
		{ "child-is-not-reaped", child_is_not_reaped },
		{ "child-is-seen", child_is_seen },
		{ "sigchld-is-ignored", sigchld_is_ignored },
		{ "no-zombies", no_zombies },
		{ "two-at-once", two_at_once },
		{ "shared-memory", shared_memory },
		{ "seen", wait_to_be_seen },
	};

	if (argc > 2 && !strcmp(argv[1], "bare"))
		launch_bare(argv + 2);
	else if (argc > 2 && !strcmp(argv[1], "unlimited"))
		launch_unlimited(argv + 2);
	else if (argc > 2 && !strcmp(argv[1], "alice"))
		launch_as_alice(argv + 2);
	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			_exit(0);
		}
	}
	errx(2, "no such scene or program");
}
