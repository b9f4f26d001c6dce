// SPDX-License-Identifier: GPL-2.0
/* Opening descriptors, passing them between workers, and their ioctls. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzzer.h"

#define DESCRIPTORS 5
#define LAST_NUMBER _IOC_NR(KHPROF_IOC_OUTCOME)

static struct descriptor descriptors[DESCRIPTORS];
static struct descriptor *entered = descriptors, *newest = descriptors;
static struct descriptor *experimenting = descriptors;

/* What the last call sent, and then what came back. */
static union argument {
	uint32_t size;
	struct khprof_create create;
	struct khprof_start start;
	struct khprof_open open;
	struct khprof_report report;
	struct khprof_profile profile;
	struct khprof_outcome outcome;
	char page[PAGE_BYTES + 64];
} argument;

void descriptors_begin(void)
{
	for (int i = 0; i < DESCRIPTORS; i++)
		descriptors[i].fd = device_open();
}

struct descriptor *any_descriptor(void)
{
	return one_in(2) ? entered : &ANY_OF(descriptors);
}

static bool is_in_run(uint64_t id)
{
	const int fd = device_bind(KHPROF_OPEN_JOIN, 0);
	bool inside;

	if (fd < 0)
		return false;
	inside = device_layout(fd).id == id;
	REQUIRE_EQ(0, close(fd));
	return inside;
}

bool is_stranger(const struct descriptor *descriptor)
{
	return descriptor->writer && descriptor->writer != getpid() &&
	       (descriptor->writer == NOBODY || !is_in_run(descriptor->layout.id));
}

/* Replaces a descriptor, and seldom the one that the process needs to finish its run. */
static struct descriptor *replace_one(struct descriptor with)
{
	struct descriptor *descriptor;

	do
		descriptor = &ANY_OF(descriptors);
	while (descriptor == entered && !one_in(8));
	REQUIRE_EQ(0, close(descriptor->fd));
	*descriptor = with;
	return descriptor;
}

static struct descriptor *fresh_descriptor(void)
{
	return replace_one((struct descriptor){ .fd = device_open() });
}

int fuzz_reopen(void)
{
	fresh_descriptor();
	return 0;
}

int fuzz_pass_descriptor(void)
{
	struct descriptor letter = *any_descriptor();
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { &letter, sizeof(letter) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	if (one_in(2)) {
		memcpy(CMSG_DATA(&control.header), &letter.fd, sizeof(int));
		return outcome(sendmsg(campaign->mailbox[0], &message, MSG_DONTWAIT));
	}
	if (recvmsg(campaign->mailbox[1], &message, MSG_DONTWAIT) < 0)
		return NOT_TRIED;
	REQUIRE(!(message.msg_flags & MSG_CTRUNC));
	memcpy(&letter.fd, CMSG_DATA(&control.header), sizeof(int));
	replace_one(letter);
	return 0;
}

static bool is_documented(unsigned int request, int error)
{
	static const int of_all[] = { EINVAL, E2BIG, EFAULT, EPERM, ENOTCONN };
	static const int of_each[LAST_NUMBER + 1][4] = {
		[_IOC_NR(KHPROF_IOC_CREATE)] = { EISCONN, EMFILE, EDQUOT },
		[_IOC_NR(KHPROF_IOC_START)] = { EBUSY, EALREADY, ESRCH },
		[_IOC_NR(KHPROF_IOC_OPEN)] = { EISCONN, ENOENT },
		[_IOC_NR(KHPROF_IOC_THREAD)] = { ESRCH },
		[_IOC_NR(KHPROF_IOC_TRANSITION)] = { ESRCH },
		[_IOC_NR(KHPROF_IOC_FINISH)] = { ESRCH },
		[_IOC_NR(KHPROF_IOC_REPORT)] = { ESRCH },
		[_IOC_NR(KHPROF_IOC_DISCARD)] = { EBUSY, ENOENT },
		[_IOC_NR(KHPROF_IOC_SYSCALLS)] = { ENODATA, ESRCH },
		[_IOC_NR(KHPROF_IOC_FUTEXES)] = { ENODATA, ESRCH },
		[_IOC_NR(KHPROF_IOC_EXIT)] = { ESRCH },
		[_IOC_NR(KHPROF_IOC_PROCESSES)] = { ESRCH },
		[_IOC_NR(KHPROF_IOC_COMMANDS)] = { ENODATA, ESRCH },
		[_IOC_NR(KHPROF_IOC_TARGETS)] = { ENODATA, ESRCH },
		[_IOC_NR(KHPROF_IOC_EXPERIMENT)] = { ENODATA, EBUSY, ESRCH, ENOMEM },
		[_IOC_NR(KHPROF_IOC_OUTCOME)] = { ENOENT },
	};

	if (request - KHPROF_IOC_CREATE > LAST_NUMBER)
		return error == ENOTTY;
	for (size_t i = 0; i < COUNT_OF(of_all); i++)
		if (error == of_all[i])
			return true;
	for (size_t i = 0; i < COUNT_OF(*of_each); i++)
		if (error == of_each[_IOC_NR(request)][i])
			return true;
	return false;
}

static bool is_for_the_writer(unsigned int request)
{
	return request == KHPROF_IOC_THREAD || request == KHPROF_IOC_TRANSITION ||
	       request == KHPROF_IOC_FINISH || request == KHPROF_IOC_SYSCALLS ||
	       request == KHPROF_IOC_FUTEXES || request == KHPROF_IOC_EXIT ||
	       request == KHPROF_IOC_COMMANDS || request == KHPROF_IOC_TARGETS;
}

static void note_binding(struct descriptor *descriptor, bool writable)
{
	REQUIRE(!descriptor->writer);
	descriptor->writer = writable ? getpid() : NOBODY;
	descriptor->layout = device_layout(descriptor->fd);
}

static int submit(struct descriptor *descriptor, unsigned int request, void *address)
{
	const bool forbidden = is_for_the_writer(request) && is_stranger(descriptor);
	const int err = device_call(descriptor->fd, request, address);

	if (err && !is_documented(request, -err))
		FAIL("request %#x gave error %d", request, -err);
	if (forbidden) {
		REQUIRE(err);
		REACHED(stranger_kept_out);
	}
	if (!err && (request == KHPROF_IOC_CREATE || request == KHPROF_IOC_OPEN)) {
		const struct khprof_open *sent = address;

		note_binding(descriptor,
			     request == KHPROF_IOC_CREATE || sent->flags == KHPROF_OPEN_JOIN);
	}
	return err;
}

/* Sends a valid argument, or one time in four a mutation or a bad address. */
static int call(struct descriptor *descriptor, unsigned int request, const void *valid, size_t size)
{
	memset(&argument, 0, sizeof(argument));
	memcpy(&argument, valid, size);
	argument.size = size;
	if (one_in(64))
		return submit(descriptor, request, one_in(2) ? NULL : OUTPUT + OUTPUT_SIZE - 2);
	/* The members that matter come first, and what follows the struct matters too. */
	if (one_in(4))
		mutate(&argument, MIN(size + 8, request == KHPROF_IOC_REPORT ? 96 : 56));
	return submit(descriptor, request, &argument);
}

#define CALL(descriptor, request, type, ...) \
	call(descriptor, request, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

int fuzz_create(void)
{
	struct descriptor *descriptor = one_in(8) ? any_descriptor() : fresh_descriptor();
	struct khprof_create request = small_request(random_below(4));
	int err;

	/* Each profile takes hundreds of pages, so it is common only until it has given rows. */
	if (one_in(campaign->reached[MILESTONE_syscall_rows] ? 8 : 2))
		request.flags |= KHPROF_RUN_SYSCALLS;
	if (one_in(campaign->reached[MILESTONE_futex_rows] ? 12 : 2))
		request.flags |= KHPROF_RUN_FUTEXES;
	if (one_in(campaign->reached[MILESTONE_command_rows] ? 12 : 2))
		request.flags |= KHPROF_RUN_COMMANDS;
	if (one_in(campaign->reached[MILESTONE_target_rows] ? 16 : 2))
		request.flags |= KHPROF_RUN_FILES | KHPROF_RUN_PEERS;
	if (one_in(campaign->reached[MILESTONE_task_paused] ? 4 : 2))
		request.flags |= KHPROF_RUN_EXPERIMENTS;
	request.stage_count = 2 + random_below(30);
	request.job_count = 1 + random_below(8);
	request.task_count = 1 + random_below(6);
	request.late_slots = one_in(2);
	request.shared_size = random_below(5000);
	request.cpu_app_size = random_below(5000);
	request.stage_app_size = random_below(200);
	request.job_app_size = random_below(200);
	request.slot_size += random_below(200);
	request.switch_count = random_below(4);
	err = call(descriptor, KHPROF_IOC_CREATE, &request, sizeof(request));
	if (!err)
		newest = descriptor;
	return err;
}

static int begin_experiment(struct descriptor *descriptor)
{
	struct khprof_experiment request = {
		.row = one_in(2) ? KHPROF_ROW_OUTSIDE :
				   random_below(descriptor->layout.stage_rows.count + 1),
		.percent = (int)random_below(201) - 100,
		/* A worker that is slowed for all of its life would make the test long. */
		.limit_ns = one_in(8) ? 0 : random_below(500 * MILLISECOND),
		.spinning = { one_in(4) ? random_bits() : 0 },
	};
	struct khprof_report report = { sizeof(report) };
	int err;

	if (one_in(8))
		memset(&request.actor, '7', random_below(sizeof(request.actor) + 1));
	err = call(descriptor, KHPROF_IOC_EXPERIMENT, &request, sizeof(request));
	if (err)
		return err;
	experimenting = descriptor;
	REQUIRE(!descriptor->layout.id || descriptor->layout.flags & KHPROF_RUN_EXPERIMENTS);
	if (!device_call(descriptor->fd, KHPROF_IOC_REPORT, &report))
		REQUIRE_EQ(geteuid(), report.owner);
	return 0;
}

int fuzz_experiment(void)
{
	return begin_experiment(any_descriptor());
}

int fuzz_outcome(void)
{
	const int err = CALL(one_in(4) ? any_descriptor() : experimenting, KHPROF_IOC_OUTCOME,
			     khprof_outcome, .flags = one_in(2) ? KHPROF_OUTCOME_END : 0);

	if (err || argument.size != sizeof(argument.outcome))
		return err;
	REQUIRE(argument.outcome.due_ns <= argument.outcome.elapsed_ns);
	if (argument.outcome.paused_ns)
		REACHED(task_paused);
	return 0;
}

/* Of a run that has just started. Only if an experiment came first is it as long as the run. */
static void check_listing(const struct descriptor *descriptor)
{
	struct khprof_report report = { sizeof(report) };

	if (device_call(descriptor->fd, KHPROF_IOC_REPORT, &report) || !report.wall_ns ||
	    report.experiment_ns != report.wall_ns)
		return;
	REQUIRE_EQ(-ENOENT, device_bind(0, descriptor->layout.id));
	REACHED(unlisted_run_hidden);
}

int fuzz_start(void)
{
	struct descriptor *descriptor = one_in(4) ? any_descriptor() : newest;
	const pid_t pid = one_in(6) ? ANY_OF(campaign->workers) : 0;
	const bool allows_experiments = descriptor->layout.flags & KHPROF_RUN_EXPERIMENTS;
	int err;

	if (allows_experiments && one_in(campaign->reached[MILESTONE_unlisted_run_hidden] ? 8 : 2))
		begin_experiment(descriptor);
	err = CALL(descriptor, KHPROF_IOC_START, khprof_start, .pid = pid,
		   .flags = one_in(12) ? KHPROF_START_WRAPPED : 0);
	if (err)
		return err;
	ANY_OF(campaign->ids) = descriptor->layout.id;
	if (argument.size >= offsetof(struct khprof_start, reserved) && argument.start.pid) {
		REQUIRE(!allows_experiments);
		REACHED(attached);
	} else {
		entered = descriptor;
	}
	if (allows_experiments)
		check_listing(descriptor);
	return 0;
}

int fuzz_bind(void)
{
	struct descriptor *descriptor = one_in(8) ? any_descriptor() : fresh_descriptor();
	const uint32_t flags = random_below(3);
	const int err = CALL(descriptor, KHPROF_IOC_OPEN, khprof_open, .flags = flags,
			     .id = flags ? 0 : ANY_OF(campaign->ids));

	if (!err && descriptor->writer != NOBODY) {
		REACHED(joined);
		if (!entered->layout.id || entered->layout.id != descriptor->layout.id ||
		    is_stranger(entered))
			entered = descriptor;
	}
	return err;
}

/* What the ioctl says must not follow the region's copy, which workers overwrite. */
int fuzz_layout(void)
{
	struct descriptor *descriptor = any_descriptor();
	const int err = CALL(descriptor, KHPROF_IOC_LAYOUT, khprof_layout, 0);

	if (!err && descriptor->layout.id)
		REQUIRE(!memcmp(argument.page + sizeof(uint32_t), &descriptor->layout.magic,
				argument.size - sizeof(uint32_t)));
	return err;
}

int fuzz_thread(void)
{
	return CALL(any_descriptor(), KHPROF_IOC_THREAD, khprof_thread, .flags = random_below(2));
}

int fuzz_transition(void)
{
	return CALL(any_descriptor(), KHPROF_IOC_TRANSITION, khprof_transition,
		    .state = random_below(KHPROF_RUN_STATES));
}

int fuzz_finish(void)
{
	if (one_in(4))
		return CALL(any_descriptor(), KHPROF_IOC_EXIT, khprof_exit,
			    .code = (int)random_below(4) - 1);
	return CALL(any_descriptor(), KHPROF_IOC_FINISH, khprof_transition,
		    .state = KHPROF_RUN_COMPLETED + random_below(2));
}

/* The buffer is now and then in a window, so that the module writes its output into a region. */
static struct khprof_buffer any_buffer(size_t row_size)
{
	const char *base = one_in(16) ? ARENA + random_below(WINDOWS) * WINDOW_SIZE : OUTPUT;

	return (struct khprof_buffer){ (uintptr_t)base + random_below(PAGE_BYTES),
				       one_in(4) ? random_below(2 * row_size) : row_size,
				       random_below(20) };
}

int fuzz_report(void)
{
	struct descriptor *descriptor = any_descriptor();
	struct khprof_report report;
	int err;

	if (one_in(2)) {
		err = audit(descriptor->fd, &report);
		REQUIRE(!err || is_documented(KHPROF_IOC_REPORT, -err));
		REQUIRE(err || !geteuid() || report.owner == geteuid());
		if (!err && (report.flags & KHPROF_REPORT_ENDED))
			REACHED(ended_run_added_up);
		return err;
	}
	err = CALL(descriptor, KHPROF_IOC_REPORT, khprof_report,
		   .tasks = any_buffer(sizeof(struct khprof_task_report)),
		   .states = any_buffer(sizeof(struct khprof_state_report)),
		   .waits = any_buffer(sizeof(struct khprof_wait_report)),
		   .samples = any_buffer(sizeof(struct khprof_sample_report)),
		   .ticks = any_buffer(sizeof(struct khprof_tick_report)),
		   .frozen = (uintptr_t)OUTPUT);
	if (!err && argument.size == sizeof(report) && argument.report.frozen &&
	    (argument.report.flags & KHPROF_REPORT_ENDED))
		REACHED(frozen_region_read);
	return err;
}

int fuzz_discard(void)
{
	return submit(any_descriptor(), KHPROF_IOC_DISCARD, NULL);
}

static bool profile_has_rows(void)
{
	return argument.size == sizeof(argument.profile) && argument.profile.rows.count;
}

int fuzz_syscalls(void)
{
	const int err = CALL(any_descriptor(), KHPROF_IOC_SYSCALLS, khprof_profile,
			     .rows = any_buffer(sizeof(struct khprof_syscall_report)));

	if (!err && profile_has_rows())
		REACHED(syscall_rows);
	return err;
}

int fuzz_futexes(void)
{
	const int err = CALL(any_descriptor(), KHPROF_IOC_FUTEXES, khprof_profile,
			     .rows = any_buffer(sizeof(struct khprof_futex_report)));

	if (!err && profile_has_rows())
		REACHED(futex_rows);
	return err;
}

int fuzz_processes(void)
{
	return CALL(any_descriptor(), KHPROF_IOC_PROCESSES, khprof_processes,
		    .rows = any_buffer(sizeof(struct khprof_life_report)));
}

int fuzz_commands(void)
{
	const int err = CALL(any_descriptor(), KHPROF_IOC_COMMANDS, khprof_profile,
			     .rows = any_buffer(sizeof(struct khprof_command_report)));

	if (!err && profile_has_rows())
		REACHED(command_rows);
	return err;
}

int fuzz_targets(void)
{
	struct descriptor *descriptor = any_descriptor();
	struct pollfd never_ready = { descriptor->fd };
	int err;

	ppoll(&never_ready, 1, &(struct timespec){ .tv_nsec = 2 * MILLISECOND }, NULL);
	err = CALL(descriptor, KHPROF_IOC_TARGETS, khprof_profile,
		   .rows = any_buffer(sizeof(struct khprof_target_report)));
	if (!err && profile_has_rows())
		REACHED(target_rows);
	return err;
}

/* A request of the module's type, known or not, with an argument that was made for none. */
int fuzz_any_request(void)
{
	unsigned int request = _IO(KHPROF_IOC_TYPE, random_below(LAST_NUMBER + 4));

	if (one_in(4))
		request |= 1U << (_IOC_SIZESHIFT + random_below(16));
	memset(&argument, 0, sizeof(argument));
	argument.size = random_below(64);
	mutate(&argument, 16);
	return submit(any_descriptor(), request, &argument);
}
