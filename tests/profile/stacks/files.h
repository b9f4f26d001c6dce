/* SPDX-License-Identifier: GPL-2.0 */
/* Laying out the files that stacks.mk builds. */
#ifndef KHPROF_TESTS_STACKS_FILES_H
#define KHPROF_TESTS_STACKS_FILES_H

#include "harness.h"
#include "subject.h"

/* A line of sh that must succeed. */
#define SHELL(...)                                        \
	do {                                              \
		struct command shell;                     \
                                                          \
		if (command_run(&shell, __VA_ARGS__))     \
			FAIL("sh failed: %s", shell.err); \
		command_free(&shell);                     \
	} while (0)

/* Writes into @path, so a file that is there keeps its inode. */
static inline void place(const char *built, const char *path)
{
	SHELL("mkdir -p \"$(dirname '%s')\" && cat \"$(command -v stacks_%s)\" >'%s' && chmod +x '%s'",
	      path, built, path, path);
}

#endif /* KHPROF_TESTS_STACKS_FILES_H */
