// SPDX-License-Identifier: MIT
#include "capture/perf/cpu_lists.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/files.h"

bool cpu_list_next(char **list, long *first, long *last)
{
	if (**list == ',')
		++*list;
	if (!isdigit((unsigned char)**list))
		return false;
	*first = *last = strtol(*list, list, 10);
	if (**list == '-')
		*last = strtol(*list + 1, list, 10);
	return true;
}

char *cpu_list_read(const char *name, char text[CPU_LIST_ROOM])
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", name);
	if (khprof_read_text(path, text, CPU_LIST_ROOM) <= 0)
		*text = '\0';
	return text;
}

char *cpu_list_present(char text[CPU_LIST_ROOM])
{
	if (!*cpu_list_read("present", text))
		snprintf(text, CPU_LIST_ROOM, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	return text;
}

bool cpu_list_has(char *list, int cpu)
{
	for (long first, last; cpu_list_next(&list, &first, &last);) {
		if (first <= cpu && cpu <= last)
			return true;
	}
	return false;
}
