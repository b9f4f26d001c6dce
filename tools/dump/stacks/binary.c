// SPDX-License-Identifier: MIT
#include "stacks/binary.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/errors.h"
#include "stacks/ranges.h"

/* The limit on all binaries' names in memory. The binary in use may exceed it alone. */
#define MAX_NAMES_BYTES (UINT64_C(256) << 20)

struct binary {
	size_t references;
	struct stat status;
	struct build_id id;
	struct origin origin;
	struct ranges code; /* ranges of file offsets, with their addresses as values */
	bool lost; /* the file has changed, or is gone since it was closed */
	/* The rest is valid while the file is open. */
	int fd;
	TAILQ_ENTRY(binary) link;
	bool sought_go;
	struct go_table *go;
	struct cfi *cfi;
	struct names *names;
};

/* The binary that was used longest ago comes first. */
static TAILQ_HEAD(, binary) open_binaries = TAILQ_HEAD_INITIALIZER(open_binaries);
static size_t open_count;
static uint64_t all_names_bytes;

static void drop_names(struct binary *binary)
{
	if (binary->names)
		all_names_bytes -= names_bytes(binary->names);
	names_free(binary->names);
	binary->names = NULL;
}

static void drop_cfi(struct binary *binary)
{
	cfi_free(binary->cfi);
	binary->cfi = NULL;
}

static void shut(struct binary *binary)
{
	if (binary->fd < 0)
		return;
	drop_names(binary);
	drop_cfi(binary);
	go_table_free(binary->go);
	binary->go = NULL;
	binary->sought_go = false;
	TAILQ_REMOVE(&open_binaries, binary, link);
	open_count--;
	close(binary->fd);
	binary->fd = -1;
}

static void hold_open(struct binary *binary, int fd)
{
	if (open_count == MAX_OPEN_BINARIES)
		shut(TAILQ_FIRST(&open_binaries));
	binary->fd = fd;
	TAILQ_INSERT_TAIL(&open_binaries, binary, link);
	open_count++;
}

static bool same_time(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec == b->tv_sec && a->tv_nsec == b->tv_nsec;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_build_id(int fd, const struct build_id *expected)
{
	Elf *elf = elf_file_begin(fd);
	const struct build_id id = elf ? elf_file_build_id(elf) : (struct build_id){ 0 };

	elf_end(elf);
	return build_id_equal(&id, expected);
}

static bool is_unchanged(const struct binary *binary, int fd)
{
	const struct stat *before = &binary->status;
	struct stat now;

	if (fstat(fd, &now) || now.st_size != before->st_size)
		return false;
	/* A file's times are too coarse to show a change that came just after the last. */
	if (binary->id.size)
		return has_build_id(fd, &binary->id);
	/* Removing a file also moves its time of change. */
	return same_inode(&now, before) && same_time(&now.st_mtim, &before->st_mtim) &&
	       (same_time(&now.st_ctim, &before->st_ctim) || !now.st_nlink);
}

static bool reopen_under(struct binary *binary, const char *root)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s%s", root, binary->origin.path);
	fd = open_regular_file(path);
	if (fd < 0)
		return false;
	if (is_unchanged(binary, fd))
		hold_open(binary, fd);
	else
		close(fd);
	return binary->fd >= 0;
}

bool binary_is_intact(struct binary *binary)
{
	if (binary->lost)
		return false;
	if (binary->fd >= 0)
		binary->lost = !is_unchanged(binary, binary->fd);
	else
		binary->lost = !reopen_under(binary, binary->origin.root) &&
			       !reopen_under(binary, "");
	return !binary->lost;
}

/* Lists every loaded segment as code, since a process can make any of them executable. */
static void find_code(struct binary *binary, Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_filesz)
			APPEND(binary->code, (struct range){ segment.p_offset,
							     segment.p_offset + segment.p_filesz,
							     segment.p_vaddr });
	}
	ranges_sort(&binary->code);
}

/* Matches by inode and not by build id, which anyone can copy into a file of their own. */
static struct binary *find_open(const struct stat *status)
{
	struct binary *binary;

	TAILQ_FOREACH(binary, &open_binaries, link)
	{
		if (same_inode(&binary->status, status) && binary_is_intact(binary))
			return binary;
	}
	return NULL;
}

static struct binary *binary_new(int fd, const struct stat *status, const char *root,
				 const char *path)
{
	Elf *elf = elf_file_begin(fd);
	struct binary *binary;

	if (!elf)
		return NULL;
	binary = allocated(calloc(1, sizeof(*binary)));
	binary->status = *status;
	binary->id = elf_file_build_id(elf);
	binary->origin = (struct origin){ allocated(strdup(root)), allocated(strdup(path)) };
	find_code(binary, elf);
	elf_end(elf);
	hold_open(binary, fd);
	return binary;
}

struct binary *binary_get(int fd, const char *root, const char *path)
{
	struct binary *binary = NULL;
	struct stat status;

	if (!fstat(fd, &status))
		binary = find_open(&status) ?: binary_new(fd, &status, root, path);
	if (!binary || binary->fd != fd)
		close(fd);
	if (binary)
		binary->references++;
	return binary;
}

void binary_put(struct binary *binary)
{
	if (!binary || --binary->references)
		return;
	shut(binary);
	free(binary->origin.root);
	free(binary->origin.path);
	free(binary->code.row);
	free(binary);
}

const struct build_id *binary_build_id(const struct binary *binary)
{
	return &binary->id;
}

bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	const struct range *segment = ranges_find(&binary->code, offset);

	if (segment)
		*address = offset - segment->start + segment->value;
	return segment;
}

static void mark_used(struct binary *binary)
{
	if (binary->fd < 0)
		return;
	TAILQ_REMOVE(&open_binaries, binary, link);
	TAILQ_INSERT_TAIL(&open_binaries, binary, link);
}

bool binary_read(struct binary *binary, uint64_t offset, void *bytes, size_t size)
{
	return (binary->fd >= 0 || binary_is_intact(binary)) &&
	       pread(binary->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Here and below, the second check catches a file that changed while it was read. */
static const struct go_table *binary_go(struct binary *binary)
{
	if (binary->sought_go || !binary_is_intact(binary))
		return binary->go;
	binary->sought_go = true;
	binary->go = go_table_read(binary->fd);
	if (binary->go && !binary_is_intact(binary)) {
		go_table_free(binary->go);
		binary->go = NULL;
	}
	return binary->go;
}

struct cfi *binary_cfi(struct binary *binary)
{
	if (!binary->cfi && binary_is_intact(binary)) {
		binary->cfi = cfi_read(binary->fd, &binary->origin, binary_go(binary));
		if (!binary_is_intact(binary))
			drop_cfi(binary);
	}
	mark_used(binary);
	return binary->cfi;
}

static void make_room_for_names(const struct binary *newcomer)
{
	struct binary *binary;

	TAILQ_FOREACH(binary, &open_binaries, link)
	{
		if (all_names_bytes > MAX_NAMES_BYTES && binary != newcomer)
			drop_names(binary);
	}
}

static struct names *binary_names(struct binary *binary)
{
	if (!binary->names && binary_is_intact(binary)) {
		binary->names = names_read(binary->fd, &binary->origin);
		all_names_bytes += names_bytes(binary->names);
		if (!binary_is_intact(binary))
			drop_names(binary);
		make_room_for_names(binary);
	}
	mark_used(binary);
	return binary->names;
}

size_t binary_locations(struct binary *binary, uint64_t address,
			struct source_location locations[MAX_INLINE_DEPTH])
{
	const struct go_table *go = binary_go(binary);
	const size_t count = go ? go_table_locations(go, address, locations) : 0;
	struct names *names = count ? NULL : binary_names(binary);

	return names ? names_find(names, address, locations) : count;
}

uint64_t binary_function_start(struct binary *binary, uint64_t offset)
{
	const struct names *names = binary_names(binary);
	uint64_t address, start;

	if (!names || !binary_address(binary, offset, &address) ||
	    !names_function_start(names, address, &start))
		return 0;
	return offset - (address - start);
}
