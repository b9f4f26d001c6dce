// SPDX-License-Identifier: GPL-2.0
/* A queue's depth, and the links from enqueue to dequeue. */
#include "harness.h"
#include "recording.h"

#define WORK KHPROF_QUEUE_SCANNER_WORK
#define OPEN_LINKS 1024

static const struct khprof_queue_row *work_queue(const struct khprof_snapshot *s)
{
	return ROW_OF(s, queues, "scanner-work");
}

static void for_items(void (*call)(khprof_queue_t, uint64_t), uint64_t from, uint64_t to)
{
	/* The items resemble addresses, which differ in few bits. */
	for (uint64_t item = from; item < to; item++)
		call(WORK, item << 12);
}

TEST(depth_follows_the_calls_and_stops_at_zero)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (int i = 0; i < 3; i++)
		khprof_enqueue(WORK, KHPROF_NO_ITEM);
	for (int i = 0; i < 5; i++)
		khprof_dequeue(WORK, KHPROF_NO_ITEM);
	khprof_enqueue(WORK, KHPROF_NO_ITEM);
	s = run_finish(run);

	ASSERT_EQ(1, s->queues.count);
	EXPECT_EQ(1, work_queue(s)->depth);
	EXPECT_EQ(3, work_queue(s)->high_water);
	EXPECT_EQ(4, work_queue(s)->enqueues);
	EXPECT_EQ(5, work_queue(s)->dequeues);
	EXPECT_EQ(0, work_queue(s)->links + work_queue(s)->unmatched);
	EXPECT_EQ(KHPROF_UNKNOWN, work_queue(s)->latency_ns.max);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(depth_can_be_set)
{
	struct khprof_run *run = run_start();
	const struct khprof_queue_row *queue;

	khprof_set_depth(WORK, 40);
	khprof_set_depth(WORK, 7);
	khprof_dequeue(WORK, KHPROF_NO_ITEM);
	queue = work_queue(run_finish(run));
	EXPECT_EQ(6, queue->depth);
	EXPECT_EQ(40, queue->high_water);
	EXPECT_EQ(0, queue->enqueues);
}

static void take_item_zero(void)
{
	khprof_dequeue(WORK, 0);
}

TEST(link_gives_the_wait_between_two_threads)
{
	struct khprof_run *run = run_start();
	const uint64_t before = now_ns();
	const struct khprof_snapshot *s;
	const struct khprof_queue_row *queue;
	uint64_t elapsed;

	khprof_enqueue(WORK, 0);
	sleep_for(3 * MILLISECOND);
	on_thread("consumer", take_item_zero);
	elapsed = now_ns() - before;
	s = run_finish(run);
	queue = work_queue(s);

	EXPECT_EQ(1, queue->links);
	EXPECT_BETWEEN(AT_LEAST(3 * MILLISECOND), queue->wait_ns, AT_MOST(elapsed));
	EXPECT_EQ(queue->wait_ns, queue->latency_ns.min);
	EXPECT_EQ(queue->wait_ns, queue->latency_ns.max);
	ASSERT_EQ(1, s->queue_buckets.count);
	EXPECT_BETWEEN(s->queue_buckets.row->low, queue->wait_ns, s->queue_buckets.row->high);
}

TEST(item_links_once_and_only_in_its_own_queue)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	khprof_enqueue(WORK, 5);
	khprof_dequeue(KHPROF_QUEUE_SOURCE_WORK, 5);
	khprof_dequeue(WORK, 5 + (1ULL << 63));
	khprof_dequeue(WORK, 5);
	khprof_dequeue(WORK, 5);
	s = run_finish(run);

	EXPECT_EQ(1, work_queue(s)->links);
	EXPECT_EQ(2, work_queue(s)->unmatched);
	EXPECT_EQ(0, ROW_OF(s, queues, "source-work")->links);
	EXPECT_EQ(1, ROW_OF(s, queues, "source-work")->unmatched);
}

TEST(items_link_in_any_order_and_the_table_is_reused)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for (uint64_t first = 0; first < 5000; first += 100) {
		for_items(khprof_enqueue, first, first + 100);
		for (uint64_t i = 0; i < 100; i++)
			khprof_dequeue(WORK, (first + i * 37 % 100) << 12);
	}
	s = run_finish(run);
	EXPECT_EQ(5000, work_queue(s)->links);
	EXPECT_EQ(100, work_queue(s)->high_water);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(link_that_is_pushed_out_is_a_gap_and_its_dequeue_unmatched)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	for_items(khprof_enqueue, 0, 8UL * OPEN_LINKS);
	for_items(khprof_dequeue, 0, 8UL * OPEN_LINKS);
	s = run_finish(run);

	EXPECT_GE(work_queue(s)->links, OPEN_LINKS);
	EXPECT_EQ(8 * OPEN_LINKS, work_queue(s)->links + work_queue(s)->unmatched);
	EXPECT_EQ(work_queue(s)->unmatched, gap_of(s, "queue-links")->count);
	EXPECT_EQ(8 * OPEN_LINKS, work_queue(s)->high_water);
	EXPECT_EQ(0, work_queue(s)->depth);
}

TEST(table_holds_all_its_links_whatever_the_items)
{
	struct khprof_run *run = run_start();

	for (uint64_t round = 1; round <= 10; round++) {
		uint64_t put = round, taken = round;

		for (int i = 0; i < OPEN_LINKS; i++)
			khprof_enqueue(WORK, next_random(&put));
		for (int i = 0; i < OPEN_LINKS; i++)
			khprof_dequeue(WORK, next_random(&taken));
	}
	EXPECT_EQ(10 * OPEN_LINKS, work_queue(run_finish(run))->links);
}

TEST(items_that_are_never_taken_do_not_keep_new_ones_out)
{
	struct khprof_run *run = run_start();

	for_items(khprof_enqueue, 100, 8UL * OPEN_LINKS);
	for_items(khprof_enqueue, 0, 20);
	for_items(khprof_dequeue, 0, 20);
	EXPECT_EQ(20, work_queue(run_finish(run))->links);
}

TEST(max_events_makes_room_for_more_open_links)
{
	struct khprof_run *run = run_start_keeping(0, 32 * OPEN_LINKS, 0);

	for_items(khprof_enqueue, 0, 4UL * OPEN_LINKS);
	for_items(khprof_dequeue, 0, 4UL * OPEN_LINKS);
	EXPECT_EQ(4 * OPEN_LINKS, work_queue(run_finish(run))->links);
}

/* Each thread keeps many items open, so that the threads evict each other's items. */
static void *churn(void *unused)
{
	const uint64_t first = (uint64_t)gettid() << 20;

	for (uint64_t i = first; i < first + 4000; i += 1000) {
		for_items(khprof_enqueue, i, i + 1000);
		for_items(khprof_dequeue, i, i + 1000);
	}
	return NULL;
}

TEST(every_item_of_many_threads_is_linked_or_counted)
{
	struct khprof_run *run = run_start();
	const struct khprof_snapshot *s;

	threads_run(8, churn);
	s = run_finish(run);
	EXPECT_EQ(32000, work_queue(s)->enqueues);
	EXPECT_EQ(32000, work_queue(s)->links + work_queue(s)->unmatched);
	EXPECT_EQ(work_queue(s)->unmatched, lost_to(s, "queue-links"));
	EXPECT_EQ(0, work_queue(s)->depth);
	EXPECT_BETWEEN(1000, work_queue(s)->high_water, 8000);
}

TEST(link_can_cross_processes)
{
	struct khprof_run *run = run_start();
	pid_t child;

	khprof_enqueue(khprof_queue_define("pipe"), 9);
	child = child_fork();
	if (!child) {
		khprof_dequeue(khprof_queue_define("pipe"), 9);
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	EXPECT_EQ(1, ROW_OF(run_finish(run), queues, "pipe")->links);
}

TEST_HARNESS_MAIN
