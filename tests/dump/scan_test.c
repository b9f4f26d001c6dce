// SPDX-License-Identifier: GPL-2.0
/* khprof-scan: what it finds, what it withstands, and what its record says. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "harness.h"

#define TEXT_SIZE 256

/* Credentials are made up at run time, so that this file holds none. */
static const struct shape {
	const char *rule;
	const char *before;
	size_t secret_length;
	const char *after;
} shapes[] = {
	{ "github-token", "ghp_", 36, "" },
	{ "aws-access-key", "AKIA", 16, "" },
	{ "github-fine-grained-token", "github_pat_", 82, "" },
	{ "gitlab-token", "glpat-", 20, "" },
	{ "google-api-key", "AIza", 35, "" },
	{ "npm-token", "npm_", 36, "" },
	{ "slack-token", "xoxb-1234567890-", 24, "" },
	{ "stripe-key", "sk_live_", 24, "" },
	{ "json-web-token", "eyJhbGciOiJub25lIn0.eyJ", 40, "." },
	{ "private-key", "-----BEGIN ", 8, " PRIVATE KEY-----" },
	{ "url-password", "postgres://user:", 16, "@db.example/main" },
	{ "assigned-secret", "DB_PASSWORD = \"", 32, "\"" },
};

#define GITHUB (&shapes[0])
#define AWS (&shapes[1])

struct credential {
	char secret[TEXT_SIZE / 2];
	char text[TEXT_SIZE];
};

static struct credential make_up(const struct shape *shape)
{
	static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
	struct credential made = { 0 };

	for (size_t i = 0; i < shape->secret_length; i++)
		made.secret[i] = alphabet[(i * 11 + shape->secret_length) % 32];
	snprintf(made.text, sizeof(made.text), "%s%s%s", shape->before, made.secret, shape->after);
	return made;
}

/* Writes a file whose first line is a GitHub token. */
static void plant(const char *path)
{
	const struct credential token = make_up(GITHUB);

	file_write(path, token.text, strlen(token.text));
}

/* The record of a scan that must end with @status. */
static json_object *record_of_scan(struct __test_metadata *_metadata, struct command *scan,
				   const char *arguments, int status)
{
	ASSERT_EQ(status, command_run(scan, "KHPROF_OUTPUT=saved khprof-scan %s", arguments))
	TH_LOG("%s", scan->err);
	return record_from("khprof-dump show --format json saved");
}

static uint64_t stage_number(json_object *record, const char *stage, const char *path)
{
	return record_number(record_stage(record, stage), path);
}

FIXTURE(scan) {
	struct command scan;
	json_object *record;
};

FIXTURE_SETUP(scan)
{
	enter_scratch_directory();
	ASSERT_EQ(0, mkdir("tree", 0755));
}

FIXTURE_TEARDOWN(scan)
{
	command_free(&self->scan);
	json_object_put(self->record);
}

TEST_F(scan, finds_each_kind_at_its_line_and_tells_nobody_what_or_where)
{
	char expected[ARRAY_SIZE(shapes) * TEXT_SIZE], directory[PATH_MAX];
	FILE *file = fopen("tree/payroll.cfg", "we");
	size_t used = 0, saved_size;
	const char *record;
	char *saved;

	ASSERT_NE(NULL, file);
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		fprintf(file, "# a comment\n\n\tvalue: %s\n", make_up(&shapes[i]).text);
		used += (size_t)sprintf(expected + used, "tree/payroll.cfg:%zu: %s\n", 3 * i + 3,
					shapes[i].rule);
	}
	ASSERT_EQ(0, fclose(file));

	self->record = record_of_scan(_metadata, &self->scan, "tree", 1);
	EXPECT_STREQ(expected, self->scan.out);
	EXPECT_STREQ("", self->scan.err);
	EXPECT_EQ(ARRAY_SIZE(shapes), record_number(self->record, "counters.findings"));
	EXPECT_STREQ("completed", record_string(self->record, "status"));

	record = json_object_to_json_string_ext(self->record, JSON_C_TO_STRING_NOSLASHESCAPE);
	saved = file_read("saved", &saved_size);
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		const struct credential made = make_up(&shapes[i]);

		EXPECT_EQ(NULL, strstr(record, made.secret));
		EXPECT_EQ(NULL, memmem(saved, saved_size, made.secret, strlen(made.secret)));
	}
	ASSERT_NE(NULL, getcwd(directory, sizeof(directory)));
	EXPECT_EQ(NULL, strstr(record, directory));
	EXPECT_EQ(NULL, strstr(record, "payroll"));
	EXPECT_EQ(NULL, memmem(saved, saved_size, "payroll", strlen("payroll")));
	free(saved);
}

TEST_F(scan, placeholders_fail_the_entropy_check)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "ghp_%036d\npassword = %024d\n", 0, 1);
	file_write("tree/example", text, strlen(text));
	self->record = record_of_scan(_metadata, &self->scan, "tree", 0);
	EXPECT_STREQ("", self->scan.out);
	EXPECT_EQ(2, record_number(self->record, "counters.candidates"));
	EXPECT_EQ(2, stage_number(self->record, "entropy", "calls"));
}

TEST_F(scan, one_credential_is_one_finding)
{
	const struct credential token = make_up(GITHUB);
	char text[3 * TEXT_SIZE];

	snprintf(text, sizeof(text), "token = %s # was %s\n", token.text, token.text);
	file_write("tree/a", text, strlen(text));
	EXPECT_EQ(1, command_run(&self->scan, "khprof-scan tree/ tree/a"));
	EXPECT_STREQ("tree/a:1: github-token\n", self->scan.out);
}

/* The lines are packed, so any boundary between two reads cuts one of them. */
TEST_F(scan, read_boundaries_neither_hide_nor_invent_a_match)
{
	enum {
		LINES = 20000
	};
	const struct credential token = make_up(GITHUB), key = make_up(AWS);
	FILE *hits = fopen("tree/hits", "we");
	const char *out;

	ASSERT_NE(NULL, hits);
	for (int line = 0; line < LINES; line++)
		fprintf(hits, "%s\n", token.text);
	ASSERT_EQ(0, fclose(hits));

	/* Each of these would match if it lost its first or last letter. */
	for (int shift = 0; shift < 44; shift++) {
		char path[32];
		FILE *misses;

		snprintf(path, sizeof(path), "tree/misses-%d", shift);
		misses = fopen(path, "we");
		ASSERT_NE(NULL, misses);
		fprintf(misses, "%*s", shift, "");
		for (int line = 0; line < LINES / 6; line++)
			fprintf(misses, "x%s\n%sx\n", key.text, key.text);
		ASSERT_EQ(0, fclose(misses));
	}

	ASSERT_EQ(1, command_run(&self->scan, "khprof-scan tree"));
	out = self->scan.out;
	for (int line = 1; line <= LINES; line++) {
		char expected[64];
		const size_t length = (size_t)sprintf(expected, "tree/hits:%d: github-token\n",
						      line);

		ASSERT_EQ(0, strncmp(expected, out, length))
		TH_LOG("line %d: %.60s", line, out);
		out += length;
	}
	EXPECT_STREQ("", out);
}

TEST_F(scan, a_huge_binary_line_needs_little_memory)
{
	const off_t size = (off_t)96 << 20;
	const struct credential token = make_up(GITHUB);
	const int fd = open("tree/huge", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	ASSERT_EQ(3, write(fd, "\xff\xc0\n", 3));
	ASSERT_EQ(40, pwrite(fd, token.text, 40, size - 40));
	close(fd);
	self->record = record_of_scan(_metadata, &self->scan, "-j 1 tree", 1);
	EXPECT_STREQ("tree/huge:2: github-token\n", self->scan.out);
	EXPECT_EQ(size, record_number(self->record, "counters.input-bytes"));
	EXPECT_GT(size / 2, record_number(self->record, "peak_resident_bytes"));
}

TEST_F(scan, the_order_is_the_same_on_any_number_of_threads)
{
	enum {
		FILES = 200
	};
	char expected[FILES * 32];
	size_t used = 0;

	for (int i = 0; i < FILES; i++) {
		char path[32];

		snprintf(path, sizeof(path), "tree/%03d", i * 77 % FILES);
		plant(path);
		used += (size_t)sprintf(expected + used, "tree/%03d:1: github-token\n", i);
	}
	for (int workers = 1; workers <= 256; workers *= 16) {
		command_free(&self->scan);
		EXPECT_EQ(1, command_run(&self->scan, "khprof-scan --jobs=%d tree", workers));
		EXPECT_STREQ(expected, self->scan.out);
	}
}

TEST_F(scan, links_and_special_files_are_skipped)
{
	ASSERT_EQ(0, mkdir("elsewhere", 0755));
	plant("elsewhere/file");
	ASSERT_EQ(0, symlink("../elsewhere", "tree/to-directory"));
	ASSERT_EQ(0, symlink("../elsewhere/file", "tree/to-file"));
	ASSERT_EQ(0, symlink("loop", "tree/loop"));
	ASSERT_EQ(0, mkfifo("tree/fifo", 0644));
	ASSERT_EQ(0, mknod("tree/socket", S_IFSOCK | 0644, 0));
	if (in_guest()) {
		struct stat zero;

		ASSERT_EQ(0, stat("/dev/zero", &zero));
		ASSERT_EQ(0, mknod("tree/device", zero.st_mode, zero.st_rdev));
	}

	self->record = record_of_scan(_metadata, &self->scan, "tree", 0);
	EXPECT_STREQ("", self->scan.out);
	EXPECT_STREQ("", self->scan.err);
	EXPECT_EQ(in_guest() ? 6 : 5, record_number(self->record, "counters.skipped-entries"));
}

TEST_F(scan, a_link_on_the_command_line_is_followed)
{
	plant("tree/file");
	ASSERT_EQ(0, symlink("tree", "link"));
	EXPECT_EQ(1, command_run(&self->scan, "khprof-scan link"));
	EXPECT_STREQ("link/file:1: github-token\n", self->scan.out);
}

TEST_F(scan, a_path_can_be_longer_than_path_max)
{
	enum {
		DEPTH = PATH_MAX / NAME_MAX + 1
	};
	char name[NAME_MAX + 1] = { 0 };

	memset(name, 'd', NAME_MAX);
	ASSERT_EQ(0, chdir("tree"));
	for (int level = 0; level < DEPTH; level++) {
		ASSERT_EQ(0, mkdir(name, 0755));
		ASSERT_EQ(0, chdir(name));
	}
	plant("file");
	for (int level = 0; level < DEPTH; level++)
		ASSERT_EQ(0, chdir(".."));

	EXPECT_EQ(1, command_run(&self->scan, "khprof-scan ."));
	EXPECT_LT(PATH_MAX, strlen(self->scan.out));
	EXPECT_NE(NULL, strstr(self->scan.out, "d/file:1: github-token\n"));

	/* Not every tool can remove a tree this long. */
	for (int level = 0; level < DEPTH; level++) {
		ASSERT_EQ(0, rename(name, "d"));
		ASSERT_EQ(0, chdir("d"));
	}
}

TEST_F(scan, what_cannot_be_read_is_an_error_and_the_rest_is_scanned)
{
	/* Root's children must obey permissions as well. */
	if (!geteuid()) {
		ASSERT_EQ(0, prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE));
		ASSERT_EQ(0, prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH));
	}
	plant("tree/closed-file");
	plant("tree/open-file");
	ASSERT_EQ(0, chmod("tree/closed-file", 0));
	ASSERT_EQ(0, mkdir("tree/closed-directory", 0));
	ASSERT_EQ(0, mkfifo("fifo", 0644));

	self->record = record_of_scan(_metadata, &self->scan, "tree missing fifo", 2);
	EXPECT_STREQ("tree/open-file:1: github-token\n", self->scan.out);
	EXPECT_STREQ("khprof-scan: cannot scan fifo: not a regular file or a directory\n"
		     "khprof-scan: cannot open missing: No such file or directory\n"
		     "khprof-scan: cannot open tree/closed-directory: Permission denied\n"
		     "khprof-scan: cannot open tree/closed-file: Permission denied\n",
		     self->scan.err);
	EXPECT_EQ(4, record_number(self->record, "counters.errors"));
	EXPECT_STREQ("failed", record_string(self->record, "status"));
	EXPECT_EQ(0, rmdir("tree/closed-directory"));
}

TEST_F(scan, a_failed_read_is_an_error)
{
	/* Address 0 is never mapped. */
	EXPECT_EQ(2, command_run(&self->scan, "khprof-scan /proc/self/mem"));
	EXPECT_STREQ("khprof-scan: cannot read /proc/self/mem: Input/output error\n",
		     self->scan.err);
}

/*
 * Every name is a link to one file too long to finish. That holds the walk at a
 * full queue, with the names listed, until they are gone and the file is cut.
 */
TEST_F(scan, files_that_vanish_are_skipped)
{
	enum {
		FILES = 200
	};
	const int fd = open("endless", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	const int watch = inotify_init1(IN_CLOEXEC);
	struct inotify_event event;
	uint64_t skipped;
	char path[32];

	ASSERT_EQ(0, ftruncate(fd, (off_t)1 << 40));
	for (int i = 0; i < FILES; i++) {
		snprintf(path, sizeof(path), "tree/%d", i);
		ASSERT_EQ(0, link("endless", path));
	}
	ASSERT_LE(0, inotify_add_watch(watch, "endless", IN_ACCESS | IN_ONESHOT));
	command_start(&self->scan, "KHPROF_OUTPUT=saved khprof-scan -j 1 tree");
	EXPECT_EQ(sizeof(event), read(watch, &event, sizeof(event)));
	for (int i = 0; i < FILES; i++) {
		snprintf(path, sizeof(path), "tree/%d", i);
		EXPECT_EQ(0, unlink(path));
	}
	ASSERT_EQ(0, ftruncate(fd, 0));
	close(watch);
	close(fd);

	EXPECT_EQ(0, command_wait(&self->scan));
	EXPECT_STREQ("", self->scan.err);
	self->record = record_from("khprof-dump show --format json saved");
	skipped = record_number(self->record, "counters.skipped-entries");
	EXPECT_LT(FILES / 2, skipped);
	EXPECT_EQ(FILES, skipped + record_number(self->record, "counters.input-units"));
}

TEST_F(scan, names_cannot_drive_the_terminal_or_leak_a_credential)
{
	char path[2 * TEXT_SIZE];

	plant("tree/\033[2J\n\xc2\x9b\\");
	snprintf(path, sizeof(path), "tree/key-%s.txt", make_up(AWS).text);
	plant(path);
	EXPECT_EQ(2, command_run(&self->scan, "khprof-scan tree 'no\033such'"));
	EXPECT_STREQ("tree/\\x1b[2J\\x0a\\xc2\\x9b\\x5c:1: github-token\n"
		     "tree/key-********************.txt:1: github-token\n",
		     self->scan.out);
	EXPECT_STREQ("khprof-scan: cannot open no\\x1bsuch: No such file or directory\n",
		     self->scan.err);
}

TEST_F(scan, bad_arguments_and_output_are_named)
{
	static const char *const cases[][2] = {
		{ "", "no path to scan" },
		{ "-j 0 tree", "must be 1 to 256, not '0'" },
		{ "-j 257 tree", "must be 1 to 256, not '257'" },
		{ "-j 2x tree", "must be 1 to 256, not '2x'" },
		{ "tree -j", "a number must follow '-j'" },
		{ "-xy tree", "unknown option '-x'" },
		{ "'--\033c' tree", "unknown option '--\\x1bc'" },
		{ "tree >/dev/full", "cannot write the report: No space left on device" },
	};

	plant("tree/file");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(2, command_run(&self->scan, "khprof-scan %s", cases[i][0]));
		EXPECT_STREQ("", self->scan.out);
		EXPECT_NE(NULL, strstr(self->scan.err, cases[i][1]))
		TH_LOG("%s", self->scan.err);
		command_free(&self->scan);
	}
	EXPECT_EQ(0, command_run(&self->scan, "khprof-scan --help"));
	EXPECT_NE(NULL, strstr(self->scan.out, "Usage: khprof-scan"));
}

TEST_F(scan, findings_do_not_depend_on_the_profile)
{
	/* With the device hidden, no segment and a small limit on files, no region can be made. */
	plant("tree/file");
	if (in_guest()) {
		ASSERT_EQ(0, unshare(CLONE_NEWNS));
		ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		ASSERT_EQ(0, mount("none", "/dev", "tmpfs", 0, NULL));
	}
	EXPECT_EQ(1, command_run(&self->scan, "ulimit -f 8; KHPROF_KEEP=0 khprof-scan tree"));
	EXPECT_STREQ("tree/file:1: github-token\n", self->scan.out);
	EXPECT_NE(NULL, strstr(self->scan.err, "scanning without a profile"))
	TH_LOG("%s", self->scan.err);

	command_free(&self->scan);
	EXPECT_EQ(1, command_run(&self->scan, "KHPROF_OUTPUT=missing/saved khprof-scan tree"));
	EXPECT_STREQ("tree/file:1: github-token\n", self->scan.out);
	EXPECT_STREQ("khprof-scan: cannot save the profile: No such file or directory\n",
		     self->scan.err);
}

TEST_F(scan, the_record_equals_the_tree)
{
	enum {
		DIRECTORIES = 4,
		FILES = 100,
		STEP = 3001
	};
	static const char *const states[] = { "acquiring", "scanning", "reporting" };
	static char text[FILES * STEP];
	uint64_t bytes = 0;

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = "int main(void);\n"[i % 16];
	for (size_t i = 0; i < FILES; i++) {
		char path[32];

		snprintf(path, sizeof(path), "tree/%zu", i % DIRECTORIES);
		if (i < DIRECTORIES)
			ASSERT_EQ(0, mkdir(path, 0755));
		snprintf(path, sizeof(path), "tree/%zu/%zu.c", i % DIRECTORIES, i);
		file_write(path, text, i * STEP);
		bytes += i * STEP;
	}

	if (in_guest()) {
		ASSERT_EQ(0, command_run(&self->scan, "khprof-scan -j 3 tree"));
		self->record = record_from("khprof-dump show --format json");
		EXPECT_STREQ("module", record_string(self->record, "mode"));
		EXPECT_STREQ("io", record_string(self->record, "detail"));
		EXPECT_EQ(bytes, stage_number(self->record, "source-read", "kernel.read_chars"));
		EXPECT_EQ(0, stage_number(self->record, "match-rules", "kernel.read_chars"));
	} else {
		self->record = record_of_scan(_metadata, &self->scan, "-j 3 tree", 0);
	}
	EXPECT_STREQ("", self->scan.out);
	EXPECT_STREQ("3", record_string(self->record, "identity.scanner_threads"));
	EXPECT_EQ(bytes, record_number(self->record, "counters.input-bytes"));
	EXPECT_EQ(FILES, record_number(self->record, "counters.input-units"));
	EXPECT_STREQ(KHPROF_VERSION, record_string(self->record, "identity.binary_version"));
	EXPECT_STREQ("filesystem", record_string(self->record, "identity.workload_class"));
	EXPECT_EQ(bytes, stage_number(self->record, "source-read", "bytes"));
	EXPECT_EQ(bytes, stage_number(self->record, "match-rules", "bytes"));
	EXPECT_STREQ("scanner-work", record_string(self->record, "queues.0.name"));
	EXPECT_EQ(FILES, record_number(self->record, "queues.0.links"));
	EXPECT_EQ(0, record_number(self->record, "queues.0.depth"));
	EXPECT_BETWEEN(1, record_number(self->record, "queues.0.high_water"), 32);
	EXPECT_EQ(DIRECTORIES + 1, record_number(self->record, "counters.directories"));
	EXPECT_STREQ("distribution", record_string(self->record, "metrics.file-size.kind"));
	EXPECT_EQ(1, stage_number(self->record, "source-walk", "calls"));
	EXPECT_EQ(FILES, stage_number(self->record, "scan-file", "calls"));
	EXPECT_EQ(FILES + 1, stage_number(self->record, "source-queue-wait", "blocked_calls"));
	EXPECT_EQ(FILES + 3, stage_number(self->record, "scanner-queue-wait", "blocked_calls"));
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		EXPECT_NE(NULL, record_find(self->record, "states", "state", states[i]));
}

TEST_HARNESS_MAIN
