/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzz targets share. Each is linked with libFuzzer, or with replay.c in its place. */
#ifndef KHPROF_TESTS_FUZZ_H
#define KHPROF_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "require.h"

/* A target defines these two. Its mutator knows the format, so that most inputs get far. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
/* The engine's mutator, which knows only bytes. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* dice.c: random numbers for mutators. The same seed gives the same rolls. */
void dice_seed(uint64_t seed);
uint64_t roll(uint64_t sides);
/* A random number that is mostly small, or close to a power of two. */
uint64_t roll_number(void);
/* Replaces @old_size bytes at @offset, if the result fits in @room. Returns the size. */
size_t splice_bytes(uint8_t *data, size_t size, size_t room, size_t offset, size_t old_size,
		    const void *bytes, size_t new_size);

struct khprof_snapshot;
struct record;

/* outputs.c. The path of a file in memory, whose contents last until the next call. */
const char *file_holding(const void *data, size_t size);
/* A record that a reader accepted must be fit to write in each format, and read back unchanged. */
void check_record(const struct record *record);
void check_snapshot(const struct khprof_snapshot *snapshot);

#endif /* KHPROF_TESTS_FUZZ_H */
