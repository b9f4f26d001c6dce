/* SPDX-License-Identifier: GPL-2.0 */
/* Giving the guest a clock source that is not the CPU's counter. */
#ifndef KHPROF_TESTS_CLOCK_SOURCE_H
#define KHPROF_TESTS_CLOCK_SOURCE_H

#include <sched.h>
#include <sys/mount.h>

#include "lib/base/clock.h"
#include "harness.h"

#define CLOCKS "/sys/devices/system/clocksource/clocksource0/"
#define OTHER_SOURCE "acpi_pm"

static inline void leave_cycle_source(void)
{
#ifdef __x86_64__
	setting_write(CLOCKS "current_clocksource", OTHER_SOURCE);
#else
	/* QEMU's arm64 board has no other source, so only this process is told of one. */
	char name[] = "/tmp/clocksource.XXXXXX";
	const int fd = mkstemp(name);

	REQUIRE(fd >= 0 && dprintf(fd, OTHER_SOURCE "\n") > 0 && !close(fd));
	REQUIRE_EQ(0, unshare(CLONE_NEWNS));
	REQUIRE_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	REQUIRE_EQ(0, mount(name, CLOCKS "current_clocksource", NULL, MS_BIND, NULL));
#endif
}

static inline void restore_cycle_source(void)
{
	setting_write(CLOCKS "current_clocksource", KHPROF_CYCLE_SOURCE);
}

#endif /* KHPROF_TESTS_CLOCK_SOURCE_H */
