// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the same system calls on every run, among them the kinds that are hard to count.
 * With "stages" it makes a few in stages instead; on x86-64, one of them of 32 bits.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "khprof.h"

#define GETPID_32 20

static void do_nothing(int number)
{
}

/* sigsuspend() leaves the kernel with a restart code, and rt_sigreturn() with EINTR. */
static void take_signals(void)
{
	sigset_t blocked, none;

	sigemptyset(&none);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	raise(SIGUSR1);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	raise(SIGUSR1);
	sigsuspend(&none);
}

static void be_refused(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getsid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sizeof(filter) / sizeof(*filter), filter }))
		abort();
	getsid(0);
}

static void run_a_program(void)
{
	execl("/no/such/program", "program", NULL);
	execlp("true", "true", NULL);
	abort();
}

static void be_killed(void)
{
	kill(getpid(), SIGKILL);
}

static void be_terminated(void)
{
	signal(SIGTERM, SIG_DFL);
	kill(getpid(), SIGTERM);
}

static void write_to_nobody(void)
{
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	if (pipe(ends) || close(ends[0]) || write(ends[1], "", 1))
		abort();
}

static void *call_and_stay(void *done)
{
	for (int i = 0; i < 50; i++)
		getuid();
	__atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
	for (;;)
		pause();
	return NULL;
}

/* Waits for the thread by spinning, since the system calls that a join makes vary. */
static void exit_under_a_thread(void)
{
	pthread_t thread;
	int done = 0;

	pthread_create(&thread, NULL, call_and_stay, &done);
	while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE))
		;
}

static void in_child(void (*body)(void))
{
	const pid_t child = fork();

	if (!child) {
		body();
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static int call_in_stages(void)
{
	struct khprof_run *run;
	struct khprof_span span;
	long number = GETPID_32;

	if (khprof_start(NULL, &run))
		return 2;
	span = khprof_span_begin(khprof_stage_define("asking"));
	for (int i = 0; i < 30; i++)
		getppid();
#ifdef __x86_64__
	__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
#else
	number = syscall(SYS_getpid);
#endif
	khprof_span_end(span);
	getppid();
	be_refused();
	return number != getpid();
}

int main(int argc, char **argv)
{
	sigset_t child_signal;

	if (argc > 1)
		return call_in_stages();
	/* A traced process gets even the signals that it ignores, and they would restart a wait. */
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, NULL);
	for (int i = 0; i < 100; i++)
		close(i % 4 ? dup(0) : -1);
	in_child(take_signals);
	in_child(be_refused);
	in_child(run_a_program);
	in_child(be_killed);
	in_child(be_terminated);
	in_child(write_to_nobody);
	in_child(exit_under_a_thread);
	return 0;
}
