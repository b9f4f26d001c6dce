// SPDX-License-Identifier: GPL-2.0
/* Pushing to Pyroscope: requests, retries, the buffer and credentials. */
#include <inttypes.h>
#include <libgen.h>

#include "../profile/pyroscope_pprof.h"

#define VARIABLE "KHPROF_PYROSCOPE_CREDENTIALS"
#define SECRET "s3cret"
#define BASIC_ENCODED "YW5uOnMzY3JldDoy" /* ann:s3cret:2 */

static void start(struct command *client, const char *url, const char *options)
{
	char *self = realpath("/proc/self/exe", NULL);

	REQUIRE(self);
	command_start(client, "exec '%s/push_lines' --pyroscope %s %s", dirname(self), url,
		      options);
	free(self);
}

/* Gives the client a profile, and returns once the client has queued it. */
static void push(struct command *client, const char *profile)
{
	dprintf(client->input, "%s\n", profile);
	REQUIRE(!strcmp(profile, command_read_line(client)));
}

static struct request expect(const struct stand_in *server, const char *profile)
{
	const struct request request = request_take(server);

	if (strcmp(profile, request.body))
		FAIL("\"%s\" came instead of \"%s\"", request.body, profile);
	return request;
}

/* Answers the next request with @status, and returns the request's Authorization header. */
static const char *serve(const struct stand_in *server, const char *profile, int status)
{
	const struct request request = expect(server, profile);

	request_answer(&request, status);
	return header_of(&request, "Authorization");
}

static void write_credentials(const char *text)
{
	file_write("credentials", text, strlen(text));
}

TEST(a_request_names_its_profile)
{
	const struct stand_in server = stand_in_start();
	struct request request;
	struct command client;

	start(&client, text_of("%s/base/", server.url),
	      "--application shop/api --label env=prod --label 'team.x=a&b =+%' --tenant t-1");
	push(&client, "one");
	request = expect(&server, "one");
	request_answer(&request, 200);
	EXPECT_HAS(request.head, "POST /base/ingest?name=");
	EXPECT_STREQ("shop/api{program=odd__name_____,env=prod,team.x=a&b =+%}",
		     parameter_of(&request, "name"));
	EXPECT_STREQ("1700000000", parameter_of(&request, "from"));
	EXPECT_STREQ("1700000010", parameter_of(&request, "until"));
	EXPECT_STREQ("pprof", parameter_of(&request, "format"));
	EXPECT_STREQ("t-1", header_of(&request, "X-Scope-OrgID"));
	EXPECT_EQ(0, command_wait(&client));
	EXPECT_STREQ("", client.err);
}

TEST(by_default_only_the_program_is_named)
{
	const struct stand_in server = stand_in_start();
	struct request request;
	struct command client;

	start(&client, server.url, "");
	push(&client, "one");
	request = expect(&server, "one");
	request_answer(&request, 200);
	EXPECT_STREQ("odd__name_____{program=odd__name_____}", parameter_of(&request, "name"));
	EXPECT_LACKS(request.head, "X-Scope-OrgID");
	EXPECT_LACKS(request.head, "Authorization");
	EXPECT_EQ(0, command_wait(&client));
}

TEST(retries_back_off_and_keep_the_order)
{
	const struct stand_in server = stand_in_start();
	struct request request;
	struct command client;

	start(&client, server.url, "");
	push(&client, "one");
	push(&client, "two");
	request = expect(&server, "one");
	for (uint64_t delay = 250; delay <= 1000; delay *= 2) {
		const uint64_t before = now_ns();

		request_answer(&request, 503);
		request = expect(&server, "one");
		EXPECT_LE(AT_LEAST(delay * MILLISECOND), now_ns() - before);
	}
	request_answer(&request, 200);
	serve(&server, "two", 200);
	EXPECT_EQ(0, command_wait(&client));
	EXPECT_EQ(1, occurrences(client.err, "HTTP status 503; trying again"));
	EXPECT_HAS(client.err, text_of("pushing to %s again", server.url));
}

TEST(retry_after_is_obeyed)
{
	const struct stand_in server = stand_in_start();
	struct request request;
	struct command client;
	uint64_t before;

	start(&client, server.url, "");
	push(&client, "one");
	request = expect(&server, "one");
	before = now_ns();
	request_answer_with(&request, 429, "Retry-After: 1\r\n", "");
	serve(&server, "one", 200);
	EXPECT_LE(AT_LEAST(1000 * MILLISECOND), now_ns() - before);
	EXPECT_EQ(0, command_wait(&client));
}

TEST(only_passing_troubles_are_retried)
{
	static const struct {
		int status;
		bool retried;
		const char *reply;
	} cases[] = {
		{ 408, true, "" },
		{ 500, true, "" },
		{ 422, true, "{\"message\":\"desc = service is unavailable\"}" },
		{ 422, false, "{\"message\":\"too old\\u001b[2J\"}" },
		{ 400, false, "[not an object" },
		{ 404, false, "" },
		{ 413, false, "" },
	};
	const struct stand_in server = stand_in_start();
	struct command client;

	start(&client, server.url, "");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *profile = text_of("p%zu", i);
		struct request request;

		push(&client, profile);
		request = expect(&server, profile);
		request_answer_with(&request, cases[i].status, "", cases[i].reply);
		if (cases[i].retried)
			serve(&server, profile, 200);
	}
	EXPECT_EQ(2, command_wait(&client));
	EXPECT_HAS(client.err, "refused a profile: HTTP status 422 (too old");
	EXPECT_HAS(client.err, "refused by the server, in all: 4 profiles, 8 bytes");
	EXPECT_TRUE(is_inert(client.err));
}

/* Refuses as Pyroscope does, and requires that the parts which it takes make up the whole. */
static void take_in_parts(size_t stages, int width, size_t limit, int status, const char *reply)
{
	const struct stand_in server = stand_in_start();
	uint64_t calls = 0, samples = 0, milliseconds[64];
	struct command client;
	size_t parts = 0;

	enter_scratch_directory();
	start(&client, server.url, "");
	push(&client, text_of("stages %zu %d", stages, width));
	while (samples < stages) {
		const struct request request = request_take(&server);
		const struct wire pprof = pprof_of(&request);
		const uint64_t before = samples;
		struct wire sample, last = { 0 };

		if (pprof.end - pprof.at > limit) {
			REQUIRE(status);
			request_answer_with(&request, status, "", reply);
			continue;
		}
		request_answer(&request, 200);
		for (struct wire rest = pprof; wire_next(&rest, PPROF_SAMPLE, &sample); samples++) {
			calls += wire_number(sample, SAMPLE_VALUE, 0);
			last = sample;
		}
		REQUIRE(samples - before <= 16000 && parts < ARRAY_SIZE(milliseconds));
		REQUIRE(sample_has_label(pprof, last, "stage",
					 text_of("%0*" PRIu64, width, samples)));
		REQUIRE(sample_is_in(pprof, last, text_of("%0*" PRIu64, width, samples)));
		milliseconds[parts] = wire_number(pprof, PPROF_TIME, 0) / MILLISECOND;
		for (size_t i = 0; i < parts; i++)
			REQUIRE(milliseconds[i] != milliseconds[parts]);
		parts++;
	}
	REQUIRE_EQ(stages * (stages + 1) / 2, calls);
	REQUIRE_EQ(0, command_wait(&client));
	REQUIRE(!has_caller(&server));
}

TEST(a_profile_beyond_the_default_burst_is_sent_in_parts)
{
	take_in_parts(10000, 250, 2 << 20, 0, NULL);
}

TEST(a_profile_with_too_many_samples_is_sent_in_parts)
{
	take_in_parts(16001, 1, 2 << 20, 0, NULL);
}

TEST(a_server_with_a_smaller_burst_gets_smaller_parts)
{
	take_in_parts(500, 250, 50000, 429, "{\"message\":\"push rate limit (4.0 MiB) exceeded\"}");
}

TEST(a_proxy_with_a_smaller_limit_gets_smaller_parts)
{
	take_in_parts(100, 250, 5000, 413, "");
}

TEST(a_profile_that_always_fails_lets_the_others_by_and_is_given_up)
{
	const struct stand_in server = stand_in_start();
	struct command client;

	start(&client, server.url, "");
	push(&client, "bad");
	for (int i = 0; i < 3; i++)
		serve(&server, "bad", 429);
	for (int i = 0; i < 8; i++) {
		const struct request request = expect(&server, "bad");

		push(&client, "good");
		request_answer(&request, 429);
		serve(&server, "good", 200);
	}
	serve(&server, "bad", 429);
	EXPECT_EQ(2, command_wait(&client));
	EXPECT_HAS(client.err, "refused by the server, in all: 1 profile, 3 bytes");
}

TEST(a_server_that_comes_late_or_hangs_up_loses_nothing)
{
	const struct stand_in server = stand_in_reserve();
	struct command client;

	start(&client, server.url, "");
	push(&client, "one");
	AWAIT(strstr(errors_so_far(&client), "cannot push to"));
	stand_in_listen(&server);
	fclose(expect(&server, "one").connection);
	serve(&server, "one", 200);
	EXPECT_EQ(0, command_wait(&client));
}

TEST(a_full_buffer_drops_the_oldest_and_holds_nobody_up)
{
	const struct stand_in server = stand_in_start();
	struct request held;
	struct command client;

	start(&client, server.url, "--push-buffer 8");
	push(&client, "0000");
	held = expect(&server, "0000");
	for (int i = 1; i < 100; i++)
		push(&client, text_of("%04d", i));
	request_answer(&held, 503);
	serve(&server, "0098", 200);
	serve(&server, "0099", 200);
	push(&client, "larger than the buffer");
	serve(&server, "larger than the buffer", 200);
	EXPECT_EQ(2, command_wait(&client));
	EXPECT_HAS(client.err, "the oldest were dropped, in all: 98 profiles, 392 bytes");
}

TEST(the_exit_gives_up_on_a_dead_server)
{
	const struct stand_in server = stand_in_reserve();
	struct command client;

	start(&client, server.url, "");
	push(&client, "one");
	push(&client, "two");
	EXPECT_EQ(2, command_wait(&client));
	EXPECT_HAS(client.err, "not pushed before the exit: 2 profiles, 6 bytes");
}

TEST(credentials_come_from_the_environment_and_are_never_repeated)
{
	static const char *const echoes[] = { "Basic " BASIC_ENCODED, "ann:" SECRET ":2" };
	const struct stand_in server = stand_in_start();
	struct command client;

	setenv(VARIABLE, "basic ann:" SECRET ":2", 1);
	start(&client, server.url, "");
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		struct request request;

		push(&client, "one");
		request = expect(&server, "one");
		EXPECT_STREQ("Basic " BASIC_ENCODED, header_of(&request, "Authorization"));
		request_answer_with(&request, i ? 400 : 422, "",
				    text_of("{\"message\":\"%s\"}", echoes[i]));
	}
	EXPECT_EQ(2, command_wait(&client));
	EXPECT_EQ(2, occurrences(client.err, "refused a profile"));
	EXPECT_LACKS(client.err, SECRET);
	EXPECT_LACKS(client.err, BASIC_ENCODED);
}

TEST(a_file_comes_first_and_is_read_again_after_a_refusal)
{
	const struct stand_in server = stand_in_start();
	struct request request;
	struct command client;

	enter_scratch_directory();
	setenv(VARIABLE, "bearer unused", 1);
	write_credentials("Bearer old-" SECRET "\r\n");
	start(&client, server.url, "--credentials credentials");
	push(&client, "one");
	request = expect(&server, "one");
	EXPECT_STREQ("Bearer old-" SECRET, header_of(&request, "Authorization"));
	write_credentials("basic ann:" SECRET ":2\n");
	request_answer(&request, 401);
	EXPECT_STREQ("Basic " BASIC_ENCODED, serve(&server, "one", 200));
	EXPECT_EQ(0, command_wait(&client));
	EXPECT_HAS(client.err, "HTTP status 401 (check the credentials");
	EXPECT_LACKS(client.err, SECRET);
}

TEST(a_redirect_is_not_followed)
{
	const struct stand_in server = stand_in_start(), other = stand_in_start();
	struct request request;
	struct command client;

	setenv(VARIABLE, "bearer " SECRET, 1);
	start(&client, server.url, "");
	push(&client, "one");
	request = expect(&server, "one");
	request_answer_with(&request, 307, text_of("Location: %s/ingest\r\n", other.url), "");
	EXPECT_EQ(2, command_wait(&client));
	EXPECT_FALSE(has_caller(&other));
	EXPECT_HAS(client.err, "redirects are not followed");
}

TEST(mistakes_are_named_and_secrets_are_not)
{
	static const char *const cases[][2] = {
		{ "--profile cpu", "need --pyroscope URL" },
		{ "--pyroscope $HOST", "must begin with http://" },
		{ "--pyroscope http://", "has no host" },
		{ "--pyroscope http://ann:" SECRET "@$HOST", "cannot have a user" },
		{ "--pyroscope \"$URL/?key=" SECRET "\"", "cannot have a user" },
		{ "--pyroscope ${URL}x", "is malformed" },
		{ "--pyroscope $URL --profile heap", "use record" },
		{ "--pyroscope $URL --frequency 7", "needs --profile cpu" },
		{ "--pyroscope $URL --interval 1", "--push-interval" },
		{ "--pyroscope $URL --push-samples 0", "must be a whole number" },
		{ "--pyroscope $URL --application 'a{b'", "--application must be" },
		{ "--pyroscope $URL --label __name__=a", "must be KEY=VALUE" },
		{ "--pyroscope $URL --label a=b,c=d", "without commas" },
		{ "--pyroscope $URL --label a=b --label a=c", "'a' is set already" },
		{ "--pyroscope $URL --label stage=b", "'stage' is set already" },
		{ "--pyroscope $URL $(seq -f '--label k%g=v' 17)", "16 times at most" },
		{ "--pyroscope $URL --tenant 'a b'", "--tenant must be" },
		{ "--pyroscope $URL --credentials " SECRET, "No such file" },
		{ "--pyroscope $URL --credentials bare", "must be one line" },
		{ "--pyroscope $URL --credentials no-user", "must be one line" },
		{ "--pyroscope $URL --credentials two-lines", "must be one line" },
		{ "--pyroscope $URL --credentials /dev/zero", "too long" },
	};
	const struct stand_in server = stand_in_reserve();

	enter_scratch_directory();
	setenv("URL", server.url, 1);
	setenv("HOST", server.url + strlen("http://"), 1);
	output_of("echo " SECRET " >bare; echo basic " SECRET " >no-user; "
		  "printf 'bearer " SECRET "\\nX:y\\n' >two-lines");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct command watch;

		EXPECT_EQ(2, command_run(&watch, "khprof-dump watch %s", cases[i][0]));
		EXPECT_HAS(watch.err, cases[i][1]);
		EXPECT_LACKS(watch.err, SECRET);
	}
}

TEST(libcurl_is_needed_only_for_pushing)
{
	const struct stand_in server = stand_in_reserve();

	enter_scratch_directory();
	file_write("libcurl.so.4", "", 0);
	setenv("LD_LIBRARY_PATH", ".", 1);
	EXPECT_HAS(output_of("khprof-dump watch --help"), "--pyroscope URL");
	EXPECT_TRUE(fails_with(text_of("khprof-dump watch --pyroscope %s", server.url), 2,
			       "--pyroscope needs libcurl.so.4"));
}

TEST_HARNESS_MAIN
