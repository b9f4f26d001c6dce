/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KHPROF_TESTS_PLUGIN_H
#define KHPROF_TESTS_PLUGIN_H

#include <stdint.h>

/* What plugin.c exports, as "plugin". */
struct plugin {
	int (*start)(void);
	/* Makes one span and one inline add. */
	void (*record)(void);
	/* How often it has, in the run, or UINT64_MAX if the spans and the counter disagree. */
	uint64_t (*recorded)(void);
	int (*finish)(void);
	/* Calls @work in a span, and adds 1 to a counter of the stage's name. */
	void (*within)(const char *stage, void (*work)(void));
};

#endif /* KHPROF_TESTS_PLUGIN_H */
