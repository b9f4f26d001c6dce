/* SPDX-License-Identifier: MIT */
/* Finds debugging information that was split off a binary. It looks on this machine alone. */
#ifndef DUMP_STACKS_DEBUG_FILE_H
#define DUMP_STACKS_DEBUG_FILE_H

#include "stacks/elf_file.h"

/* Where a binary was found. */
struct origin {
	char *root; /* a path to the root directory of the binary's process, or "" */
	char *path; /* under that root */
};

/* These return a descriptor of a file that is shown to belong to the binary, or -1. */

/* Opens the binary's debug file, and sets @found, of PATH_MAX bytes, to its path. */
int debug_file_open(Elf *binary, const struct origin *origin, char *found);
/*
 * Opens the file into which dwz moved what several debug files share. The one at @referrer calls it
 * @name.
 */
int debug_file_open_shared(const struct build_id *id, const char *name, const char *referrer,
			   const struct origin *origin);
/* Unpacks the small file of symbols that a stripped binary can carry in .gnu_debugdata. */
int debug_file_unpack(Elf *binary);

#endif /* DUMP_STACKS_DEBUG_FILE_H */
