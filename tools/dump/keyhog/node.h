/* SPDX-License-Identifier: MIT */
/*
 * A node is a part of a KeyHog document together with its shape, which shape.h defines along with
 * evidence and gaps. A path is keys joined by dots. It must exist in the shape, and passes through
 * evidence as if that were the bare value. Only documents that shape_check() accepts may be read.
 */
#ifndef DUMP_KEYHOG_NODE_H
#define DUMP_KEYHOG_NODE_H

#include "keyhog/shape.h"
#include "model/record.h"

/* KeyHog's reasons for a gap. */
#define GAP_LEGACY "legacy-v1-not-recorded"
#define GAP_DISABLED "collector-disabled"
#define GAP_UNSUPPORTED "unsupported"
#define GAP_UNAVAILABLE "unavailable"

struct node {
	const struct shape *shape; /* for an array, that of its rows */
	json_object *json; /* NULL if absent, null or a gap */
	size_t index; /* its index, if the node is a row of an array */
};

#define for_each_node(item, list)                               \
	for (struct node item = node_row(list, 0); (item).json; \
	     (item) = node_row(list, (item).index + 1))

struct node node_at(struct node node, const char *path);
size_t node_count(struct node list);
/* Past the last row, a node without a value. */
struct node node_row(struct node list, size_t index);
/* KHPROF_UNKNOWN without a value, or for a negative one. */
uint64_t node_number(struct node node, const char *path);
/* NULL without a value. */
const char *node_text(struct node node, const char *path);

/* Numbers are 0, texts and arrays empty, nullable keys null, and evidence is a gap for @reason. */
struct node node_new(const struct shape *shape, const char *reason);
/* The object at @path, which is made if it was null or a gap. */
struct node node_open(struct node node, const char *path);
/* A new last row of the array of objects at @path. */
struct node node_append(struct node node, const char *path);
/*
 * Takes over the reference to @value. NULL, or a value that KeyHog would refuse there, changes
 * nothing.
 */
void node_put(struct node node, const char *path, json_object *value);
/* Even UINT64_MAX is written as a number. */
void node_put_number(struct node node, const char *path, uint64_t number);
/* KHPROF_UNKNOWN changes nothing. */
void node_put_figure(struct node node, const char *path, uint64_t figure);
/* Where a number belongs, @text must spell one. NULL changes nothing. */
void node_put_text(struct node node, const char *path, const char *text);
/* If there is evidence at @path, names its @source, and its @reason if it is a gap. Either may be NULL. */
void node_explain(struct node node, const char *path, const char *reason, const char *source);

/* Like json-c's own, but they end the program if memory runs out. */
json_object *json_text(const char *text);
json_object *json_number(uint64_t number);
json_object *json_copy(json_object *value);
void json_push(json_object *array, json_object *value);

#endif /* DUMP_KEYHOG_NODE_H */
