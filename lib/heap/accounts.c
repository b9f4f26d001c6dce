// SPDX-License-Identifier: MIT
/*
 * Keeps the account of the heap bytes that this process holds. A process that is killed cannot give
 * its bytes back, so the others take them out of the live figures before they raise a peak.
 *
 * The watcher is the thread that holds the account's robust mutex. A forked child's donor is the
 * ancestor from which it inherited the most blocks, and the child is an orphan once that has ended.
 */
#include <string.h>

#include "heap/preload.h"

#define REVIEW_BYTES (256 << 10)
/* With more processes than this, a peak may pass the true one by a little for each. */
#define FEW_ACCOUNTS 32
#define SLACK_BYTES_PER_ACCOUNT 64

static pthread_key_t watcher_key;
static bool has_watcher_key;

/* What the next child of fork() starts with. */
static struct {
	const struct heap_account *donor;
	uint64_t donor_serial;
	uint64_t bytes;
	uint64_t peak_bytes;
} inheritance;

/* The donor's blocks have left the live figures, though the orphan still has its copies of them. */
static void note_orphan(const struct heap_account *orphan)
{
	khprof_fetch_add(&connection.channel->orphans, 1);
	khprof_raise(&connection.channel->orphaned_bytes, khprof_load(&orphan->inherited_bytes));
}

static void find_orphans(uint64_t donor)
{
	const struct heap_channel *channel = connection.channel;

	for_each_account(number, channel) {
		const struct heap_account *account = &channel->accounts[number];
		const uint64_t serial = khprof_acquire(&account->serial);

		if (serial && khprof_load(&account->donor) == donor &&
		    !heap_account_has_ended(account, serial))
			note_orphan(account);
	}
}

static uint64_t take_back(uint64_t held_bytes[HEAP_STAGES])
{
	const struct khprof_region *region = &connection.region;
	const uint32_t rows = khprof_rows(region, KHPROF_TABLE_STAGE_EXTRAS);
	struct khprof_run_heap *whole = khprof_shared(region, KHPROF_TABLE_HEAP, 0);
	const uint64_t sum = heap_sum_held(held_bytes);

	khprof_fetch_add(&whole->live_bytes, -sum);
	for (uint32_t row = 0; row < HEAP_STAGES && row < rows; row++) {
		const uint64_t bytes = khprof_load(&held_bytes[row]);

		if (!bytes)
			continue;
		khprof_store(&held_bytes[row], 0);
		khprof_fetch_add(&khprof_stage_extras(region, row)->heap.live_bytes, -bytes);
		khprof_fetch_add(&connection.channel->left_bytes[row], bytes);
	}
	return sum;
}

static void close_account(uint32_t number, uint64_t serial)
{
	struct heap_channel *channel = connection.channel;
	struct heap_account *account = &channel->accounts[number];
	uint64_t bytes;

	if (!khprof_swap_if(&account->serial, &serial, 0))
		return;
	bytes = take_back(channel->held_bytes[number]);
	if (!(heap_life_word(account) & FUTEX_OWNER_DIED)) {
		khprof_fetch_add(&channel->late_accounts, 1);
		khprof_fetch_add(&channel->late_bytes, bytes);
	}
	find_orphans(serial);
	khprof_fetch_add(&channel->open_accounts, -1);
	__atomic_fetch_and(&channel->taken_accounts[number / 64], ~(UINT64_C(1) << number % 64),
			   __ATOMIC_RELEASE);
}

/*
 * Closes the accounts of ended processes. @pid is 0, or a new process's: its last owner has ended.
 */
static void sweep(uint32_t pid)
{
	const struct heap_channel *channel = connection.channel;

	for_each_account(number, channel) {
		const struct heap_account *account = &channel->accounts[number];
		const uint64_t serial = khprof_acquire(&account->serial);

		if (heap_account_is_over(channel, account, serial) ||
		    (serial && pid && khprof_load(&account->pid) == pid))
			close_account(number, serial);
	}
}

/* Returns HEAP_ACCOUNTS if all are taken. */
static uint32_t take_account(struct heap_channel *channel)
{
	for (uint32_t i = 0; i < HEAP_ACCOUNTS / 64; i++) {
		uint64_t bits = khprof_load(&channel->taken_accounts[i]);

		while (~bits) {
			if (khprof_swap_if(&channel->taken_accounts[i], &bits, bits | (bits + 1)))
				return 64 * i + (uint32_t)__builtin_ctzll(~bits);
		}
	}
	return HEAP_ACCOUNTS;
}

static void use_spare_account(struct process *process)
{
	khprof_fetch_add(&connection.channel->unaccounted, 1);
	khprof_store(&process->account, &process->spare_account);
	khprof_store(&process->held_bytes, process->spare_held_bytes);
	khprof_store(&process->serial, 0);
}

static void make_robust(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
}

void accounts_open(bool is_command)
{
	struct heap_channel *channel = connection.channel;
	struct process *process = connection.process;
	const uint64_t serial = khprof_fetch_add(&channel->last_serial, 1) + 1;
	const uint32_t pid = connection.shares_pids ? (uint32_t)getpid() : 0;
	struct heap_account *account;
	uint32_t number;

	if (is_command)
		khprof_store(&channel->command_serial, serial);
	sweep(pid);
	number = take_account(channel);
	account = number < HEAP_ACCOUNTS ? &channel->accounts[number] : &process->spare_account;
	*account = (struct heap_account){
		.pid = pid,
		.program = (uint32_t)(connection.program - channel->programs),
		.inherited_bytes = inheritance.bytes,
		.inherited_peak_bytes = inheritance.peak_bytes,
	};
	if (number == HEAP_ACCOUNTS) {
		use_spare_account(process);
		return;
	}
	make_robust(&account->life);
	process->account = account;
	process->held_bytes = channel->held_bytes[number];
	process->serial = serial;
	khprof_fetch_add(&channel->open_accounts, 1);
	khprof_release(&account->serial, serial);
	if (inheritance.donor &&
	    khprof_load(&inheritance.donor->serial) != inheritance.donor_serial)
		note_orphan(account);
	else
		khprof_store(&account->donor, inheritance.donor_serial);
}

void accounts_before_fork(void)
{
	const struct process *process = connection.process;
	struct heap_account *account = process->account;
	const uint64_t bytes = heap_sum_held(process->held_bytes);

	khprof_raise(&account->peak_bytes, bytes);
	inheritance.peak_bytes = account->inherited_peak_bytes + khprof_load(&account->peak_bytes);
	if (process->serial && bytes >= account->inherited_bytes) {
		inheritance.donor = account;
		inheritance.donor_serial = process->serial;
		inheritance.bytes = bytes;
	}
}

/* The watcher exits but the process goes on, so the next thread to allocate takes over. */
static void on_watcher_exit(void *unused)
{
	struct process *process = connection.process;

	this_thread.exiting = true;
	if (process->serial && !pthread_mutex_unlock(&process->account->life))
		khprof_release(&process->needs_watcher, true);
}

void accounts_begin(void)
{
	has_watcher_key = !pthread_key_create(&watcher_key, on_watcher_exit);
}

void accounts_watch(void)
{
	struct process *process = connection.process;

	if (!has_watcher_key || this_thread.exiting ||
	    !__atomic_exchange_n(&process->needs_watcher, false, __ATOMIC_ACQUIRE))
		return;
	/* If this fails, khprof-dump notices the end by the pid. */
	if (process->serial && !pthread_setspecific(watcher_key, process))
		(void)pthread_mutex_trylock(&process->account->life);
}

static bool would_raise_peak(uint32_t row, uint64_t bytes)
{
	const struct khprof_heap *stage = &khprof_stage_extras(&connection.region, row)->heap;
	const struct khprof_run_heap *whole = khprof_shared(&connection.region, KHPROF_TABLE_HEAP,
							    0);

	return khprof_load(&stage->live_bytes) + bytes > khprof_load(&stage->peak_live_bytes) ||
	       khprof_load(&whole->live_bytes) + bytes > khprof_load(&whole->peak_live_bytes);
}

/* If the watcher left by a bare exit system call, others took the process to have ended. */
static void check_account(struct process *process)
{
	const uint64_t serial = khprof_load(&process->serial);

	if (unlikely(serial && khprof_load(&process->account->serial) != serial))
		use_spare_account(process);
}

void accounts_add(uint32_t row, uint64_t bytes)
{
	const uint64_t open = khprof_load(&connection.channel->open_accounts);
	struct process *process = connection.process;
	struct thread *self = &this_thread;

	if (unlikely(khprof_load(&process->needs_watcher)))
		accounts_watch();
	if (open > 1 && would_raise_peak(row, bytes)) {
		self->unswept_bytes += bytes;
		if (open <= FEW_ACCOUNTS || self->unswept_bytes >= open * SLACK_BYTES_PER_ACCOUNT) {
			self->unswept_bytes = 0;
			sweep(0);
		}
	}
	check_account(process);
	khprof_fetch_add(&process->held_bytes[row], bytes);
	self->unreviewed_bytes += bytes;
	if (unlikely(self->unreviewed_bytes >= REVIEW_BYTES)) {
		self->unreviewed_bytes = 0;
		khprof_raise(&process->account->peak_bytes, heap_sum_held(process->held_bytes));
	}
}
