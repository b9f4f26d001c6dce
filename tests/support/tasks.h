/* SPDX-License-Identifier: GPL-2.0 */
/* Threads, children and users. Like all helpers, these abort if they cannot do their job. */
#ifndef KHPROF_TESTS_TASKS_H
#define KHPROF_TESTS_TASKS_H

#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/types.h>

/* The guest's CPUs and users. Carol is not in the device's group. */
#define GUEST_CPUS 4
#define ALICE 1000
#define BOB 1001
#define CAROL 1002

/* Zeroed memory that children share, but not across exec. */
void *shared_memory(size_t size);

/* An event works across fork, and unlike a pipe adds nothing to the I/O figures. */
sem_t *event_new(void);
void event_post(sem_t *event);
void event_wait(sem_t *event);

/* A meeting point: one task does its part and stops at the gate, until another opens it. */
struct gate {
	sem_t reached;
	sem_t opened;
	pid_t tid; /* of the last task to reach the gate */
};

struct gate *gate_new(void);
void gate_stop(struct gate *gate);
/* Waits until a task has stopped at the gate, and returns its tid. */
pid_t gate_wait(struct gate *gate);
void gate_open(struct gate *gate);

pthread_t thread_start(void *(*body)(void *), void *arg);
void thread_join(pthread_t thread);
/* Starts @count threads at once, and joins them. */
void threads_run(int count, void *(*body)(void *));
void name_task(const char *name);
void pin_to_cpu(int cpu);

/* Waits until a task sleeps and is off its CPU, so that its figures hold still. */
void wait_until_asleep(pid_t tid);

/* fork(), for a child that must not outlive the test. */
pid_t child_fork(void);

/* Ways to fork, of which only the first runs atfork handlers. */
enum fork_kind {
	FORK_LIBC,
	FORK_NO_HANDLERS,
	FORK_RAW_CLONE
};
pid_t child_fork_by(enum fork_kind kind);

/* Reaps the child. Returns its exit code, or minus the signal that killed it. */
int child_wait(pid_t child);

/* Runs @body in a child, as @uid. The child must get to the end of @body. */
void as_user(uid_t uid, void (*body)(void *), void *arg);
void become_user(uid_t uid);

/* These read and write files in /proc and /sys. A result lasts until the thread's next read. */
const char *setting_read(const char *format, ...) __attribute__((format(printf, 1, 2)));
void setting_write(const char *path, const char *value);

#endif /* KHPROF_TESTS_TASKS_H */
