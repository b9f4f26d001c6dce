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

/* @stage is JSON, and @more is empty or begins with a comma. */
#define FINDING(kind, stage, more) \
	"{'kind':'" kind "','stage':" stage ",'state':null,'impact_ns':100,'text':'So.'" more "}"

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

static inline void keep_first_row(json_object *record, const char *list)
{
	json_object_array_del_idx(record_at(record, list), 1, record_length(record, list) - 1);
}

static inline void set_only_job(const char *start_ns, const char *wall_ns)
{
	json_object *record = sample_load();

	keep_first_row(record, "jobs");
	sample_set(record, "jobs.0", "id", "7");
	sample_set(record, "jobs.0", "start_ns", start_ns);
	sample_set(record, "jobs.0", "wall_ns", wall_ns);
	sample_store(record);
}

/*
 * An interval an hour into a run, with @count spans of 10 ns, one every 20 ns. After the first
 * 75,000 comes job 7, whose one span takes 20 us.
 */
static inline void make_crowded_record(size_t count)
{
	uint64_t time_ns = 3600000000000;
	json_object *record;
	char *rows;
	size_t size;
	FILE *out = open_memstream(&rows, &size);

	small_run_begin();
	set_only_job("3600001500000", "20000");
	change("", "interval_start_ns", "3600000000000");
	for (size_t i = 0; i < count; i++) {
		const bool slow = i == 75000;

		fprintf(out, "%c[\"parse\",%zu,null,%ju,%d,0,190,190,%s,\"root\",false,false]",
			i ? ',' : '[', i + 1, time_ns, slow ? 20000 : 10, slow ? "7" : "null");
		time_ns += slow ? 20000 : 20;
	}
	fputc(']', out);
	REQUIRE_EQ(0, fclose(out));
	record = sample_load();
	sample_set(record, "timeline.spans", "kept", rows);
	json_object_object_add(record, "wall_ns", json_object_new_uint64(time_ns - 3600000000000));
	sample_store(record);
}

/* Adds a row to the list, with the kernel's figures of the run's first task. */
static inline void add_with_kernel(json_object *record, const char *list, const char *text)
{
	json_object *row = json_tokener_parse(text);

	REQUIRE(row);
	json_object_object_add(row, "kernel", json_object_get(record_at(record, "tasks.0.kernel")));
	json_object_array_add(record_at(record, list), row);
}

/*
 * Adds make and its children, @count processes in all. Each is on the chain for 100 ns but the
 * last, which has the second half of the run and is killed.
 */
static inline void add_processes(size_t count)
{
	json_object *record;
	char row[512];

	change("", "processes", "[]");
	change("", "programs", "[]");
	change("", "process_chain", "[]");
	record = sample_load();
	for (size_t i = 0; i < count; i++) {
		const bool last = i == count - 1;
		const size_t start_ns = 100 * i, wall_ns = last ? 100 * count : 100;
		char shared[128];

		snprintf(shared, sizeof(shared),
			 "'number':%zu,'pid':%zu,'name':'%s','start_ns':%zu,'wall_ns':%zu", i + 1,
			 100 + i, i ? "cc1" : "make", start_ns, wall_ns);
		snprintf(
			row, sizeof(row),
			"{%s,'parent_pid':100,'parent_number':1,'command':%s,'alive':false,"
			"'exit':{'code':%s,'signal':%s},'exit_ns':null,'awaited':true,'waker_number':null,"
			"'peak_resident_bytes':4096}",
			shared, last ? "'cc1 -O2'" : "null", last ? "null" : "0",
			last ? "9" : "null");
		add_with_kernel(record, "processes", row);
		snprintf(row, sizeof(row), "{%s}", shared);
		json_object_array_add(record_at(record, "process_chain"), json_tokener_parse(row));
	}
	for (int i = 0; i < 2; i++) {
		snprintf(row, sizeof(row),
			 "{'name':'%s','count':%zu,'wall_ns':100,'peak_resident_bytes':4096}",
			 i ? "make" : "cc1", i ? 1 : count - 1);
		add_with_kernel(record, "programs", row);
	}
	json_object_object_add(record, "wall_ns", json_object_new_uint64(200 * count - 100));
	sample_store(record);
}

/* Makes the waits, the ticks, the critical path and the finding those of tar and gzip. */
static inline void name_the_places(void)
{
#define PIPE_WAIT(stage, thread)                                                          \
	"{'stage':" stage ",'program':'tar','thread':'" thread "','waker':'task',"        \
	"'waker_stage':null,'waker_program':'gzip','waker_thread':'gzip','call':'write'," \
	"'object':'pipe','lock':false,'count':2,'wait_ns':100}"
#define TICKS(call, user, syscall)                                                        \
	"{'stage':null,'program':'gzip','thread':'gzip','call':" call ",'user':" user "," \
	"'syscall':" syscall ",'fault':0,'reclaim':0}"
	change("", "waits",
	       "[" PIPE_WAIT("null", "pack") "," PIPE_WAIT("'parse'", "pack") "," PIPE_WAIT(
		       "'parse'", "tar") "]");
	change("", "cpu_ticks", "[" TICKS("null", "30", "0") "," TICKS("'write'", "0", "10") "]");
	change("", "critical_path",
	       "{'columns':['time_ns','stage','cause','lock','busiest_stage','busiest_cause',"
	       "'busiest_tasks','running','runnable','io_waiting','sleeping','lock_waiting',"
	       "'program','thread','call','object'],'samples':["
	       "[50,null,'cpu',false,null,'cpu',1,1,0,0,0,0,'gzip','gzip',null,null],"
	       "[150,null,'storage',false,null,'cpu',1,0,0,1,2,0,'tar','pack','read','file']]}");
	change("", "findings",
	       "[{'kind':'storage-bound','stage':null,'state':'created','impact_ns':100,"
	       "'text':'It waited.','advice':'Read less.','program':'tar','thread':'pack',"
	       "'function':'deflate','candidates':['pack','gzip']}]");
}

/* A build of @count processes, none of which has a span or sets a state. */
static inline void make_build_record(size_t count)
{
	json_object *record;

	small_run_begin();
	name_the_places();
	change("", "stages", "[]");
	change("", "jobs", "[]");
	change("", "timeline", "{}");
	record = sample_load();
	keep_first_row(record, "states");
	keep_first_row(record, "state_totals");
	sample_store(record);
	add_processes(count);
}

/* Writes "in.json" anew, through a sed script. */
static inline void rewrite(const char *script)
{
	file_write("script", script, strlen(script));
	output_of("sed -E -i -f script in.json");
}

#endif /* KHPROF_TESTS_HTML_H */
