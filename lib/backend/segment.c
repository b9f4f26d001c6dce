// SPDX-License-Identifier: MIT
/*
 * Another program's segment must never be attached or removed, and a run's own memory may hold
 * anything. So a run is known by what the kernel keeps: its key, its mode, and the remainder of its
 * size. Those also hold all that the limits need, which spares a start from attaching older runs.
 *
 *         31   26 25         10 9      0
 *        +-------+-------------+--------+
 *   key: |  tag  | scope, low  | serial |
 *        +-------+-------------+--------+
 */
#include "backend/segment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/hold.h"
#include "base/clock.h"
#include "base/text.h"

#define KEY_TAG 0x3aU
#define KEY_TAG_SHIFT 26
#define SIZE_UNIT 4096
#define SIZE_REMAINDER 0xb68

/* The right to execute lets nobody read or write, so its bits are free to serve as marks. */
#define MODE S_IRWXU
#define MARK_ENDED S_IXGRP
#define MARK_FAILED S_IXOTH

#define KEPT_OF_EACH_KIND 8
#define KEPT_IN_OTHER_SCOPES 16
/* This counts a segment's whole size, of which most runs never touch more than a twentieth. */
#define MAX_BYTES (1U << 30)
/* The machine has only so many segments, and other programs need them too. */
#define MAX_LIVE 64
/* A segment that is still unattached after this long lost its creator in between. */
#define UNATTACHED_S 60

static uint64_t scope_named(const char *name)
{
	const uint64_t parts[] = { geteuid(), khprof_hash(name, strlen(name)) };

	return khprof_hash(parts, sizeof(parts));
}

uint64_t khprof_own_scope(void)
{
	return scope_named(secure_getenv("KHPROF_KEEP_SCOPE") ?: "");
}

struct khprof_kept *khprof_segment_attach(struct khprof_segment *segment, void *address)
{
	char *base = shmat(segment->id, address, address ? SHM_REMAP : 0);

	segment->base = (intptr_t)base == -1 ? NULL : base;
	return segment->base ? (struct khprof_kept *)(void *)(base + segment->size) - 1 : NULL;
}

void khprof_segment_detach(struct khprof_segment *segment)
{
	if (segment->base)
		shmdt(segment->base);
	segment->base = NULL;
}

int khprof_segment_remove(const struct khprof_segment *segment)
{
	return shmctl(segment->id, IPC_RMID, NULL) ? -errno : 0;
}

/*
 * Marks a run that its last process has left, or removes it if it holds nothing to read. Returns
 * whether it is still there.
 */
static bool mark_ended(struct khprof_segment *segment, struct shmid_ds *status)
{
	struct khprof_kept *kept = khprof_segment_attach(segment, NULL);
	uint64_t unnoticed = 0;
	bool going, readable;

	if (!kept)
		return false;
	/* Every later reader changes the kernel's time of the last detach. */
	khprof_swap_if(&kept->detached_s, &unnoticed, (uint64_t)status->shm_dtime);
	going = khprof_load(&kept->stage) == KHPROF_KEPT_GOING;
	readable = khprof_load(&kept->magic) == KHPROF_KEPT_MAGIC &&
		   !(going && khprof_load(&kept->wrapped));
	status->shm_perm.mode |= MARK_ENDED |
				 (going || khprof_load(&kept->failed) ? MARK_FAILED : 0);
	status->shm_ctime = time(NULL);
	if (readable)
		shmctl(segment->id, IPC_SET, status);
	else
		khprof_segment_remove(segment);
	khprof_segment_detach(segment);
	return readable;
}

/* An owner can give a segment away, so the creator's uid must be the caller's too. */
static bool is_own(const struct shmid_ds *status, uid_t user)
{
	const struct ipc_perm *rights = &status->shm_perm;

	return rights->cuid == user && rights->uid == user &&
	       (uint32_t)rights->__key >> KEY_TAG_SHIFT == KEY_TAG &&
	       (rights->mode & 0777 & ~(mode_t)(MARK_ENDED | MARK_FAILED)) == MODE;
}

static bool has_size_of_run(const struct shmid_ds *status)
{
	return status->shm_segsz % SIZE_UNIT == SIZE_REMAINDER &&
	       status->shm_segsz >= sizeof(struct khprof_kept);
}

_Static_assert(sizeof(struct khprof_hold) % SIZE_UNIT != SIZE_REMAINDER, "a hold is no run");

/* Also removes a segment whose creator is taken to have died before it could attach it. */
static bool was_ever_attached(int id, const struct shmid_ds *status)
{
	if (!status->shm_atime && time(NULL) - status->shm_ctime > UNATTACHED_S)
		shmctl(id, IPC_RMID, NULL);
	return status->shm_atime;
}

bool khprof_segment_describe(struct khprof_segment *segment, int id, struct shmid_ds *status,
			     uid_t user)
{
	if (!is_own(status, user) || !has_size_of_run(status) || !was_ever_attached(id, status))
		return false;
	*segment = (struct khprof_segment){
		.id = id,
		.creator = status->shm_cpid,
		.scope = khprof_key_scope(status),
		.serial = (uint32_t)status->shm_perm.__key % KHPROF_KEY_SERIALS,
		.size = status->shm_segsz,
	};
	if (!status->shm_nattch && !(status->shm_perm.mode & MARK_ENDED) &&
	    !mark_ended(segment, status))
		return false;
	segment->ended = status->shm_perm.mode & MARK_ENDED;
	segment->failed = status->shm_perm.mode & MARK_FAILED;
	segment->ended_s = status->shm_ctime;
	return true;
}

/* The kernel hands out ids in rising order, which settles a tie. */
static int newest_first(const void *a, const void *b)
{
	const struct khprof_segment *left = a, *right = b;

	return khprof_compare((uint64_t)right->ended_s, (uint64_t)left->ended_s) ?:
		       khprof_compare((uint64_t)right->id, (uint64_t)left->id);
}

/* Lists the user's runs of every scope, the newest first. The caller detaches the @holds. */
static size_t survey(struct khprof_segment segments[KHPROF_MAX_SEGMENTS],
		     struct khprof_holds *holds)
{
	union khprof_shm_status status = { 0 };
	const int last = shmctl(0, SHM_INFO, &status.one);
	const uid_t user = geteuid();
	size_t count = 0;
	int index;

	*holds = (struct khprof_holds){ .pages = khprof_pages_in_use(&status.all) };
	for (index = 0; index <= last && count < KHPROF_MAX_SEGMENTS; index++) {
		const int id = shmctl(index, SHM_STAT, &status.one);

		if (id < 0)
			continue;
		if (status.one.shm_segsz != sizeof(struct khprof_hold))
			count += khprof_segment_describe(&segments[count], id, &status.one, user);
		else if (is_own(&status.one, user) && was_ever_attached(id, &status.one))
			khprof_holds_add(holds, id, &status.one);
	}
	qsort(segments, count, sizeof(*segments), newest_first);
	return count;
}

/* The ended runs that share one set of limits. */
struct allowance {
	size_t runs[2]; /* that may still be kept, of those that did not fail and those that did */
	size_t bytes;
};

static bool admit(struct allowance *left, const struct khprof_segment *segment)
{
	if (!left->runs[segment->failed] || segment->size > left->bytes)
		return false;
	left->runs[segment->failed]--;
	left->bytes -= segment->size;
	return true;
}

/*
 * Nobody may ever come back to a named scope, so all of those but the caller's share one allowance.
 * The scope without a name is never trimmed from another.
 */
size_t khprof_segments_trim(struct khprof_segment segments[KHPROF_MAX_SEGMENTS], bool *admitted)
{
	struct allowance own = { { KEPT_OF_EACH_KIND, KEPT_OF_EACH_KIND }, MAX_BYTES };
	struct allowance others = { { KEPT_IN_OTHER_SCOPES, KEPT_IN_OTHER_SCOPES }, MAX_BYTES };
	const uint16_t scope = (uint16_t)khprof_own_scope(), nameless = (uint16_t)scope_named("");
	struct khprof_holds holds;
	const size_t found = survey(segments, &holds);
	size_t count = 0, live = 0, i;

	for (i = 0; i < found; i++) {
		const struct khprof_segment *segment = &segments[i];
		const bool in_scope = segment->scope == scope;

		live += !segment->ended;
		if (segment->ended && (in_scope || segment->scope != nameless) &&
		    !admit(in_scope ? &own : &others, segment) &&
		    khprof_holds_evict(&holds, segment))
			continue;
		if (in_scope)
			segments[count++] = *segment;
	}
	if (admitted) {
		*admitted = live < MAX_LIVE;
		if (!*admitted)
			khprof_holds_count_refusal(&holds, scope);
	}
	khprof_holds_detach(&holds);
	return count;
}

/* The list is too large for the stack of whichever thread starts a run. */
static bool has_room_for_one_more(void)
{
	struct khprof_segment *segments = malloc(KHPROF_MAX_SEGMENTS * sizeof(*segments));
	bool admitted = false;

	if (segments)
		khprof_segments_trim(segments, &admitted);
	free(segments);
	return admitted;
}

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

size_t khprof_segment_span(const struct khprof_segment *segment)
{
	return round_up(segment->size, (size_t)sysconf(_SC_PAGESIZE));
}

int khprof_segment_get(uint64_t first_serial, size_t size)
{
	const uint32_t scope = (uint16_t)khprof_own_scope();
	const uint32_t base = KEY_TAG << KEY_TAG_SHIFT | scope * KHPROF_KEY_SERIALS;
	uint32_t i;

	for (i = 0; i < KHPROF_KEY_SERIALS; i++) {
		const key_t key = (key_t)(base |
					  (uint32_t)((first_serial + i) % KHPROF_KEY_SERIALS));
		const int id = shmget(key, size, IPC_CREAT | IPC_EXCL | SHM_NORESERVE | MODE);

		if (id >= 0 || errno != EEXIST)
			return id;
	}
	return -1;
}

struct khprof_kept *khprof_segment_create(struct khprof_segment *segment, uint64_t id,
					  const struct khprof_options *options, size_t room,
					  void *arena, size_t arena_size)
{
	const size_t size = round_up(room + sizeof(struct khprof_kept), SIZE_UNIT) + SIZE_REMAINDER;
	struct khprof_kept *kept;

	*segment = (struct khprof_segment){ .size = size };
	/* Whoever starts a setuid program must not be able to push its owner's runs out. */
	if (options->flags & KHPROF_OPTION_UNKEPT || getauxval(AT_SECURE) || size > MAX_BYTES ||
	    !has_room_for_one_more())
		return NULL;
	segment->id = khprof_segment_get(id, segment->size);
	if (segment->id < 0)
		return NULL;
	kept = khprof_segment_attach(segment,
				     arena_size >= khprof_segment_span(segment) ? arena : NULL);
	if (!kept) {
		khprof_segment_remove(segment);
		return NULL;
	}
	kept->id = id;
	kept->scope = khprof_own_scope();
	kept->realtime_ns = khprof_clock_ns(CLOCK_REALTIME);
	kept->boottime_ns = khprof_clock_ns(CLOCK_BOOTTIME);
	return kept;
}

void khprof_kept_close(struct khprof_kept *kept, enum khprof_kept_stage stage, bool failed)
{
	khprof_store(&kept->failed, failed);
	khprof_store(&kept->end_realtime_ns, khprof_clock_ns(CLOCK_REALTIME));
	khprof_release(&kept->stage, (uint64_t)stage);
}
