// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <string.h>

#include "base/compiler.h"

/* 64-bit FNV-1a. */
KHPROF_RECORDING uint64_t khprof_hash(const void *data, size_t size)
{
	const unsigned char *byte = data;
	uint64_t hash = 0xcbf29ce484222325;

	while (size--)
		hash = (hash ^ *byte++) * 0x100000001b3;
	return hash;
}

void khprof_text_read(char *to, const char *from, size_t size)
{
	size_t i;

	for (i = 0; i + 1 < size && (to[i] = khprof_load(&from[i])); i++)
		;
	to[i] = '\0';
}

KHPROF_RECORDING void khprof_text_write(char *to, const char *from, size_t size)
{
	size_t i;

	for (i = 0; i + 1 < size && from[i]; i++)
		khprof_store(&to[i], from[i]);
	khprof_store(&to[i], '\0');
}

const char *khprof_next_item(const char **list, size_t *length)
{
	const char *item = *list ? *list + strspn(*list, ", ") : "";

	if (!*item)
		return NULL;
	*length = strcspn(item, ",");
	*list = item + *length;
	while (item[*length - 1] == ' ')
		--*length;
	return item;
}
