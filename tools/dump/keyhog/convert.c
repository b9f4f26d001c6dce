// SPDX-License-Identifier: MIT
/* Converts between KeyHog's two kinds of document, v1 and v2. */
#include <stdlib.h>
#include <string.h>

#include "json/json.h"
#include "keyhog/parts.h"

static const struct {
	const char *v1, *v2;
} moved[] = {
	{ "identity.run_id", "identity.run_id" },
	{ "identity.binary_version", "identity.build.binary_version" },
	{ "identity.detector_digest", "identity.detectors.corpus_digest" },
	{ "identity.config_digest", "identity.config.resolved_config_digest" },
	{ "identity.workload_class", "identity.workload.class" },
	{ "identity.backend_requested", "identity.route.requested_backend" },
	{ "identity.backend_selected", "identity.route.selected_backend" },
	{ "identity.daemon_state", "identity.daemon.state" },
	{ "identity.scanner_threads", "identity.scanner_threads_requested" },
	{ "identity.reader_threads", "identity.reader_threads_requested" },
	{ "identity.logical_cpus", "identity.host.logical_cpus" },
	{ "input_bytes", "identity.workload.raw_source_bytes" },
	{ "input_units", "identity.workload.source_units" },
	{ "workload.container_bytes", "identity.workload.container_bytes" },
	{ "workload.expanded_payload_bytes", "identity.workload.expanded_payload_bytes" },
	{ "workload.derived_decoder_bytes", "identity.workload.derived_decoder_bytes" },
	{ "workload.backend_dispatched_bytes", "identity.workload.backend_dispatched_bytes" },
};

static const char *const shared_keys[] = {
	"status",    "wall_time_ns",	 "stages",   "transitions", "states", "collectors",
	"resources", "resource_samples", "hardware", "system",	    NULL,
};

static bool is_known_key(const struct shape *shape, const char *name)
{
	for_each_member(group, key, shape) {
		if (!strcmp(*key, name))
			return true;
	}
	return !strcmp(name, "version");
}

/* Copies the keys that v1 and v2 have in common, and any keys that neither of them defines. */
static void share(struct node to, struct node from)
{
	struct json_object_iter entry;

	json_object_object_foreachC(from.json, entry) {
		if (name_index(shared_keys, entry.key) >= 0 ||
		    (!is_known_key(from.shape, entry.key) && !is_known_key(to.shape, entry.key)))
			document_add(to.json, entry.key, json_object_get(entry.val));
	}
}

static void move(struct node to, const char *path, struct node value)
{
	node_put(to, path, json_object_get(value.json));
}

char *joined(struct node list)
{
	char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	for_each_node(row, list)
		fprintf(out, "%s%s", row.index ? "," : "", json_object_get_string(row.json));
	if (fclose(out))
		out_of_memory();
	return text;
}

struct node convert_to_v1(struct node v2)
{
	const struct node v1 = node_new(&shape_v1, GAP_LEGACY);
	const struct node layers = node_at(v2, "identity.caches");
	char *adapters = joined(node_at(v2, "identity.source.adapters"));

	node_put_text(v1, "schema", KEYHOG_V1_SCHEMA);
	for (size_t i = 0; i < ARRAY_SIZE(moved); i++)
		move(v1, moved[i].v1, node_at(v2, moved[i].v2));
	node_put_text(v1, "identity.source_kind", adapters);
	free(adapters);
	for_each_node(layer, layers) {
		if (!strcmp(node_text(layer, "layer"), AGGREGATE_LAYER))
			move(v1, "identity.cache_state", node_at(layer, "state"));
	}
	share(v1, v2);
	return v1;
}

struct node v2_new(const char *reason)
{
	const struct node v2 = node_new(&shape_v2, reason), envelope = node_at(v2, "envelope");

	node_put_text(envelope, "schema", KEYHOG_V2_SCHEMA);
	node_put_number(envelope, "schema_version.major", KEYHOG_V2_MAJOR);
	node_put_number(envelope, "schema_version.minor", 8);
	node_put_number(envelope, "event_schema_version", 7);
	node_put_number(envelope, "metric_registry_version", 6);
	node_put_text(envelope, "producer.profile_crate_version", "khprof-" KHPROF_VERSION);
	node_put_number(envelope, "producer.exporter_version", 1);
	node_explain(envelope, "integrity", GAP_LEGACY, NULL);
	return v2;
}

struct node convert_to_v2(struct node v1)
{
	const struct node v2 = v2_new(GAP_LEGACY), identity = node_at(v2, "identity");
	const struct node layer = node_new(node_at(identity, "caches").shape, GAP_LEGACY);

	for (size_t i = 0; i < ARRAY_SIZE(moved); i++) {
		move(v2, moved[i].v2, node_at(v1, moved[i].v1));
		if (!strncmp(moved[i].v1, "workload.", strlen("workload.")))
			node_explain(v2, moved[i].v2, GAP_UNAVAILABLE, NULL);
	}
	json_push(node_at(identity, "source.adapters").json,
		  json_text(node_text(v1, "identity.source_kind")));
	move(layer, "state", node_at(v1, "identity.cache_state"));
	json_push(node_at(identity, "caches").json, layer.json);
	node_put_text(identity, "route.request_mode", LEGACY_REQUEST_MODE);
	move(identity, "outcome.status", node_at(v1, "status"));
	write_workload_buckets(node_at(identity, "workload"));
	document_add(node_at(v2, "events").json, "version", json_number(3));
	share(v2, v1);
	return v2;
}
