// SPDX-License-Identifier: MIT
#include "cmd/watch/push/server.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cmd/watch/push/credentials.h"
#include "base/waiting.h"

#define CONNECT_SECONDS 10L
#define POST_SECONDS 60L
#define MAX_RETRY_AFTER_SECONDS 300

enum {
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_REQUEST_TIMEOUT = 408,
	HTTP_TOO_LARGE = 413,
	HTTP_UNPROCESSABLE = 422,
	HTTP_TOO_MANY_REQUESTS = 429
};

/*
 * libcurl is loaded on demand, since linking its thirty libraries would slow every start of the
 * tool. Each member is the function of that name with "curl_" in front.
 */
struct libcurl {
	__typeof__(curl_global_init) *global_init;
	__typeof__(curl_global_cleanup) *global_cleanup;
	__typeof__(curl_easy_init) *easy_init;
	__typeof__(curl_easy_cleanup) *easy_cleanup;
	__typeof__(curl_easy_setopt) *easy_setopt;
	__typeof__(curl_easy_getinfo) *easy_getinfo;
	__typeof__(curl_easy_perform) *easy_perform;
	__typeof__(curl_easy_escape) *easy_escape;
	__typeof__(curl_easy_strerror) *easy_strerror;
	__typeof__(curl_slist_append) *slist_append;
	__typeof__(curl_slist_free_all) *slist_free_all;
	__typeof__(curl_url) *url;
	__typeof__(curl_url_set) *url_set;
	__typeof__(curl_url_cleanup) *url_cleanup;
	__typeof__(curl_free) *free;
};

struct server {
	const struct push_options *options;
	const uint64_t *deadline_ns;
	const struct libcurl *curl;
	CURL *handle;
	struct curl_slist *headers;
	struct credentials credentials;
	bool challenged; /* the last answer was 401 or 403 */
	char error[CURL_ERROR_SIZE];
	char reply[4096]; /* the beginning of the answer's body */
	size_t reply_size;
};

#define LIBCURL "libcurl.so.4"

#define FIND(name) (curl->name = dlsym(library, "curl_" #name))

static bool find_functions(void *library, struct libcurl *curl)
{
	return FIND(global_init) && FIND(global_cleanup) && FIND(easy_init) && FIND(easy_cleanup) &&
	       FIND(easy_setopt) && FIND(easy_getinfo) && FIND(easy_perform) && FIND(easy_escape) &&
	       FIND(easy_strerror) && FIND(slist_append) && FIND(slist_free_all) && FIND(url) &&
	       FIND(url_set) && FIND(url_cleanup) && FIND(free);
}

/* Complains and returns NULL on failure. After a success, call global_cleanup() at the end. */
static const struct libcurl *libcurl_load(void)
{
	static struct libcurl curl;
	void *library = dlopen(LIBCURL, RTLD_NOW);
	CURLcode code;

	if (!library || !find_functions(library, &curl)) {
		complain("--pyroscope needs " LIBCURL " (on Debian, the package libcurl4): %s",
			 dlerror());
		return NULL;
	}
	code = curl.global_init(CURL_GLOBAL_DEFAULT);
	if (code)
		complain("cannot start libcurl: %s", curl.easy_strerror(code));
	return code ? NULL : &curl;
}

#define SET(server, option, value) (server)->curl->easy_setopt((server)->handle, option, value)

static size_t keep_reply(const char *data, size_t one, size_t size, void *argument)
{
	struct server *server = argument;
	const size_t kept = MIN(size, sizeof(server->reply) - 1 - server->reply_size);

	memcpy(server->reply + server->reply_size, data, kept);
	server->reply_size += kept;
	return size;
}

static int is_too_late(void *argument, curl_off_t to_receive, curl_off_t received,
		       curl_off_t to_send, curl_off_t sent)
{
	const struct server *server = argument;

	return monotonic_ns() >= __atomic_load_n(server->deadline_ns, __ATOMIC_RELAXED);
}

static void add_header(struct server *server, const char *line)
{
	server->headers = allocated(server->curl->slist_append(server->headers, line));
}

static void configure(struct server *server)
{
	const char *authorities = getenv("CURL_CA_BUNDLE");
	char tenant[256];

	add_header(server, "Content-Type: application/octet-stream");
	/* Without this, libcurl would wait for "100 Continue" before sending a large body. */
	add_header(server, "Expect:");
	if (server->options->tenant) {
		snprintf(tenant, sizeof(tenant), "X-Scope-OrgID: %s", server->options->tenant);
		add_header(server, tenant);
	}
	if (authorities && *authorities)
		SET(server, CURLOPT_CAINFO, authorities);
	SET(server, CURLOPT_HTTPHEADER, server->headers);
	SET(server, CURLOPT_USERAGENT, "khprof/" KHPROF_VERSION);
	/* Credentials and profiles go to the address that the user gave, and to no other. */
	SET(server, CURLOPT_FOLLOWLOCATION, 0L);
	SET(server, CURLOPT_NOSIGNAL, 1L);
	SET(server, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(server, CURLOPT_TIMEOUT, POST_SECONDS);
	SET(server, CURLOPT_ERRORBUFFER, server->error);
	SET(server, CURLOPT_WRITEFUNCTION, keep_reply);
	SET(server, CURLOPT_WRITEDATA, server);
	SET(server, CURLOPT_XFERINFOFUNCTION, is_too_late);
	SET(server, CURLOPT_XFERINFODATA, server);
	SET(server, CURLOPT_NOPROGRESS, 0L);
}

static bool is_url(const struct libcurl *curl, const char *text)
{
	CURLU *url = allocated(curl->url());
	const bool sound = !curl->url_set(url, CURLUPART_URL, text, 0);

	curl->url_cleanup(url);
	if (!sound)
		complain("the URL of --pyroscope is malformed; it should be like "
			 "https://HOST:PORT/PATH");
	return sound;
}

struct server *server_open(const struct push_options *options, const uint64_t *deadline_ns)
{
	struct server *server = allocated(calloc(1, sizeof(*server)));

	server->options = options;
	server->deadline_ns = deadline_ns;
	if (credentials_load(&server->credentials, options->credentials_path))
		server->curl = libcurl_load();
	if (!server->curl || !is_url(server->curl, options->url)) {
		server_close(server);
		return NULL;
	}
	server->handle = allocated(server->curl->easy_init());
	configure(server);
	return server;
}

static void set_credentials(struct server *server)
{
	struct credentials *credentials = &server->credentials;
	bool basic, bearer;

	if (server->challenged)
		credentials_renew(credentials, server->options->credentials_path);
	basic = credentials->kind == CREDENTIALS_BASIC;
	bearer = credentials->kind == CREDENTIALS_BEARER;
	SET(server, CURLOPT_HTTPAUTH, bearer ? CURLAUTH_BEARER : CURLAUTH_BASIC);
	SET(server, CURLOPT_USERPWD, basic ? credentials->secret : NULL);
	SET(server, CURLOPT_XOAUTH2_BEARER, bearer ? credentials->secret : NULL);
}

static void set_url(struct server *server, const struct upload *upload)
{
	char *name = allocated(server->curl->easy_escape(server->handle, upload->name, 0)), *url;
	const char *base = server->options->url;
	int length = (int)strlen(base);

	while (base[length - 1] == '/')
		length--;
	if (asprintf(&url,
		     "%.*s/ingest?name=%s&from=%" PRIu64 "&until=%" PRIu64
		     "&format=pprof&spyName=khprof",
		     length, base, name, upload->from_ns / SECOND_NS,
		     (upload->until_ns + SECOND_NS - 1) / SECOND_NS) < 0)
		out_of_memory();
	SET(server, CURLOPT_URL, url);
	server->curl->free(name);
	free(url);
}

static enum outcome outcome_of(long status, const char *reply)
{
	static const char *const outages[] = { "service is unavailable",
					       "unavailable: ", "deadline exceeded" };

	if (status / 100 == 2)
		return UPLOAD_TAKEN;
	if (status / 100 == 5 || status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN ||
	    status == HTTP_REQUEST_TIMEOUT || status == HTTP_TOO_MANY_REQUESTS)
		return UPLOAD_FAILED;
	/* Pyroscope answers 422 both to a bad profile and when its own storage is unavailable. */
	for (size_t i = 0; status == HTTP_UNPROCESSABLE && i < ARRAY_SIZE(outages); i++) {
		if (strstr(reply, outages[i]))
			return UPLOAD_FAILED;
	}
	return UPLOAD_REFUSED;
}

/*
 * Whether a smaller profile may be taken. Pyroscope answers 429 both to a profile that exceeds its
 * burst limit and to one that comes too soon.
 */
static bool size_matters(long status, const char *reply)
{
	if (status == HTTP_TOO_MANY_REQUESTS)
		return !strstr(reply, "series limit") && !strstr(reply, "next reset");
	return status == HTTP_TOO_LARGE || strstr(reply, "max_profile_size_byte") ||
	       strstr(reply, "max_profile_stacktrace_samples") ||
	       strstr(reply, "exceeds maximum allowed size");
}

/* Only Pyroscope's own words on a profile are quoted: a proxy's page may echo the request. */
static void explain(const struct server *server, struct answer *answer)
{
	const long status = answer->status;
	json_object *reply = json_tokener_parse(server->reply);
	const char *message = json_object_get_string(json_object_object_get(reply, "message"));

	if (server->challenged)
		message = "check the credentials and --tenant";
	else if (status / 100 == 3)
		message = "redirects are not followed, so give the final URL";
	else if ((status != HTTP_BAD_REQUEST && status != HTTP_UNPROCESSABLE &&
		  status != HTTP_TOO_MANY_REQUESTS) ||
		 (message && credentials_show_in(&server->credentials, message)))
		message = NULL;
	if (message)
		cause_set(&answer->cause, "HTTP status %ld (%.400s)", status, message);
	else
		cause_set(&answer->cause, "HTTP status %ld", status);
	json_object_put(reply);
}

void server_post(struct server *server, const struct upload *upload, struct answer *answer)
{
	const struct libcurl *curl = server->curl;
	curl_off_t seconds = 0;
	CURLcode code;

	set_credentials(server);
	set_url(server, upload);
	SET(server, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)upload->size);
	SET(server, CURLOPT_POSTFIELDS, upload->pprof);
	server->reply_size = 0;
	code = curl->easy_perform(server->handle);
	server->reply[server->reply_size] = '\0';

	*answer = (struct answer){ .outcome = UPLOAD_FAILED };
	if (code == CURLE_ABORTED_BY_CALLBACK)
		cause_set(&answer->cause, "no answer came in time");
	else if (code)
		cause_set(&answer->cause, "%s",
			  *server->error ? server->error : curl->easy_strerror(code));
	if (code)
		return;
	curl->easy_getinfo(server->handle, CURLINFO_RESPONSE_CODE, &answer->status);
	curl->easy_getinfo(server->handle, CURLINFO_RETRY_AFTER, &seconds);
	server->challenged = answer->status == HTTP_UNAUTHORIZED ||
			     answer->status == HTTP_FORBIDDEN;
	answer->retry_after_ns = MIN(MAX(seconds, 0), MAX_RETRY_AFTER_SECONDS) * SECOND_NS;
	answer->outcome = outcome_of(answer->status, server->reply);
	if (answer->outcome == UPLOAD_TAKEN)
		return;
	answer->size_matters = size_matters(answer->status, server->reply);
	explain(server, answer);
}

void server_close(struct server *server)
{
	if (server->curl) {
		server->curl->easy_cleanup(server->handle);
		server->curl->slist_free_all(server->headers);
		server->curl->global_cleanup();
	}
	free(server);
}
