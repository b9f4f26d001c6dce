/* SPDX-License-Identifier: GPL-2.0 */
/* Records for the tests of --format html. Each function changes "in.json". */
#ifndef KHPROF_TESTS_HTML_H
#define KHPROF_TESTS_HTML_H

#include "../dump/sample.h"

#define SHOW_HTML "khprof-dump show --format html in.json"

#define SPAN_COLUMNS                                                                      \
	"'columns':['stage','id','parent','start_ns','duration_ns','suspended_ns','tid'," \
	"'pid','job','origin','blocked','serial']"
#define SWITCH_COLUMNS                                                                        \
	"'columns':['tid','pid','stage','left_ns','woken_ns','back_ns','cpu','slept','lock'," \
	"'unfinished','waker','waker_tid','waker_stage']"

/* Changes one key of the object at @path. @text is JSON with single quotes. */
static inline void change(const char *path, const char *key, const char *text)
{
	json_object *record = sample_load(), *value = json_tokener_parse(text);

	REQUIRE(value || !strcmp(text, "null"));
	json_object_object_add(record_at(record, path), key, value);
	sample_store(record);
}

/*
 * The sample, cut to 400 ns so that a slice is 1 ns and a quarter of a percent. Its first thread
 * runs, then waits for storage, then for a CPU, and runs again: 100 ns each.
 */
static inline void small_run_begin(void)
{
	sample_begin();
	change("", "wall_ns", "400");
	change("tasks.0", "start_ns", "0");
	change("tasks.0", "wall_ns", "400");
	change("timeline", "switches",
	       "{'emitted':1,'dropped':0," SWITCH_COLUMNS ",'kept':["
	       "[190,190,'parse',100,200,300,0,true,false,false,'storage',null,null]]}");
	change("timeline", "spans",
	       "{'emitted':2,'dropped':0," SPAN_COLUMNS ",'kept':["
	       "['parse',1,null,40,280,0,190,190,null,'root',false,false],"
	       "['decode',2,1,60,20,0,190,190,null,'root',false,false]]}");
	change("", "critical_path",
	       "{'columns':['time_ns','stage','cause','lock','busiest_stage','busiest_cause',"
	       "'busiest_tasks','running','runnable','io_waiting','sleeping','lock_waiting'],"
	       "'samples':[[50,'decode','cpu',false,'decode','cpu',1,1,2,0,0,0],"
	       "[150,'parse','storage',false,'parse','storage',1,0,0,1,2,0]]}");
	change("", "waits",
	       "[{'stage':'parse','waker':'storage','waker_stage':null,'lock':false,"
	       "'count':1,'wait_ns':100},"
	       "{'stage':null,'waker':'task','waker_stage':'decode','lock':true,"
	       "'count':2,'wait_ns':300}]");
	change("", "findings",
	       "[{'kind':'storage-bound','stage':'parse','state':'scanning','impact_ns':100,"
	       "'text':'It waited.','advice':'Read less.'}]");
}

/* Writes "in.json" anew, through a sed script. */
static inline void rewrite(const char *script)
{
	file_write("script", script, strlen(script));
	output_of("sed -E -i -f script in.json");
}

#endif /* KHPROF_TESTS_HTML_H */
