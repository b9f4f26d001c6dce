// SPDX-License-Identifier: GPL-2.0
#include "tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "require.h"

#define DEVICE_GROUP 900
/* Small, because warm_memory() touches every page of every stack. */
#define THREAD_STACK_SIZE (256UL * 1024)

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

sem_t *event_new(void)
{
	sem_t *event = shared_memory(sizeof(*event));

	REQUIRE_EQ(0, sem_init(event, 1, 0));
	return event;
}

void event_post(sem_t *event)
{
	REQUIRE_EQ(0, sem_post(event));
}

void event_wait(sem_t *event)
{
	while (sem_wait(event))
		REQUIRE_EQ(EINTR, errno);
}

struct gate *gate_new(void)
{
	struct gate *gate = shared_memory(sizeof(*gate));

	REQUIRE_EQ(0, sem_init(&gate->reached, 1, 0));
	REQUIRE_EQ(0, sem_init(&gate->opened, 1, 0));
	return gate;
}

void gate_stop(struct gate *gate)
{
	gate->tid = gettid();
	event_post(&gate->reached);
	event_wait(&gate->opened);
}

pid_t gate_wait(struct gate *gate)
{
	event_wait(&gate->reached);
	return gate->tid;
}

void gate_open(struct gate *gate)
{
	event_post(&gate->opened);
}

pthread_t thread_start(void *(*body)(void *), void *arg)
{
	pthread_attr_t attributes;
	pthread_t thread;

	REQUIRE_EQ(0, pthread_attr_init(&attributes));
	REQUIRE_EQ(0, pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE));
	REQUIRE_EQ(0, pthread_create(&thread, &attributes, body, arg));
	pthread_attr_destroy(&attributes);
	return thread;
}

void thread_join(pthread_t thread)
{
	REQUIRE_EQ(0, pthread_join(thread, NULL));
}

void threads_run(int count, void *(*body)(void *))
{
	pthread_t threads[16];

	REQUIRE(count <= 16);
	for (int i = 0; i < count; i++)
		threads[i] = thread_start(body, NULL);
	for (int i = 0; i < count; i++)
		thread_join(threads[i]);
}

void name_task(const char *name)
{
	REQUIRE_EQ(0, prctl(PR_SET_NAME, name));
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	REQUIRE_EQ(0, sched_setaffinity(0, sizeof(set), &set));
}

void wait_until_asleep(pid_t tid)
{
	/* The kernel names the system call only once the task has left its CPU. */
	while (!strncmp(setting_read("/proc/%d/syscall", tid), "running", 7) ||
	       !strstr(setting_read("/proc/%d/status", tid), "S (sleeping)"))
		sched_yield();
}

pid_t child_fork(void)
{
	return child_fork_by(FORK_LIBC);
}

pid_t child_fork_by(enum fork_kind kind)
{
	const pid_t parent = getpid();
	pid_t child;

	if (kind == FORK_LIBC)
		child = fork();
	else if (kind == FORK_NO_HANDLERS)
		child = _Fork();
	else
		child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	REQUIRE(child >= 0);
	if (!child) {
		require_aborts_parent(parent);
		REQUIRE_EQ(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
	}
	return child;
}

int child_wait(pid_t child)
{
	int status;

	while (waitpid(child, &status, 0) != child)
		REQUIRE_EQ(EINTR, errno);
	return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

void become_user(uid_t uid)
{
	const gid_t group = DEVICE_GROUP;

	REQUIRE_EQ(0, setgroups(uid != CAROL, &group));
	REQUIRE_EQ(0, setresgid(uid, uid, uid));
	REQUIRE_EQ(0, setresuid(uid, uid, uid));
	/* The change of user cleared the dumpable flag and the parent-death signal. */
	REQUIRE_EQ(0, prctl(PR_SET_DUMPABLE, 1));
	REQUIRE_EQ(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
}

void as_user(uid_t uid, void (*body)(void *), void *arg)
{
	const pid_t child = child_fork();

	if (!child) {
		become_user(uid);
		body(arg);
		_exit(0);
	}
	REQUIRE_EQ(0, child_wait(child));
}

const char *setting_read(const char *format, ...)
{
	static __thread char text[8192];
	char path[PATH_MAX];
	va_list args;
	ssize_t size;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (size < 0)
		FAIL("cannot read %s", path);
	close(fd);
	if (size && text[size - 1] == '\n')
		size--;
	text[size] = '\0';
	return text;
}

void setting_write(const char *path, const char *value)
{
	const int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0 || write(fd, value, strlen(value)) != (ssize_t)strlen(value))
		FAIL("cannot write \"%s\" to %s", value, path);
	close(fd);
}
