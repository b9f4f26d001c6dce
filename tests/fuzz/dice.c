// SPDX-License-Identifier: GPL-2.0
/* What mutators are made of. */
#include "fuzz.h"

static uint64_t state;

void dice_seed(uint64_t seed)
{
	state = seed;
}

/* The upper halves of two steps of a linear congruential generator. */
static uint64_t roll_word(void)
{
	uint64_t word = 0;

	for (int half = 0; half < 2; half++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		word = word << 32 | state >> 32;
	}
	return word;
}

uint64_t roll(uint64_t sides)
{
	return sides ? roll_word() % sides : 0;
}

uint64_t roll_number(void)
{
	const uint64_t shift = roll(64), small = roll(4);

	switch (roll(6)) {
	case 0:
		return small;
	case 1:
		return shift;
	case 2:
		return UINT64_MAX - small;
	case 3:
		return (1ULL << (shift | 7)) * (1 + roll(2)) + small - 2;
	default:
		return roll_word() >> shift;
	}
}

size_t splice_bytes(uint8_t *data, size_t size, size_t room, size_t offset, size_t old_size,
		    const void *bytes, size_t new_size)
{
	if (size - old_size + new_size > room)
		return size;
	memmove(data + offset + new_size, data + offset + old_size, size - offset - old_size);
	memcpy(data + offset, bytes, new_size);
	return size - old_size + new_size;
}
