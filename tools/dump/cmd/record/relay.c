// SPDX-License-Identifier: MIT
/*
 * Nothing in a signal says whether it was sent to one process or to its whole group. So a witness
 * waits in the group with every signal blocked: what it got too was sent to the group.
 */
#include "cmd/record/relay.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "cmd/cli.h"
#include "lib/base/files.h"
#include "base/waiting.h"

#define WITNESS_NAME "signal-witness"
/* How long a sender that is still running may take to send the same signal to the group. */
#define PATIENCE_NS (SECOND_NS / 4)
#define RETRY_NS (SECOND_NS / 1000)
/* A flood of signals must not hold all of them up. */
#define MAX_COMPARISONS 100

struct signal_list {
	siginfo_t *row;
	size_t count;
};

static bool take_signal(const sigset_t *signals, siginfo_t *info)
{
	const struct timespec at_once = { 0 };

	return sigtimedwait(signals, info, &at_once) > 0;
}

/* Answers each byte with the signals that are pending, and then with one numbered 0. */
static __attribute__((noreturn)) void answer_wrapper(const struct relay *relay)
{
	siginfo_t info;
	char question;

	while (recv(relay->channel, &question, 1, 0) > 0) {
		while (take_signal(relay->signals, &info))
			send(relay->channel, &info, sizeof(info), MSG_NOSIGNAL);
		send(relay->channel, &(siginfo_t){ 0 }, sizeof(info), MSG_NOSIGNAL);
	}
	_exit(0);
}

struct witness {
	struct relay relay;
	pthread_t first_thread;
};

static void *take_over(void *arg)
{
	const struct witness *witness = arg;

	pthread_join(witness->first_thread, NULL);
	answer_wrapper(&witness->relay);
}

/*
 * It must not be taken for khprof-dump by killall, pkill or pidof, or their signals would seem to
 * be the group's. A process whose first thread has exited shows no program and no arguments.
 */
static __attribute__((noreturn)) void become_witness(const struct relay *relay, int channel)
{
	static struct witness witness;
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, WITNESS_NAME);
	witness = (struct witness){ { .signals = relay->signals, .channel = channel },
				    pthread_self() };
	if (pthread_create(&thread, NULL, take_over, &witness))
		answer_wrapper(&witness.relay);
	for (;;)
		syscall(SYS_exit, 0);
}

/* A witness that has been killed says nothing, and then every signal is passed on. */
static void ask_witness(const struct relay *relay, struct signal_list *seen)
{
	siginfo_t info;

	if (send(relay->channel, "?", 1, MSG_NOSIGNAL) != 1)
		return;
	/* It may have been stopped with the group, and the wrapper alone continued. */
	kill(relay->witness, SIGCONT);
	while (recv(relay->channel, &info, sizeof(info), 0) == sizeof(info) && info.si_signo)
		APPEND(*seen, info);
}

bool relay_start(struct relay *relay, const sigset_t *signals, pid_t command)
{
	struct signal_list early = { 0 };
	int ends[2];

	*relay = (struct relay){ .signals = signals, .command = command, .channel = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		complain("cannot make a socket: %s", strerror(errno));
		return false;
	}
	relay->channel = ends[0];
	relay->witness = fork();
	if (!relay->witness) {
		close(ends[0]);
		become_witness(relay, ends[1]);
	}
	if (relay->witness < 0)
		complain("cannot start a process: %s", strerror(errno));
	close(ends[1]);
	/* Its start is then over before the command's. */
	ask_witness(relay, &early);
	free(early.row);
	return relay->witness > 0;
}

void relay_stop(struct relay *relay)
{
	if (relay->channel < 0)
		return;
	if (send(relay->channel, "?", 1, MSG_NOSIGNAL) == 1)
		kill(relay->witness, SIGKILL);
	close(relay->channel);
	if (relay->witness > 0)
		waitpid(relay->witness, NULL, 0);
}

/* Returns whether there were any but SIGCHLD. */
static bool take_own(const struct relay *relay, struct signal_list *own, sigset_t *received)
{
	const size_t before = own->count;
	siginfo_t info;

	while (take_signal(relay->signals, &info)) {
		sigaddset(received, info.si_signo);
		if (info.si_signo != SIGCHLD)
			APPEND(*own, info);
	}
	return own->count > before;
}

static bool is_running(pid_t pid)
{
	char path[32], text[128];
	const char *name_end;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	name_end = khprof_read_text(path, text, sizeof(text)) > 0 ? strrchr(text, ')') : NULL;
	return name_end && !strncmp(name_end, ") R", 3);
}

/* Standard signals merge. Real-time ones queue, so that each is struck off by itself. */
static void drop_group_signal(struct signal_list *own, const siginfo_t *arrived, sigset_t *merged)
{
	for (size_t i = 0; i < own->count; i++) {
		siginfo_t *info = &own->row[i];

		if (info->si_signo != arrived->si_signo || info->si_code != arrived->si_code ||
		    info->si_pid != arrived->si_pid)
			continue;
		if (info->si_signo < SIGRTMIN)
			sigaddset(merged, info->si_signo);
		info->si_signo = 0;
		return;
	}
}

static bool must_pass_on(const struct relay *relay, const siginfo_t *info, const sigset_t *merged)
{
	/* The command may signal its parent. */
	return info->si_signo && !sigismember(merged, info->si_signo) &&
	       (info->si_code == SI_KERNEL || info->si_pid != relay->command);
}

/*
 * Returns whether the two have been compared with no new signal coming between. The kernel goes
 * round a group from its newest member, so the witness has a signal before the wrapper does.
 */
static bool compare_with_witness(const struct relay *relay, struct signal_list *own,
				 sigset_t *merged, sigset_t *received)
{
	struct signal_list seen = { 0 };
	bool more;

	ask_witness(relay, &seen);
	/* This changes nothing, but waits for a signal that is on its way round. */
	setpgid(relay->witness, getpgrp());
	more = take_own(relay, own, received);
	for (size_t i = 0; i < seen.count && getpgid(relay->command) == getpgrp(); i++)
		drop_group_signal(own, &seen.row[i], merged);
	free(seen.row);
	return !more;
}

/* timeout signals its child and then its group. Run directly, the child would get them as one. */
static void gather(const struct relay *relay, struct signal_list *own, sigset_t *merged,
		   sigset_t *received)
{
	const uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;

	for (int comparisons = 0; comparisons < MAX_COMPARISONS;) {
		const siginfo_t *newest = &own->row[own->count - 1];
		const bool sender_busy = newest->si_code == SI_USER && is_running(newest->si_pid);

		if (!compare_with_witness(relay, own, merged, received)) {
			comparisons++;
			continue;
		}
		if (!sender_busy || !must_pass_on(relay, &own->row[own->count - 1], merged) ||
		    monotonic_ns() >= deadline_ns)
			return;
		poll_until(NULL, 0, monotonic_ns() + RETRY_NS);
	}
}

void relay_pass_on(const struct relay *relay, sigset_t *received)
{
	struct signal_list own = { 0 };
	sigset_t merged;

	sigemptyset(&merged);
	if (take_own(relay, &own, received))
		gather(relay, &own, &merged, received);
	for (size_t i = 0; i < own.count; i++) {
		const siginfo_t *info = &own.row[i];

		if (!must_pass_on(relay, info, &merged))
			continue;
		if (info->si_signo < SIGRTMIN)
			sigaddset(&merged, info->si_signo);
		if (info->si_code == SI_QUEUE)
			sigqueue(relay->command, info->si_signo, info->si_value);
		else
			kill(relay->command, info->si_signo);
	}
	free(own.row);
}
