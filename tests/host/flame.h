/* SPDX-License-Identifier: GPL-2.0 */
/* Records with made-up profiles, for the tests of flame graphs. */
#ifndef KHPROF_TESTS_FLAME_H
#define KHPROF_TESTS_FLAME_H

#include "html.h"

#define MS_NS 1000000
#define PROFILE_EXTENT "'start_ns':0,'end_ns':400,'event_total':100"
#define SITE_COLUMNS "'stage','labels','stack','overflow'"

/* A small run whose CPU profile is yet to be filled and stored. */
static inline json_object *profiled_run(void)
{
	small_run_begin();
	change("", "profiles",
	       "{'cpu':{" PROFILE_EXTENT ",'event':'cpu-clock','period':1000000,"
	       "'period_ns':1000000,'lost_records':3,'lost_ns':40,'throttled_ns':100,"
	       "'disruptions':{'columns':['kind','time_ns','id','stream_id','pid','tid','cpu',"
	       "'lost'],'rows':[]},"
	       "'samples':{'columns':[" SITE_COLUMNS ",'thread','count','weight_ns'],'rows':[]}},"
	       "'modules':{'columns':['path','build_id'],'rows':[]},"
	       "'frames':{'columns':['module','address','function','file','line','inlined'],"
	       "'strings':[],'rows':[]},"
	       "'stacks':{'columns':['frames','truncated'],'rows':[]}}");
	return sample_load();
}

/* Returns the row's index. */
static inline size_t append(json_object *record, const char *path, json_object *row)
{
	REQUIRE(row);
	json_object_array_add(record_at(record, path), row);
	return record_length(record, path) - 1;
}

static inline size_t add_function(json_object *record, const char *name)
{
	char row[64];

	snprintf(row, sizeof(row), "[null,4096,%zu,null,null,false]",
		 append(record, "profiles.frames.strings", json_object_new_string(name)));
	return append(record, "profiles.frames.rows", json_tokener_parse(row));
}

/* @frames are indexes, from the root. */
static inline void add_frames(json_object *record, const char *stage, uint64_t ms,
			      const size_t *frames, size_t depth)
{
	json_object *stack = json_tokener_parse("[[],false]");
	char row[128];

	while (depth--)
		json_object_array_add(json_object_array_get_idx(stack, 0),
				      json_object_new_uint64(frames[depth]));
	snprintf(row, sizeof(row), "['%s',{},%zu,false,null,%ju,%ju]", stage,
		 append(record, "profiles.stacks.rows", stack), (uintmax_t)ms,
		 (uintmax_t)ms * MS_NS);
	append(record, "profiles.cpu.samples.rows", json_tokener_parse(row));
}

/* @path has the functions from the root, with ";" between them. */
static inline void add_stack(json_object *record, const char *stage, uint64_t ms, const char *path)
{
	char *names = strdupa(path);
	size_t frames[16], depth = 0;

	while (names && depth < ARRAY_SIZE(frames))
		frames[depth++] = add_function(record, strsep(&names, ";"));
	add_frames(record, stage, ms, frames, depth);
}

/*
 * Distinct stacks of 1 ms each in the stage "parse". Each is main and then its number's digits,
 * as "digit-0" to "digit-9", the last first, filled to @depth with "digit-0".
 */
static inline void add_numbered_stacks(json_object *record, size_t count, size_t depth)
{
	size_t digits[10], frames[64] = { add_function(record, "main") };

	REQUIRE(depth <= ARRAY_SIZE(frames));
	for (size_t i = 0; i < ARRAY_SIZE(digits); i++) {
		char name[16];

		snprintf(name, sizeof(name), "digit-%zu", i);
		digits[i] = add_function(record, name);
	}
	for (size_t i = 0; i < count; i++) {
		for (size_t level = 1, rest = i; level < depth; level++, rest /= 10)
			frames[level] = digits[rest % 10];
		add_frames(record, "parse", 1, frames, depth);
	}
}

/* Adds the profiles other than the CPU's to a stored record that has two stacks. */
static inline void add_other_profiles(void)
{
	change("profiles", "locks",
	       "{" PROFILE_EXTENT ",'waits':{'columns':[" SITE_COLUMNS ",'pid','address','parked',"
	       "'releaser','count','total_ns','min_ns','max_ns'],'rows':["
	       "['parse',{},0,false,190,48879,false,'decode',4,7000,1000,3000]]}}");
	change("profiles", "syscalls",
	       "{" PROFILE_EXTENT ",'calls':{'columns':['stage','number','name','compat',"
	       "'overflow','count','errors','total_ns','min_ns','max_ns','buckets'],'rows':["
	       "['parse',17,'pread64',false,false,100,2,60000,130,9000,"
	       "[0,0,0,0,0,0,0,60,0,35,0,0,0,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]]]}}");
	change("profiles", "heap",
	       "{" PROFILE_EXTENT ",'sample_bytes':1,'interval_ns':100,'evicted_spans':0,"
	       "'samples':{'columns':[" SITE_COLUMNS ",'allocations','allocated_bytes',"
	       "'live_allocations','live_bytes'],'rows':[['decode',{},1,false,4,8192,1,2048]]},"
	       "'snapshots':{'columns':['time_ns','live_bytes','resident_bytes','stages'],'rows':["
	       "[100,4096,8192,[{'stage':'decode','live_bytes':4096}]],"
	       "[400,2048,8192,[{'stage':'decode','live_bytes':2048}]]]},"
	       "'spans':{'columns':['stage','labels','tid','start_ns','closed','allocated_bytes',"
	       "'live_bytes'],'rows':[['decode',{'file':'leaky'},190,60,true,8192,2048]]}}");
	change("", "labelled_stages",
	       "[{'stage':'parse','labels':{'tenant':'acme'},'calls':2,'total_ns':90}]");
}

/*
 * The directories "old", of two runs, and "new", of one. Per run, "gone" has 30 ms in the first
 * alone, "fresh" 20 ms in the second alone, "grown" goes from 10 to 50 ms and "steady" keeps 40 ms.
 */
static inline void make_profiled_sides(void)
{
	json_object *runs[] = { profiled_run(), sample_load(), sample_load() };

	add_stack(runs[0], "parse", 60, "main;gone");
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		add_stack(runs[i], "parse", i == 2 ? 50 : 10, "main;grown;grown");
		add_stack(runs[i], "decode", 40, "main;steady");
	}
	add_stack(runs[2], "decode", 20, "main;fresh");
	/* Records with one start and one length would be copies of one run. */
	json_object_object_add(runs[1], "started_at",
			       json_object_new_string("2026-01-01T00:00:01Z"));
	json_object_object_add(runs[2], "started_at",
			       json_object_new_string("2026-01-01T00:00:02Z"));
	output_of("mkdir old new");
	REQUIRE_EQ(0, json_object_to_file("old/1.json", runs[0]));
	REQUIRE_EQ(0, json_object_to_file("old/2.json", runs[1]));
	REQUIRE_EQ(0, json_object_to_file("new/1.json", runs[2]));
}

#endif /* KHPROF_TESTS_FLAME_H */
