// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hindrance list | hindrance CASE
 *
 * Programs whose bottleneck looks like something else. "list" prints each case with its kind and
 * its stage. The caller supplies a limit on memory for "growth", and a working directory on a disk.
 */
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/syscall.h>

#include "bottleneck.h"

#define ROUNDS 20
#define STEP (40 * MILLISECOND)
#define EACH_ROUND for (int round = 0; round < ROUNDS; round++)

static int ends[2], second[2], results[2];
static atomic_int progress;
static pthread_t helpers[WORKERS];
static int helper_count;

static void *call(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static void start(void (*function)(void))
{
	check(!pthread_create(&helpers[helper_count++], NULL, call, function), "pthread_create");
}

static void give(int fd)
{
	check(write(fd, "", 1) == 1, "write");
}

static void take(int fd)
{
	check(read(fd, &(char){ 0 }, 1) == 1, "read");
}

static int bound_socket(int type, struct sockaddr_in *address)
{
	const int fd = socket(AF_INET, type, 0);

	*address = (struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	check(!bind(fd, (void *)address, sizeof(*address)) &&
		      !getsockname(fd, (void *)address, &(socklen_t){ sizeof(*address) }),
	      "bind");
	return fd;
}

static int listening_socket(struct sockaddr_in *address)
{
	const int fd = bound_socket(SOCK_STREAM, address);

	check(!listen(fd, 1), "listen");
	return fd;
}

static void connect_by_tcp(void)
{
	struct sockaddr_in address;
	const int listener = listening_socket(&address);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(ends[0], (void *)&address, sizeof(address)), "connect");
	ends[1] = accept(listener, NULL, NULL);
	close(listener);
}

static void answer_slowly(void)
{
	EACH_ROUND
	{
		take(ends[1]);
		IN_STAGE("look-up", doze(STEP));
		give(ends[1]);
	}
}

static void ask(void)
{
	EACH_ROUND
	IN_STAGE("ask", (give(ends[0]), take(ends[0])));
}

static void over_tcp(void)
{
	connect_by_tcp();
	start(answer_slowly);
	ask();
}

static void over_udp(void)
{
	struct sockaddr_in addresses[2];

	for (int i = 0; i < 2; i++)
		ends[i] = bound_socket(SOCK_DGRAM, &addresses[i]);
	for (int i = 0; i < 2; i++)
		check(!connect(ends[i], (void *)&addresses[!i], sizeof(*addresses)), "connect");
	start(answer_slowly);
	ask();
}

/* A second small write is held back until the first is acknowledged, which a timer does. */
static void answer_pairs(void)
{
	EACH_ROUND
	{
		IN_STAGE("receive", (take(ends[1]), take(ends[1])));
		give(ends[1]);
	}
}

static void split_requests(void)
{
	connect_by_tcp();
	start(answer_pairs);
	EACH_ROUND
	IN_STAGE("ask", (give(ends[0]), give(ends[0]), take(ends[0])));
}

/* The first answer takes most of the wait, and the second is the one to speed up. */
static void fast_half(void)
{
	EACH_ROUND
	{
		take(ends[0]);
		IN_STAGE("fast", doze(STEP * 2 / 3));
		give(results[1]);
	}
}

static void slow_half(void)
{
	EACH_ROUND
	{
		take(second[0]);
		IN_STAGE("slow", doze(STEP));
		give(results[1]);
	}
}

static void two_answers(void)
{
	check(!pipe(ends) && !pipe(second) && !pipe(results), "pipe");
	start(fast_half);
	start(slow_half);
	EACH_ROUND
	IN_STAGE("gather", (give(ends[1]), give(second[1]), take(results[0]), take(results[0])));
}

static void produce(void)
{
	EACH_ROUND
	{
		IN_STAGE("produce", compute(STEP));
		give(ends[1]);
	}
}

static void *map_ring(int ring, size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

	check(memory != MAP_FAILED, "mmap");
	return memory;
}

/* The ring has one entry, and its array of indexes starts as zeros. */
static void ring_on_a_pipe(void)
{
	struct io_uring_params ring = { 0 };
	const int fd = (int)syscall(SYS_io_uring_setup, 1, &ring);
	char *queues = map_ring(fd, PAGE, IORING_OFF_SQ_RING), byte;
	struct io_uring_sqe *request = map_ring(fd, sizeof(*request), IORING_OFF_SQES);

	check(!pipe(ends), "pipe");
	start(produce);
	EACH_ROUND
	{
		*request = (struct io_uring_sqe){
			.opcode = IORING_OP_READ, .fd = ends[0], .addr = (uintptr_t)&byte, .len = 1
		};
		++*(atomic_uint *)(void *)(queues + ring.sq_off.tail);
		IN_STAGE("consume", check(syscall(SYS_io_uring_enter, fd, 1, 1,
						  IORING_ENTER_GETEVENTS, NULL, 0) == 1,
					  "io_uring_enter"));
		++*(atomic_uint *)(void *)(queues + ring.cq_off.head);
	}
}

static void write_directly(void)
{
	static char block[4 << 20] __attribute__((aligned(PAGE)));
	static aio_context_t context;
	static struct iocb request;

	if (!context) {
		request = (struct iocb){ .aio_lio_opcode = IOCB_CMD_PWRITE,
					 .aio_fildes = (uint32_t)open(
						 ".", O_TMPFILE | O_WRONLY | O_DIRECT, 0600),
					 .aio_buf = (uintptr_t)block,
					 .aio_nbytes = sizeof(block),
					 .aio_rw_flags = RWF_DSYNC };
		check(!syscall(SYS_io_setup, 1, &context), "io_setup");
	}
	check(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) == 1, "io_submit");
	check(syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){ 0 }, NULL) == 1,
	      "io_getevents");
}

static void native_aio(void)
{
	IN_STAGE("store", repeat_for(ROUNDS * STEP, CLOCK_MONOTONIC, write_directly));
}

static void keep_a_page(void)
{
	char *page = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(page != MAP_FAILED, "mmap");
	*page = 1;
}

static void growth(void)
{
	KHPROF_SCOPE(khprof_stage_define("grow"));

	for (const long end = read_clock(CLOCK_MONOTONIC) + 2 * ROUNDS * STEP;
	     read_clock(CLOCK_MONOTONIC) < end;)
		keep_a_page();
}

static void take_turns(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
	static atomic_long next, serving;

	EACH_ROUND
	{
		pthread_mutex_lock(&mutex);
		for (const long ticket = next++; serving != ticket;) {
			const long limit = read_clock(CLOCK_REALTIME) + STEP / 8;

			pthread_cond_timedwait(&released, &mutex,
					       &(struct timespec){ limit / (1000 * MILLISECOND),
								   limit % (1000 * MILLISECOND) });
		}
		pthread_mutex_unlock(&mutex);
		IN_STAGE("interpret", compute(STEP / 2));
		pthread_mutex_lock(&mutex);
		serving++;
		pthread_mutex_unlock(&mutex);
		pthread_cond_signal(&released);
	}
}

/* An interpreter's lock: a condition variable whose waits keep timing out. */
static void timed_turns(void)
{
	start(take_turns);
	take_turns();
}

static void bounce(int cpu, int from, int to)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	check(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	IN_STAGE("bounce", for (int i = 0; i < 250 * ROUNDS; i++)(take(from), give(to)));
}

static void bounce_back(void)
{
	bounce(1, second[0], ends[1]);
}

/* Each hand-over has to wake an idle CPU. */
static void ping_pong(void)
{
	check(!pipe(ends) && !pipe(second), "pipe");
	give(ends[1]);
	start(bounce_back);
	bounce(0, ends[0], second[1]);
}

static void make_progress(void)
{
	for (; progress < ROUNDS; progress++)
		IN_STAGE("encode", compute(STEP));
}

static void polling(void)
{
	start(make_progress);
	while (progress < ROUNDS)
		IN_STAGE("show-progress", doze(STEP / 2));
}

static void tidy_up(void)
{
	while (!progress)
		IN_STAGE("tidy", compute(STEP / 8));
}

/* The opposite of polling, which the kernel cannot tell from it. */
static void beside_background_work(void)
{
	start(tidy_up);
	EACH_ROUND
	IN_STAGE("pause", doze(STEP));
	progress = 1;
}

static void report_now_and_then(void)
{
	while (!progress)
		IN_STAGE("report", doze(ROUNDS * STEP * 2 / 5));
}

/* Joining the reporter takes a fifth of the run, but only because it is asleep. */
static void slow_heartbeat(void)
{
	start(report_now_and_then);
	IN_STAGE("crunch", repeat_for(ROUNDS * STEP * 9 / 10, CLOCK_MONOTONIC, add_numbers));
	progress = 1;
}

static void await_request(int listener)
{
	IN_STAGE("accept", poll(&(struct pollfd){ listener, POLLIN }, 1, STEP / MILLISECOND));
}

static void no_requests(void)
{
	const int listener = listening_socket(&(struct sockaddr_in){ 0 });

	EACH_ROUND
	await_request(listener);
}

/* Each request sleeps a little, and one in ten takes far longer in another stage. */
static void few_requests(void)
{
	const int listener = listening_socket(&(struct sockaddr_in){ 0 });

	EACH_ROUND
	{
		await_request(listener);
		const khprof_job_t job = khprof_job_begin((uint64_t)round);
		const struct khprof_job_visit visit = khprof_job_enter(job);

		IN_STAGE("resolve", doze(STEP / 4));
		if (round % 10 == 9)
			IN_STAGE("refill", compute(STEP));
		khprof_job_leave(visit);
		khprof_job_end(job, NULL);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name, *kind, *stage;
		void (*run)(void);
	} cases[] = {
		{ "tcp", "sleep-bound", "look-up", over_tcp },
		{ "udp", "sleep-bound", "look-up", over_udp },
		{ "split-requests", "network-bound", "receive", split_requests },
		{ "two-answers", "sleep-bound", "slow", two_answers },
		{ "ring-on-a-pipe", "cpu-bound", "produce", ring_on_a_pipe },
		{ "native-aio", "storage-bound", "store", native_aio },
		{ "growth", "memory-throttled", "grow", growth },
		{ "timed-turns", "lock-bound", "interpret", timed_turns },
		{ "ping-pong", "wakeup-bound,syscall-bound", "bounce", ping_pong },
		{ "polling", "cpu-bound", "encode", polling },
		{ "background", "sleep-bound", "pause", beside_background_work },
		{ "slow-heartbeat", "cpu-bound", "crunch", slow_heartbeat },
		{ "no-requests", "idle", "accept", no_requests },
		{ "few-requests", "sleep-bound", "resolve", few_requests },
	};
	const bool list = argc == 2 && !strcmp(argv[1], "list");
	struct khprof_run *run;

	for (size_t i = 0; argc == 2 && i < COUNT_OF(cases); i++) {
		if (list)
			printf("%s %s %s\n", cases[i].name, cases[i].kind, cases[i].stage);
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		check(!khprof_start(NULL, &run), "khprof_start");
		cases[i].run();
		join_threads(helpers, helper_count);
		return !!khprof_finish(run, KHPROF_STATE_COMPLETED);
	}
	return list ? 0 : 2;
}
