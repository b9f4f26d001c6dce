// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks are born, exec, exit and are killed while a run starts, is read, loses a CPU and ends.
 *
 * Those that begin in the run's middle append to a file. Whenever each is killed, the file's size
 * is what the run must have counted. The storm goes on before and after, without writing.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "harness.h"
#include "stress.h"

#define SPAWNERS 2
#define ONLINE "/sys/devices/system/cpu/cpu3/online"

enum ending {
	BY_FINISH, /* the process's own, or an attached observer's */
	BY_EXIT,
	BY_EXEC, /* of a program that exits */
	BY_SIGKILL,
	ENDINGS
};

static struct storm {
	uint64_t id;
	uint64_t stream;
	bool writing;
	uint64_t lives[SPAWNERS];
	uint64_t writers;
	uint64_t killed;
} * storm;

static struct gate *gate;
static pid_t process;
static int output_file, nowhere;
static uint64_t life_ns = MILLISECOND;

/* Up to about as long as a child has taken lately, on this machine. */
static void pause_at_random(uint64_t typical_ns)
{
	sleep_for(random_below(typical_ns + 1));
}

static void *write_once(void *fd)
{
	KHPROF_SCOPE(KHPROF_STAGE_DECODE);

	take_faults(1);
	if (*(const int *)fd == output_file)
		REQUIRE_EQ(3, write(output_file, "abc", 3));
	return NULL;
}

static void *exec_writer(void *fd)
{
	const char *program = *(const int *)fd == output_file ? "/usr/bin/echo" : "/usr/bin/true";

	REQUIRE_EQ(STDOUT_FILENO, dup2(*(const int *)fd, STDOUT_FILENO));
	execl(program, program, "exec", NULL);
	FAIL("cannot run %s", program);
}

static void __attribute__((noreturn)) live_as_child(int fd, uint64_t kind)
{
	struct khprof_run *run;

	if (kind == 0) {
		exec_writer(&fd);
	} else if (kind == 1) {
		/* The exec kills the first thread, wherever that has got to. */
		thread_start(exec_writer, &fd);
		write_once(&fd);
		pause();
	} else if (kind == 2) {
		thread_start(write_once, &fd);
	} else if (fd == output_file) {
		run = run_start();
		REQUIRE_EQ(0, khprof_transition(run, KHPROF_STATE_SCANNING));
	}
	write_once(&fd);
	_exit(0);
}

static void one_life(int fd, uint64_t *typical_ns)
{
	const uint64_t kind = random_below(5), start_ns = now_ns();
	const bool doomed = one_in(2);
	pid_t child;
	int status;

	if (kind == 4) {
		thread_join(thread_start(write_once, &fd));
		return;
	}
	child = child_fork();
	if (!child)
		live_as_child(fd, kind);
	if (doomed) {
		pause_at_random(*typical_ns);
		REQUIRE_EQ(0, kill(child, SIGKILL));
	}
	status = child_wait(child);
	REQUIRE(!status || (doomed && status == -SIGKILL));
	if (status)
		__atomic_add_fetch(&storm->killed, 1, __ATOMIC_RELAXED);
	if (!doomed)
		*typical_ns = now_ns() - start_ns;
}

static void *run_spawner(void *lives)
{
	uint64_t typical_ns = life_ns;

	random_begin(storm->stream + ((uint64_t *)lives - storm->lives));
	for (;;) {
		const bool writing = __atomic_load_n(&storm->writing, __ATOMIC_SEQ_CST);

		one_life(writing ? output_file : nowhere, &typical_ns);
		__atomic_add_fetch(&storm->writers, writing, __ATOMIC_SEQ_CST);
		__atomic_add_fetch((uint64_t *)lives, 1, __ATOMIC_SEQ_CST);
	}
	return NULL;
}

static void __attribute__((noreturn))
raise_storm(const struct khprof_options *options, enum ending ending)
{
	struct khprof_run *run = NULL;

	for (int i = 0; i < SPAWNERS; i++)
		thread_start(run_spawner, &storm->lives[i]);
	gate_stop(gate);
	if (options) {
		REQUIRE_EQ(0, khprof_start(options, &run));
		storm->id = run_id(run);
	}
	gate_stop(gate);
	if (ending == BY_FINISH && run)
		REQUIRE_EQ(0, khprof_finish(run, KHPROF_STATE_COMPLETED));
	if (ending == BY_EXEC)
		exec_writer(&nowhere);
	_exit(0);
}

static void *replug_cpu(void *stream)
{
	random_begin(*(const uint64_t *)stream);
	pause_at_random(4 * life_ns);
	setting_write(ONLINE, "0");
	pause_at_random(4 * life_ns);
	setting_write(ONLINE, "1");
	return NULL;
}

static void look_at(struct khprof_observer *observer, struct khprof_kernel *seen)
{
	struct khprof_snapshot *s;
	struct khprof_kernel growth;

	REQUIRE_EQ(0, khprof_observer_snapshot(observer, &s));
	REQUIRE(!s->summary.row->ended);
	growth = figures_since(seen, &s->run.row->totals);
	for (int i = 0; i < KHPROF_KERNEL_FIELDS; i++)
		REQUIRE(((const int64_t *)&growth)[i] >= 0);
	*seen = s->run.row->totals;
	khprof_snapshot_free(s);
}

/* Until each spawner has ended @more lives. It takes snapshots meanwhile, given an @observer. */
static void await_lives(uint64_t more, struct khprof_observer *observer)
{
	struct khprof_kernel seen = { 0 };
	uint64_t goals[SPAWNERS];

	for (int i = 0; i < SPAWNERS; i++)
		goals[i] = __atomic_load_n(&storm->lives[i], __ATOMIC_SEQ_CST) + more;
	for (int i = 0; i < SPAWNERS; i++) {
		do {
			REQUIRE_EQ(0, waitpid(process, NULL, WNOHANG));
			if (observer)
				look_at(observer, &seen);
			sleep_for(MILLISECOND);
			pause_at_random(life_ns);
		} while (__atomic_load_n(&storm->lives[i], __ATOMIC_SEQ_CST) < goals[i]);
	}
}

static void check_totals(struct khprof_observer *observer, bool killed)
{
	struct khprof_snapshot *s;
	struct stat written;

	REQUIRE_EQ(0, khprof_observer_snapshot(observer, &s));
	REQUIRE_EQ(0, fstat(output_file, &written));
	REQUIRE_EQ(written.st_size, s->run.row->totals.write_chars);
	REQUIRE(s->run.row->task_count >= 1 + SPAWNERS + storm->writers);
	REQUIRE(!has_gap(s, "tasks"));
	REQUIRE_EQ(killed ? KHPROF_STATE_FAILED : KHPROF_STATE_COMPLETED, s->summary.row->state);
	REQUIRE_EQ(killed ? SIGKILL : KHPROF_UNKNOWN, s->summary.row->exit_signal);
	REQUIRE(adds_up(s));
	khprof_snapshot_free(s);
}

static void weather_one_run(bool attached, enum ending ending)
{
	/* Few enough slots to be reused. */
	struct khprof_options options = { sizeof(options), KHPROF_REQUIRE_MODULE,
					  one_in(2) ? KHPROF_DETAIL_IO : KHPROF_DETAIL_BASIC, 24 };
	uint64_t hotplug_stream = random_bits(), start_ns;
	struct khprof_observer *observer;
	pthread_t hotplug;

	*storm = (struct storm){ .stream = random_bits(), .killed = storm->killed };
	gate = gate_new();
	REQUIRE_EQ(0, ftruncate(output_file, 0));
	process = child_fork();
	if (!process)
		raise_storm(attached ? NULL : &options, ending);
	gate_wait(gate);
	start_ns = now_ns();
	await_lives(1, NULL);
	life_ns = (now_ns() - start_ns) / 2;

	hotplug = thread_start(replug_cpu, &hotplug_stream);
	if (attached) {
		options.flags |= one_in(2) ? KHPROF_OBSERVE_SYSCALLS | KHPROF_OBSERVE_FUTEXES : 0;
		REQUIRE_EQ(0, khprof_observer_attach(process, &options, &observer));
	}
	gate_open(gate);
	gate_wait(gate);
	if (!attached)
		REQUIRE_EQ(0, khprof_observer_open(storm->id, &observer));
	__atomic_store_n(&storm->writing, true, __ATOMIC_SEQ_CST);
	await_lives(stress_size(5, 30), observer);
	__atomic_store_n(&storm->writing, false, __ATOMIC_SEQ_CST);
	await_lives(1, NULL);
	thread_join(hotplug);

	/* Half of the time, a CPU also comes and goes at the end. */
	hotplug_stream = one_in(2) ? random_bits() : 0;
	if (hotplug_stream)
		hotplug = thread_start(replug_cpu, &hotplug_stream);
	pause_at_random(2 * life_ns);
	if (attached && ending == BY_FINISH)
		REQUIRE_EQ(0, khprof_observer_detach(observer));
	if (ending == BY_SIGKILL)
		REQUIRE_EQ(0, kill(process, SIGKILL));
	else
		gate_open(gate);
	REQUIRE_EQ(ending == BY_SIGKILL ? -SIGKILL : 0, child_wait(process));
	check_totals(observer, ending == BY_SIGKILL);
	khprof_observer_close(observer);
	if (hotplug_stream)
		thread_join(hotplug);
}

static void weather_runs(void)
{
	const uint64_t runs = stress_size(1, 8) * ENDINGS;
	uint64_t writers = 0;

	storm = shared_memory(sizeof(*storm));
	output_file = open("/dev/shm", O_TMPFILE | O_WRONLY | O_APPEND, 0600);
	nowhere = open("/dev/null", O_WRONLY);
	REQUIRE(output_file >= 0 && nowhere >= 0);
	for (uint64_t i = 0; i < runs; i++) {
		weather_one_run((i + i / ENDINGS) % 2, i % ENDINGS);
		writers += storm->writers;
	}
	note("%" PRIu64 " runs, %" PRIu64 " lives that were to write, %" PRIu64 " children killed",
	     runs, writers, storm->killed);
}

TEST(every_write_is_counted_however_a_run_starts_and_ends)
{
	stress_run(weather_runs);
}

TEST_HARNESS_MAIN
