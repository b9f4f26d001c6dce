// SPDX-License-Identifier: MIT
/* Words for who waited, and for what. */
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "findings/findings.h"

const char *cause_in_words(enum khprof_cause cause)
{
	static const char *const words[__KHPROF_CAUSE_COUNT] = {
		[KHPROF_CAUSE_UNKNOWN] = "something unknown",
		[KHPROF_CAUSE_TASK] = "another thread",
		[KHPROF_CAUSE_TIMER] = "a timer",
		[KHPROF_CAUSE_STORAGE] = "storage",
		[KHPROF_CAUSE_INTERRUPT] = "a device",
		[KHPROF_CAUSE_KERNEL] = "a kernel thread",
		[KHPROF_CAUSE_OTHER_TASK] = "a task outside the run",
		[KHPROF_CAUSE_CPU] = "its own work on a CPU",
		[KHPROF_CAUSE_RUNQUEUE] = "a free CPU",
		[KHPROF_CAUSE_THROTTLED] = "the CPU quota",
		[KHPROF_CAUSE_NETWORK] = "the network",
		[KHPROF_CAUSE_MEMORY] = "memory",
	};

	return words[cause];
}

/* Without the module, a timer's interrupt is known from a device's only if the sleep was seen. */
const char *waker_in_words(const struct khprof_wait_row *wait)
{
	if (wait->waker == KHPROF_CAUSE_INTERRUPT && !wait->call && !wait->object)
		return "an interrupt";
	return cause_in_words(wait->waker);
}

struct words place_in_words(const char *stage, const char *program, const char *thread)
{
	struct words words;

	if (!stage && program && thread && strcmp(program, thread) != 0)
		snprintf(words.text, sizeof(words.text), "%s/%s", program, thread);
	else
		snprintf(words.text, sizeof(words.text), "%s",
			 stage		 ?:
				 program ?:
				 thread	 ?:
					   "(outside)");
	return words;
}

/* An object that its call says enough about, such as the timer of a nanosleep(), has no words. */
static const char *object_in_words(const char *object)
{
	static const struct {
		const char *name, *words;
	} objects[] = {
		{ "file", "a file" },
		{ "pipe", "a pipe" },
		{ "tcp", "a TCP socket" },
		{ "udp", "a UDP socket" },
		{ "unix", "a Unix socket" },
		{ "socket", "a socket" },
		{ "listener", "a listening socket" },
		{ "terminal", "a terminal" },
		{ "device", "a device" },
		{ "event", "an event descriptor" },
		{ "descriptors", "several descriptors" },
		{ "server-loop", "a server's descriptors" },
		{ "mutex", "a mutex" },
		{ "rwlock", "a read-write lock" },
		{ "semaphore", "a semaphore" },
		{ "file-lock", "a file's lock" },
		{ "kernel-lock", "a kernel lock" },
		{ "child", "a child" },
		{ "signal", "a signal" },
		{ "pause", "an experiment's pause" },
	};

	for (size_t i = 0; object && i < ARRAY_SIZE(objects); i++) {
		if (!strcmp(objects[i].name, object))
			return objects[i].words;
	}
	return NULL;
}

struct words wait_in_words(const struct khprof_wait_row *wait)
{
	const char *thing = wait->filesystem ?: object_in_words(wait->object);
	struct words words;

	if (wait->object && !strcmp(wait->object, "memory"))
		return (struct words){ "memory pressure" };
	if (wait->object && !strcmp(wait->object, "stopped"))
		return (struct words){ "a stop by a signal or a debugger" };
	snprintf(words.text, sizeof(words.text), "%s%s%s", wait->call ?: "",
		 wait->call && thing ? " on " : "", thing ?: "");
	return words;
}
