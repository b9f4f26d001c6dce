/* SPDX-License-Identifier: MIT */
/* Parsing numbers out of the text of procfs and sysfs files, without allocating. */
#ifndef KHPROF_BASE_KERNEL_FILES_H
#define KHPROF_BASE_KERNEL_FILES_H

#include <stdint.h>

/* Moves *@text past a decimal number. Unknown if there is none, or it is too large. */
uint64_t khprof_take_number(const char **text);
/* The number on the line that begins with @label, after any blanks and colon. */
uint64_t khprof_labelled(const char *text, const char *label);

#endif /* KHPROF_BASE_KERNEL_FILES_H */
