// SPDX-License-Identifier: MIT
#include "keyhog.h"

#include <string.h>

static bool has_schema(json_object *object, const char *start)
{
	const char *schema = json_object_get_string(json_object_object_get(object, "schema"));

	return schema && !strncmp(schema, start, strlen(start));
}

bool keyhog_recognises(json_object *document)
{
	return has_schema(document, "keyhog-profile-v") ||
	       has_schema(json_object_object_get(document, "envelope"), "keyhog-profile");
}

struct record *record_from_keyhog(json_object *document, struct cause *cause)
{
	cause_set(cause, "this khprof-dump cannot read KeyHog's records");
	return NULL;
}
