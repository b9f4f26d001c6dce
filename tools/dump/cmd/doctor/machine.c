// SPDX-License-Identifier: MIT
/* Checks the machine's settings that make khprof slower or less detailed. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "cmd/doctor/doctor.h"
#include "lib/observe/observer.h"
#include "lib/base/rseq.h"

#define ALLOW_IO "/sys/module/khprof/parameters/allow_io"
#define CLOCKS "/sys/devices/system/clocksource/clocksource0/"
#define RSEQ_TUNABLE "glibc.pthread.rseq=0"

#ifdef __x86_64__
#define COUNTER "TSC"
#define COUNTER_IN_LOG "tsc"
#define COUNTER_REMEDY "update the firmware, or give a virtual machine an invariant TSC"
#else
#define COUNTER "system counter"
#define COUNTER_IN_LOG "arch_timer"
#define COUNTER_REMEDY "update the firmware or the device tree"
#endif

void check_io(void)
{
	const struct setting allowed = read_setting(ALLOW_IO);

	if (!strcmp(allowed.text, "N")) {
		diagnose(VERDICT_NOTE, "detail io",
			 "allow_io is off, so runs get detail basic, without I/O per stage, "
			 "and predict and --profile syscalls will be refused");
		remedy("if every system call may be a little slower while such a run is live:");
		remedy_command("echo Y | sudo tee " ALLOW_IO);
	} else if (*allowed.text) {
		diagnose(
			VERDICT_OK, "detail io",
			"allow_io is on, so runs can file I/O by stage, and take --profile syscalls");
	}
}

/* A kernel that has rseq() refuses these arguments with EINVAL, and registers nothing. */
static bool kernel_has_rseq(void)
{
	return syscall(SYS_rseq, NULL, 0, 0, 0) < 0 && errno == EINVAL;
}

void check_rseq(void)
{
	const char *tunables = getenv("GLIBC_TUNABLES");

	if (khprof_have_rseq()) {
		diagnose(VERDICT_OK, "rseq", "counters use restartable sequences");
		return;
	}
	diagnose(VERDICT_NOTE, "rseq",
		 "not in use, so counters take atomic instructions: as exact, but slower");
	if (tunables && strstr(tunables, RSEQ_TUNABLE))
		remedy("take " RSEQ_TUNABLE " out of GLIBC_TUNABLES");
	else if (!kernel_has_rseq())
		remedy("use a kernel with CONFIG_RSEQ, and let any seccomp filter pass rseq()");
	else
		remedy("build khprof, and run it, with glibc 2.35 or later");
}

static bool counter_is_offered(void)
{
	struct setting offered = read_setting(CLOCKS "available_clocksource");

	for (char *rest = offered.text; rest;) {
		if (!strcmp(strsep(&rest, " "), KHPROF_CYCLE_SOURCE))
			return true;
	}
	return false;
}

void check_clock(void)
{
	const struct setting source = read_setting(CLOCKS "current_clocksource");

	if (khprof_have_cycle_clock()) {
		diagnose(VERDICT_OK, "clock",
			 "the kernel trusts the " COUNTER ", so spans read it directly");
	} else if (!*source.text) {
		diagnose(
			VERDICT_NOTE, "clock",
			"the clock source is unknown, so spans use clock_gettime(), which is slower");
		remedy("mount sysfs on /sys");
	} else if (counter_is_offered()) {
		diagnose(VERDICT_NOTE, "clock",
			 "the clock source is %s, not %s, so spans use clock_gettime(), which is "
			 "slower",
			 source.text, KHPROF_CYCLE_SOURCE);
		remedy("the kernel offers the " COUNTER
		       ". Unless it was passed over for a reason:");
		remedy_command("echo " KHPROF_CYCLE_SOURCE " | sudo tee " CLOCKS
			       "current_clocksource");
	} else {
		diagnose(VERDICT_NOTE, "clock",
			 "the %s is unstable or turned off, and the clock source is %s, so spans "
			 "use clock_gettime(), which is slower",
			 COUNTER, source.text);
		remedy(COUNTER_REMEDY ". The kernel's reason is in:");
		remedy_command("sudo dmesg | grep -i " COUNTER_IN_LOG);
	}
}
