/* SPDX-License-Identifier: MIT */
/*
 * Reading the accounts in the heap channel, which say how much heap each process holds. Both the
 * preload library and khprof-dump use these functions.
 */
#ifndef KHPROF_OBSERVE_HEAP_ACCOUNTS_H
#define KHPROF_OBSERVE_HEAP_ACCOUNTS_H

#include <linux/futex.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "observe/heap_channel.h"
#include "snapshot/builder.h"

/* This much unexplained anonymous memory is normal, since stacks and static data count as such. */
#define HEAP_UNREMARKABLE_BYTES (16 << 20)

/* Returns the first account from @number on that is taken, or HEAP_ACCOUNTS. */
static inline uint32_t heap_next_account(const struct heap_channel *channel, uint32_t number)
{
	for (; number < HEAP_ACCOUNTS; number = (number | 63) + 1) {
		const uint64_t bits = khprof_load(&channel->taken_accounts[number / 64]) >>
				      number % 64;

		if (bits)
			return number + (uint32_t)__builtin_ctzll(bits);
	}
	return HEAP_ACCOUNTS;
}

#define for_each_account(number, channel)                                             \
	for (uint32_t number = heap_next_account(channel, 0); number < HEAP_ACCOUNTS; \
	     number = heap_next_account(channel, number + 1))

/* The mutex's futex word: the holder's tid and the kernel's marks. Trying the lock would write. */
static inline uint32_t heap_life_word(const struct heap_account *account)
{
	return (uint32_t)khprof_acquire(&account->life.__data.__lock);
}

/* Whether the account's process has ended or called exec. The caller reads @serial first. */
static inline bool heap_account_has_ended(const struct heap_account *account, uint64_t serial)
{
	return serial && (heap_life_word(account) & FUTEX_OWNER_DIED ||
			  khprof_load(&account->vanished) == serial);
}

/* Whether the account's bytes have stopped being live. The command's stay live after its exit. */
static inline bool heap_account_is_over(const struct heap_channel *channel,
					const struct heap_account *account, uint64_t serial)
{
	return heap_account_has_ended(account, serial) &&
	       serial != khprof_load(&channel->command_serial);
}

static inline uint64_t heap_sum_held(const uint64_t held_bytes[HEAP_STAGES])
{
	uint64_t sum = 0;

	for (size_t row = 0; row < HEAP_STAGES; row++)
		sum += khprof_load(&held_bytes[row]);
	return (int64_t)sum > 0 ? sum : 0;
}

struct heap_resident {
	uint64_t bytes; /* 0 if the process is gone */
	uint64_t anonymous_bytes;
};

/* @path is that of a statm file. */
static inline struct heap_resident heap_read_resident(const char *path)
{
	const uint64_t page = (uint64_t)getpagesize();
	uint64_t resident, shared;
	char text[160], *rest;

	if (khprof_read_text(path, text, sizeof(text)) <= 0 || !strtoull(text, &rest, 10))
		return (struct heap_resident){ 0 };
	resident = strtoull(rest, &rest, 10);
	shared = strtoull(rest, &rest, 10);
	return (struct heap_resident){ resident * page, khprof_minus(resident, shared) * page };
}

/* Notes a process that has far more memory than its blocks, with their overheads, account for. */
static inline void heap_account_judge(struct heap_channel *channel, struct heap_account *account,
				      const uint64_t *held_bytes, struct heap_resident resident)
{
	struct heap_program *program =
		&channel->programs[khprof_load(&account->program) % (1 + HEAP_PROGRAMS)];
	uint64_t seen;

	khprof_raise(&channel->most_resident_bytes, resident.bytes);
	khprof_raise(&account->peak_bytes, heap_sum_held(held_bytes));
	seen = khprof_load(&account->peak_bytes) + khprof_load(&account->inherited_peak_bytes);
	if (resident.anonymous_bytes <= khprof_load(&program->unexplained_bytes) ||
	    resident.anonymous_bytes <=
		    2 * (seen + khprof_load(&account->table_bytes)) + HEAP_UNREMARKABLE_BYTES)
		return;
	khprof_store(&program->unexplained_bytes, resident.anonymous_bytes);
	khprof_store(&program->seen_bytes, seen);
}

#endif /* KHPROF_OBSERVE_HEAP_ACCOUNTS_H */
