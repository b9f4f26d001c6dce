// SPDX-License-Identifier: MIT
#include "cmd/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/stock/stock.h"
#include "cmd/cli.h"
#include "input/from_snapshot.h"
#include "input/input.h"
#include "cmd/record/relay.h"
#include "base/waiting.h"
#include "lib/observe/live_run.h"

/* Where execvp() looks if PATH is not set. */
#define DEFAULT_PATH "/bin:/usr/bin"

/*
 * The signals that are passed on to the command. The job-control signals, such as SIGTSTP, are not
 * among them: they have to stop the wrapper too, for the shell to notice.
 */
static const int forwarded[] = { SIGHUP,  SIGINT,  SIGQUIT,   SIGABRT, SIGUSR1, SIGUSR2, SIGALRM,
				 SIGTERM, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR,	SIGWINCH };

static struct {
	int signal;
	sighandler_t ours;
	sighandler_t inherited;
} dispositions[] = {
	{ .signal = SIGPIPE, .ours = SIG_IGN },
	{ .signal = SIGXFSZ, .ours = SIG_IGN },
	/* If SIGCHLD were ignored, the kernel would reap the command and discard its status. */
	{ .signal = SIGCHLD, .ours = SIG_DFL },
};

static const int interrupting[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

static sigset_t inherited_mask, awaited, received;

/* The errno values that the child sends back if it cannot enter the run or execute the command. */
struct start_failure {
	int enter_error;
	int exec_error;
};

struct launch {
	struct khprof_observer *observer;
	struct profiler *profiler; /* or NULL */
	struct stock *stock; /* NULL with the module */
	enum khprof_stock_source best_source;
	struct relay relay;
	int gate[2]; /* a pipe, by which the child is told that all is ready */
	int failures[2]; /* a pipe for the child's struct start_failure */
	int signals; /* a signalfd for the set "awaited" */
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

	/* Drop the pending signals, which were meant for the command. */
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

bool find_program(const char *name, char path[PATH_MAX])
{
	const char *rest = strchr(name, '/') ? "" : getenv("PATH") ?: DEFAULT_PATH;

	do {
		const int length = (int)strcspn(rest, ":");

		if (snprintf(path, PATH_MAX, "%.*s%s%s", length, rest, length ? "/" : "", name) <
			    PATH_MAX &&
		    !access(path, X_OK))
			return true;
		rest += length;
	} while (*rest++);
	return false;
}

static bool wait_at_gate(const int gate[2])
{
	char go;

	close(gate[1]);
	return TEMP_FAILURE_RETRY(read(gate[0], &go, 1)) == 1;
}

static __attribute__((noreturn)) void become_command(const struct launch *launch)
{
	struct start_failure failure = { 0 };
	char path[PATH_MAX];
	const bool found = find_program(launch->argv[0], path);
	int status = EXIT_WRAPPER_FAILED;

	if (!wait_at_gate(launch->gate))
		_exit(status);
	if (launch->profiler)
		profiler_enter(launch->profiler);
	for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
		signal(dispositions[i].signal, dispositions[i].inherited);
	failure.enter_error = -khprof_observer_enter(launch->observer);
	if (!failure.enter_error) {
		sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
		if (found)
			khprof_observer_exec(launch->observer, path, launch->argv);
		/*
		 * Fall back on execvp(), which runs a script without "#!" and sets the usual errno.
		 */
		execvp(launch->argv[0], launch->argv);
		failure.exec_error = errno;
		status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
	}
	if (write(launch->failures[1], &failure, sizeof(failure)) != sizeof(failure))
		status = EXIT_WRAPPER_FAILED;
	_exit(status);
}

/*
 * Passes signals on and polls the profiler until the child exits. It does not reap the child, so
 * that the pid cannot be reused and procfs still has the child's figures.
 */
static void attend_until_exit(const struct launch *launch, pid_t child)
{
	struct pollfd fds[] = { { launch->signals, POLLIN },
				{ launch->profiler ? profiler_fd(launch->profiler) : -1, POLLIN },
				{ launch->stock ? stock_fd(launch->stock) : -1, POLLIN } };

	for (;;) {
		siginfo_t info = { 0 };
		uint64_t tend_ns, due_ns;

		if (waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid)
			return;
		tend_ns = khprof_observer_tend(launch->observer);
		due_ns = launch->stock ? stock_tend(launch->stock) : NEVER;
		poll_until(fds, ARRAY_SIZE(fds), MIN(due_ns, tend_ns));
		if (fds[0].revents)
			relay_pass_on(&launch->relay, &received);
		else if (fds[1].revents)
			profiler_poll(launch->profiler);
	}
}

static bool collect(struct khprof_observer *observer, pid_t child, const char *name,
		    const struct start_failure *failure, struct outcome *outcome)
{
	int status, err;

	if (failure->enter_error) {
		waitpid(child, NULL, 0);
		complain("cannot record %s: %s", name, strerror(failure->enter_error));
		return false;
	}
	if (failure->exec_error == ENOENT && !strchr(name, '/'))
		complain("cannot run %s: command not found", name);
	else if (failure->exec_error)
		complain("cannot run %s: %s", name, strerror(failure->exec_error));

	err = khprof_observer_reap(observer, child, &status);
	if (err) {
		complain("cannot wait for %s: %s", name, strerror(-err));
		return false;
	}
	outcome->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	outcome->executed = !failure->exec_error;
	return true;
}

/*
 * Sets up the relay, the run and the profiler while the child waits, and then lets the child go on.
 */
static bool let_go(struct launch *launch, pid_t child)
{
	int err;

	if (!relay_start(&launch->relay, &awaited, child))
		return false;
	err = khprof_observer_follow(launch->observer, child);
	if (!err && launch->profiler)
		profiler_start(launch->profiler, child, false);
	/* After the profiler, which was asked for, and so gets the locked memory first. */
	if (!err && !khprof_observer_uses_module(launch->observer))
		launch->stock = stock_start(launch->observer, child, launch->best_source);
	if (!err && write(launch->gate[1], "", 1) != 1)
		err = -errno;
	if (err)
		complain("cannot record %s: %s", launch->argv[0], strerror(-err));
	return !err;
}

static bool child_run(struct launch *launch, struct outcome *outcome)
{
	struct start_failure failure;
	pid_t child;

	sigprocmask(SIG_BLOCK, &awaited, NULL);
	launch->signals = signalfd(-1, &awaited, SFD_CLOEXEC);
	if (launch->signals < 0 || pipe2(launch->gate, O_CLOEXEC) ||
	    pipe2(launch->failures, O_CLOEXEC | O_NONBLOCK)) {
		complain("cannot prepare to run %s: %s", launch->argv[0], strerror(errno));
		return false;
	}
	child = fork();
	if (!child)
		become_command(launch);
	if (child < 0) {
		complain("cannot start a process: %s", strerror(errno));
		return false;
	}
	if (!let_go(launch, child)) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
		return false;
	}
	attend_until_exit(launch, child);
	if (launch->stock)
		stock_stop(launch->stock);
	if (read(launch->failures[0], &failure, sizeof(failure)) != sizeof(failure))
		failure = (struct start_failure){ 0 };
	return collect(launch->observer, child, launch->argv[0], &failure, outcome);
}

static bool end_experiment(const struct launch *launch, struct outcome *outcome)
{
	const int err = khprof_observer_outcome(launch->observer, true, &outcome->result);

	if (err)
		complain("cannot read the experiment's outcome: %s", strerror(-err));
	return !err;
}

static struct record *take_record(const struct launch *launch)
{
	struct khprof_snapshot *snapshot = input_snapshot(launch->observer);
	struct record *record;

	if (!snapshot)
		return NULL;
	if (launch->stock)
		stock_fill(launch->stock, snapshot);
	khprof_observer_keep(launch->observer, snapshot);
	record = record_from_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
	return record;
}

static void clean_up(struct launch *launch)
{
	const int fds[] = { launch->signals, launch->gate[0], launch->gate[1], launch->failures[0],
			    launch->failures[1] };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	relay_stop(&launch->relay);
	stock_free(launch->stock);
	profiler_free(launch->profiler);
	khprof_observer_close(launch->observer);
}

struct record *child_record(const struct khprof_options *options,
			    const struct profile_options *profiles, char **argv,
			    const struct khprof_experiment_plan *experiment,
			    struct outcome *outcome)
{
	struct launch launch = { .best_source = profiles->best_source,
				 .relay.channel = -1,
				 .gate = { -1, -1 },
				 .failures = { -1, -1 },
				 .signals = -1,
				 .argv = argv };
	struct khprof_options run = *options;
	struct record *record = NULL;
	int err;

	profile_prepare_run(profiles, &run);
	err = khprof_observer_wrap(&run, &launch.observer);
	if (!err && experiment)
		err = khprof_observer_experiment(launch.observer, experiment);
	if (err) {
		complain("cannot start a run: %s", strerror(-err));
		khprof_observer_close(launch.observer);
		return NULL;
	}
	if (profiles->kinds)
		launch.profiler = profiler_new(profiles, launch.observer);
	if (child_run(&launch, outcome) && (!experiment || end_experiment(&launch, outcome)))
		record = take_record(&launch);
	if (record && launch.profiler)
		profiler_collect(launch.profiler, record);
	clean_up(&launch);
	return record;
}
