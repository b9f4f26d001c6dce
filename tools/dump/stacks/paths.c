// SPDX-License-Identifier: MIT
#include "stacks/paths.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define UP "../"

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

void source_path_whole(const char *directory, const char *file, char path[PATH_MAX])
{
	/* A directory that is itself relative has been put in front already, or says nothing. */
	const bool relative = file[0] != '/' && directory && directory[0] == '/';

	snprintf(path, PATH_MAX, "%s%s%s", relative ? directory : "", relative ? "/" : "", file);
}

/* Takes out ".", doubled slashes, and each ".." that follows a name. */
static void simplify(char *path)
{
	char *const first = path + (*path == '/');
	char *floor = first, *to = first;

	for (const char *from = first; *from;) {
		const size_t name = strcspn(from, "/"), length = name + !!from[name];
		const bool up = begins_with(from, UP);

		if (up && to > floor) {
			for (to--; to > floor && to[-1] != '/';)
				to--;
		} else if (name && !begins_with(from, "./") && !(up && first > path)) {
			to = (char *)memmove(to, from, length) + length;
			floor = up ? to : floor;
		}
		from += length;
	}
	*to = '\0';
}

/* The length of the part that ends with a user's home directory and its slash, or 0. */
static size_t home_length(const char *path)
{
	const char *homes = begins_with(path, "home/") ? path : strstr(path, "/home/");
	const char *end = homes ? strchr(strchr(homes + 1, '/') + 1, '/') : NULL;

	if (begins_with(path, "/root/"))
		return strlen("/root/");
	return end ? (size_t)(end + 1 - path) : 0;
}

/* The length of the directories that @a and @b both begin with. */
static size_t shared_length(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = 0; a[i] && a[i] == b[i]; i++) {
		if (a[i] == '/')
			length = i + 1;
	}
	return length;
}

/*
 * Whether @rest may be shown: beside a build directory, other names could be a project's or user's.
 */
static bool is_plain(const char *rest)
{
	return !strchr(rest, '/') || begins_with(rest, "src/") || begins_with(rest, "include/") ||
	       begins_with(rest, "lib/");
}

/* Returns the part of @whole that may be shown after *@ups steps upwards, or NULL. */
static const char *way_from(const char *directory, const char *whole, size_t *ups)
{
	const size_t home = home_length(whole);
	char base[PATH_MAX];
	size_t shared = 0;

	if (*whole != '/') {
		for (; begins_with(whole + shared, UP); shared += strlen(UP))
			++*ups;
		return !home && (!*ups || is_plain(whole + shared)) ? whole + shared : NULL;
	}
	/* These are the same on every machine, and tell a language's library from the program. */
	if (begins_with(whole, "/usr/include/") || begins_with(whole, "/rustc/"))
		return whole + 1;
	snprintf(base, sizeof(base), "%s/", directory ?: "");
	simplify(base);
	shared = shared_length(base, whole);
	for (const char *at = base + shared; *at; at++)
		*ups += *at == '/';
	if (shared <= 1 || shared < home || (*ups && (shared == home || !is_plain(whole + shared))))
		return NULL;
	return whole + shared;
}

void source_path_shareable(const char *directory, const char *file, char path[PATH_MAX])
{
	char whole[PATH_MAX];
	size_t ups = 0, length = 0;
	const char *rest;

	source_path_whole(directory, file, whole);
	simplify(whole);
	rest = way_from(directory, whole, &ups);
	for (; rest && ups && length + strlen(UP) < PATH_MAX; ups--)
		length += (size_t)snprintf(path + length, PATH_MAX - length, UP);
	snprintf(path + length, PATH_MAX - length, "%s", rest ?: basename(whole));
}

/* A slash within a word is a package's, as in "net/http.Get", or else an operator. */
static char *path_start(char *name, char *slash)
{
	unsigned char before;

	while (slash > name && strchr("._", slash[-1]))
		slash--;
	before = slash > name ? (unsigned char)slash[-1] : ' ';
	return isascii(before) && !isalnum(before) && !strchr(")>]$", before) ? slash : NULL;
}

/* A path can hold spaces. Only clang's "(lambda at PATH:1:2)" has more of the name after it. */
static char *last_slash(char *path)
{
	char *slash = NULL;

	for (; *path; path++) {
		if (*path == '/')
			slash = path;
		else if (*path == ':' && isdigit((unsigned char)path[1]) &&
			 path[strspn(path, ":0123456789")] == ')')
			break;
	}
	return slash;
}

void drop_directories(char *name)
{
	for (char *at = name; (at = strchr(at, '/'));) {
		char *start = path_start(name, at);
		const char *base;

		if (!start) {
			at++;
			continue;
		}
		base = last_slash(at) + 1;
		at = memmove(start, base, strlen(base) + 1);
	}
}
