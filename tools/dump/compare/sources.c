// SPDX-License-Identifier: MIT
#include "sources.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cli.h"

const char *source_name(const char *path, struct record *memory)
{
	char *copy = allocated(strdup(path));
	size_t length = strlen(copy);
	const char *name;

	while (length > 1 && copy[length - 1] == '/')
		copy[--length] = '\0';
	name = record_text(memory, strcmp(copy, "-") ? basename(copy) : "standard input");
	free(copy);
	return name;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool add_file(struct sources *sources, const char *directory, const char *name,
		     struct record *memory)
{
	const size_t size = strlen(directory) + strlen(name) + 2;
	char *path = record_alloc(memory, size, 1);
	struct stat status;

	snprintf(path, size, "%s%s%s", directory,
		 directory[strlen(directory) - 1] == '/' ? "" : "/", name);
	/* If it cannot be looked at, reading it will say why. */
	if (stat(path, &status) || S_ISREG(status.st_mode)) {
		sources->paths.row[sources->paths.count++] = path;
	} else if (!S_ISDIR(status.st_mode)) {
		complain("cannot read %s: it is not a regular file", path);
		return false;
	}
	return true;
}

static bool list_directory(struct sources *sources, const char *path, struct record *memory)
{
	struct dirent **entries;
	const int count = scandir(path, &entries, is_visible, versionsort);
	bool ok = true;

	if (count < 0) {
		complain("cannot read %s: %s", path, strerror(errno));
		return false;
	}
	sources->paths.row = record_alloc(memory, count, sizeof(*sources->paths.row));
	for (int i = 0; i < count; i++) {
		ok = ok && add_file(sources, path, entries[i]->d_name, memory);
		free(entries[i]);
	}
	free(entries);
	if (ok && !sources->paths.count)
		complain("%s holds no records: make some with 'record --repeat N -o DIRECTORY'",
			 path);
	return ok && sources->paths.count;
}

bool sources_list(struct sources *sources, const char *path, struct record *memory)
{
	struct stat status;

	*sources = (struct sources){ .name = source_name(path, memory) };
	if (strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode))
		return list_directory(sources, path, memory);
	sources->paths.row = record_alloc(memory, 1, sizeof(*sources->paths.row));
	sources->paths.row[sources->paths.count++] = path;
	return true;
}

/* 0 for a date that does not exist. */
static int64_t parse_time_us(const char *text)
{
	struct tm time = { 0 };
	char *rest = strptime(text, "%F", &time);
	int64_t fraction_us = 0, offset;

	if (!rest || !*rest || !(rest = strptime(rest + 1, "%T", &time)))
		return 0;
	if (*rest == '.')
		fraction_us = llround(strtod(rest, &rest) * 1e6);
	offset = strptime(rest, "%z", &time) ? time.tm_gmtoff : 0;
	return (timegm(&time) - offset) * 1000000 + fraction_us;
}

struct start start_of(const struct record *record, size_t number)
{
	return (struct start){ number, parse_time_us(record->started_at), (double)record->wall_ns };
}

static int by_age(const void *left, const void *right)
{
	const struct start *a = left, *b = right;

	if (a->time_us != b->time_us)
		return a->time_us < b->time_us ? -1 : 1;
	return (a->record > b->record) - (a->record < b->record);
}

/* Whether each side's nth run began before either side's next. */
static bool took_turns(const struct design *design, const struct start *a, const struct start *b)
{
	const size_t count = design->count[SIDE_A];

	if (count < 2 || count != design->count[SIDE_B])
		return false;
	for (size_t i = 1; i < count; i++) {
		if (a[i - 1].time_us >= b[i].time_us || b[i - 1].time_us >= a[i].time_us)
			return false;
	}
	return true;
}

size_t sources_order(struct design *design, struct start *starts, struct record *memory)
{
	const size_t size = design_size(design), first_b = design->count[SIDE_A];
	size_t *place = record_alloc(memory, size, sizeof(*place)), copies = 0;

	qsort(starts, first_b, sizeof(*starts), by_age);
	qsort(starts + first_b, size - first_b, sizeof(*starts), by_age);
	for (size_t a = 0, b = first_b, next = 0; next < size; next++) {
		if (b == size || (a < first_b && by_age(&starts[a], &starts[b]) < 0))
			place[a++] = next;
		else
			place[b++] = next;
	}
	for (size_t i = 1; i < size; i++)
		copies += i != first_b && starts[i].time_us == starts[i - 1].time_us &&
			  starts[i].wall_ns == starts[i - 1].wall_ns;
	design->place = place;
	design->paired = took_turns(design, starts, starts + first_b);
	return copies;
}
