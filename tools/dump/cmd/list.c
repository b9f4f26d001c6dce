// SPDX-License-Identifier: MIT
/* khprof-dump list: prints the live and retained runs, or one run's tasks. */
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "input/from_snapshot.h"
#include "input/input.h"
#include "cmd/cli.h"
#include "json/json.h"
#include "input/runs.h"
#include "formats/text/report.h"
#include "lib/snapshot/snapshot.h"

#define LIST_SCHEMA "khprof-list"
#define LIST_VERSION 1

enum {
	OPTION_FORMAT = UCHAR_MAX + 1,
	OPTION_RUN
};

static const struct option options[] = {
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "run", required_argument, NULL, OPTION_RUN },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static struct khprof_task_row task_row(const struct netlink_row *task)
{
	return (struct khprof_task_row){
		.name = task->name,
		.tid = task->tid,
		.pid = task->pid,
		.folded = task->flags & KHPROF_TASK_FOLDED ? task->task_count : 0,
		.alive = !!(task->flags & KHPROF_TASK_ALIVE),
		.start_ns = task->start_ns,
		.wall_ns = task->wall_ns,
		.kernel = task->kernel,
	};
}

/*
 * Makes a partial record from netlink's rows. It goes by way of a snapshot, so that every field is
 * spelled as in the run's full record.
 */
static struct record *outline(const struct netlink_row *run, const struct netlink_list *tasks)
{
	const bool exited = run->flags & KHPROF_REPORT_EXITED;
	const int status = (int)run->wait_status;
	struct khprof_identity_row program = { "program", run->name };
	struct khprof_run_stats stats = {
		.id = run->id,
		.detail = run->run_flags & KHPROF_RUN_IO ? KHPROF_DETAIL_IO : KHPROF_DETAIL_BASIC,
		.wall_ns = run->wall_ns,
		.task_count = run->task_count,
		.peak_resident_bytes = run->peak_resident_bytes,
		.totals = run->kernel,
	};
	struct khprof_summary_row summary = {
		.realtime_ns = run->realtime_ns,
		.ended = !!(run->flags & KHPROF_REPORT_ENDED),
		.state = run->state,
		.exit_code = exited && WIFEXITED(status) ? (uint64_t)WEXITSTATUS(status) :
							   KHPROF_UNKNOWN,
		.exit_signal = exited && WIFSIGNALED(status) ? (uint64_t)WTERMSIG(status) :
							       KHPROF_UNKNOWN,
		.pid = run->pid,
	};
	struct khprof_snapshot snapshot = {
		.run = { &stats, 1 },
		.summary = { &summary, 1 },
		.identity = { &program, 1 },
		.tasks.row = allocated(calloc(tasks->count + 1, sizeof(struct khprof_task_row))),
	};
	struct record *record;

	for_each_row(task, *tasks)
		snapshot.tasks.row[snapshot.tasks.count++] = task_row(task);
	record = record_from_snapshot(&snapshot);
	free(snapshot.tasks.row);
	return record;
}

static void add_json_tasks(json_object *row, const struct record *record)
{
	/* These keys come from the run's region, which list does not read. */
	static const char *const of_spans[] = { "open_spans", "span_calls", "busy_ns",
						"blocked_ns" };
	json_object *tasks;

	document_add_keys(row, record, (const char *const[]){ "tasks", NULL });
	tasks = json_object_object_get(row, "tasks");
	for (size_t i = 0; i < record->tasks.count; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(of_spans); j++)
			json_object_object_del(json_object_array_get_idx(tasks, i), of_spans[j]);
	}
}

static json_object *json_row(const struct netlink_row *run, const struct netlink_list *tasks)
{
	static const char *const naming[] = { "id",   "started_at", "detail", "status",
					      "exit", "pid",	    NULL };
	static const char *const figures[] = { "wall_ns", "task_count", "peak_resident_bytes",
					       "totals", NULL };
	json_object *row = allocated(json_object_new_object());
	struct record *record = outline(run, tasks);
	const bool live = record->status == STATUS_RUNNING;

	document_add_keys(row, record, naming);
	document_add(row, "program",
		     allocated(json_object_new_string(record_identity(record, "program"))));
	document_add(row, "owner", allocated(json_object_new_uint64(run->owner)));
	document_add(row, "attached",
		     allocated(json_object_new_boolean(!!(run->flags & KHPROF_REPORT_ATTACHED))));
	document_add(row, "state",
		     live ? allocated(json_object_new_string(state_names[run->state])) : NULL);
	document_add_keys(row, record, figures);
	if (tasks->count)
		add_json_tasks(row, record);
	record_free(record);
	return row;
}

static void print_json(const struct netlink_list *runs, const struct netlink_list *tasks)
{
	json_object *document = document_new(LIST_SCHEMA, LIST_VERSION);
	json_object *rows = allocated(json_object_new_array());

	for_each_row(run, *runs) {
		if (json_object_array_add(rows, json_row(run, tasks)))
			out_of_memory();
	}
	document_add(document, "runs", rows);
	document_print(stdout, document);
}

static void add_status(struct table *table, const struct record *record, enum khprof_state state)
{
	if (record->status == STATUS_RUNNING && state != KHPROF_STATE_CREATED &&
	    state < KHPROF_STATE_COMPLETED)
		table_text(table, state_names[state]);
	else if (known(record->exit.signal))
		table_printf(table, "signal %s", as_id(record->exit.signal).text);
	else if (record->status == STATUS_COMPLETED && or_zero(record->exit.code))
		table_printf(table, "exit %s", as_id(record->exit.code).text);
	else
		table_text(table, status_names[record->status]);
}

static void add_run(struct table *table, const struct netlink_row *run)
{
	struct record *record = outline(run, &(const struct netlink_list){ 0 });
	const struct passwd *user = getpwuid(run->owner);

	table_text(table, record->id);
	table_text(table, record_identity(record, "program"));
	table_figure(table, as_id(run->pid));
	table_text(table, user ? user->pw_name : as_id(run->owner).text);
	add_status(table, record, run->state);
	/* Of the RFC 3339 time, this keeps "MM-DD HH:MM:SS". */
	table_printf(table, "%.5s %.8s", record->started_at + 5, record->started_at + 11);
	table_figure(table, as_duration(run->wall_ns));
	table_figure(table, as_duration(run->kernel.cpu_ns));
	record_free(record);
}

static void print_runs(const struct netlink_list *runs, bool ended)
{
	static const char *const headings[] = {
		"<run",		  "~program", ">pid",	  "~user", "<status",
		"<started (UTC)", ">wall",    ">running", NULL,
	};
	const struct printer printer = terminal_printer(stdout);
	struct table table = { headings };

	for_each_row(run, *runs) {
		if (!!(run->flags & KHPROF_REPORT_ENDED) == ended)
			add_run(&table, run);
	}
	print_table(&printer, &table, ended ? "Retained runs" : "Live runs");
}

static void print_tasks(const struct netlink_row *run, const struct netlink_list *tasks)
{
	static const char *const headings[] = {
		"~thread", ">tid", ">pid", "<", ">started", TIME_HEADINGS, NULL,
	};
	struct record *record = outline(run, tasks);
	const struct printer printer = terminal_printer(stdout);
	struct table table = { headings };

	for_each_row(task, record->tasks) {
		table_text(&table, *task->name || !task->folded ? task->name : "(others)");
		table_text(&table, task->folded ? NOT_MEASURED : as_id(task->tid).text);
		table_text(&table, task->folded ? NOT_MEASURED : as_id(task->pid).text);
		if (task->folded)
			table_printf(&table, "%s exited", as_count(task->folded).text);
		else
			table_text(&table, task->alive ? "alive" : "ended");
		table_figure(&table, as_duration(task->folded ? KHPROF_UNKNOWN : task->start_ns));
		add_times(&table, &task->kernel);
	}
	print_table(&printer, &table, "Tasks");
	record_free(record);
}

static void print_text(const struct netlink_list *runs, const struct netlink_list *tasks)
{
	size_t ended = 0;

	for_each_row(run, *runs)
		ended += !!(run->flags & KHPROF_REPORT_ENDED);
	printf("%zu live, %zu retained\n", runs->count - ended, ended);
	print_runs(runs, false);
	print_runs(runs, true);
	if (tasks->count)
		print_tasks(runs->row, tasks);
}

/* Leaves only the run @id in @runs, and fetches its tasks. */
static int narrow(struct netlink_list *runs, uint64_t id, struct netlink_list *tasks)
{
	for_each_row(run, *runs) {
		if (run->id == id) {
			runs->row[0] = *run;
			runs->count = 1;
			return runs_tasks(id, tasks);
		}
	}
	return -ENOENT;
}

static int run(int argc, char **argv)
{
	struct netlink_list runs, tasks = { 0 };
	const char *format = "text";
	uint64_t id = 0;
	int option, err;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == OPTION_FORMAT)
			format = optarg;
		else
			id = parse_run_id(optarg);
	}
	if (optind < argc)
		usage_error("unexpected argument '%s'; to list one run, use --run ID",
			    argv[optind]);
	if (strcmp(format, "text") && strcmp(format, "json"))
		usage_error("list has no format '%s': use text or json", format);

	err = runs_list(&runs);
	if (!err && id)
		err = narrow(&runs, id, &tasks);
	if (err == -ENOENT)
		explain_open_error(err, id);
	else if (err)
		netlink_complain(err);
	else if (!strcmp(format, "json"))
		print_json(&runs, &tasks);
	else
		print_text(&runs, &tasks);
	free(tasks.row);
	free(runs.row);
	if (err)
		return EXIT_TROUBLE;
	exit_after_printing();
}

const struct command list_command = {
	.name = "list",
	.summary = "list live and retained runs, or one run's tasks",
	.failure_status = EXIT_TROUBLE,
	.run = run,
};
