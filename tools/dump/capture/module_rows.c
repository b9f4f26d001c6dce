// SPDX-License-Identifier: MIT
#include "capture/module_rows.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int module_rows_fetch(const struct profile_context *context, unsigned long request, void *rows,
		      size_t row_size, size_t room, struct khprof_profile *reply)
{
	*reply = (struct khprof_profile){
		.size = sizeof(*reply),
		.rows = { (uintptr_t)rows, (uint32_t)row_size, (uint32_t)room },
	};
	if (!khprof_observer_uses_module(context->observer))
		return -ENODEV;
	return khprof_observer_call(context->observer, request, reply);
}

void module_rows_explain(struct record *record, const char *what, unsigned long request, int err)
{
	char text[128];
	const char *reason = text;

	if (err == -ENODEV)
		reason = "this profile needs the module: load it, join the group khprof and leave "
			 "out --no-module (khprof-dump doctor says what is missing)";
	else if (err == -EPERM)
		reason = "only the process that made a run can take this profile of it: use "
			 "khprof-dump record or attach";
	else if (err == -ENODATA && request == KHPROF_IOC_SYSCALLS)
		reason = "the module refused the system-call probes: turn on its parameter "
			 "allow_io, on a kernel with CONFIG_FTRACE_SYSCALLS";
	else
		snprintf(text, sizeof(text), "the module did not give this profile: %s",
			 strerror(-err));
	profile_add_gap(record, what, reason, KHPROF_UNKNOWN);
}
