/* SPDX-License-Identifier: MIT */
/* Hashing, copying and splitting text, without allocating. */
#ifndef KHPROF_BASE_TEXT_H
#define KHPROF_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

uint64_t khprof_hash(const void *data, size_t size);

/*
 * These copy text out of and into memory that other processes share. The source of a read may be
 * changing and unterminated. Each copy is terminated, and cut to fit @size bytes.
 */
void khprof_text_read(char *to, const char *from, size_t size);
void khprof_text_write(char *to, const char *from, size_t size);

/*
 * Steps *@list past the next item of a list with commas. Returns the item, without the spaces
 * around it, or NULL at the end. A NULL *@list is an empty list.
 */
const char *khprof_next_item(const char **list, size_t *length);

#endif /* KHPROF_BASE_TEXT_H */
