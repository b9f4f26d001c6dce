/* SPDX-License-Identifier: MIT */
/* Finding debugging information that was split off a binary, on this machine alone. */
#ifndef DUMP_STACKS_DEBUG_FILE_H
#define DUMP_STACKS_DEBUG_FILE_H

#include "stacks/elf_file.h"

/* Where a binary was found. */
struct origin {
	char *root; /* the way into its process's view of the file system, or "" */
	char *path; /* in that view */
};

/* These return a descriptor of a file that was shown to belong, or -1. */

/* Sets @found, of PATH_MAX bytes, to its path. */
int debug_file_open(Elf *binary, const struct origin *origin, char *found);
/* What dwz moved out of several debug files. The one at @referrer calls it @name. */
int debug_file_open_shared(const struct build_id *id, const char *name, const char *referrer,
			   const struct origin *origin);
/* Unpacks the small file of symbols that a stripped binary can carry in .gnu_debugdata. */
int debug_file_unpack(Elf *binary);

#endif /* DUMP_STACKS_DEBUG_FILE_H */
