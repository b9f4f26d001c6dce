// SPDX-License-Identifier: GPL-2.0
/* Fuzz target: a saved snapshot. Its checksum is put right, or hardly any would be accepted. */
#include <endian.h>
#include <errno.h>

#include "fuzz.h"
#include "lib/region/names.h"
#include "lib/snapshot/snapshot.h"

#define CONTINUES 0x80

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *file = malloc(size ? size : 1);
	struct khprof_snapshot *snapshot;
	const char *cause;
	uint64_t checksum;
	int err;

	REQUIRE(file);
	memcpy(file, data, size);
	if (size >= sizeof(checksum)) {
		checksum = htole64(khprof_hash(file, size - sizeof(checksum)));
		memcpy(file + size - sizeof(checksum), &checksum, sizeof(checksum));
	}
	err = khprof_snapshot_parse(file, size, &snapshot, &cause);
	free(file);
	if (err)
		REQUIRE(err == -EBADMSG && cause && !snapshot);
	else
		check_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
	return 0;
}

/* Letters are left alone: a longer number among them would spoil all that follows. */
static size_t replace_a_number(uint8_t *data, size_t size, size_t room)
{
	size_t start = roll(size), end, length = 0;
	uint64_t number = roll_number();
	uint8_t bytes[10];

	while (start && data[start - 1] & CONTINUES)
		start--;
	if (data[start] >= ' ' && data[start] < CONTINUES)
		return size;
	for (end = start; end + 1 < size && data[end] & CONTINUES; end++)
		;
	for (; number >= CONTINUES; number >>= 7)
		bytes[length++] = (uint8_t)number | CONTINUES;
	bytes[length++] = (uint8_t)number;
	return splice_bytes(data, size, room, start, end + 1 - start, bytes, length);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	dice_seed(seed);
	if (!size || !roll(4))
		return LLVMFuzzerMutate(data, size, room);
	for (uint64_t edits = 1 + roll(12); edits--;)
		size = replace_a_number(data, size, room);
	return size;
}
