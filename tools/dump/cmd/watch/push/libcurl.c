// SPDX-License-Identifier: MIT
#include "cmd/watch/push/libcurl.h"

#include <dlfcn.h>

#include "cmd/cli.h"

#define LIBCURL "libcurl.so.4"

#define FIND(name) (curl->name = dlsym(library, "curl_" #name))

static bool find_functions(void *library, struct libcurl *curl)
{
	return FIND(global_init) && FIND(global_cleanup) && FIND(easy_init) && FIND(easy_cleanup) &&
	       FIND(easy_setopt) && FIND(easy_getinfo) && FIND(easy_perform) && FIND(easy_escape) &&
	       FIND(easy_strerror) && FIND(slist_append) && FIND(slist_free_all) && FIND(url) &&
	       FIND(url_set) && FIND(url_cleanup) && FIND(free);
}

const struct libcurl *libcurl_load(void)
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
