// SPDX-License-Identifier: GPL-2.0
/* Labels on spans: which are recorded, how they are inherited, and their limits. */
#include "harness.h"
#include "lib/region/region.h"
#include "recording.h"

#define LABELLED(stage, ...)                                                     \
	({                                                                       \
		const struct khprof_label given[] = { __VA_ARGS__ };             \
                                                                                 \
		khprof_span_begin_labelled(khprof_stage_define(stage), 0, given, \
					   ARRAY_SIZE(given));                   \
	})

static int try_start(const char *keys, struct khprof_run **run)
{
	const struct khprof_options options = {
		.size = sizeof(options),
		.flags = in_guest() ? KHPROF_REQUIRE_MODULE : KHPROF_NO_MODULE,
		.label_keys = keys,
	};

	return khprof_start(&options, run);
}

static struct khprof_run *start_with_keys(const char *keys)
{
	struct khprof_run *run;

	REQUIRE_EQ(0, try_start(keys, &run));
	return run;
}

/* The row whose labels read as @expected, such as "a=1 b=2", or one of zeros. */
static struct khprof_labelled_row under(const struct khprof_snapshot *s, const char *stage,
					const char *expected)
{
	char text[KHPROF_MAX_LABEL_KEYS * 2 * (KHPROF_NAME_MAX + 1) + 1];
	size_t label = 0;

	for (size_t row = 0; row < s->labelled.count; row++) {
		char *end = text;

		for (; label < s->labels.count && s->labels.row[label].owner == row; label++)
			end += sprintf(end, " %s=%s", s->labels.row[label].key,
				       s->labels.row[label].value);
		REQUIRE(end != text);
		if (!strcmp(s->labelled.row[row].stage, stage) && !strcmp(text + 1, expected))
			return s->labelled.row[row];
	}
	return (struct khprof_labelled_row){ 0 };
}

static uint64_t labelled_calls(const struct khprof_snapshot *s)
{
	uint64_t calls = 0;

	for (size_t row = 0; row < s->labelled.count; row++)
		calls += s->labelled.row[row].calls;
	return calls;
}

static void serve(const char *tenant)
{
	khprof_span_end(LABELLED("serve", { "tenant", tenant }, { "token", "secret" }));
}

static void serve_number(int number)
{
	char tenant[16];

	snprintf(tenant, sizeof(tenant), "%d", number);
	serve(tenant);
}

static bool region_holds(const char *text)
{
	size_t size;
	const void *region = run_region(&size);

	return memmem(region, size, text, strlen(text));
}

/* One buffer holds every value in turn, so each span finds the hint of another value. */
TEST(repeated_spans_add_up_under_each_set_and_restore_the_outer_one)
{
	struct khprof_run *run = start_with_keys("tenant,op");
	const struct khprof_snapshot *s;
	uint64_t total_ns = 0;
	char text[32];

	for (int i = 0; i < 300; i++) {
		const struct khprof_span outer = LABELLED("request",
							  { "op", i % 2 ? "get" : "put" });

		serve_number(i % 3);
		khprof_span_end(LABELLED("bare", { "op", "" }));
		IN_STAGE("after", i % 50 ? (void)0 : sleep_for(MILLISECOND));
		khprof_span_end(outer);
		IN_STAGE("between", (void)0);
	}
	s = run_finish(run);

	for (int i = 0; i < 6; i++) {
		snprintf(text, sizeof(text), "op=%s tenant=%d", i % 2 ? "get" : "put", i % 3);
		EXPECT_EQ(50, under(s, "serve", text).calls);
		total_ns += under(s, "serve", text).total_ns;
	}
	EXPECT_EQ(stage_of(s, "serve")->total_ns, total_ns);
	EXPECT_EQ(150, under(s, "after", "op=get").calls);
	EXPECT_EQ(stage_of(s, "request")->total_ns,
		  under(s, "request", "op=get").total_ns + under(s, "request", "op=put").total_ns);
	EXPECT_EQ(3 * 300, labelled_calls(s));
	EXPECT_EQ(0, dropped_in(s));
}

TEST(no_key_is_recorded_by_default)
{
	struct khprof_run *run = start_with_keys(NULL);
	const struct khprof_snapshot *s;

	serve("blue");
	s = run_finish(run);
	EXPECT_EQ(1, stage_of(s, "serve")->calls);
	EXPECT_EQ(0, s->labelled.count);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(only_the_named_keys_are_recorded)
{
	struct khprof_run *run = start_with_keys("tenant");
	const struct khprof_snapshot *s;

	serve("blue");
	serve("blue");
	serve("green");
	EXPECT_TRUE(region_holds("green"));
	EXPECT_FALSE(region_holds("secret"));
	s = run_finish(run);

	EXPECT_EQ(2, s->labelled.count);
	EXPECT_EQ(2, under(s, "serve", "tenant=blue").calls);
	EXPECT_EQ(1, under(s, "serve", "tenant=green").calls);
	EXPECT_EQ(stage_of(s, "serve")->total_ns,
		  under(s, "serve", "tenant=blue").total_ns +
			  under(s, "serve", "tenant=green").total_ns);
	EXPECT_EQ(0, dropped_in(s));
}

TEST(the_environment_adds_keys)
{
	struct khprof_run *run;

	setenv("KHPROF_LABELS", " token , tenant,,", 1);
	run = start_with_keys("tenant");
	serve("blue");
	EXPECT_EQ(1, under(run_finish(run), "serve", "tenant=blue token=secret").calls);
}

TEST(keys_that_do_not_fit_are_refused_in_code_and_counted_in_the_environment)
{
	char long_key[KHPROF_NAME_MAX + 2] = "";
	const struct khprof_snapshot *s;
	struct khprof_run *run;

	memset(long_key, 'k', KHPROF_NAME_MAX + 1);
	EXPECT_EQ(-EINVAL, try_start(long_key, &run));
	EXPECT_EQ(-EINVAL, try_start("a,b,c,d,e,f,g,h,i", &run));

	setenv("KHPROF_LABELS", "a,b,c,d,e,f,g,tenant,token", 1);
	run = start_with_keys(NULL);
	serve("blue");
	s = run_finish(run);
	EXPECT_EQ(1, lost_to(s, "label-keys"));
	EXPECT_EQ(1, under(s, "serve", "tenant=blue").calls);
}

TEST(inner_spans_inherit_change_and_remove_labels)
{
	struct khprof_run *run = start_with_keys("tenant,route");
	const struct khprof_span outer = LABELLED("serve", { "tenant", "blue" });
	const struct khprof_snapshot *s;

	WITHIN(LABELLED("added", { "route", "/" }), IN_STAGE("inherited", ));
	khprof_span_end(LABELLED("changed", { "tenant", "red" }, { NULL, "no key" }));
	khprof_span_end(LABELLED("removed", { "tenant", NULL }));
	khprof_span_end(LABELLED("removed", { "tenant", "" }));
	IN_STAGE("restored", );
	khprof_span_end(outer);
	IN_STAGE("after", );
	s = run_finish(run);

	EXPECT_EQ(1, under(s, "serve", "tenant=blue").calls);
	EXPECT_EQ(1, under(s, "added", "route=/ tenant=blue").calls);
	EXPECT_EQ(1, under(s, "inherited", "route=/ tenant=blue").calls);
	EXPECT_EQ(1, under(s, "changed", "tenant=red").calls);
	EXPECT_EQ(1, under(s, "restored", "tenant=blue").calls);
	EXPECT_EQ(5, s->labelled.count);
}

TEST(ending_an_outer_span_first_takes_all_labels_off)
{
	struct khprof_run *run = start_with_keys("tenant");
	const struct khprof_snapshot *s;

	IN_STAGE("outer", LABELLED("leaked", { "tenant", "blue" }));
	IN_STAGE("after", );
	s = run_finish(run);
	EXPECT_EQ(1, under(s, "leaked", "tenant=blue").calls);
	EXPECT_EQ(1, s->labelled.count);
}

TEST(stage_nested_in_itself_under_one_set_counts_its_time_once)
{
	struct khprof_run *run = start_with_keys("tenant");
	const struct khprof_snapshot *s;

	WITHIN(LABELLED("serve", { "tenant", "blue" }), IN_STAGE("serve", sleep_for(MILLISECOND)));
	s = run_finish(run);
	EXPECT_EQ(2, under(s, "serve", "tenant=blue").calls);
	EXPECT_EQ(stage_of(s, "serve")->total_ns, under(s, "serve", "tenant=blue").total_ns);
}

static struct khprof_context context;
static struct khprof_suspended suspended;

static void take_over(void)
{
	const struct khprof_span own = LABELLED("own", { "tenant", "green" });

	WITHIN(khprof_context_enter(&context), IN_STAGE("entered", ));
	WITHIN(khprof_span_resume(&suspended), IN_STAGE("resumed", ));
	IN_STAGE("back", );
	khprof_span_end(own);
}

TEST(contexts_and_suspended_spans_carry_labels_to_another_thread)
{
	struct khprof_run *run = start_with_keys("tenant");
	const struct khprof_span span = LABELLED("serve", { "tenant", "blue" });
	const struct khprof_snapshot *s;

	context = khprof_context_capture();
	suspended = khprof_span_suspend(span);
	IN_STAGE("meanwhile", );
	on_thread("worker", take_over);
	s = run_finish(run);

	EXPECT_EQ(1, under(s, "serve", "tenant=blue").calls);
	EXPECT_EQ(1, under(s, "entered", "tenant=blue").calls);
	EXPECT_EQ(1, under(s, "resumed", "tenant=blue").calls);
	EXPECT_EQ(1, under(s, "back", "tenant=green").calls);
	EXPECT_EQ(1, under(s, "own", "tenant=green").calls);
	EXPECT_EQ(5, s->labelled.count);
}

TEST(a_forked_child_starts_without_labels_and_shares_the_rows)
{
	struct khprof_run *run = start_with_keys("tenant");
	const struct khprof_span span = LABELLED("serve", { "tenant", "blue" });
	const pid_t child = child_fork();
	const struct khprof_snapshot *s;

	if (!child) {
		IN_STAGE("child", serve("blue"));
		_exit(0);
	}
	ASSERT_EQ(0, child_wait(child));
	khprof_span_end(span);
	s = run_finish(run);
	EXPECT_EQ(2, under(s, "serve", "tenant=blue").calls);
	EXPECT_EQ(1, s->labelled.count);
}

TEST(a_key_with_too_many_values_overflows_and_spoils_no_other)
{
	struct khprof_run *run = start_with_keys("tenant,route");
	const struct khprof_snapshot *s;

	for (int i = 0; i < 1000; i++)
		serve_number(i);
	serve_number(99);
	khprof_span_end(LABELLED("other", { "route", "/" }));
	s = run_finish(run);

	EXPECT_EQ(102, s->labelled.count);
	EXPECT_EQ(2, under(s, "serve", "tenant=99").calls);
	EXPECT_EQ(900, under(s, "serve", "tenant=(overflow)").calls);
	EXPECT_EQ(900, lost_to(s, "label-values"));
	EXPECT_EQ(1, under(s, "other", "route=/").calls);
}

TEST(a_long_value_overflows_and_is_never_shortened)
{
	struct khprof_run *run = start_with_keys("tenant");
	char label[sizeof("tenant=") + KHPROF_NAME_MAX + 1] = "tenant=";
	char *value = label + strlen(label);
	const struct khprof_snapshot *s;

	memset(value, 'v', KHPROF_NAME_MAX + 1);
	serve(value);
	value[KHPROF_NAME_MAX] = 0;
	serve(value);
	s = run_finish(run);
	EXPECT_EQ(1, under(s, "serve", label).calls);
	EXPECT_EQ(1, under(s, "serve", "tenant=(overflow)").calls);
	EXPECT_EQ(1, lost_to(s, "label-values"));
}

TEST(too_many_combinations_keep_their_calls_in_an_overflow_row)
{
	struct khprof_run *run = start_with_keys("a,b");
	const struct khprof_snapshot *s;
	char a[16], b[16];

	for (int i = 0; i < 10000; i++) {
		snprintf(a, sizeof(a), "%d", i / 100);
		snprintf(b, sizeof(b), "%d", i % 100);
		khprof_span_end(LABELLED("serve", { "a", a }, { "b", b }));
	}
	s = run_finish(run);

	EXPECT_BETWEEN(1000, s->labelled.count, KHPROF_MAX_ROWS);
	EXPECT_EQ(10000, labelled_calls(s));
	EXPECT_EQ(10000 - (s->labelled.count - 1), lost_to(s, "label-sets"));
	EXPECT_EQ(lost_to(s, "label-sets"), under(s, "serve", "khprof_overflow=true").calls);
}

static void *serve_fifty(void *unused)
{
	for (int i = 0; i < 2000; i++)
		serve_number(i % 50);
	return NULL;
}

TEST(threads_that_race_for_a_value_share_one_row)
{
	struct khprof_run *run = start_with_keys("tenant");
	const struct khprof_snapshot *s;

	threads_run(4, serve_fifty);
	s = run_finish(run);
	ASSERT_EQ(50, s->labelled.count);
	for (size_t row = 0; row < 50; row++)
		EXPECT_EQ(4 * 40, s->labelled.row[row].calls);
}

TEST(a_difference_has_only_the_calls_of_its_interval)
{
	struct khprof_run *run = start_with_keys("tenant");
	struct khprof_snapshot *before, *change;

	serve("blue");
	serve("idle");
	before = run_snapshot(run);
	serve("blue");
	serve("new");
	ASSERT_EQ(0, khprof_snapshot_subtract(run_snapshot(run), before, &change));
	EXPECT_EQ(2, change->labelled.count);
	EXPECT_EQ(1, under(change, "serve", "tenant=blue").calls);
	EXPECT_EQ(1, under(change, "serve", "tenant=new").calls);
}

TEST_HARNESS_MAIN
