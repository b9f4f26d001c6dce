// SPDX-License-Identifier: MIT
/*
 * Records events, annotations and batch routes: an exact count of each, and a ring of the newest.
 */
#include "record/cells.h"
#include "region/ring.h"

KHPROF_INLINE struct khprof_event_cells *cells_of(const struct khprof_thread_state *self,
						  bool annotation, uint32_t row)
{
	return khprof_shared(&self->run->region, khprof_event_table(annotation), row);
}

static KHPROF_RECORDING void emit(bool annotation, uint32_t id, uint64_t value)
{
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row =
		khprof_named_row(self, annotation ? KHPROF_KIND_ANNOTATION : KHPROF_KIND_EVENT, id);
	struct khprof_event_entry entry;

	if (!row)
		return;
	entry = (struct khprof_event_entry){ khprof_source_of(self, row, annotation),
					     khprof_thread_now(self), value,
					     khprof_job_id(self, khprof_current_job(self)) };
	khprof_fetch_add(&cells_of(self, annotation, row)->count, 1);
	khprof_ring_push(&self->run->region, KHPROF_RING_EVENTS, &entry, sizeof(entry));
}

KHPROF_RECORDING void khprof_call_emit(khprof_event_t event, uint64_t value)
{
	KHPROF_FORWARD(call_emit, event, value);
	emit(false, event.id, value);
}

KHPROF_RECORDING void khprof_call_annotate(khprof_annotation_t annotation, uint64_t value)
{
	KHPROF_FORWARD(call_annotate, annotation, value);
	emit(true, annotation.id, value);
}

KHPROF_INLINE bool is_sampled(uint64_t call, uint64_t first, uint64_t every, uint64_t limit)
{
	if (call < first)
		return call < limit;
	return every && !((call - first) % every) && first + (call - first) / every < limit;
}

KHPROF_RECORDING int khprof_call_emit_sampled(khprof_event_t event, uint64_t value, uint64_t first,
					      uint64_t every, uint64_t limit)
{
	KHPROF_FORWARD(call_emit_sampled, event, value, first, every, limit);
	const struct khprof_thread_state *self = khprof_thread();
	const uint32_t row = khprof_named_row(self, KHPROF_KIND_EVENT, event.id);
	struct khprof_event_cells *cells;

	if (!row)
		return 0;
	cells = cells_of(self, false, row);
	if (!is_sampled(khprof_fetch_add(&cells->sampled_calls, 1), first, every, limit)) {
		khprof_fetch_add(&cells->sampled_out, 1);
		return 0;
	}
	emit(false, event.id, value);
	return 1;
}

KHPROF_INLINE bool fits(const char *text)
{
	size_t length = 0;

	while (text && length <= KHPROF_NAME_MAX && text[length])
		length++;
	return text && length <= KHPROF_NAME_MAX;
}

/* Returns the backend's row plus 1, or 0. */
KHPROF_INLINE uint16_t claim_backend(const struct khprof_region *region, const char *name)
{
	const int row = fits(name) && *name ?
				khprof_name_claim(region, KHPROF_TABLE_BACKENDS, 0, name, 0, 0) :
				-1;

	return row < 0 ? 0 : (uint16_t)(row + 1);
}

KHPROF_RECORDING void khprof_call_route_batch(const char *workload, const char *requested,
					      const char *selected, const char *completed,
					      const char *recovered_from)
{
	KHPROF_FORWARD(call_route_batch, workload, requested, selected, completed, recovered_from);
	const char *const names[KHPROF_ROUTE_BACKENDS] = { requested, selected, completed,
							   recovered_from };
	const struct khprof_thread_state *self = khprof_thread();
	struct khprof_route_entry entry = { { 0 }, "" };
	struct khprof_backend_cells *backend;
	const struct khprof_region *region;
	bool usable = fits(workload);
	uint64_t sequence;
	int i;

	if (!self)
		return;
	region = &self->run->region;
	for (i = 0; usable && i < KHPROF_ROUTE_BACKENDS - !recovered_from; i++) {
		entry.backend[i] = claim_backend(region, names[i]);
		usable = entry.backend[i];
	}
	if (!usable) {
		khprof_count_drop(region, KHPROF_DROP_ROUTES);
		return;
	}
	khprof_text_write(entry.workload, workload, sizeof(entry.workload));
	backend = khprof_shared(region, KHPROF_TABLE_BACKENDS,
				entry.backend[KHPROF_ROUTE_COMPLETED] - 1U);
	khprof_fetch_add(&backend->batches, 1);
	sequence = khprof_ring_push(region, KHPROF_RING_ROUTES, &entry, sizeof(entry));
	emit(false, KHPROF_EVENT_BACKEND_BATCH_COMPLETED.id, sequence);
	if (recovered_from) {
		khprof_fetch_add(&backend->recovered, 1);
		emit(false, KHPROF_EVENT_BACKEND_RECOVERED.id, sequence);
	}
}
