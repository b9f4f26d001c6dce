// SPDX-License-Identifier: MIT
/*
 * Reads and writes the run's identity. The model's key for a value is its dotted path in a v2
 * document, or an alias of that path.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keyhog/parts.h"

#define KEY_SIZE 128
#define ADAPTERS "source.adapters"
#define ONE_ADAPTER "source_kind"

static const struct {
	const char *alias, *path;
} aliases[] = {
	{ "binary_version", "build.binary_version" },
	{ "detector_digest", "detectors.corpus_digest" },
	{ "config_digest", "config.resolved_config_digest" },
	{ "workload_class", "workload.class" },
	{ "backend_requested", "route.requested_backend" },
	{ "backend_selected", "route.selected_backend" },
	{ "cache_state", "caches." AGGREGATE_LAYER ".state" },
	{ "daemon_state", "daemon.state" },
	{ "scanner_threads", "scanner_threads_requested" },
	{ "reader_threads", "reader_threads_requested" },
	{ "logical_cpus", "host.logical_cpus" },
	{ "kernel", "host.kernel_version" },
	{ "architecture", "host.architecture" },
};

/* The model keeps these, like run_figures, somewhere other than in its identity. */
static const char *const measured[] = {
	"workload.size_bucket", "workload.fanout_bucket", "route.dropped_batches",
	"outcome.status",	"outcome.exit_code",	  NULL,
};

static const char *alias_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		if (!strcmp(aliases[i].path, path))
			return aliases[i].alias;
	}
	return path;
}

static bool is_measured(const char *path)
{
	const size_t skip = strlen("identity.");

	for (const struct run_figure *figure = run_figures; figure->path; figure++) {
		if (!strncmp(figure->path, "identity.", skip) && !strcmp(figure->path + skip, path))
			return true;
	}
	return name_index(measured, path) >= 0;
}

typedef void visit_t(void *context, struct node owner, const char *key, const char *path);

/* Visits each single value below @node that the application may set. */
static void walk(struct node node, const char *prefix, visit_t *visit, void *context)
{
	char path[KEY_SIZE];

	for_each_member(group, key, node.shape) {
		const bool object = group->shape->type == json_type_object;

		snprintf(path, sizeof(path), "%s%s%s", prefix, *key, object ? "." : "");
		if ((group->form & ARRAY) || is_measured(path) || !strcmp(*key, "layer"))
			continue;
		if (object)
			walk(node_at(node, *key), path, visit, context);
		else
			visit(context, node, *key, path);
	}
}

static void walk_layer(struct node layer, visit_t *visit, void *context)
{
	char prefix[KEY_SIZE / 2];

	snprintf(prefix, sizeof(prefix), "caches.%s.", node_text(layer, "layer"));
	walk(layer, prefix, visit, context);
}

static void identify(struct record *record, const char *key, const char *value)
{
	if (value && *value && !record_identity(record, key))
		*append_row(record->identity) = (struct khprof_identity_row){
			record_text(record, key), record_text(record, value)
		};
}

static void count_value(void *count, struct node owner, const char *key, const char *path)
{
	++*(size_t *)count;
}

static void read_value(void *record, struct node owner, const char *key, const char *path)
{
	const char *value = node_text(owner, key);

	/*
	 * LEGACY_REQUEST_MODE only marks a document as converted from v1, and says nothing about
	 * the run.
	 */
	if (value && (strcmp(key, "request_mode") != 0 || strcmp(value, LEGACY_REQUEST_MODE) != 0))
		identify(record, alias_of(path), value);
}

static void walk_all(struct node identity, visit_t *visit, void *context)
{
	const struct node layers = node_at(identity, "caches");

	walk(identity, "", visit, context);
	for_each_node(layer, layers) {
		if (name_index(node_at(layer, "layer").shape->names, node_text(layer, "layer")) >=
		    0)
			walk_layer(layer, visit, context);
	}
}

void read_identity(struct record *record, struct node document)
{
	const struct node identity = node_at(document, "identity");
	const struct node adapters = node_at(identity, ADAPTERS);
	char *list = joined(adapters);
	size_t room = 1;

	walk_all(identity, count_value, &room);
	record_blank_rows(record, &record->identity, room);
	walk_all(identity, read_value, record);
	identify(record, node_count(adapters) == 1 ? ONE_ADAPTER : ADAPTERS, list);
	free(list);
	record->exit.code = node_number(identity, "outcome.exit_code");
}

struct source {
	const struct record *record;
	bool found;
};

static void write_value(void *context, struct node owner, const char *key, const char *path)
{
	struct source *source = context;
	const char *by_alias = record_identity(source->record, alias_of(path));
	const char *by_path = record_identity(source->record, path);

	node_put_text(owner, key, by_alias);
	node_put_text(owner, key, by_path);
	source->found |= by_alias || by_path;
}

static void write_layers(const struct record *record, struct node layers)
{
	const struct node any = { layers.shape };

	for (const char *const *name = node_at(any, "layer").shape->names; *name; name++) {
		const struct node layer = node_new(layers.shape, GAP_UNAVAILABLE);
		struct source source = { record };

		node_put_text(layer, "layer", *name);
		walk_layer(layer, write_value, &source);
		if (source.found)
			json_push(layers.json, layer.json);
		else
			json_object_put(layer.json);
	}
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(json_object_get_string(*(json_object *const *)a),
		      json_object_get_string(*(json_object *const *)b));
}

static void write_adapters(const struct record *record, json_object *adapters)
{
	const char *list = record_identity(record, ADAPTERS);
	const char *one = record_identity(record, ONE_ADAPTER);
	char *copy = allocated(strdup(list ? list : "")), *rest;

	if (one && !list)
		json_push(adapters, json_text(one));
	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
		json_push(adapters, json_text(name));
	free(copy);

	json_object_array_sort(adapters, compare_texts);
	for (size_t i = json_object_array_length(adapters); i > 1; i--) {
		if (json_object_equal(json_object_array_get_idx(adapters, i - 1),
				      json_object_array_get_idx(adapters, i - 2)))
			json_object_array_del_idx(adapters, i - 1, 1);
	}
}

static const char *shared_or_mixed(const char *so_far, const char *next)
{
	return !so_far || !strcmp(so_far, next) ? next : "mixed";
}

static void write_routes(const struct record *record, struct node to)
{
	const char *requested = NULL, *selected = NULL, *completed = NULL;

	for_each_row(route, record->timeline.routes.kept) {
		bindings_write(node_append(to, "batches"), route_bindings, route);
		requested = shared_or_mixed(requested, route->requested);
		selected = shared_or_mixed(selected, route->selected);
		completed = shared_or_mixed(completed, route->completed);
	}
	/* The totals by backend also cover the batches that the timeline dropped. */
	for_each_row(backend, record->backends)
		completed = shared_or_mixed(completed, backend->name);
	node_put_figure(to, "dropped_batches", record->timeline.routes.dropped);
	node_put_text(to, "requested_backend", requested);
	node_put_text(to, "selected_backend", selected);
	node_put_text(to, "completed_backend", completed);
}

struct grade {
	uint64_t most;
	const char *name;
};

static const char *grade_of(const struct grade *grades, uint64_t value)
{
	while (value > grades->most)
		grades++;
	return grades->name;
}

void write_workload_buckets(struct node workload)
{
	static const struct grade sizes[] = {
		{ 0, "empty" },	       { 1 << 12, "tiny" },  { 1 << 20, "small" },
		{ 1 << 26, "medium" }, { 1 << 30, "large" }, { UINT64_MAX, "huge" },
	};
	static const struct grade fanouts[] = {
		{ 0, "empty" },	    { 1, "single" },	    { 16, "low" },
		{ 1024, "medium" }, { UINT64_MAX, "high" },
	};

	node_put_text(workload, "size_bucket",
		      grade_of(sizes, node_number(workload, "raw_source_bytes")));
	node_put_text(workload, "fanout_bucket",
		      grade_of(fanouts, node_number(workload, "source_units")));
}

/* What khprof knows goes in first, so that what the application said replaces it. */
void write_identity(const struct writer *writer)
{
	const struct record *record = writer->record;
	const struct node identity = node_at(writer->document, "identity");

	node_put_text(identity, "run_id", record->id);
	if (!writer->foreign)
		node_put_text(identity, "host.operating_system", "linux");
	node_put_figure(identity, "host.physical_cores",
			find_reading(record, COLLECTOR_TOPOLOGY, "physical_cores"));
	node_put_text(identity, "build.binary_version", record_identity(record, "version"));
	write_routes(record, node_at(identity, "route"));
	node_put_text(identity, "outcome.status", node_text(writer->document, "status"));
	node_put_figure(identity, "outcome.exit_code", record->exit.code);

	walk(identity, "", write_value, &(struct source){ record });
	write_layers(record, node_at(identity, "caches"));
	write_adapters(record, node_at(identity, ADAPTERS).json);
	if (!*node_text(identity, "route.request_mode"))
		node_put_text(identity, "route.request_mode",
			      strcmp(node_text(identity, "route.requested_backend"), "auto") != 0 ?
				      "explicit" :
				      "autoroute");
}
