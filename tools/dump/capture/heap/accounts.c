// SPDX-License-Identifier: MIT
/* Tells which of the processes with the preload library have ended, and what they left unfreed. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "capture/heap/heap.h"

static uint64_t measure(struct heap_channel *channel, uint32_t number)
{
	struct heap_account *account = &channel->accounts[number];
	const uint64_t serial = khprof_acquire(&account->serial);
	const pid_t pid = (pid_t)khprof_load(&account->pid);
	struct heap_resident resident;
	char path[40];

	if (!serial || pid <= 0 || heap_account_has_ended(account, serial))
		return 0;
	snprintf(path, sizeof(path), "/proc/%d/statm", (int)pid);
	resident = heap_read_resident(path);
	if (!resident.bytes && kill(pid, 0) && errno == ESRCH)
		khprof_store(&account->vanished, serial);
	/* The pid may have become another program's meanwhile. */
	if (heap_account_has_ended(account, serial) || khprof_acquire(&account->serial) != serial)
		return 0;
	heap_account_judge(channel, account, channel->held_bytes[number], resident);
	return resident.bytes;
}

uint64_t heap_accounts_measure(struct heap_channel *channel)
{
	uint64_t sum = 0;

	for_each_account(number, channel)
		sum += measure(channel, number);
	return sum ?: KHPROF_UNKNOWN;
}

void heap_accounts_owed(const struct heap_channel *channel, uint64_t bytes[HEAP_STAGES])
{
	memset(bytes, 0, HEAP_STAGES * sizeof(*bytes));
	for_each_account(number, channel) {
		const struct heap_account *account = &channel->accounts[number];

		if (!heap_account_is_over(channel, account, khprof_acquire(&account->serial)))
			continue;
		for (size_t row = 0; row < HEAP_STAGES; row++)
			bytes[row] += khprof_load(&channel->held_bytes[number][row]);
	}
}

/* The snapshot may be from before or after an account was closed, so live bytes are recomputed. */
static void settle(struct khprof_heap *heap, uint64_t left_bytes)
{
	uint64_t live;

	if (!heap || heap->live_bytes == KHPROF_UNKNOWN || (int64_t)left_bytes <= 0)
		return;
	live = khprof_minus(khprof_minus(heap->allocated_bytes, heap->freed_bytes), left_bytes);
	if (live < heap->live_bytes)
		heap->live_bytes = live;
}

static struct khprof_heap *heap_of_row(const struct profile_context *context, struct record *record,
				       uint32_t row)
{
	const char *name = profile_stage(context, record, row);

	if (!name)
		return &record->outside_heap;
	for (size_t i = 0; i < record->stages.count; i++) {
		if (!strcmp(record->stages.row[i].name, name))
			return &record->stages.row[i].heap;
	}
	return NULL;
}

uint64_t heap_accounts_settle(const struct profile_context *context,
			      const struct heap_channel *channel, struct record *record)
{
	uint64_t left[HEAP_STAGES], sum;

	heap_accounts_owed(channel, left);
	for (uint32_t row = 0; row < HEAP_STAGES; row++) {
		left[row] += khprof_load(&channel->left_bytes[row]);
		if (left[row])
			settle(heap_of_row(context, record, row), left[row]);
	}
	sum = heap_sum_held(left);
	settle(&record->heap, sum);
	return sum;
}
