// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks are born, exec, exit and are killed while a run starts, is read, loses a CPU and ends.
 *
 * Those that begin in the run's middle append to a file. Whenever each is killed, the file's size
 * is what the run must have counted. The storm goes on before and after, without writing.
 *
 * In a run that the process starts itself, another process begins and ends experiments until it is
 * killed too.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "harness.h"
#include "observe/experiment.h"
#include "stress.h"

#define SPAWNERS 2
#define MOST_LIVES_UNPAUSED 200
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
	uint64_t experiments;
	uint64_t paused_ns;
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

static struct khprof_experiment_plan any_plan(void)
{
	static const char *const stages[] = { NULL, "decode" };
	const int percent = 10 + random_below(40);

	return (struct khprof_experiment_plan){
		.percent = one_in(2) ? percent : -percent,
		.stage = ANY_OF(stages),
		.limit_ns = one_in(8) ? random_below(life_ns) : 0,
		.spinning = stages,
		.spinning_count = one_in(4) ? COUNT_OF(stages) : 0,
	};
}

static void __attribute__((noreturn)) keep_experimenting(struct khprof_observer *observer)
{
	struct khprof_experiment_result result;

	for (;; pause_at_random(life_ns / 4)) {
		const struct khprof_experiment_plan plan = any_plan();
		const int err = khprof_observer_experiment(observer, &plan);

		/* The stage may be yet to be defined, and the run may have ended. */
		if (err == -ENOENT || err == -ESRCH)
			continue;
		REQUIRE_EQ(0, err);
		pause_at_random(2 * life_ns);
		REQUIRE_EQ(0, khprof_observer_outcome(observer, true, &result));
		REQUIRE(result.outcome.due_ns <= result.outcome.elapsed_ns);
		__atomic_add_fetch(&storm->experiments, 1, __ATOMIC_RELAXED);
		__atomic_add_fetch(&storm->paused_ns, result.outcome.paused_ns, __ATOMIC_RELAXED);
	}
}

/* The descriptor is the child's alone, so its death ends the experiment that it is in. */
static pid_t start_experimenter(void)
{
	const uint64_t stream = random_bits();
	const pid_t child = child_fork();
	struct khprof_observer *observer;

	if (child)
		return child;
	random_begin(stream);
	REQUIRE_EQ(0, khprof_observer_open(storm->id, &observer));
	keep_experimenting(observer);
}

static void kill_experimenter(pid_t *experimenter)
{
	if (!*experimenter)
		return;
	REQUIRE_EQ(0, kill(*experimenter, SIGKILL));
	REQUIRE_EQ(-SIGKILL, child_wait(*experimenter));
	*experimenter = 0;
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

static void await_pause(void)
{
	for (int lives = 0; !__atomic_load_n(&storm->paused_ns, __ATOMIC_RELAXED); lives++) {
		REQUIRE(lives < MOST_LIVES_UNPAUSED);
		await_lives(1, NULL);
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
	REQUIRE_EQ(!!storm->experiments, !!s->summary.row->experiment_ns);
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
	pid_t experimenter = 0;
	pthread_t hotplug;

	options.flags |= attached ? 0 : KHPROF_ALLOW_EXPERIMENTS;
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
	if (!attached) {
		experimenter = start_experimenter();
		REQUIRE_EQ(0, khprof_observer_open(storm->id, &observer));
	}
	__atomic_store_n(&storm->writing, true, __ATOMIC_SEQ_CST);
	await_lives(stress_size(5, 30), observer);
	__atomic_store_n(&storm->writing, false, __ATOMIC_SEQ_CST);
	await_lives(1, NULL);
	if (experimenter)
		await_pause();
	thread_join(hotplug);

	/* Half of the time, a CPU also comes and goes at the end. */
	hotplug_stream = one_in(2) ? random_bits() : 0;
	if (hotplug_stream)
		hotplug = thread_start(replug_cpu, &hotplug_stream);
	if (one_in(3))
		kill_experimenter(&experimenter);
	pause_at_random(2 * life_ns);
	if (attached && ending == BY_FINISH)
		REQUIRE_EQ(0, khprof_observer_detach(observer));
	if (ending == BY_SIGKILL)
		REQUIRE_EQ(0, kill(process, SIGKILL));
	else
		gate_open(gate);
	REQUIRE_EQ(ending == BY_SIGKILL ? -SIGKILL : 0, child_wait(process));
	kill_experimenter(&experimenter);
	check_totals(observer, ending == BY_SIGKILL);
	khprof_observer_close(observer);
	if (hotplug_stream)
		thread_join(hotplug);
}

static void weather_runs(void)
{
	const uint64_t runs = stress_size(1, 8) * ENDINGS;
	uint64_t writers = 0, experiments = 0, paused_ns = 0;

	storm = shared_memory(sizeof(*storm));
	output_file = open("/dev/shm", O_TMPFILE | O_WRONLY | O_APPEND, 0600);
	nowhere = open("/dev/null", O_WRONLY);
	REQUIRE(output_file >= 0 && nowhere >= 0);
	for (uint64_t i = 0; i < runs; i++) {
		weather_one_run((i + i / ENDINGS) % 2, i % ENDINGS);
		writers += storm->writers;
		experiments += storm->experiments;
		paused_ns += storm->paused_ns;
	}
	note("%" PRIu64 " runs, %" PRIu64 " lives that were to write, %" PRIu64 " children killed",
	     runs, writers, storm->killed);
	note("%" PRIu64 " experiments, with %.3f s of pauses", experiments,
	     (double)paused_ns / 1e9);
}

TEST(every_write_is_counted_however_a_run_starts_and_ends)
{
	stress_run(weather_runs);
}

static void exit_in_own_experiment(void)
{
	const int fd = small_run_create(KHPROF_RUN_EXPERIMENTS);
	const uint64_t id = device_layout(fd).id;
	struct khprof_report report;
	int reader;

	process = child_fork();
	if (!process) {
		REQUIRE_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start));
		REQUIRE_EQ(0, DEVICE_CALL(device_bind(0, id), KHPROF_IOC_EXPERIMENT,
					  khprof_experiment, .percent = -50));
		/* The run's end begins while the exit is still freeing these pages. */
		REQUIRE(mmap(NULL, 256 * PAGE_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
		_exit(0);
	}
	REQUIRE_EQ(0, child_wait(process));
	reader = device_bind(0, id);
	REQUIRE_EQ(0, audit(reader, &report));
	REQUIRE(report.flags & KHPROF_REPORT_ENDED);
	REQUIRE(report.experiment_ns);
	REQUIRE_EQ(0, report.outliving_tasks);
}

TEST(exit_that_ends_an_experiment_does_not_outlive_the_run)
{
	stress_run(exit_in_own_experiment);
}

TEST_HARNESS_MAIN
