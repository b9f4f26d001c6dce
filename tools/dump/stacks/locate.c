// SPDX-License-Identifier: MIT
#include "locate.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

#define PROC_PATH_ROOM 80

static int64_t nanoseconds(const struct timespec *time)
{
	return (int64_t)((uint64_t)time->tv_sec * SECOND_NS + (uint64_t)time->tv_nsec);
}

/* An inode can be written over, or be freed and given to the next file. */
static bool changed_since(const struct stat *status, const struct mapping *mapping)
{
	struct timespec wall, steady;

	clock_gettime(mapping->clock, &steady);
	clock_gettime(CLOCK_REALTIME, &wall);
	return nanoseconds(status->st_nlink ? &status->st_ctim : &status->st_mtim) >
	       nanoseconds(&wall) - nanoseconds(&steady) + (int64_t)mapping->time_ns;
}

/* These tell stat() of one device and a mapping of another. */
static bool has_two_devices(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_mapped_inode(int fd, const struct mapping *mapping)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_ino == mapping->inode &&
	       (status.st_dev == mapping->device || has_two_devices(fd)) &&
	       !(mapping->time_ns && changed_since(&status, mapping));
}

static struct binary *try_path(const char *way, const char *root, const struct mapping *mapping)
{
	const struct build_id id = build_id_from(mapping->build_id, mapping->build_id_size);
	const int fd = open_regular_file(way);
	struct binary *binary;

	if (fd < 0)
		return NULL;
	if (!id.size && !is_mapped_inode(fd, mapping)) {
		close(fd);
		return NULL;
	}
	binary = binary_get(fd, root, mapping->path);
	if (!binary || !id.size || build_id_equal(&id, binary_build_id(binary)))
		return binary;
	binary_put(binary);
	return NULL;
}

/* Every 64-bit process has the same one, so a copy of ours will do. */
static struct binary *copy_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	const int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	ssize_t size;

	if (fd < 0)
		return NULL;
	size = (ssize_t)image->e_shoff + image->e_shnum * image->e_shentsize;
	if (write(fd, image, (size_t)size) == size)
		return binary_get(fd, "", VDSO_PATH);
	close(fd);
	return NULL;
}

struct binary *locate_binary(pid_t pid, const struct mapping *mapping)
{
	char root[PROC_PATH_ROOM], way[PROC_PATH_ROOM + PATH_MAX];
	struct binary *binary;

	if (!strcmp(mapping->path, VDSO_PATH))
		return mapping->start > UINT32_MAX ? copy_vdso() : NULL;

	/* The plain path needs no access to the process, which may be gone or non-dumpable. */
	binary = try_path(mapping->path, "", mapping);
	if (binary)
		return binary;
	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	snprintf(way, sizeof(way), "%s%s", root, mapping->path);
	binary = try_path(way, root, mapping);
	if (binary)
		return binary;

	/* These lead even to a file that was removed. The first needs privilege. */
	snprintf(way, sizeof(way), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->start + mapping->size);
	binary = try_path(way, root, mapping);
	snprintf(way, sizeof(way), "/proc/%d/exe", pid);
	return binary ?: try_path(way, root, mapping);
}
