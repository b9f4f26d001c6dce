// SPDX-License-Identifier: GPL-2.0
/* Mapping regions, cutting and moving the mappings, and writing in them. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include <unistd.h>

#include "fuzzer.h"

/* What was last mapped in each window of ARENA. Any of its pages may have gone since. */
static struct window {
	char *base;
	size_t pages; /* 0 if it is empty */
	bool writable; /* as mapped; a read-only mapping must never become writable */
	bool inheritable;
	bool broken; /* a store has faulted */
	struct khprof_layout layout;
} windows[WINDOWS];

struct range {
	char *start;
	size_t size;
};

static int sink;
static sigjmp_buf before_access;
static volatile sig_atomic_t accessing;

static void on_fault(int number)
{
	if (!accessing)
		FAIL("signal %d, outside any access to a region", number);
	siglongjmp(before_access, 1);
}

void mappings_begin(void)
{
	const struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	REQUIRE_EQ(0, sigaction(SIGSEGV, &action, NULL));
	REQUIRE_EQ(0, sigaction(SIGBUS, &action, NULL));
	for (int i = 0; i < WINDOWS; i++)
		windows[i].base = ARENA + i * WINDOW_SIZE;
}

static void empty(struct window *window)
{
	if (window->pages)
		REQUIRE_EQ(0, munmap(window->base, WINDOW_SIZE));
	window->pages = 0;
}

void mappings_after_fork(void)
{
	for (int i = 0; i < WINDOWS; i++) {
		unsigned char resident;

		if (windows[i].inheritable)
			continue;
		REQUIRE_EQ(-ENOMEM, outcome(mincore(windows[i].base, PAGE_BYTES, &resident)));
		windows[i].pages = 0;
	}
}

static struct window *any_window(void)
{
	struct window *window = &ANY_OF(windows);

	return window->pages ? window : NULL;
}

static bool is_sound(const struct window *window)
{
	return window->pages && window->writable && !window->broken;
}

static struct range any_range(const struct window *window)
{
	const size_t first = one_in(2) ? 0 : random_below(window->pages);
	const size_t rest = window->pages - first;

	return (struct range){ window->base + first * PAGE_BYTES,
			       (one_in(2) ? rest : 1 + random_below(rest)) * PAGE_BYTES };
}

int fuzz_mmap(void)
{
	static const int extras[] = { MAP_POPULATE, MAP_LOCKED, MAP_NORESERVE, MAP_GROWSDOWN };
	const struct descriptor *descriptor = any_descriptor();
	const size_t whole = descriptor->layout.region_size;
	const size_t size = !whole || one_in(12) ? (1 + random_below(32)) * PAGE_BYTES : whole;
	const off_t offset = one_in(16) ? PAGE_BYTES << random_below(50) : 0;
	const int sharing = one_in(16) ? MAP_PRIVATE : MAP_SHARED;
	const int protection = one_in(3) ? (int)random_below(8) : PROT_READ | PROT_WRITE;
	const bool forbidden = protection & PROT_WRITE && is_stranger(descriptor);
	struct window *window = &ANY_OF(windows);

	/* Where possible, leave alone the mappings that are being written in. */
	for (int tries = 0; tries < 2 && is_sound(window); tries++)
		window = &ANY_OF(windows);
	if (mmap(window->base + WINDOW_SIZE / 2, size, protection,
		 MAP_FIXED | sharing | (one_in(8) ? ANY_OF(extras) : 0), descriptor->fd,
		 offset) == MAP_FAILED)
		return -errno;
	REQUIRE(!offset && sharing == MAP_SHARED && !(protection & PROT_EXEC));
	REQUIRE(!whole || size == whole);
	REQUIRE(!forbidden);

	/* The window's old mapping gives way only now that the new one has succeeded. */
	REQUIRE_EQ(0, munmap(window->base, WINDOW_SIZE / 2));
	REQUIRE(mremap(window->base + WINDOW_SIZE / 2, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
		       window->base) == window->base);
	*window = (struct window){ window->base, size / PAGE_BYTES, protection & PROT_WRITE,
				   .inheritable = protection & PROT_WRITE,
				   .layout = descriptor->layout };
	return 0;
}

int fuzz_munmap(void)
{
	struct window *window = any_window();
	struct range range;

	if (!window)
		return NOT_TRIED;
	range = any_range(window);
	if (range.size == window->pages * PAGE_BYTES)
		empty(window);
	else
		REQUIRE_EQ(0, munmap(range.start, range.size));
	return 0;
}

int fuzz_mremap(void)
{
	struct window *from = any_window(), *to = &ANY_OF(windows);
	const int flags = MREMAP_MAYMOVE | MREMAP_FIXED | (one_in(8) ? MREMAP_DONTUNMAP : 0);
	struct range range;
	size_t size;
	char *base;

	if (!from)
		return NOT_TRIED;
	range = any_range(from);
	size = range.size + (random_below(3) - 1) * PAGE_BYTES;
	/* An old size of 0 asks for a second mapping of the same pages. */
	if (one_in(8))
		range.size = 0;
	if (to->pages) {
		if (mremap(range.start, range.size, size, 0) == MAP_FAILED)
			return -errno;
	} else {
		/* Even a move that fails may have taken some of the range along. */
		base = to->base;
		*to = *from;
		to->base = base;
		if (mremap(range.start, range.size, size, flags,
			   base + (range.start - from->base)) == MAP_FAILED) {
			const int err = -errno;

			empty(to);
			return err;
		}
		if (size == from->pages * PAGE_BYTES)
			empty(from);
	}
	REQUIRE(size <= range.size);
	return 0;
}

int fuzz_mprotect(void)
{
	const int protection = one_in(4) ? (int)random_below(8) : PROT_READ | PROT_WRITE;
	const struct window *window = any_window();
	struct range range;
	int err;

	if (!window)
		return NOT_TRIED;
	range = any_range(window);
	err = outcome(mprotect(range.start, range.size, protection));
	REQUIRE(err || !(protection & PROT_EXEC));
	if (!window->writable && (protection & PROT_WRITE)) {
		REQUIRE(err);
		if (err == -EACCES)
			REACHED(readers_map_kept_closed);
	}
	return err;
}

int fuzz_madvise(void)
{
	static const int advices[] = { MADV_RANDOM,	   MADV_WILLNEED,      MADV_DONTNEED,
				       MADV_FREE,	   MADV_REMOVE,	       MADV_DOFORK,
				       MADV_DONTFORK,	   MADV_DODUMP,	       MADV_WIPEONFORK,
				       MADV_COLD,	   MADV_PAGEOUT,       MADV_HUGEPAGE,
				       MADV_POPULATE_READ, MADV_POPULATE_WRITE };
	const int advice = ANY_OF(advices);
	struct window *window = any_window();
	struct range range;

	if (!window)
		return NOT_TRIED;
	range = any_range(window);
	window->inheritable |= advice == MADV_DOFORK;
	return outcome(madvise(range.start, range.size, advice));
}

static int store(struct window *window, size_t offset, uint64_t value)
{
	accessing = true;
	if (sigsetjmp(before_access, 0)) {
		accessing = false;
		window->broken = true;
		return -EFAULT;
	}
	*(volatile uint64_t *)(window->base + offset) = value;
	accessing = false;
	REQUIRE(window->writable);
	return 0;
}

/* Seldom picks a window that is likely to fault, since a fault is slow and tells little. */
static struct window *window_to_write(void)
{
	struct window *window = any_window();

	return window && (is_sound(window) || one_in(2048)) ? window : NULL;
}

int fuzz_scribble(void)
{
	struct window *window = window_to_write();
	uint64_t value = one_in(2) ? random_bits() : 0;
	size_t size;

	if (!window)
		return NOT_TRIED;
	size = one_in(4) ? sizeof(struct khprof_layout) : window->pages * PAGE_BYTES;
	mutate(&value, sizeof(value));
	return store(window, random_below(size / sizeof(value)) * sizeof(value), value);
}

/*
 * Writes the stage word, by which the module picks its rows, in every slot. Then causes an event at
 * which the module reads it.
 */
int fuzz_stage_word(void)
{
	struct window *window = window_to_write();
	const struct khprof_layout *layout;
	uint64_t word = random_bits(), row, job;
	int err = 0;

	if (!window || !window->layout.id)
		return NOT_TRIED;
	layout = &window->layout;
	row = random_below(layout->stage_rows.count + 2) & KHPROF_WORD_ROW_MASK;
	job = random_below(layout->jobs.count + 2) & KHPROF_WORD_ROW_MASK;
	if (!one_in(4))
		word = (word & ~(KHPROF_WORD_ACTIVE - 1ULL)) | job << KHPROF_WORD_JOB_SHIFT | row;
	for (uint32_t i = 0; !err && i < layout->slots.count; i++)
		err = store(window, layout->slots.offset + (size_t)i * layout->slots.stride, word);
	/* In an experiment it also reads the thread's time in the stage, and its pause's start. */
	if (!err && layout->pacing.count && one_in(8))
		err = store(window,
			    layout->slots.offset + layout->pacing.offset +
				    random_below(layout->slots.count) * layout->slots.stride +
				    (one_in(2) ? offsetof(struct khprof_pacing, stage_ns) :
						 offsetof(struct khprof_pacing, pausing_ns)),
			    one_in(4) ? random_bits() : 0);
	if (err)
		return err;
	if (one_in(256))
		take_faults(1);
	else if (one_in(256))
		fuzz_sleep();
	else
		REQUIRE_EQ(1, write(sink, "x", 1));
	/* The module moves the mark, and keeps the rest. */
	if (*(volatile uint64_t *)(window->base + layout->slots.offset) != word)
		REACHED(stage_word_charged);
	return 0;
}
