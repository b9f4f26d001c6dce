// SPDX-License-Identifier: GPL-2.0
/* Usage: heap_processes SCENE [ARGUMENT]. Processes that each hold a block, and come and go. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "scene.h"

/* It is never touched, so it costs nothing. */
#define BLOCK_BYTES 10000000
#define CROWD 2060

/* Gives the child's pid. */
#define IN_CHILD(statement) \
	(fork() ?: ({       \
		statement;  \
		_exit(0);   \
		0;          \
	}))

NAMED void hold(void)
{
	kept = malloc(BLOCK_BYTES);
}

static void nothing(void)
{
}

static void *hold_on_thread(void *first)
{
	must(!pthread_join((pthread_t)first, NULL));
	hold();
	return NULL;
}

static void outlive_first_thread(void)
{
	pthread_t thread;

	hold();
	must(!pthread_create(&thread, NULL, hold_on_thread, (void *)pthread_self()));
	pthread_exit(NULL);
}

static void *become_nothing(void *unused)
{
	execlp(program, program, "nothing", NULL);
	abort();
}

static void exec_on_thread(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, become_nothing, NULL));
	pause();
}

/* Eight blocks, one after the other. */
static void in_turn(void)
{
	char *argv[] = { (char *)program, (char *)"hold", NULL };
	pid_t spawned;

	join_run();
	await_success(IN_CHILD(IN_STAGE("held", hold()); exit(0)));
	await_success(IN_CHILD(IN_STAGE("held", hold())));
	must(waitpid(IN_CHILD(IN_STAGE("held", hold()); raise(SIGKILL)), NULL, 0) > 0);
	await_success(IN_CHILD(IN_STAGE("held", khprof_note_alloc(BLOCK_BYTES))));
	await_success(IN_CHILD(hold(); closefrom(3); execvp(program, argv); abort()));
	await_success(IN_CHILD(hold(); exec_on_thread()));
	must(!posix_spawnp(&spawned, program, NULL, NULL, argv, environ));
	await_success(spawned);
}

/* Each waits for the end of @gate, once it has said that it holds its block. */
static void hold_at_once(int count, size_t bytes)
{
	int ready[2], gate[2];
	char byte = 0;

	must(!pipe(ready) && !pipe(gate));
	for (int i = 0; i < count; i++) {
		must(IN_CHILD(close(gate[1]); kept = malloc(bytes);
			      must(write(ready[1], &byte, 1) == 1 && !read(gate[0], &byte, 1))) >
		     0);
		must(read(ready[0], &byte, 1) == 1);
	}
	close(gate[1]);
	while (wait(NULL) > 0)
		;
}

static void at_once(void)
{
	hold_at_once(3, BLOCK_BYTES);
}

static void crowd(void)
{
	hold_at_once(CROWD, 100);
}

static void procession(void)
{
	for (int i = 0; i < CROWD; i++)
		await_success(IN_CHILD(kept = malloc(10000)));
}

static void first_thread_exits(void)
{
	await_success(IN_CHILD(outlive_first_thread()));
	hold();
}

/* The first exec fails. */
static void replaced(void)
{
	hold();
	execl("/no/such/program", "none", NULL);
	if (argument)
		execlp(argument, argument, "hold", NULL);
}

/* Both have pid 1. */
static void namespaces(void)
{
	for (int i = 0; i < 2; i++)
		await_success(
			IN_CHILD(must(!unshare(CLONE_NEWPID)); await_success(IN_CHILD(hold()))));
}

static void drops_root(void)
{
	await_success(IN_CHILD(must(!setuid(1000)); hold()));
}

static void bare_clones(void)
{
	for (int i = 0; i < 2; i++) {
		const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

		if (!child) {
			hold();
			_exit(0);
		}
		await_success(child);
	}
}

/* The grandchild keeps its copy of a block, and allocates once the child has gone. */
static void orphan(void)
{
	int gate[2], end[2];
	char byte;

	must(!pipe(gate) && !pipe(end));
	await_success(
		IN_CHILD(hold(); IN_CHILD(close(gate[1]); must(!read(gate[0], &byte, 1)); hold())));
	close(gate[1]);
	close(end[1]);
	must(!read(end[0], &byte, 1));
}

/* It lasts until its standard input ends. */
static void outliving(void)
{
	int ready[2];
	char byte;

	must(!pipe(ready));
	IN_CHILD(hold(); close(ready[1]); must(!read(STDIN_FILENO, &byte, 1)));
	close(ready[1]);
	must(!read(ready[0], &byte, 1));
}

static void map_unseen(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED);
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	memset(pages, 1, bytes);
}

/* No exit handler runs. */
static void unseen_and_gone(void)
{
	await_success(IN_CHILD(map_unseen(48 << 20)));
}

/* A large heap elsewhere does not explain this one's memory. */
static void unseen_beside_seen(void)
{
	await_success(IN_CHILD(kept = malloc(10 * BLOCK_BYTES)));
	map_unseen(24 << 20);
}

/* Starts @argument in each of seven ways. */
static void every_start(void)
{
	char *argv[] = { (char *)argument, (char *)"nothing", NULL };
	pid_t spawned;

	await_success(IN_CHILD(execle(argument, argument, "nothing", NULL, environ); abort()));
	await_success(IN_CHILD(execvp(argument, argv); abort()));
	await_success(IN_CHILD(fexecve(open(argument, O_RDONLY), argv, environ); abort()));
	await_success(IN_CHILD(execveat(AT_FDCWD, argument, argv, environ, 0); abort()));
	must(!posix_spawn(&spawned, argument, NULL, NULL, argv, environ));
	await_success(spawned);
	must(posix_spawnp(&spawned, "no-such-program", NULL, NULL, argv, environ));
	spawned = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (!spawned) {
		execv(argument, argv);
		_exit(1);
	}
	await_success(spawned);
	await_success(IN_CHILD(execlp(argument, argument, "nothing", NULL); abort()));
}

static void preloading(void)
{
	must(!setenv("LD_PRELOAD", argument, 1));
	execlp("heap_operators", "heap_operators", NULL);
	abort();
}

static void through_linker(void)
{
	Dl_info linker;

	must(dladdr((void *)getauxval(AT_BASE), &linker));
	execl(linker.dli_fname, linker.dli_fname, argument, "hold", NULL);
	abort();
}

static void shells(void)
{
	must(!clearenv() && !system("exit 0") && !pclose(popen("exit 0", "r")));
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "hold", hold },
		{ "nothing", nothing },
		{ "in-turn", in_turn },
		{ "at-once", at_once },
		{ "crowd", crowd },
		{ "procession", procession },
		{ "first-thread-exits", first_thread_exits },
		{ "replaced", replaced },
		{ "namespaces", namespaces },
		{ "drops-root", drops_root },
		{ "bare-clones", bare_clones },
		{ "orphan", orphan },
		{ "unseen-beside-seen", unseen_beside_seen },
		{ "every-start", every_start },
		{ "unseen-and-gone", unseen_and_gone },
		{ "preloading", preloading },
		{ "through-linker", through_linker },
		{ "outliving", outliving },
		{ "shells", shells },
		{ 0 },
	};

	play_scene(scenes, argv);
	return 0;
}
