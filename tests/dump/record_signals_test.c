// SPDX-License-Identifier: GPL-2.0
/* khprof-dump record: signals reach the command as if it had been run directly. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "sample.h"

#define LOGGER_STATUS 42

static int next_signal(struct command *logger)
{
	return (int)strtol(command_read_line(logger), NULL, 10);
}

static void start_logger(struct command *logger)
{
	command_start(logger, "exec khprof-dump record signal_log");
	REQUIRE(!strcmp("ready", command_read_line(logger)));
}

/* Makes khprof-dump the leader of a session on a new terminal. Returns the terminal's master. */
static int start_logger_on_terminal(struct command *logger)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	REQUIRE(master >= 0 && !grantpt(master) && !unlockpt(master));
	command_start(logger, "exec setsid -c khprof-dump record signal_log <%s", ptsname(master));
	REQUIRE(!strcmp("ready", command_read_line(logger)));
	return master;
}

/* Lower signals are delivered first, so one still on its way would show before SIGTERM. */
static bool nothing_more_arrives(struct command *logger)
{
	bool next_is_ours = !kill(logger->pid, SIGTERM) && next_signal(logger) == SIGTERM;

	return command_wait(logger) == LOGGER_STATUS && next_is_ours;
}

static void hold_back(pid_t wrapper)
{
	REQUIRE_EQ(0, kill(wrapper, SIGSTOP));
	REQUIRE_EQ(wrapper, waitpid(wrapper, NULL, WUNTRACED));
}

TEST(signals_are_passed_on)
{
	const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGRTMIN + 3 };
	struct command logger;

	start_logger(&logger);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		ASSERT_EQ(0, kill(logger.pid, signals[i]));
		EXPECT_EQ(signals[i], next_signal(&logger));
	}
	EXPECT_TRUE(nothing_more_arrives(&logger));
}

TEST(terminated_wrapper_still_writes_the_record)
{
	struct command command;

	enter_scratch_directory();
	command_start(&command, "exec khprof-dump record -o out staged hold");
	ASSERT_STREQ("ready", command_read_line(&command));
	ASSERT_EQ(0, kill(command.pid, SIGTERM));
	/* Closing its input first would let the command end by itself. */
	ASSERT_EQ(0, waitid(P_PID, command.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	EXPECT_EQ(128 + SIGTERM, command_wait(&command));
	EXPECT_EQ(SIGTERM, record_number(record_read("out"), "exit.signal"));
}

TEST(ctrl_c_arrives_once)
{
	struct command logger;
	int master = start_logger_on_terminal(&logger);

	/* With the wrapper held back, a second copy cannot merge with the terminal's. */
	hold_back(logger.pid);
	ASSERT_EQ(1, write(master, "\003", 1));
	EXPECT_EQ(SIGINT, next_signal(&logger));
	ASSERT_EQ(0, kill(logger.pid, SIGCONT));
	EXPECT_TRUE(nothing_more_arrives(&logger));
}

/* Makes khprof-dump the leader of a group. @launcher is a command that runs the logger, or "". */
static void start_logger_in_group(struct command *logger, const char *launcher)
{
	command_start(logger, "exec setsid khprof-dump record %s signal_log", launcher);
	REQUIRE(!strcmp("ready", command_read_line(logger)));
}

/* The wrapper passes signals on in order, so this shows that it has dealt with the earlier ones. */
static bool marker_is_next(struct command *logger)
{
	return !kill(logger->pid, SIGRTMAX) && next_signal(logger) == SIGRTMAX;
}

TEST(signal_to_the_group_arrives_once_and_one_to_the_wrapper_still_does)
{
	const int signals[] = { SIGINT, SIGHUP, SIGUSR1, SIGWINCH, SIGRTMIN + 3 };
	struct command logger;

	start_logger_in_group(&logger, "");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		hold_back(logger.pid);
		ASSERT_EQ(0, kill(-logger.pid, signals[i]));
		EXPECT_EQ(signals[i], next_signal(&logger));
		ASSERT_EQ(0, kill(logger.pid, SIGCONT));
		ASSERT_TRUE(marker_is_next(&logger));
		ASSERT_EQ(0, kill(logger.pid, signals[i]));
		EXPECT_EQ(signals[i], next_signal(&logger));
	}
	EXPECT_TRUE(nothing_more_arrives(&logger));
}

/* timeout(1) signals both. Run directly, the command would get the two signals as one. */
TEST(signal_to_the_wrapper_and_to_the_group_arrives_once)
{
	static const char *const launchers[] = { "", "setsid" };

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		struct command logger;

		start_logger_in_group(&logger, launchers[i]);
		hold_back(logger.pid);
		ASSERT_EQ(0, kill(logger.pid, SIGINT) || kill(-logger.pid, SIGINT));
		if (!*launchers[i])
			EXPECT_EQ(SIGINT, next_signal(&logger));
		ASSERT_EQ(0, kill(logger.pid, SIGCONT));
		/* A command in its own group gets the signal from the wrapper alone. */
		if (*launchers[i])
			EXPECT_EQ(SIGINT, next_signal(&logger));
		EXPECT_TRUE(nothing_more_arrives(&logger));
	}
}

/* A signal that is sent by name must not look like the group's. */
TEST(only_the_wrapper_goes_by_its_name)
{
	struct command logger, names;

	start_logger_in_group(&logger, "");
	command_run(
		&names,
		"for p in /proc/[0-9]*; do read -r _ _ _ parent _ <$p/stat; "
		"[ \"$parent\" = %d ] && { cat $p/comm $p/cmdline; readlink $p/exe; } | xargs -0; done",
		logger.pid);
	EXPECT_HAS(names.out, "signal-witness");
	EXPECT_LACKS(names.out, "khprof-dump");
	EXPECT_TRUE(nothing_more_arrives(&logger));
}

TEST(hangup_on_the_session_leader_is_passed_on)
{
	struct command logger;

	close(start_logger_on_terminal(&logger));
	EXPECT_EQ(SIGHUP, next_signal(&logger));
	EXPECT_TRUE(nothing_more_arrives(&logger));
}

TEST(signal_from_the_command_is_not_sent_back)
{
	struct command logger;

	command_start(&logger, "exec khprof-dump record sh -c 'kill -USR1 $PPID; exec signal_log'");
	ASSERT_STREQ("ready", command_read_line(&logger));
	EXPECT_TRUE(nothing_more_arrives(&logger));
}

/* A command's mask and ignored signals. No shell comes between, since it would change them. */
static char *signal_state(bool wrapped, const int *ignored, int blocked)
{
	pid_t child = child_fork();
	sigset_t mask;

	if (!child) {
		REQUIRE(freopen("state", "w", stdout) && freopen("/dev/null", "w", stderr));
		for (; *ignored; ignored++)
			signal(*ignored, SIG_IGN);
		sigemptyset(&mask);
		sigaddset(&mask, blocked);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		if (wrapped)
			execlp("khprof-dump", "khprof-dump", "record", "grep", "^Sig[BI]",
			       "/proc/self/status", NULL);
		else
			execlp("grep", "grep", "^Sig[BI]", "/proc/self/status", NULL);
		_exit(1);
	}
	REQUIRE_EQ(0, child_wait(child));
	return file_read("state", NULL);
}

TEST(command_inherits_the_mask_and_dispositions)
{
	static const int none[] = { 0 }, some[] = { SIGHUP, SIGPIPE, SIGCHLD, 0 };

	enter_scratch_directory();
	EXPECT_STRNE(signal_state(false, none, SIGURG), signal_state(false, some, SIGUSR2));
	EXPECT_STREQ(signal_state(false, none, SIGURG), signal_state(true, none, SIGURG));
	EXPECT_STREQ(signal_state(false, some, SIGUSR2), signal_state(true, some, SIGUSR2));
}

TEST_HARNESS_MAIN
