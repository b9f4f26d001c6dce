// SPDX-License-Identifier: GPL-2.0
/* The device's calls, with arguments that the library never passes. */
#include "device.h"
#include "harness.h"

#define SMALL_RUN .stage_count = 4, .job_count = 1, .task_count = 8, .slot_size = 64
#define CREATE(fd, ...) DEVICE_CALL(fd, KHPROF_IOC_CREATE, khprof_create, __VA_ARGS__)
#define START(fd, ...) DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start, __VA_ARGS__)
#define CHANGE(fd, request, to) DEVICE_CALL(fd, request, khprof_transition, .state = (to))

static const struct khprof_create small_run = { sizeof(small_run), SMALL_RUN };

static int created(void)
{
	const int fd = device_open();

	REQUIRE_EQ(0, CREATE(fd, SMALL_RUN));
	return fd;
}

static int started(void)
{
	const int fd = created();

	REQUIRE_EQ(0, START(fd));
	return fd;
}

TEST(unbound_descriptor_refuses_everything_else)
{
	const int fd = device_open();

	EXPECT_EQ(-ENOTCONN, START(fd));
	EXPECT_EQ(-ENOTCONN, DEVICE_CALL(fd, KHPROF_IOC_LAYOUT, khprof_layout));
	EXPECT_EQ(-ENOTCONN, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread));
	EXPECT_EQ(-ENOTCONN, CHANGE(fd, KHPROF_IOC_TRANSITION, 1));
	EXPECT_EQ(-ENOTCONN, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_COMPLETED));
	EXPECT_EQ(-ENOTCONN, DEVICE_CALL(fd, KHPROF_IOC_REPORT, khprof_report));
	EXPECT_EQ(-ENOTCONN, device_call(fd, KHPROF_IOC_DISCARD, NULL));
	EXPECT_ERRNO(ENOTCONN, (long)mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0));
}

TEST(descriptor_is_bound_only_once)
{
	const int fd = started();

	EXPECT_EQ(-EISCONN, CREATE(fd, SMALL_RUN));
	EXPECT_EQ(-EISCONN,
		  DEVICE_CALL(fd, KHPROF_IOC_OPEN, khprof_open, .flags = KHPROF_OPEN_LATEST));
}

TEST(unknown_request_is_enotty)
{
	EXPECT_EQ(-ENOTTY, device_call(started(), _IO(KHPROF_IOC_TYPE, 200), NULL));
}

TEST(unknown_flags_and_reserved_members_are_einval)
{
	const int fd = device_open();

	EXPECT_EQ(-EINVAL, CREATE(fd, SMALL_RUN, .flags = 1U << 31));
	ASSERT_EQ(0, CREATE(fd, SMALL_RUN));
	EXPECT_EQ(-EINVAL, START(fd, .flags = 1U << 31));
	EXPECT_EQ(-EINVAL, START(fd, .reserved = 1));
	EXPECT_EQ(-EINVAL, device_bind(1U << 31, 0));
	EXPECT_EQ(-EINVAL, device_bind(KHPROF_OPEN_JOIN | KHPROF_OPEN_LATEST, 0));
	EXPECT_EQ(-EINVAL, device_bind(KHPROF_OPEN_LATEST, 1));
}

static int create_with(size_t offset, uint32_t value)
{
	struct khprof_create create = small_run;
	const int fd = device_open();
	int err;

	memcpy((char *)&create + offset, &value, sizeof(value));
	err = device_call(fd, KHPROF_IOC_CREATE, &create);
	close(fd);
	return err;
}

#define CREATE_WITH(member, value) create_with(offsetof(struct khprof_create, member), value)

TEST(counts_and_sizes_out_of_range_are_einval)
{
	EXPECT_EQ(-EINVAL, CREATE_WITH(stage_count, 1));
	EXPECT_EQ(0, CREATE_WITH(stage_count, 2));
	EXPECT_EQ(0, CREATE_WITH(stage_count, 1024));
	EXPECT_EQ(-EINVAL, CREATE_WITH(stage_count, 1025));
	EXPECT_EQ(-EINVAL, CREATE_WITH(job_count, 0));
	EXPECT_EQ(0, CREATE_WITH(job_count, 1024));
	EXPECT_EQ(-EINVAL, CREATE_WITH(job_count, 1025));
	EXPECT_EQ(-EINVAL, CREATE_WITH(slot_size, sizeof(struct khprof_slot) - 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(slot_size, UINT32_MAX));
	EXPECT_EQ(-EINVAL, CREATE_WITH(shared_size, UINT32_MAX));
	EXPECT_EQ(-EINVAL, CREATE_WITH(cpu_app_size, UINT32_MAX));
	EXPECT_EQ(-EINVAL, CREATE_WITH(stage_app_size, UINT32_MAX));
	EXPECT_EQ(-EINVAL, CREATE_WITH(job_app_size, UINT32_MAX));
	EXPECT_EQ(0, CREATE_WITH(late_stages, small_run.stage_count - 2));
	EXPECT_EQ(-EINVAL, CREATE_WITH(late_stages, small_run.stage_count - 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(late_jobs, small_run.job_count + 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(late[31].part, 2));
	EXPECT_EQ(0, CREATE_WITH(late_slots, 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(late_slots, 2));
	EXPECT_EQ(-EINVAL, CREATE_WITH(reserved2, 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(late[0].size, UINT32_MAX));
}

TEST(size_that_is_too_small_or_large_is_refused)
{
	EXPECT_EQ(-EINVAL, CREATE_WITH(size, 0));
	EXPECT_EQ(-E2BIG, CREATE_WITH(size, UINT32_MAX));
}

TEST(missing_members_read_as_zero)
{
	struct khprof_create create = small_run;
	const int fd = device_open();

	create.size = offsetof(struct khprof_create, app);
	create.app[0] = 1;
	ASSERT_EQ(0, device_call(fd, KHPROF_IOC_CREATE, &create));
	EXPECT_EQ(0, device_layout(fd).app[0]);
}

TEST(unknown_members_must_be_zero)
{
	struct {
		struct khprof_create known;
		uint64_t later;
	} create = { small_run, 1 };
	const int fd = device_open();

	create.known.size = sizeof(create);
	EXPECT_EQ(-E2BIG, device_call(fd, KHPROF_IOC_CREATE, &create));
	create.later = 0;
	EXPECT_EQ(0, device_call(fd, KHPROF_IOC_CREATE, &create));
}

TEST(output_stops_at_the_smaller_size)
{
	struct {
		struct khprof_layout known;
		uint64_t later;
	} layout = { { offsetof(struct khprof_layout, id), .id = 77 } };
	const int fd = created();

	ASSERT_EQ(0, device_call(fd, KHPROF_IOC_LAYOUT, &layout));
	EXPECT_EQ(KHPROF_LAYOUT_MAGIC, layout.known.magic);
	EXPECT_EQ(offsetof(struct khprof_layout, id), layout.known.size);
	EXPECT_EQ(77, layout.known.id);
	layout.known.size = sizeof(layout);
	ASSERT_EQ(0, device_call(fd, KHPROF_IOC_LAYOUT, &layout));
	EXPECT_EQ(sizeof(layout.known), layout.known.size);
}

TEST(bad_address_is_efault)
{
	void *closed = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct khprof_buffer tasks = { (uintptr_t)closed, sizeof(struct khprof_task_report),
					     1 };
	const int fd = started();

	EXPECT_EQ(-EFAULT, device_call(device_open(), KHPROF_IOC_CREATE, closed));
	EXPECT_EQ(-EFAULT, device_call(fd, KHPROF_IOC_LAYOUT, closed));
	EXPECT_EQ(-EFAULT, DEVICE_CALL(fd, KHPROF_IOC_REPORT, khprof_report, .tasks = tasks));
}

static void *stop_at(void *gate)
{
	gate_stop(gate);
	return NULL;
}

TEST(report_stores_only_the_rows_and_bytes_that_fit)
{
	struct khprof_task_report rows[2] = { 0 };
	struct khprof_report report = {
		.size = sizeof(report),
		.tasks = { (uintptr_t)rows, offsetof(struct khprof_task_report, count), 1 },
	};
	const int fd = started();

	thread_start(stop_at, gate_new());
	rows[0].count = 77;
	ASSERT_EQ(0, device_call(fd, KHPROF_IOC_REPORT, &report));
	EXPECT_EQ(2, report.tasks.count);
	EXPECT_EQ(getpid(), rows[0].pid);
	EXPECT_EQ(77, rows[0].count);
	EXPECT_EQ(0, rows[1].pid);
}

TEST(run_is_hidden_until_it_starts)
{
	const int fd = created();
	const uint64_t id = device_layout(fd).id;

	EXPECT_EQ(-ENOENT, device_bind(0, id));
	EXPECT_EQ(-ESRCH, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread));
	EXPECT_EQ(-ESRCH, CHANGE(fd, KHPROF_IOC_TRANSITION, 1));
	ASSERT_EQ(0, START(fd));
	EXPECT_GE(device_bind(0, id), 0);
}

TEST(process_is_in_one_run_at_a_time)
{
	const int first = started();
	const int second = created();

	EXPECT_EQ(-EALREADY, START(first));
	EXPECT_EQ(-EBUSY, START(second));
	ASSERT_EQ(0, CHANGE(first, KHPROF_IOC_FINISH, KHPROF_RUN_COMPLETED));
	EXPECT_EQ(0, START(second));
}

TEST(registering_another_process_needs_cap_perfmon)
{
	const pid_t parent = getppid();

	become_user(ALICE);
	EXPECT_EQ(-EPERM, START(created(), .pid = parent));
}

TEST(states_out_of_range_are_einval)
{
	const int fd = started();

	EXPECT_EQ(-EINVAL, CHANGE(fd, KHPROF_IOC_TRANSITION, KHPROF_RUN_STATES));
	EXPECT_EQ(-EINVAL, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_CREATED));
	EXPECT_EQ(-EINVAL, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_STATES));
	EXPECT_FALSE(device_report(fd).flags & KHPROF_REPORT_ENDED);
}

TEST(ended_run_takes_no_more_calls_or_mappings)
{
	const int fd = started();

	ASSERT_EQ(0, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_FAILED));
	EXPECT_EQ(-ESRCH, CHANGE(fd, KHPROF_IOC_TRANSITION, 1));
	EXPECT_EQ(-ESRCH, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_COMPLETED));
	EXPECT_EQ(-ESRCH, DEVICE_CALL(fd, KHPROF_IOC_THREAD, khprof_thread));
	EXPECT_EQ(-ENODATA, device_map(fd, PROT_READ, NULL));
	EXPECT_EQ(KHPROF_RUN_FAILED, device_report(fd).state);
}

TEST(closing_the_descriptor_does_not_end_the_run)
{
	const int fd = started();
	const uint64_t id = device_layout(fd).id;

	close(fd);
	EXPECT_FALSE(device_report(device_bind(0, id)).flags & KHPROF_REPORT_ENDED);
}

TEST(mapping_must_be_shared_and_whole)
{
	const int fd = started();
	const size_t size = device_layout(fd).region_size;

	EXPECT_ERRNO(EINVAL, (long)mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0));
	EXPECT_ERRNO(EINVAL, (long)mmap(NULL, size - PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_ERRNO(EINVAL, (long)mmap(NULL, size + PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_ERRNO(EINVAL, (long)mmap(NULL, size, PROT_READ, MAP_SHARED, fd, PAGE_BYTES));
}

TEST(mapping_cannot_grow)
{
	const int fd = started();
	const size_t size = device_layout(fd).region_size;
	void *region;

	ASSERT_EQ(0, device_map(fd, PROT_READ | PROT_WRITE, &region));
	EXPECT_ERRNO(EFAULT, (long)mremap(region, size, 2 * size, MREMAP_MAYMOVE));
}

TEST(new_region_is_its_layout_and_then_zeros)
{
	const int fd = created();
	const struct khprof_layout layout = device_layout(fd);
	size_t nonzero = 0;
	char *region;

	ASSERT_EQ(0, device_map(fd, PROT_READ, (void **)&region));
	EXPECT_EQ(0, memcmp(&layout, region, sizeof(layout)));
	for (size_t i = sizeof(layout); i < layout.region_size; i++)
		nonzero += region[i] != 0;
	EXPECT_EQ(0, nonzero);
}

static uint64_t chars_in_counter_page(const struct khprof_layout *layout, const char *region,
				      size_t cpu)
{
	const char *page = region + layout->cpus.offset + cpu * layout->cpus.stride;
	const struct khprof_table *rows = &layout->cpu_totals;
	uint64_t sum = 0;

	for (size_t i = 0; i < rows->count; i++)
		sum += ((const uint64_t *)(page + rows->offset +
					   i * rows->stride))[KHPROF_FIELD_WRITE_CHARS];
	return sum;
}

TEST(counter_page_shows_the_totals_of_its_cpu)
{
	const int fd = device_open();
	struct khprof_layout layout;
	void *region;

	ASSERT_EQ(0, CREATE(fd, SMALL_RUN, .flags = KHPROF_RUN_IO));
	ASSERT_EQ(0, START(fd));
	ASSERT_EQ(0, device_map(fd, PROT_READ, &region));
	layout = device_layout(fd);
	pin_to_cpu(2);
	write_nowhere(3, 11);
	EXPECT_EQ(33, chars_in_counter_page(&layout, region, 2));
	EXPECT_EQ(0, chars_in_counter_page(&layout, region, 1));
}

TEST(child_inherits_a_writable_mapping_and_the_right_to_write)
{
	const int fd = started();
	void *writable, *readable;
	pid_t child;

	ASSERT_EQ(0, device_map(fd, PROT_READ | PROT_WRITE, &writable));
	ASSERT_EQ(0, device_map(fd, PROT_READ, &readable));
	child = child_fork();
	if (!child) {
		REQUIRE_EQ(0, msync(writable, PAGE_BYTES, MS_ASYNC));
		REQUIRE(msync(readable, PAGE_BYTES, MS_ASYNC) && errno == ENOMEM);
		become_user(CAROL);
		REQUIRE_EQ(0, device_map(fd, PROT_READ | PROT_WRITE, NULL));
		REQUIRE_EQ(0, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_FAILED));
		_exit(0);
	}
	EXPECT_EQ(0, child_wait(child));
}

TEST(process_outside_the_run_cannot_write_through_its_descriptor)
{
	const int fd = created();
	struct gate *gate = gate_new();
	const pid_t child = child_fork();

	if (!child) {
		gate_stop(gate);
		REQUIRE_EQ(-EPERM, device_map(fd, PROT_READ | PROT_WRITE, NULL));
		REQUIRE_EQ(-EPERM, CHANGE(fd, KHPROF_IOC_FINISH, KHPROF_RUN_FAILED));
		REQUIRE_EQ(-EPERM, DEVICE_CALL(fd, KHPROF_IOC_EXIT, khprof_exit));
		_exit(0);
	}
	gate_wait(gate);
	ASSERT_EQ(0, START(fd));
	gate_open(gate);
	EXPECT_EQ(0, child_wait(child));
	EXPECT_EQ(-EINVAL, DEVICE_CALL(fd, KHPROF_IOC_EXIT, khprof_exit, .code = 256));
}

TEST_HARNESS_MAIN
