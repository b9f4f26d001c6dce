// SPDX-License-Identifier: MIT
#include "stacks/locate.h"

#include <dirent.h>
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

#include "base/errors.h"
#include "stacks/procfs.h"

#define MAX_VDSO_BYTES (64 << 10)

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

/* These file systems report one device to stat() and another in a mapping. */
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

static struct binary *vdso_from(const void *image, size_t size)
{
	const int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0)
		return NULL;
	if (write(fd, image, size) == (ssize_t)size)
		return binary_get(fd, "", VDSO_PATH);
	close(fd);
	return NULL;
}

/* Every 64-bit process has the same vDSO, so a copy of the tool's own will do. */
static struct binary *copy_vdso(pid_t pid, const struct mapping *mapping)
{
	const Elf64_Ehdr *ours = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	unsigned char image[MAX_VDSO_BYTES];

	if (mapping->start > UINT32_MAX)
		return ours ? vdso_from(ours,
					ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize) :
			      NULL;
	if (mapping->size > sizeof(image) ||
	    !procfs_read_memory(pid, mapping->start, image, mapping->size))
		return NULL;
	return vdso_from(image, mapping->size);
}

/* Tries those links in a directory of procfs that have the mapping's path. */
static struct binary *try_links(pid_t tid, const char *name, const char *root,
				const struct mapping *mapping)
{
	char way[PROC_PATH_ROOM + NAME_MAX], target[PATH_MAX];
	const size_t length = strlen(mapping->path);
	struct binary *binary = NULL;
	DIR *links;

	snprintf(way, sizeof(way), "/proc/%d/%s", tid, name);
	links = opendir(way);
	if (!links)
		return NULL;
	for (const struct dirent *entry; !binary && (entry = readdir(links));) {
		if (readlinkat(dirfd(links), entry->d_name, target, sizeof(target)) <
			    (ssize_t)length ||
		    memcmp(target, mapping->path, length) != 0)
			continue;
		snprintf(way, sizeof(way), "/proc/%d/%s/%s", tid, name, entry->d_name);
		binary = try_path(way, root, mapping);
	}
	closedir(links);
	return binary;
}

struct binary *locate_binary(pid_t pid, const struct mapping *mapping)
{
	char root[PROC_PATH_ROOM], way[PROC_PATH_ROOM + PATH_MAX];
	struct binary *binary;
	pid_t tid;

	if (!strcmp(mapping->path, VDSO_PATH))
		return copy_vdso(pid, mapping);

	/* The plain path needs no access to the process, which may be gone or non-dumpable. */
	binary = try_path(mapping->path, "", mapping);
	if (binary)
		return binary;
	tid = procfs_live_thread(pid);
	snprintf(root, sizeof(root), "/proc/%d/root", tid);
	snprintf(way, sizeof(way), "%s%s", root, mapping->path);
	binary = try_path(way, root, mapping);
	if (binary)
		return binary;

	/* These lead even to a memfd, or a file that was removed. map_files needs privilege. */
	snprintf(way, sizeof(way), "/proc/%d/exe", tid);
	binary = try_path(way, root, mapping);
	if (!binary)
		binary = try_links(tid, "map_files", root, mapping);
	return binary ?: try_links(tid, "fd", root, mapping);
}
