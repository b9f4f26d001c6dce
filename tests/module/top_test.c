// SPDX-License-Identifier: GPL-2.0
/* khprof-dump top on live_load: in tmux, and as plain lines. */
#include <math.h>

#include "live.h"

#define PATIENCE_NS (600000 * MILLISECOND)
#define WIDE_NAME "\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e"
#define KEYS "q quit"

/* The position of each figure among the words of a stage's row. */
enum {
	CALLS = 1,
	RUNNING,
	CPU_WAIT,
	ASLEEP,
	IO_WAIT,
	FAULTS,
	READ
};

/* The last capture. */
static char *screen;

static void tmux(const char *arguments)
{
	static struct command command;

	command_free(&command);
	if (command_run(&command, "exec tmux -S \"$SOCKET\" %s", arguments))
		FAIL("tmux %s: %s", arguments, command.err);
	screen = command.out;
}

/* Leaves the screens with the test's results, for people to look at. */
static void keep_screen(const char *condition)
{
	FILE *file = fopen(text_of("%s/top-screens.txt", getenv("KHPROF_RECORDS")), "ae");

	REQUIRE(file);
	fprintf(file, "=== %s\n%s", condition, screen);
	fclose(file);
}

static void give_up(const char *condition)
{
	fputs(screen, stderr);
	FAIL("never saw %s", condition);
}

/* A capture can fall in the middle of a redraw, so whatever is expected belongs in @condition. */
#define AWAIT_SCREEN(condition)                                   \
	do {                                                      \
		const uint64_t deadline = now_ns() + PATIENCE_NS; \
                                                                  \
		while (tmux("capture-pane -p"), !(condition)) {   \
			if (now_ns() > deadline)                  \
				give_up(#condition);              \
		}                                                 \
		keep_screen(#condition);                          \
	} while (0)

static bool shows(const char *text)
{
	return strstr(screen, text);
}

static const char *line_at(const char *text, int index)
{
	for (; index && *text; index--)
		text = strchrnul(text, '\n') + !!strchr(text, '\n');
	return text;
}

static bool line_is(int index, const char *start)
{
	return !strncmp(line_at(screen, index), start, strlen(start));
}

/* The first line that begins with the word @name, or NULL. */
static const char *row_of(const char *text, const char *name)
{
	for (; *text; text = line_at(text, 1)) {
		if (!strncmp(text, name, strlen(name)) && text[strlen(name)] == ' ')
			return text;
	}
	return NULL;
}

static double figure(const char *text, const char *name, int word)
{
	const char *at = row_of(text, name);

	for (; at && word; word--) {
		at += strcspn(at, " ");
		at += strspn(at, " ");
	}
	return at ? strtod(at, NULL) : NAN;
}

static bool near(double seen, double expected)
{
	return fabs(seen - expected) <= expected / 10;
}

static size_t width_of(const char *line)
{
	return widest_line(strndupa(line, strcspn(line, "\n")));
}

static bool rows_are_as_wide(const char *one, const char *other)
{
	return row_of(screen, one) && row_of(screen, other) &&
	       width_of(row_of(screen, one)) == width_of(row_of(screen, other));
}

/* 30 threads sleep in one stage, one spins, and one reads 2 KiB 50 times a second. */
static bool has_true_rates(const char *text)
{
	return near(figure(text, "idle", ASLEEP), 3000) && figure(text, "idle", RUNNING) == 0 &&
	       near(figure(text, "spin", RUNNING) + figure(text, "spin", CPU_WAIT), 100) &&
	       near(figure(text, "tick", CALLS), 50) && near(figure(text, "tick", READ), 100) &&
	       figure(text, "burst", CALLS) == 0;
}

static const char *load_start(struct command *load, const char *argument)
{
	command_start(load, "exec live_load %s", argument);
	return text_of("%s", command_read_line(load));
}

FIXTURE(top) {
	struct command load;
	char socket[256];
};

FIXTURE_SETUP(top)
{
	enter_scratch_directory();
	snprintf(self->socket, sizeof(self->socket), "%s/tmux-%d", getenv("TMPDIR"), getpid());
	setenv("SOCKET", self->socket, 1);
	setenv("LC_ALL", "C.UTF-8", 1);
	/* Only the tests of rates need a busy thread. */
	setenv("RUN", load_start(&self->load, strstr(_metadata->name, "rates") ? "spin" : ""), 1);
}

FIXTURE_TEARDOWN_PARENT(top)
{
	struct command kill;

	command_run(&kill, "tmux -S %s kill-server", self->socket);
}

/* Runs a line in a window of 120 by 40, and then says how it left the terminal. */
static void open_window(const char *line)
{
	const char *script = text_of("trap : INT\n"
				     "before=$(stty -g)\n"
				     "%s\n"
				     "echo status $? && [ $before = $(stty -g) ] && echo restored\n"
				     "exec cat\n",
				     line);

	file_write("script", script, strlen(script));
	tmux("-f /dev/null set -g status off \\; new-session -d -x 120 -y 40 sh script");
}

static void await_restored(const char *status)
{
	AWAIT_SCREEN(shows(status) && shows("restored"));
	REQUIRE(!shows(KEYS));
	tmux("display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'");
	REQUIRE(shows("0 1 0"));
}

TEST_F(top, shows_rates_and_names_then_the_end)
{
	open_window("khprof-dump top");
	AWAIT_SCREEN(line_is(1, "last ") && has_true_rates(screen) && line_is(5, "spin ") &&
		     shows("Threads 1-") && line_is(39, KEYS));
	AWAIT_SCREEN(line_is(0, "live_load: scanning, 34 threads, up ") && shows(getenv("RUN")) &&
		     shows("> Stages, by running, descending") &&
		     shows("CPUs, by CPU, ascending") && rows_are_as_wide("stage", WIDE_NAME));

	/* The spinner is on some CPU, and on one at a time. */
	AWAIT_SCREEN(near(fmax(fmax(figure(screen, "0", 1), figure(screen, "1", 1)),
			       fmax(figure(screen, "2", 1), figure(screen, "3", 1))),
			  100));

	tmux("send-keys Tab z");
	AWAIT_SCREEN(line_is(3, "> Threads, by running") && line_is(5, "spinner ") &&
		     line_is(39, KEYS) && shows("\n\\x1b[2J\\x0a\xef\xbf\xbd") &&
		     strstr(line_at(screen, 5), "  spin  "));

	EXPECT_EQ(3, command_wait(&self->load));
	AWAIT_SCREEN(line_is(0, "live_load: ended after ") && line_is(1, "all ") &&
		     shows("(exited)") && shows("completed, exit code 3"));
	/* The open screen holds nothing of the module's. */
	output_of("reload-module");
	tmux("send-keys q");
	await_restored("status 0");
}

TEST_F(top, sorts_and_scrolls)
{
	open_window("khprof-dump top --interval 0.5");
	AWAIT_SCREEN(line_is(1, "last "));
	tmux("send-keys Right Right");
	AWAIT_SCREEN(shows("> Stages, by asleep, descending") && line_is(5, "idle "));
	tmux("send-keys r");
	AWAIT_SCREEN(shows("> Stages, by asleep, ascending") && line_is(12, "idle "));
	/* Rows without the figure come last, in either order. */
	tmux("send-keys Left Left Left");
	AWAIT_SCREEN(shows("by calls, descending") && line_is(5, "tick ") &&
		     line_is(11, "(outside)"));
	tmux("send-keys r");
	AWAIT_SCREEN(shows("by calls, ascending") && line_is(10, "tick ") &&
		     line_is(11, "(outside)"));

	tmux("resize-window -y 16 \\; send-keys Tab Left Left");
	AWAIT_SCREEN(line_is(3, "> Threads 1-10 of 34, by thread, ascending") &&
		     line_is(6, "idler-1 ") && line_is(14, "idler-9 "));
	tmux("send-keys Up Down");
	AWAIT_SCREEN(shows("Threads 2-11 of 34") && line_is(5, "idler-1 ") &&
		     line_is(14, "idler-10 "));
	tmux("send-keys PageDown");
	AWAIT_SCREEN(shows("Threads 12-21 of 34") && line_is(5, "idler-11 "));
	tmux("send-keys End Down PageUp");
	AWAIT_SCREEN(shows("Threads 15-24 of 34") && line_is(5, "idler-14 "));
	tmux("send-keys r");
	AWAIT_SCREEN(shows("Threads 1-10 of 34, by thread, descending") && line_is(5, "ticker "));
	tmux("send-keys C-c");
	await_restored("status 130");
}

/* With no update due, only the resize itself can have redrawn the screen. */
TEST_F(top, follows_the_window_size)
{
	open_window("LINES=40 COLUMNS=120 khprof-dump top --interval 1h --run $RUN </dev/null");
	AWAIT_SCREEN(line_is(1, "all ") && shows("p99") && line_is(39, KEYS));
	tmux("resize-window -x 60 -y 24");
	AWAIT_SCREEN(line_is(23, KEYS) && shows("CPUs") && shows(" asleep\n") && !shows("p99") &&
		     !shows(", pi"));
	/* The sorted column is one of those that fit. */
	tmux("send-keys Left Left Left");
	AWAIT_SCREEN(shows("Stages 1-5 of 8, by p99") && shows(" p99\n"));

	tmux("resize-window -x 20 -y 3");
	AWAIT_SCREEN(line_is(0, "live_load: scanning\nstage ") && shows(" p99\ntick "));
	tmux("resize-window -x 2 -y 1 \\; send-keys Tab End z z PageUp Home BTab");
	AWAIT_SCREEN(line_is(0, "li\n"));
	/* ncurses cannot write the last cell of a window that has no other. */
	tmux("resize-window -x 1 -y 1 \\; send-keys r r");
	AWAIT_SCREEN(!shows("li"));
	tmux("resize-window -x 1 -y 2");
	AWAIT_SCREEN(line_is(0, "l\n"));
	tmux("resize-window -x 150 -y 60");
	AWAIT_SCREEN(line_is(59, KEYS) && shows("  Threads, by running") && shows("migrations") &&
		     shows("> Stages, by p99"));
}

TEST_F(top, restores_the_terminal_when_stopped_or_killed)
{
	pid_t pid;

	open_window(
		"set -m; LC_ALL=C sh -c 'echo $$ >pid; exec khprof-dump top --interval 1h'\n"
		"echo stopped; [ $before = $(stty -g) ] && echo restored; read line; clear; fg");
	/* A terminal that is not in UTF-8 gets escapes. */
	AWAIT_SCREEN(shows("\n\\u65e5\\u672c\\u8a9e ") && shows(KEYS));
	pid = (pid_t)strtol(file_read("pid", NULL), NULL, 10);
	tmux("send-keys C-z");
	await_restored("stopped");
	tmux("send-keys Enter");
	AWAIT_SCREEN(shows("> Stages") && shows(KEYS));
	ASSERT_EQ(0, kill(pid, SIGTERM));
	await_restored("status 143");
}

TEST_F(top, prints_lines_on_a_terminal_that_cannot_show_a_screen)
{
	open_window("TERM=dumb khprof-dump top 2>errors; TERM=none khprof-dump top 2>>errors");
	AWAIT_SCREEN(shows("idler-30 "));
	EXPECT_HAS(file_read("errors", NULL), "plain lines, because this terminal cannot move");
	tmux("send-keys C-c");
	AWAIT_SCREEN(strstr(file_read("errors", NULL), "because TERM names no terminal"));
	tmux("send-keys C-c");
	await_restored("status 130");
}

TEST_F(top, prints_rates_as_plain_lines_to_a_pipe)
{
	const char *text = output_of("khprof-dump top --interval 100ms --count 3");
	const uint64_t deadline = now_ns() + PATIENCE_NS;

	EXPECT_TRUE(is_inert(text));
	EXPECT_EQ(3, occurrences(text, "live_load: scanning, 34 threads"));
	EXPECT_EQ(3, occurrences(text, "\nlast "));
	EXPECT_EQ(90, occurrences(text, "\nidler-"));
	EXPECT_EQ(3, occurrences(text, "\nCPU "));
	/* The ticker misses its pace whenever the emulator is kept waiting. */
	do
		text = output_of("khprof-dump top --count 1");
	while (!has_true_rates(text) && now_ns() < deadline);
	EXPECT_TRUE(has_true_rates(text)) TH_LOG("%s", text);
	EXPECT_TRUE(fails_with("khprof-dump top --interval 10ms >/dev/full", 2, "No space left"));
}

TEST_F(top, takes_the_newest_live_run_and_stops_when_it_ends)
{
	struct command newer, top;
	const char *id = load_start(&newer, "");

	output_of("staged work");
	command_start(&top, "exec khprof-dump top --interval 100ms");
	EXPECT_HAS(command_read_line(&top), id);
	ASSERT_EQ(0, kill(newer.pid, SIGKILL));
	EXPECT_EQ(0, command_wait(&top));
	EXPECT_EQ(1, occurrences(top.out, "failed, killed by signal 9"));
	command_wait(&newer);

	EXPECT_EQ(0, command_run(&top, "khprof-dump top --run %s", id));
	EXPECT_HAS(top.out, "live_load: ended after ");
	EXPECT_EQ(1, occurrences(top.out, "\nall "));
	EXPECT_HAS(output_of("khprof-dump top --interval 10ms --count 1"), getenv("RUN"));

	EXPECT_TRUE(fails_with("su alice -c 'khprof-dump top'", 2, "you have no live run"));
	EXPECT_TRUE(fails_with("su alice -c \"khprof-dump top --run $RUN\"", 2, "another user's"));
	command_wait(&self->load);
	EXPECT_TRUE(fails_with("khprof-dump top", 2, "you have no live run"));
}

TEST(bad_usage_and_having_no_run_are_explained)
{
	EXPECT_TRUE(fails_with("khprof-dump top --interval soon", 2, "--interval must be a time"));
	EXPECT_TRUE(fails_with("khprof-dump top --count 0", 2, "--count must be a whole number"));
	EXPECT_TRUE(fails_with("khprof-dump top --run 7", 2, "not a run id"));
	EXPECT_TRUE(fails_with("khprof-dump top 1234", 2, "name a run with --run"));
	output_of("reload-module --unload");
	EXPECT_TRUE(fails_with("khprof-dump top", 2, "you have no live run"));
	output_of("reload-module");
}

TEST_HARNESS_MAIN
