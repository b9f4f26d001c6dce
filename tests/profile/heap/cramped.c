// SPDX-License-Identifier: GPL-2.0
/* Usage: heap_cramped SCENE. Allocates with little stack, or under a seccomp filter. */
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "scene.h"

#define GUARD_BYTES 65536
#define PAINT 0xa5

/* Between two guards. */
static char *new_stack(size_t size)
{
	char *pages = mmap(NULL, size + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0);

	must(pages != MAP_FAILED && !mprotect(pages + GUARD_BYTES, size, PROT_READ | PROT_WRITE));
	return memset(pages + GUARD_BYTES, PAINT, size);
}

NAMED void allocate(void)
{
	free(malloc(100000));
	kept = malloc(10);
}

/* Prints how much of its stack the fiber used. */
static void on_fiber(void (*work)(void))
{
	static ucontext_t back, fiber;
	const size_t size = 4096;
	unsigned char *stack = (unsigned char *)new_stack(size);
	size_t spare = 0;

	must(!getcontext(&fiber));
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	fiber.uc_link = &back;
	makecontext(&fiber, work, 0);
	must(!swapcontext(&back, &fiber));
	while (stack[spare] == PAINT)
		spare++;
	printf("%zu\n", size - spare);
	fflush(stdout);
}

static void *allocate_on_fiber(void *unused)
{
	on_fiber(allocate);
	return NULL;
}

static void on_thread(void *(*work)(void *), size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;

	must(!pthread_attr_init(&attributes) &&
	     !pthread_attr_setstacksize(&attributes, stack_size));
	must(!pthread_create(&thread, &attributes, work, NULL) && !pthread_join(thread, NULL));
}

/* As the first allocation of the program, of a thread, and of a child. */
static void fibers(void)
{
	pid_t child;

	on_fiber(allocate);
	on_thread(allocate_on_fiber, 1 << 20);
	join_run();
	IN_STAGE("fiber", on_fiber(allocate));
	child = fork();
	if (!child) {
		on_fiber(allocate);
		_exit(0);
	}
	await_success(child);
}

NAMED void *allocate_on_thread(void *unused)
{
	allocate();
	return NULL;
}

static void small_thread(void)
{
	on_thread(allocate_on_thread, PTHREAD_STACK_MIN);
}

static void on_signal(int number)
{
	allocate();
}

NAMED void interrupted(void)
{
	const size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
	const stack_t stack = { .ss_sp = new_stack(size), .ss_size = size };
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };

	must(!sigaltstack(&stack, NULL) && !sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
}

NAMED void allocate_and_exit(void)
{
	allocate();
	_exit(0);
}

/* A coroutine whose first function was jumped to, with @junk as its caller or with none. */
static void enter_bare_stack(uintptr_t junk)
{
	uintptr_t *top = (uintptr_t *)(void *)(new_stack(4096) + 4096);
	const pid_t child = fork();

	if (child) {
		await_success(child);
		return;
	}
#ifdef __x86_64__
	if (junk)
		*--top = junk;
	__asm__ volatile("mov %0, %%rsp; xor %%ebp, %%ebp; jmp *%1"
			 :
			 : "a"(top), "c"(allocate_and_exit));
#else
	__asm__ volatile("mov x16, %1; mov sp, %0; mov x30, %2; mov x29, 0; br x16"
			 :
			 : "r"(top), "r"(allocate_and_exit), "r"(junk)
			 : "x16", "x30");
#endif
}

static void bare_stacks(void)
{
	enter_bare_stack(0);
	enter_bare_stack(0x1234);
	enter_bare_stack(UINTPTR_MAX);
	enter_bare_stack((uintptr_t)on_fiber + 40);
}

/* Kills for the calls in @numbers, or if they are @allowed for all others. */
static void install_filter(const uint32_t *numbers, uint8_t count, bool allowed)
{
	struct sock_filter rules[16] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};

	for (uint8_t i = 0; i < count; i++)
		rules[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i],
							    count - i, 0);
	rules[1 + count + allowed] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	rules[2 + count - allowed] = (struct sock_filter)BPF_STMT(BPF_RET,
								  SECCOMP_RET_KILL_PROCESS);
	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
		      &(struct sock_fprog){ count + 3, rules }));
}

/* No more than the program itself needs. */
static void strict_filter(void)
{
	static const uint32_t calls[] = { SYS_brk, SYS_exit_group };

	kept = malloc(1);
	install_filter(calls, 2, true);
	for (int i = 0; i < 5000; i++)
		allocate();
}

static void *allocate_in_stage(void *unused)
{
	IN_STAGE("filtered", allocate());
	return NULL;
}

static void start_tasks_without(const uint32_t *calls, uint8_t count)
{
	pid_t child;

	join_run();
	install_filter(calls, count, false);
	on_thread(allocate_in_stage, 1 << 20);
	child = fork();
	if (!child) {
		allocate();
		_exit(0);
	}
	await_success(child);
}

static void no_files(void)
{
	start_tasks_without((const uint32_t[]){ SYS_openat, SYS_ioctl }, 2);
}

/* Under the first release's module, libkhprof itself needs an ioctl for each new thread. */
static void no_open(void)
{
	start_tasks_without((const uint32_t[]){ SYS_openat }, 1);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "fibers", fibers },
		{ "small-thread", small_thread },
		{ "signal-stack", interrupted },
		{ "bare-stacks", bare_stacks },
		{ "strict-filter", strict_filter },
		{ "no-files", no_files },
		{ "no-open", no_open },
		{ 0 },
	};

	play_scene(scenes, argv);
	return 0;
}
