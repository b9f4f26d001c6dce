// SPDX-License-Identifier: MIT
/* Claims and reads named rows, and sets the run's identity. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "region/names.h"

bool khprof_name_read(const struct khprof_name *from, struct khprof_name *to)
{
	to->flags = khprof_acquire(&from->flags);
	if (!(to->flags & KHPROF_NAME_READY))
		return false;
	to->unit = khprof_load(&from->unit);
	khprof_text_read(to->text, from->text, KHPROF_NAME_MAX + 1);
	return to->text[0];
}

KHPROF_RECORDING bool khprof_name_take(struct khprof_name *name, uint64_t hash, const char *text,
				       uint32_t unit, uint32_t flags)
{
	uint64_t seen = khprof_acquire(&name->hash);
	size_t i;

	/* A hash of 0 marks a free row. */
	hash |= 1;
	if (!seen && khprof_swap_if(&name->hash, &seen, hash))
		seen = hash;
	if (seen != hash)
		return false;
	if (khprof_acquire(&name->flags) & KHPROF_NAME_READY) {
		for (i = 0; i < sizeof(name->text) && khprof_load(&name->text[i]) == text[i]; i++) {
			if (!text[i])
				return true;
		}
		return false;
	}
	/* The process that claimed the row may have died. Two writers write the same bytes. */
	khprof_text_write(name->text, text, sizeof(name->text));
	khprof_store(&name->unit, unit);
	khprof_release(&name->flags, flags | KHPROF_NAME_READY);
	return true;
}

int khprof_name_claim(const struct khprof_region *region, int table, uint32_t first,
		      const char *text, uint32_t unit, uint32_t flags)
{
	const uint64_t hash = khprof_hash(text, strlen(text));
	uint32_t row;

	for (row = first; row < khprof_rows(region, table); row++) {
		if (khprof_name_take(khprof_shared(region, table, row), hash, text, unit, flags))
			return (int)row;
	}
	return -ENOSPC;
}

int khprof_identity_set(const struct khprof_region *region, const char *key, const char *value)
{
	struct khprof_identity *identity;
	int row;

	if (!key || !*key || !value)
		return -EINVAL;
	if (strlen(key) > KHPROF_NAME_MAX || strlen(value) >= sizeof(identity->value))
		return -ENAMETOOLONG;
	row = khprof_name_claim(region, KHPROF_TABLE_IDENTITY, 0, key, 0, 0);
	if (row < 0) {
		khprof_count_drop(region, KHPROF_DROP_NAMES);
		return row;
	}
	identity = khprof_shared(region, KHPROF_TABLE_IDENTITY, (size_t)row);
	khprof_text_write(identity->value, value, sizeof(identity->value));
	return 0;
}

void khprof_identity_begin(const struct khprof_region *region)
{
	struct utsname system;
	char cpus[24];

	khprof_identity_set(region, "khprof_version", KHPROF_VERSION);
	if (!uname(&system)) {
		khprof_identity_set(region, "kernel", system.release);
		khprof_identity_set(region, "architecture", system.machine);
	}
	if (snprintf(cpus, sizeof(cpus), "%ld", sysconf(_SC_NPROCESSORS_ONLN)) > 0)
		khprof_identity_set(region, "logical_cpus", cpus);
}
