// SPDX-License-Identifier: MIT
#include "record/exit.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "record/copies.h"
#include "record/thread.h"

/*
 * The first priority that programs may use, which runs before their constructors and after their
 * destructors.
 */
#define OUTERMOST 101

static bool permanent; /* the object that holds this copy is never unloaded */
static bool reloaded; /* this copy can be unloaded, and was loaded after some unloading */
static bool exiting;
static bool unloading;
static int exit_code = -1;

static bool is_kept_loaded(const ElfW(Dyn) * entry)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_FLAGS_1)
			return entry->d_un.d_val & DF_1_NODELETE;
	}
	return false;
}

static int describe_own_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	const uintptr_t own = (uintptr_t)&permanent - object->dlpi_addr;
	const ElfW(Dyn) *dynamic = NULL;
	bool found = false;
	size_t i;

	for (i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		found |= segment->p_type == PT_LOAD && own - segment->p_vaddr < segment->p_memsz;
		if (segment->p_type == PT_DYNAMIC)
			dynamic = (void *)(object->dlpi_addr + segment->p_vaddr);
	}
	if (found) {
		permanent = !dynamic || (uintptr_t)object->dlpi_phdr == getauxval(AT_PHDR) ||
			    is_kept_loaded(dynamic);
		reloaded = !permanent && object->dlpi_subs;
	}
	return found;
}

static void note_exiting(void)
{
	exiting = true;
}

/*
 * A destructor is not told whether it runs for dlclose() or for exit(), when other threads may
 * still be recording. At an exit, handlers that were registered after main() began run before
 * destructors, so such a handler can tell. But only an earlier unloading shows that main() has
 * begun. So a plug-in keeps its memory when it is first unloaded, and gives it back from then on.
 */
static __attribute__((constructor(OUTERMOST))) void on_load(void)
{
	dl_iterate_phdr(describe_own_object, NULL);
	khprof_copy_arrive();
	if (!khprof_leader)
		khprof_join_wrapper();
	if (reloaded && atexit(note_exiting))
		exiting = true;
}

/* Having no priority, this destructor runs before dlclose() calls the object's exit handlers. */
static __attribute__((destructor)) void tell_unloading_from_exit(void)
{
	unloading = reloaded && !exiting;
}

static __attribute__((destructor(OUTERMOST))) void on_unload(void)
{
	if (khprof_leader) {
		khprof_copy_depart();
		return;
	}
	khprof_save_at_exit(exit_code);
	khprof_forget_threads(unloading);
	if (unloading)
		khprof_free_runs();
}

#ifdef __GLIBC__
static void note_exit_code(int code, void *unused)
{
	exit_code = code & 0xff;
}

void khprof_watch_exit(void)
{
	static bool watching;

	/* dlclose() removes an object's atexit() handlers, but not those of on_exit(). */
	if (permanent && !__atomic_exchange_n(&watching, true, __ATOMIC_RELAXED))
		on_exit(note_exit_code, NULL);
}
#else
void khprof_watch_exit(void)
{
}
#endif

bool khprof_may_be_reloaded(void)
{
	return reloaded;
}
