// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stacks_subject portrait|TICKS ROUTE [ARGUMENT]
 *
 * Takes a route to the function arrive(). There it computes for so many of the kernel's ticks, or
 * writes its registers and stack to the file "portrait", prints a line and waits for its input to
 * end. The routes are: deep CALLS, thread CALLS, private CALLS (as non-dumpable), varied CALLS (at
 * each depth up to that), fault (in the vDSO, and on from the handler), plugin PATH, memfd PATH
 * (a plugin by way of one), copied PATH (with its code on anonymous pages), orphan PATH (as memfd,
 * once the main thread has exited), and jit framed|astray|misled|frameless (through code made at
 * run time, whose frame pointer is true, false, false but plausible, or its caller's).
 * jit-by-pointer is the same, without a direct call.
 */
#include "subject.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int ticks;
static volatile sig_atomic_t ticks_left;
static uintptr_t stack_end;

static APART void must(bool succeeded, const char *action)
{
	if (!succeeded)
		err(EXIT_FAILURE, "cannot %s", action);
}

/* In the order of perf's mask. Returns the stack pointer. */
static uintptr_t copy_registers(uint64_t *to, const mcontext_t *from)
{
#ifdef __x86_64__
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,	 REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };

	for (size_t i = 0; i < sizeof(order) / sizeof(*order); i++)
		to[i] = (uint64_t)from->gregs[order[i]];
	return (uintptr_t)from->gregs[REG_RSP];
#else
	memcpy(to, from->regs, sizeof(from->regs));
	to[31] = from->sp;
	to[32] = from->pc;
	return from->sp;
#endif
}

static APART void write_portrait(const ucontext_t *context)
{
	static struct self_portrait portrait;
	const uintptr_t sp = copy_registers(portrait.registers, &context->uc_mcontext);
	FILE *file = fopen("portrait", "we");

	portrait.size = stack_end - sp;
	if (portrait.size > sizeof(portrait.bytes))
		portrait.size = sizeof(portrait.bytes);
	memcpy(portrait.bytes, (const void *)sp, portrait.size);
	must(file && fwrite(&portrait, sizeof(portrait), 1, file) && !fclose(file), "write");
	must(puts("arrived") >= 0 && !fflush(stdout), "print");
	while (getchar() != EOF)
		;
}

static void count_tick(int number)
{
	ticks_left--;
}

static APART void arrive(void)
{
	static const struct itimerval every_tick = { { 0, 1 }, { 0, 1 } };
	static ucontext_t context;
	volatile char secret[] = STACK_SECRET;

	if (ticks) {
		/* Time can pass in one leap, with no sample in it. Timer interrupts cannot. */
		ticks_left = ticks;
		must(!setitimer(ITIMER_PROF, &every_tick, NULL), "start a timer");
		while (ticks_left > 0)
			;
		must(!setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL), "stop a timer");
	} else {
		must(!getcontext(&context), "read the registers");
		write_portrait(&context);
	}
	secret[0] = secret[1];
}

static APART void descend(long calls)
{
	volatile long locals[8] = { calls };

	if (calls > 1)
		descend(calls - 1);
	else
		arrive();
	locals[1] = locals[0];
}

static APART void *thread_main(void *calls)
{
	/* The C library keeps a thread's descriptor above its stack. */
	stack_end = (uintptr_t)pthread_self();
	descend(*(const long *)calls);
	return NULL;
}

static APART void handle_fault(int number)
{
	arrive();
	_exit(0);
}

static APART void fault_in_vdso(void)
{
	void *volatile nowhere = (void *)sizeof(time_t);

	must(!sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handle_fault }, NULL),
	     "handle a signal");
#ifdef __x86_64__
	time(nowhere);
#else
	/* This vDSO has no time(). */
	gettimeofday(nowhere, NULL);
#endif
	errx(EXIT_FAILURE, "there was no fault");
}

/* As programs do that move their code to huge pages. */
static void copy_to_anonymous_page(const void *code)
{
	const size_t size = (size_t)getpagesize();
	char *page = (char *)((uintptr_t)code & -size), *copy = malloc(size);

	must(copy, "allocate");
	memcpy(copy, page, size);
	must(mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		  0) == page,
	     "map a page");
	memcpy(page, copy, size);
	__builtin___clear_cache(page, page + size);
	must(!mprotect(page, size, PROT_READ | PROT_EXEC), "make code");
	free(copy);
}

static APART void run_plugin(const char *path, bool copied)
{
	void *plugin = dlopen(path, RTLD_NOW);
	__typeof__(plugin_enter) *enter = plugin ? dlsym(plugin, "plugin_enter") : NULL;

	if (!enter)
		errx(EXIT_FAILURE, "%s", dlerror());
	if (copied)
		copy_to_anonymous_page(enter);
	enter(arrive);
	dlclose(plugin);
}

static APART void run_from_memfd(const char *path)
{
	const int file = open(path, O_RDONLY), memory = memfd_create("plugin", 0);
	char way[64];

	must(sendfile(memory, file, NULL, 1 << 30) > 0, "copy the plugin");
	snprintf(way, sizeof(way), "/proc/thread-self/fd/%d", memory);
	run_plugin(way, false);
}

static APART void *outlive_main_thread(void *path)
{
	char target[1];

	stack_end = (uintptr_t)pthread_self();
	while (readlink("/proc/self/exe", target, sizeof(target)) > 0)
		sched_yield();
	run_from_memfd(path);
	exit(0);
}

static APART uintptr_t return_address(void)
{
	return (uintptr_t)__builtin_return_address(0);
}

/* It calls its first argument, with a frame pointer to its own frame or else to the second. */
static APART void run_jit(const char *kind)
{
	const bool framed = !strcmp(kind, "framed"), frameless = !strcmp(kind, "frameless");
#ifdef __x86_64__
	const unsigned char code[] = {
		0x55, /* push %rbp */
		0x48,
		0x89,
		framed ? 0xe5 : frameless ? 0xed : 0xf5, /* mov %rsp, %rbp or %rsi, %rbp */
		0xff,
		0xd7, /* call *%rdi */
		0x5d, /* pop %rbp */
		0xc3, /* ret */
	};
#else
	const uint32_t code[] = {
		0xa9bf7bfd, /* stp x29, x30, [sp, -16]! */
		framed	  ? 0x910003fd :
		frameless ? 0xaa1d03fd :
			    0xaa0103fd, /* mov x29, sp, x29 or x1 */
		0xd63f0000, /* blr x0 */
		0xa8c17bfd, /* ldp x29, x30, [sp], 16 */
		0xd65f03c0, /* ret */
	};
#endif
	/* It looks like a call from run_plugin(), which has no caller. */
	volatile uintptr_t decoy[32] = { 0, (uintptr_t)run_plugin + 1 };
	char *page = mmap((void *)JIT_ADDRESS, sizeof(code), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	must(page != MAP_FAILED, "map a page");
	if (!strcmp(kind, "misled"))
		decoy[1] = return_address();
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	must(!mprotect(page, sizeof(code), PROT_READ | PROT_EXEC), "make code");
	((void (*)(void (*)(void), volatile uintptr_t *))page)(arrive, decoy);
	decoy[0] = 1;
}

int main(int argc, char **argv)
{
	const char *route = argc > 2 ? argv[2] : "", *argument = argv[argc - 1];
	long calls = strtol(argument, NULL, 10);
	pthread_t thread;

	ticks = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;
	stack_end = getauxval(AT_EXECFN);
	must(signal(SIGPROF, count_tick) != SIG_ERR, "handle a signal");
	if (!strcmp(route, "deep")) {
		descend(calls);
	} else if (!strcmp(route, "private")) {
		must(!prctl(PR_SET_DUMPABLE, 0), "turn non-dumpable");
		descend(calls);
	} else if (!strcmp(route, "varied")) {
		for (; calls; calls--)
			descend(calls);
	} else if (!strcmp(route, "thread")) {
		must(!pthread_create(&thread, NULL, thread_main, &calls), "start a thread");
		pthread_join(thread, NULL);
	} else if (!strcmp(route, "fault")) {
		fault_in_vdso();
	} else if (!strcmp(route, "jit")) {
		run_jit(argument);
	} else if (!strcmp(route, "jit-by-pointer")) {
		void (*volatile run)(const char *) = run_jit;

		run(argument);
	} else if (!strcmp(route, "plugin") || !strcmp(route, "copied")) {
		run_plugin(argument, !strcmp(route, "copied"));
	} else if (!strcmp(route, "memfd")) {
		run_from_memfd(argument);
	} else if (!strcmp(route, "orphan")) {
		must(!pthread_create(&thread, NULL, outlive_main_thread, argv[argc - 1]),
		     "start a thread");
		/* pthread_exit() would need libgcc_s. */
		syscall(SYS_exit, 0);
	} else {
		errx(EXIT_FAILURE, "unknown route '%s'", route);
	}
	return 0;
}
