/* SPDX-License-Identifier: GPL-2.0 */
/* What html_browser_test.c does to the flame graphs, and what must then be seen. */
#ifndef KHPROF_TESTS_FLAME_STEPS_H
#define KHPROF_TESTS_FLAME_STEPS_H

#include "flame.h"
#include "steps.h"

#define HOSTILE_FUNCTION "</script><img src=x onerror=alert(1)>"
#define TEMPLATE_FUNCTION "table<std::pair<int, long>, true>::find<int>"

static const struct step flame_steps[] = {
	{ "look", "boxes",
	  "|all 100|[parse] 60|[decode] 40|main 60|main 40|walk 50|operator< 10|" },
	{ "look", "boxes", "|" HOSTILE_FUNCTION "\\x0a\\u202e 15|" },
	{ "look", "boxes", "|table::find 25|" },
	{ "look", "functions",
	  "|walk 30.0 ms 30.0% 50.0 ms 50.0%|" TEMPLATE_FUNCTION " 25.0 ms 25.0% 25.0 ms 25.0%|"
	  "hash 20.0 ms 20.0% 45.0 ms 45.0%|" },
	{ "click walk", "boxes", "|walk 100|walk 60|hash 40|main 100|[parse] 100|all 100|" },
	{ "look", "detail", "walk|50.0 ms, 50.0% of all; self 0" },
	{ "click Reset zoom", "boxes", "|[parse] 60|" },
	{ "type WALK", "matched", "Matched 50.0% (50.0 ms)" },
	{ "look", "marked", "|walk|walk|" },
	{ "type operator<", "matched", "Matched 10.0% (10.0 ms)" },
	{ "type /^(hash|op)/", "matched", "Matched 55.0% (55.0 ms)" },
	{ "type /(/", "matched", "Not a valid pattern" },
	{ "type absent", "matched", "No match" },
	{ "type hash", "matched", "Matched 45.0% (45.0 ms)" },
	{ "key Enter", "boxes", "|hash 100|table::find 100|main 100|[decode] 100|" },
	{ "key Enter", "boxes", "|hash 100|walk 100|main 100|[parse] 100|" },
	{ "focus flame-stage", "boxes", "|hash 100|" },
	{ "key ArrowDown", "boxes", "|all 100|main 100|walk 50|hash 25|" },
	{ "key ArrowDown", "boxes", "|[parse] 100|main 100|walk 83|operator< 17|" },
	{ "look", "matched", "Matched 33.3% (20.0 ms)" },
	{ "focus flame-graph", "detail", "[parse]|" },
	{ "key ArrowDown", "detail", "main|" },
	{ "key ArrowDown", "detail", "walk|" },
	{ "key ArrowRight", "detail", "operator<|10.0 ms, 16.7% of [parse]" },
	{ "key Enter", "boxes", "|operator< 100|main 100|" },
	{ "key ArrowLeft", "boxes", "|walk 100|" },
	{ "key ArrowUp", "detail", "main|" },
	{ "key Escape", "boxes", "|walk 83|" },
	{ "click Waits for locks", "detail", "[parse]|7.00 us" },
	{ "type take", "functions", "|take 7.00 us 100.0% 7.00 us 100.0%" },
	{ "type hash", "matched", "No match" },
	{ "click Memory allocated", "detail", "all|8.00 KiB" },
	{ "click CPU time", "marked", "|hash|hash|" },
	/* Whatever the browser remembers, the controls and the graph agree. */
	{ "focus flame-stage", "chosen", "|CPU time|All, by stage|hash|" },
	{ "key ArrowDown", "chosen", "|CPU time|All, merged|hash|" },
	{ "back", "chosen", "|CPU time|All, by stage||" },
	{ "look", "boxes", "|all 100|[parse] 60|" },
	/* A finding's link replaces whatever was chosen. */
	{ "type hash", "matched", "Matched" },
	{ "click Flame graph: Waits for locks, parse", "chosen", "|Waits for locks|[parse]||" },
	{ "look", "target", "|flames seen|" },
	{ "click Flame graph: CPU time, decode", "chosen", "|CPU time|[decode]||" },
	{ "look", "boxes", "|[decode] 100|main 100|hash 63|" },
	{ 0 },
};

static const struct step program_steps[] = {
	{ "click Flame graph: CPU time, java/GC", "boxes", "|[java/GC] 100|sweep 100|" },
	{ "click Flame graph: CPU time, java", "boxes", "|[java] 100|sweep 75|serve 25|" },
	{ "look", "chosen", "|CPU time|[java]||" },
	/* Code without a name is one call for each module, wherever in it the samples fell. */
	{ "click Flame graph: CPU time, gzip", "boxes", "|[gzip] 100|[gzip] 67|serve 33|" },
	{ "look", "functions", "|[gzip] 20.0 ms 66.7% 20.0 ms 66.7%|" },
	{ 0 },
};

static const struct step differential_steps[] = {
	{ "look", "boxes", "|steady 42|\u25b2 fresh 11|\u25b2 grown 32|\u25bc gone 16|" },
	{ "look", "less", "|\u25bc gone|" },
	{ "click \u25bc gone", "detail", "A 30.0 ms, B 0: -30.0 ms (only in A)" },
	{ "click Reset zoom", "detail", "A 80.0 ms, B 110 ms: +30.0 ms (+37.5%)" },
	{ "focus flame-width", "functions", "|grown 10.0 ms 50.0 ms +40.0 ms +40.0 ms|gone " },
	{ "key ArrowDown", "boxes", "|steady 50|\u25b2 grown 13|\u25bc gone 38|" },
	{ "type grown", "matched", "Matched 12.5% (10.0 ms) of A, 45.5% (50.0 ms) of B" },
	{ "back", "chosen", "|All, by stage|A and B||" },
	{ "look", "boxes", "|steady 42|" },
	{ 0 },
};

/* Of the numbers below 50,000, 1 - 0.9^4 have a 7. */
static const struct step large_steps[] = {
	{ "look", "detail", "all|50.0 s" },
	{ "type digit-7", "matched", "Matched 34.4% (17.2 s)" },
	{ "click digit-3", "detail", "digit-3|5.00 s, 10.0% of all" },
	{ 0 },
};

static inline void make_flame_record(void)
{
	json_object *record = profiled_run();

	/* The first stack is the one that the lock profile uses, and has no CPU time. */
	add_stack(record, "parse", 0, "main;take;std::mutex::lock");
	add_stack(record, "parse", 30, "main;walk;walk");
	add_stack(record, "parse", 20, "main;walk;hash");
	add_stack(record, "parse", 10, "main;operator<");
	add_stack(record, "decode", 25, "main;hash;" TEMPLATE_FUNCTION);
	add_stack(record, "decode", 15, "main;" HOSTILE_FUNCTION "\n\xe2\x80\xae");
	sample_store(record);
	add_other_profiles();
	change("", "findings",
	       "[" FINDING("lock-bound", "'parse'", "") "," FINDING("cpu-bound", "'decode'",
								    "") "]");
}

/* A run that has stages, but whose samples and findings are all outside them. */
static inline void make_program_record(void)
{
	json_object *record = profiled_run();

	add_function(record, "sweep");
	add_function(record, "serve");
	append(record, "profiles.frames.rows", json_tokener_parse("[0,16,null,null,null,false]"));
	append(record, "profiles.frames.rows", json_tokener_parse("[0,32,null,null,null,false]"));
	sample_store(record);
	change("profiles.modules", "rows", "[['gzip',null]]");
	change("profiles.stacks", "rows", "[[[0],false],[[1],false],[[2],false],[[3,2],false]]");
	change("profiles.cpu", "samples",
	       "{'columns':[" SITE_COLUMNS ",'program','thread','count','weight_ns'],'rows':["
	       "[null,{},0,false,'java','GC',30,30000000],[null,{},1,false,'java','java',10,10000000],"
	       "[null,{},1,false,'gzip','gzip',10,10000000],"
	       "[null,{},2,false,'gzip','gzip',10,10000000],[null,{},3,false,'gzip','gzip',10,10000000]]}");
	change("", "findings",
	       "[" FINDING("cpu-bound", "null", ",'program':'java','thread':'GC'") "," FINDING(
		       "cpu-starved", "null",
		       ",'program':'java'") "," FINDING("cpu-bound", "null",
							",'program':'gzip','thread':'gzip'") "]");
}

static inline void make_large_record(void)
{
	json_object *record = profiled_run();

	add_numbered_stacks(record, 50000, 6);
	REQUIRE_EQ(0, json_object_to_file("in.json", record));
	json_object_put(record);
}

#endif /* KHPROF_TESTS_FLAME_STEPS_H */
