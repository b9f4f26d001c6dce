// SPDX-License-Identifier: GPL-2.0
#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "require.h"

int device_open(void)
{
	const int fd = open("/dev/khprof", O_RDWR | O_CLOEXEC);

	REQUIRE(fd >= 0);
	return fd;
}

int device_call(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

int device_bind(uint32_t flags, uint64_t id)
{
	const int fd = device_open();
	const int err = DEVICE_CALL(fd, KHPROF_IOC_OPEN, khprof_open, .flags = flags, .id = id);

	if (err)
		close(fd);
	return err ? err : fd;
}

struct khprof_layout device_layout(int fd)
{
	struct khprof_layout layout = { .size = sizeof(layout) };

	REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_LAYOUT, &layout));
	return layout;
}

struct khprof_report device_report(int fd)
{
	struct khprof_report report = {
		.size = sizeof(report),
		.tasks.stride = sizeof(struct khprof_task_report),
		.states.stride = sizeof(struct khprof_state_report),
	};

	REQUIRE_EQ(0, device_call(fd, KHPROF_IOC_REPORT, &report));
	return report;
}

int device_map(int fd, int protection, void **region)
{
	const size_t size = device_layout(fd).region_size;
	void *mapping = mmap(NULL, size, protection, MAP_SHARED, fd, 0);

	if (mapping == MAP_FAILED)
		return -errno;
	if (region)
		*region = mapping;
	else
		munmap(mapping, size);
	return 0;
}
