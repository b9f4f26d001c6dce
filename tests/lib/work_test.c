// SPDX-License-Identifier: GPL-2.0
/* Caches, retries, indexed counters, bytes, verbosity, and the names of the smaller kinds. */
#include "harness.h"
#include "recording.h"

TEST(run_that_uses_none_of_them_has_no_rows)
{
	const struct khprof_snapshot *s = run_finish(run_start());

	EXPECT_EQ(0, s->queues.count + s->caches.count + s->retries.count + s->indexed.count);
	EXPECT_EQ(0, s->event_totals.count + s->events.count + s->routes.count + s->backends.count);
	EXPECT_EQ(0, s->summary.row->events_emitted + s->summary.row->routes_emitted);
}

TEST(caches_and_retries_are_counted_by_name)
{
	const khprof_cache_t own = khprof_cache_define("own");
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (int i = 0; i < 3; i++) {
		khprof_cache_hit(own);
		khprof_retry(KHPROF_RETRY_PACK_REWRITTEN);
	}
	khprof_cache_miss(own);
	khprof_cache_miss(KHPROF_CACHE_AUTOROUTE_DECISION);
	khprof_retry(KHPROF_RETRY_INTERRUPTED);
	s = run_finish(run);

	EXPECT_EQ(2, s->caches.count);
	EXPECT_EQ(3, ROW_OF(s, caches, "own")->hits);
	EXPECT_EQ(1, ROW_OF(s, caches, "own")->misses);
	EXPECT_EQ(0, ROW_OF(s, caches, "autoroute-decision")->hits);
	EXPECT_EQ(1, ROW_OF(s, caches, "autoroute-decision")->misses);
	EXPECT_EQ(2, s->retries.count);
	EXPECT_EQ(3, ROW_OF(s, retries, "pack-rewritten")->attempts);
	EXPECT_EQ(1, ROW_OF(s, retries, "interrupted")->attempts);
}

TEST(retry_of_no_known_cause_is_a_counted_drop)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	khprof_retry(KHPROF_RETRY_PACK_REWRITTEN + 1);
	khprof_retry(-1);
	s = run_finish(run);
	EXPECT_EQ(0, s->retries.count);
	EXPECT_EQ(2, dropped_in(s));
}

TEST(index_out_of_range_is_counted_and_never_folded_in)
{
	const khprof_indexed_t shards = khprof_indexed_define("shards", KHPROF_UNIT_BYTES);
	struct khprof_run *run = run_start();
	const struct khprof_indexed_row *row;

	for (uint32_t slot = 0; slot < 2 * KHPROF_INDEXED_SLOTS; slot++)
		khprof_add_indexed(shards, slot, 100 + slot);
	khprof_add_indexed(shards, UINT32_MAX, 1);
	row = ROW_OF(run_finish(run), indexed, "shards");

	EXPECT_EQ(KHPROF_UNIT_BYTES, row->unit);
	EXPECT_EQ(KHPROF_INDEXED_SLOTS + 1, row->out_of_range);
	for (uint32_t slot = 0; slot < KHPROF_INDEXED_SLOTS; slot++)
		EXPECT_EQ(100 + slot, row->slot[slot]);
}

TEST(bytes_go_to_the_named_stage_even_without_a_span)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	IN_STAGE("open", khprof_add_bytes(KHPROF_STAGE_SOURCE_READ, 1ULL << 40));
	khprof_add_bytes(KHPROF_STAGE_SOURCE_READ, 2);
	s = run_finish(run);
	EXPECT_EQ((1ULL << 40) + 2, stage_of(s, "source-read")->bytes);
	EXPECT_EQ(0, stage_of(s, "source-read")->calls);
	EXPECT_EQ(0, stage_of(s, "open")->bytes);
}

TEST(verbosity_is_read_at_the_start_and_can_be_set)
{
	struct khprof_run *run;

	EXPECT_EQ(0, khprof_verbosity());
	ASSERT_EQ(0, setenv("KHPROF_VERBOSITY", "2", 1));
	run = run_start();
	EXPECT_EQ(2, khprof_verbosity());
	EXPECT_EQ(2, run_snapshot(run)->summary.row->verbosity);
	khprof_set_verbosity(1);
	EXPECT_EQ(1, run_finish(run)->summary.row->verbosity);
	EXPECT_EQ(1, run_finish(run_start())->summary.row->verbosity);
	EXPECT_EQ(1, khprof_verbosity());
}

TEST(verbosity_that_is_no_number_is_zero)
{
	static const char *const texts[] = { "", "loud", "-1", "2x" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		ASSERT_EQ(0, setenv("KHPROF_VERBOSITY", texts[i], 1));
		EXPECT_EQ(0, run_finish(run_start())->summary.row->verbosity)
		TH_LOG("for \"%s\"", texts[i]);
	}
}

TEST(identity_holds_96_keys_set_after_the_start)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	char key[16];

	for (int i = 0; i < 96; i++) {
		snprintf(key, sizeof(key), "key-%d", i);
		ASSERT_EQ(0, khprof_identify(run, key, key + 4));
	}
	s = run_finish(run);
	EXPECT_STREQ("0", ROW_OF(s, identity, "key-0")->value);
	EXPECT_STREQ("95", ROW_OF(s, identity, "key-95")->value);
}

/* Each defines a name, records 1 under it and returns the handle's id. */
#define USER_OF(kind, definition, use)                       \
	static uint32_t use_##kind(const char *name)         \
	{                                                    \
		const khprof_##kind##_t handle = definition; \
                                                             \
		use;                                         \
		return handle.id;                            \
	}
USER_OF(queue, khprof_queue_define(name), khprof_enqueue(handle, KHPROF_NO_ITEM))
USER_OF(cache, khprof_cache_define(name), khprof_cache_hit(handle))
USER_OF(event, khprof_event_define(name), khprof_emit(handle, 1))
USER_OF(annotation, khprof_annotation_define(name), khprof_annotate(handle, 1))
USER_OF(indexed, khprof_indexed_define(name, KHPROF_UNIT_COUNT), khprof_add_indexed(handle, 0, 1))

/* clang-format off */
FIXTURE_OF_VARIANTS(kind) {
	uint32_t (*use)(const char *name);
	size_t limit;
	const char *predefined;
	uint32_t its_id;
};

FIXTURE_VARIANT_ADD(kind, queue) { use_queue, 32, "source-work", KHPROF_FIRST_QUEUE_ID };
FIXTURE_VARIANT_ADD(kind, cache) { use_cache, 32, "verifier-result", KHPROF_FIRST_CACHE_ID + 4 };
FIXTURE_VARIANT_ADD(kind, event) { use_event, 64, "gpu-fault", KHPROF_FIRST_EVENT_ID + 6 };
FIXTURE_VARIANT_ADD(kind, annotation) {
	use_annotation, 32, "decode-depth", KHPROF_FIRST_ANNOTATION_ID
};
FIXTURE_VARIANT_ADD(kind, indexed) {
	use_indexed, 8, "decoder-subchunks-emitted", KHPROF_FIRST_INDEXED_ID + 1
};
/* clang-format on */

static size_t named_rows(const struct khprof_snapshot *s)
{
	return s->queues.count + s->caches.count + s->event_totals.count + s->indexed.count;
}

TEST_F(kind, holds_its_limit_of_own_names_and_counts_what_is_lost_beyond)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;
	char name[32];

	for (size_t i = 0; i < variant->limit; i++) {
		snprintf(name, sizeof(name), "name-%zu", i);
		ASSERT_NE(0, variant->use(name));
	}
	EXPECT_EQ(variant->its_id, variant->use(variant->predefined));
	EXPECT_NE(0, variant->use("name-0"));
	EXPECT_EQ(0, dropped_in(run_snapshot(run)));
	EXPECT_ERRNO(ENOSPC, (long)variant->use("one more") - 1);
	EXPECT_ERRNO(EINVAL, (long)variant->use(NULL) - 1);
	s = run_finish(run);

	EXPECT_EQ(variant->limit + 1, named_rows(s));
	EXPECT_GE(dropped_in(s), 2);
	EXPECT_TRUE(rings_add_up(s));
}

TEST_F(kind, name_from_before_the_run_or_another_process_is_one_row)
{
	const uint32_t id = variant->use("early");
	struct khprof_run *run = run_start();
	const pid_t child = child_fork();

	if (!child)
		_exit(!variant->use("child's") || !variant->use("both") || !variant->use("early"));
	ASSERT_EQ(0, child_wait(child));
	EXPECT_NE(0, variant->use("both"));
	EXPECT_EQ(id, variant->use("early"));
	EXPECT_EQ(3, named_rows(run_finish(run)));
}

TEST(each_kind_is_a_name_space_of_its_own)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	IN_STAGE("same", khprof_add(khprof_counter_define("same", KHPROF_UNIT_BYTES), 1));
	EXPECT_TRUE(use_queue("same") && use_cache("same") && use_event("same") &&
		    use_annotation("same") && use_indexed("same"));
	EXPECT_ERRNO(EEXIST, (long)khprof_indexed_define("same", KHPROF_UNIT_BYTES).id - 1);
	s = run_finish(run);
	EXPECT_EQ(5, named_rows(s));
	EXPECT_EQ(1, value_of(s, "same"));
}

TEST_HARNESS_MAIN
