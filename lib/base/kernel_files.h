/* SPDX-License-Identifier: MIT */
/* Parsing numbers out of the text of procfs and sysfs files, without allocating. */
#ifndef KHPROF_BASE_KERNEL_FILES_H
#define KHPROF_BASE_KERNEL_FILES_H

#include <stdint.h>

/*
 * Returns the decimal number at *@text and steps past it. Returns KHPROF_UNKNOWN if there is none,
 * or if it is too large.
 */
uint64_t khprof_take_number(const char **text);
/* Returns the number after "@label:" or "@label " at the start of a line, or KHPROF_UNKNOWN. */
uint64_t khprof_labelled(const char *text, const char *label);

#endif /* KHPROF_BASE_KERNEL_FILES_H */
