// SPDX-License-Identifier: MIT
/* Checks which of the profiles, hardware counters and attach the caller would be allowed. */
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/doctor/doctor.h"
#include "lib/observe/counter_check.h"
#include "capture/heap/heap.h"
#include "capture/perf/events.h"

/* PROC_USER_INIT_INO, which the kernel's older headers do not export. */
#define FIRST_USER_NAMESPACE 0xeffffffdU

static void check_sampling(void)
{
	const struct setting level = read_setting("/proc/sys/kernel/perf_event_paranoid");
	struct profile_options options = profile_defaults();
	struct cause cause;
	bool user_only;

	options.kinds = PROFILES_WITH_PERF;
	if (!*level.text && !module_is_loaded() &&
	    *read_setting("/proc/sys/kernel/osrelease").text) {
		diagnose(VERDICT_FAIL, "perf events",
			 "this kernel has none, and the module counts page faults with them");
		remedy("use a kernel with CONFIG_PERF_EVENTS");
	} else if (!perf_events_try(&options, &user_only, &cause)) {
		diagnose(VERDICT_NOTE, "perf events",
			 "--profile cpu and offcpu will be refused, and locks will have no stacks");
		remedy("%s", cause.text);
	} else if (user_only) {
		diagnose(VERDICT_NOTE, "perf events",
			 "perf_event_paranoid is %s, so --profile cpu leaves out time in the "
			 "kernel, and offcpu and locks have no stacks",
			 level.text);
		remedy("use sudo, or:");
		remedy_command("sudo sysctl kernel.perf_event_paranoid=1");
	} else {
		diagnose(VERDICT_OK, "perf events", "you can take --profile cpu and offcpu");
	}
}

static void check_heap(void)
{
	const struct khprof_options options = { sizeof(options), KHPROF_NO_MODULE };
	struct profile_context context = { .options = profile_defaults() };
	const int err = khprof_observer_wrap(&options, &context.observer);
	struct heap_launch launch;
	struct cause cause;

	if (err) {
		diagnose(VERDICT_NOTE, "heap",
			 "--profile heap, and any run in userspace mode, will be refused: %s",
			 strerror(-err));
		return;
	}
	if (heap_launch_prepare(&launch, &context, &cause))
		diagnose(VERDICT_OK, "heap", "you can take --profile heap");
	else
		diagnose(VERDICT_NOTE, "heap", "--profile heap will be refused: %s", cause.text);
	heap_launch_close(&launch);
	khprof_observer_close(context.observer);
}

static void check_hardware_counters(void)
{
	const char *detail;

	if (khprof_can_count_hardware(&detail))
		diagnose(VERDICT_OK, "counters", "you can use --hardware-counters%s%s",
			 *detail ? ": " : "", detail);
	else
		diagnose(VERDICT_NOTE, "counters", "--hardware-counters will be refused: %s",
			 detail);
}

/* A container's root has its capabilities only in its own user namespace. */
static bool has_perfmon(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct stat users;

	if (!stat("/proc/self/ns/user", &users) && users.st_ino != FIRST_USER_NAMESPACE)
		return false;
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON) ||
	       sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

void check_options(void)
{
	check_sampling();
	check_heap();
	check_hardware_counters();
}

void check_attach(void)
{
	if (has_perfmon()) {
		diagnose(VERDICT_OK, "attach", "you have CAP_PERFMON");
		return;
	}
	diagnose(VERDICT_NOTE, "attach", "it will be refused, since you lack CAP_PERFMON");
	remedy("use sudo, or start the program with 'khprof-dump record'");
}
