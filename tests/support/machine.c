// SPDX-License-Identifier: GPL-2.0
#include "machine.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "command.h"
#include "require.h"
#include "tasks.h"

#define CGROUPS "/sys/fs/cgroup"

bool on_debug_kernel(void)
{
	return in_guest() && !access("/sys/module/kmemleak", F_OK);
}

bool on_realtime_kernel(void)
{
	struct utsname kernel;

	REQUIRE_EQ(0, uname(&kernel));
	return strstr(kernel.version, "PREEMPT_RT");
}

bool kernel_is_before(unsigned int major, unsigned int minor)
{
	struct utsname kernel;
	char release[32];

	REQUIRE_EQ(0, uname(&kernel));
	snprintf(release, sizeof(release), "%u.%u", major, minor);
	return strverscmp(kernel.release, release) < 0;
}

uint64_t repeats(uint64_t count)
{
	return on_debug_kernel() ? count / 20 : count;
}

static const char *cgroup_file(const char *name, const char *file)
{
	static char path[128];

	REQUIRE(snprintf(path, sizeof(path), CGROUPS "/%s/%s", name, file) < (int)sizeof(path));
	return path;
}

void cgroup_enter(const char *name, const char *max)
{
	REQUIRE(in_guest());
	setting_write(CGROUPS "/cgroup.subtree_control", "+memory");
	REQUIRE(!mkdir(cgroup_file(name, ""), 0755) || errno == EEXIST);
	setting_write(cgroup_file(name, "memory.max"), max);
	setting_write(cgroup_file(name, "cgroup.procs"), "0");
}

uint64_t cgroup_bytes(const char *name)
{
	return strtoull(setting_read("%s", cgroup_file(name, "memory.current")), NULL, 10);
}

static void filter_calls(const uint32_t *numbers, size_t count, uint32_t action, uint32_t otherwise)
{
	struct sock_filter filter[64] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	const struct sock_fprog program = { (unsigned short)(count + 3), filter };

	REQUIRE(program.len <= sizeof(filter) / sizeof(*filter));
	for (size_t i = 0; i < count; i++)
		filter[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i],
							     (uint8_t)(count - i), 0);
	filter[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
	filter[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
	REQUIRE_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	REQUIRE_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

void allow_only(const uint32_t *numbers, size_t count)
{
	filter_calls(numbers, count, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

/* Uses a filter, since seccomp's strict mode would also forbid reading the cycle counter. */
void allow_only_exit(void)
{
	allow_only(&(uint32_t){ SYS_exit_group }, 1);
}

void forbid_system_call(uint32_t number)
{
	filter_calls(&number, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
}
