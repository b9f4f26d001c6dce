// SPDX-License-Identifier: MIT
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "input.h"
#include "waiting.h"

/* The stop signals are not here: they have to stop the wrapper too, for the shell to notice. */
static const int forwarded[] = { SIGHUP,  SIGINT,  SIGQUIT,   SIGABRT, SIGUSR1, SIGUSR2, SIGALRM,
				 SIGTERM, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR,	SIGWINCH };

static struct {
	int signal;
	sighandler_t ours;
	sighandler_t inherited;
} dispositions[] = {
	{ .signal = SIGPIPE, .ours = SIG_IGN },
	{ .signal = SIGXFSZ, .ours = SIG_IGN },
	/* Were it ignored, the kernel would reap the command and discard its status. */
	{ .signal = SIGCHLD, .ours = SIG_DFL },
};

static const int interrupting[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

static sigset_t inherited_mask, awaited, received;

/* What the child sends back if it does not get as far as the command. */
struct setback {
	int enter_error;
	int exec_error;
};

struct launch {
	struct khprof_observer *observer;
	struct profiler *profiler; /* or NULL, and then the descriptors are unused */
	int gate[2]; /* a pipe, which the parent closes once the profiler is ready */
	int signals; /* readable while one of those awaited is pending */
	char **argv;
};

void signals_init(void)
{
	sigprocmask(SIG_BLOCK, NULL, &inherited_mask);
	for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
		dispositions[i].inherited = signal(dispositions[i].signal, dispositions[i].ours);

	sigemptyset(&received);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaddset(&awaited, forwarded[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&awaited, number);
}

void signals_release(void)
{
	const struct timespec now = { 0 };

	/* What is pending was meant for the command. */
	while (sigtimedwait(&awaited, NULL, &now) > 0)
		;
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

int signals_interruption(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(interrupting); i++) {
		const int number = interrupting[i];
		struct sigaction action;

		/* A blocked signal is queued even if it is ignored, as under nohup. */
		if ((sigismember(&received, number) || sigismember(&pending, number)) &&
		    !sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN)
			return number;
	}
	return 0;
}

static void wait_at_gate(const int gate[2])
{
	char nothing;

	close(gate[1]);
	while (read(gate[0], &nothing, 1) < 0 && errno == EINTR)
		;
}

static __attribute__((noreturn)) void become_command(const struct launch *launch, int setback_fd)
{
	struct setback setback = { 0 };
	int status = EXIT_WRAPPER_FAILED;

	if (launch->profiler)
		wait_at_gate(launch->gate);
	setback.enter_error = -khprof_observer_enter(launch->observer);
	if (!setback.enter_error) {
		if (launch->profiler)
			profiler_enter(launch->profiler);
		for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
			signal(dispositions[i].signal, dispositions[i].inherited);
		sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
		execvp(launch->argv[0], launch->argv);
		setback.exec_error = errno;
		status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
	}
	if (write(setback_fd, &setback, sizeof(setback)) != sizeof(setback))
		status = EXIT_WRAPPER_FAILED;
	_exit(status);
}

static bool should_forward(const siginfo_t *info, pid_t child)
{
	/* The command signalled its parent or its own group. */
	if (info->si_code != SI_KERNEL)
		return info->si_pid != child;
	if (getpgid(child) != getpgrp())
		return true;

	/* A terminal signals the whole foreground group, but hangs up on the leader alone. */
	switch (info->si_signo) {
	case SIGINT:
	case SIGQUIT:
	case SIGWINCH:
		return false;
	case SIGHUP:
		return getsid(0) == getpid();
	default:
		return true;
	}
}

static void profile_until_signal(const struct launch *launch)
{
	struct pollfd fds[] = { { launch->signals, POLLIN },
				{ profiler_fd(launch->profiler), POLLIN } };

	while (poll_until(fds, ARRAY_SIZE(fds), NEVER) && !fds[0].revents)
		profiler_poll(launch->profiler);
}

/* Does not reap: until then the pid cannot be reused, and procfs has the child's figures. */
static void forward_until_exit(const struct launch *launch, pid_t child)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid)
			return;
		if (launch->profiler)
			profile_until_signal(launch);
		if (sigwaitinfo(&awaited, &info) < 0 || info.si_signo == SIGCHLD)
			continue;
		sigaddset(&received, info.si_signo);
		if (!should_forward(&info, child))
			continue;
		if (info.si_code == SI_QUEUE)
			sigqueue(child, info.si_signo, info.si_value);
		else
			kill(child, info.si_signo);
	}
}

static bool collect(struct khprof_observer *observer, pid_t child, const char *name,
		    const struct setback *setback, struct outcome *outcome)
{
	int status, err;

	if (setback->enter_error) {
		waitpid(child, NULL, 0);
		complain("cannot record %s: %s", name, strerror(setback->enter_error));
		return false;
	}
	if (setback->exec_error == ENOENT && !strchr(name, '/'))
		complain("cannot run %s: command not found", name);
	else if (setback->exec_error)
		complain("cannot run %s: %s", name, strerror(setback->exec_error));

	err = khprof_observer_reap(observer, child, &status);
	if (err) {
		complain("cannot wait for %s: %s", name, strerror(-err));
		return false;
	}
	outcome->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	outcome->executed = !setback->exec_error;
	return true;
}

static bool prepare_to_profile(struct launch *launch)
{
	launch->signals = signalfd(-1, &awaited, SFD_CLOEXEC);
	if (launch->signals >= 0 && !pipe2(launch->gate, O_CLOEXEC))
		return true;
	complain("cannot prepare to profile: %s", strerror(errno));
	return false;
}

static void start_profiling(struct launch *launch, pid_t child)
{
	if (child > 0)
		profiler_start(launch->profiler, child, false);
	close(launch->gate[0]);
	close(launch->gate[1]);
}

static bool child_run(struct launch *launch, struct outcome *outcome)
{
	struct setback setback;
	int channel[2];
	pid_t child;

	sigprocmask(SIG_BLOCK, &awaited, NULL);
	if (launch->profiler && !prepare_to_profile(launch))
		return false;
	if (pipe2(channel, O_CLOEXEC | O_NONBLOCK)) {
		complain("cannot make a pipe: %s", strerror(errno));
		return false;
	}
	child = fork();
	if (!child)
		become_command(launch, channel[1]);
	if (child < 0)
		complain("cannot start a process: %s", strerror(errno));
	if (launch->profiler)
		start_profiling(launch, child);
	if (child > 0)
		forward_until_exit(launch, child);

	if (read(channel[0], &setback, sizeof(setback)) != sizeof(setback))
		setback = (struct setback){ 0 };
	close(channel[0]);
	close(channel[1]);
	return child > 0 && collect(launch->observer, child, launch->argv[0], &setback, outcome);
}

struct record *child_record(const struct khprof_options *options,
			    const struct profile_options *profiles, char **argv,
			    struct outcome *outcome)
{
	struct launch launch = { .signals = -1, .argv = argv };
	struct khprof_options run = *options;
	struct record *record = NULL;
	int err;

	profile_prepare_run(profiles, &run);
	err = khprof_observer_wrap(&run, &launch.observer);
	if (err) {
		complain("cannot start a run: %s", strerror(-err));
		return NULL;
	}
	if (profiles->kinds)
		launch.profiler = profiler_new(profiles, launch.observer);
	if (child_run(&launch, outcome))
		record = input_from_observer(launch.observer);
	if (record && launch.profiler)
		profiler_collect(launch.profiler, record);
	if (launch.signals >= 0)
		close(launch.signals);
	profiler_free(launch.profiler);
	khprof_observer_close(launch.observer);
	return record;
}
