// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: TARGET MUTANTS FILE...
 *
 * In place of libFuzzer: gives a target each file, and then that many mutants of it, the same
 * ones every time. The input in hand is always in ./last-input.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "fuzz.h"

#define ROOM (1 << 18)
/* Mutations pile up for this long, and then start again from the file. */
#define GENERATIONS 3

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
	const uint64_t bytes = roll_number();
	const size_t offset = roll(size), length = 1 + roll(sizeof(bytes));
	const size_t left = size - offset < length ? size - offset : length;

	switch (roll(8)) {
	case 0:
		return offset;
	case 1:
		return splice_bytes(data, size, room, offset, 0, &bytes, length);
	case 2:
		return splice_bytes(data, size, room, offset, left, &bytes, 0);
	default:
		return splice_bytes(data, size, room, offset, left, &bytes, left);
	}
}

/* From a block of exactly its size, so that AddressSanitizer sees a read past it. */
static void try_input(int log, const uint8_t *data, size_t size)
{
	uint8_t *copy = malloc(size ? size : 1);

	REQUIRE(copy);
	memcpy(copy, data, size);
	REQUIRE_EQ(size, pwrite(log, data, size, 0));
	REQUIRE_EQ(0, ftruncate(log, (off_t)size));
	LLVMFuzzerTestOneInput(copy, size);
	free(copy);
}

static void try_file(int log, const char *path, unsigned int mutants)
{
	static uint8_t original[ROOM], mutant[ROOM];
	FILE *file = fopen(path, "rbe");
	size_t original_size, size = 0;

	if (!file)
		FAIL("cannot open %s: %m", path);
	original_size = fread(original, 1, ROOM, file);
	REQUIRE(feof(file));
	fclose(file);
	try_input(log, original, original_size);
	for (unsigned int i = 0; i < mutants; i++) {
		if (i % GENERATIONS == 0) {
			size = original_size;
			memcpy(mutant, original, size);
		}
		size = LLVMFuzzerCustomMutator(mutant, size, ROOM, i);
		try_input(log, mutant, size);
	}
}

int main(int argc, char **argv)
{
	const int log = open("last-input", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	unsigned int mutants;

	REQUIRE(argc > 2 && log >= 0);
	mutants = (unsigned int)strtoul(argv[1], NULL, 10);
	for (int i = 2; i < argc; i++)
		try_file(log, argv[i], mutants);
	printf("%u inputs\n", (argc - 2) * (1 + mutants));
	return 0;
}
