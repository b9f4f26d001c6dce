/* SPDX-License-Identifier: MIT */
/* libcurl, loaded on demand: linking its thirty libraries would slow every start of the tool. */
#ifndef DUMP_CMD_WATCH_PUSH_LIBCURL_H
#define DUMP_CMD_WATCH_PUSH_LIBCURL_H

#include <curl/curl.h>

/* Each is the function of that name with "curl_" in front. */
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

/* Complains and returns NULL on failure. Pair it with global_cleanup(). */
const struct libcurl *libcurl_load(void);

#endif /* DUMP_CMD_WATCH_PUSH_LIBCURL_H */
