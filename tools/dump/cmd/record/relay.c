// SPDX-License-Identifier: MIT
/*
 * Nothing in a signal says whether it was sent to one process or to its whole group. So a helper
 * process, the witness, waits in the group with every signal blocked. A signal that both the
 * wrapper and the witness got was sent to the group.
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
/* How often new signals may restart the comparison, so that a flood does not hold them all up. */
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

/* The witness's loop. It answers each byte with its pending signals, and then one numbered 0. */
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
	/* The first thread ends with this locked, and so lets the second one go on. */
	pthread_mutex_t first_thread_lives;
};

static void *take_over(void *arg)
{
	struct witness *witness = arg;

	/* Not pthread_join(), which the sanitizers do not allow on a process's first thread. */
	pthread_mutex_lock(&witness->first_thread_lives);
	answer_wrapper(&witness->relay);
}

/*
 * killall, pkill and pidof must not take the witness for khprof-dump, or their signals would seem
 * to be the group's. So it changes its name, and ends its first thread: such a process shows no
 * program and no arguments.
 */
static __attribute__((noreturn)) void become_witness(const struct relay *relay, int channel)
{
	static struct witness witness;
	pthread_mutexattr_t robust;
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, WITNESS_NAME);
	witness.relay = (struct relay){ .signals = relay->signals, .channel = channel };
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&witness.first_thread_lives, &robust);
	pthread_mutex_lock(&witness.first_thread_lives);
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
	/* The witness may have been stopped with the group, and only the wrapper continued. */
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
	/* Wait for a first answer, so that the witness has started before the command does. */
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

/* Adds the wrapper's pending signals, except SIGCHLD, to @own. Returns whether there were any. */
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

/*
 * Cancels the entry of @own that matches @arrived, a signal that the witness got too. Standard
 * signals merge, so @merged then stands for every copy of that one. Real-time signals queue, so
 * each copy is cancelled by itself.
 */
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
	/* A signal that the command sent to its parent is not sent back to it. */
	return info->si_signo && !sigismember(merged, info->si_signo) &&
	       (info->si_code == SI_KERNEL || info->si_pid != relay->command);
}

/*
 * Cancels those of the wrapper's signals that the witness got too. Returns false if a new signal
 * came meanwhile. The kernel signals a group's members from the newest to the oldest, so the
 * witness has a signal before the wrapper does.
 */
static bool compare_with_witness(const struct relay *relay, struct signal_list *own,
				 sigset_t *merged, sigset_t *received)
{
	struct signal_list seen = { 0 };
	bool more;

	ask_witness(relay, &seen);
	/* This changes nothing, but waits until the kernel has finished signalling the group. */
	setpgid(relay->witness, getpgrp());
	more = take_own(relay, own, received);
	for (size_t i = 0; i < seen.count && getpgid(relay->command) == getpgrp(); i++)
		drop_group_signal(own, &seen.row[i], merged);
	free(seen.row);
	return !more;
}

/*
 * timeout(1) signals its child and then its group. Run directly, the command would get the two as
 * one. So while the sender is still running, wait a little for the group's signal.
 */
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
