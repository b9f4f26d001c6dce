// SPDX-License-Identifier: MIT
#include "cmd/watch/push/options.h"

#include <stdio.h>
#include <string.h>

#include "cmd/cli.h"
#include "cmd/watch/push/credentials.h"

#define DEFAULT_INTERVAL_SECONDS 10
#define DEFAULT_SAMPLES 1000
#define DEFAULT_BUFFER_MIB 16
#define MAX_TENANT_LENGTH 150
#define TENANT_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!-_.*'()"

struct push_options push_defaults(void)
{
	return (struct push_options){
		.profile = profile_defaults(),
		.interval_ns = DEFAULT_INTERVAL_SECONDS * SECOND_NS,
		.sample_limit = DEFAULT_SAMPLES,
		.buffer_bytes = (uint64_t)DEFAULT_BUFFER_MIB << 20,
	};
}

/* A bad URL is not quoted in the message, since it may hold a secret. */
static const char *parse_url(const char *url)
{
	if (strpbrk(url, "@?#"))
		usage_error("the URL of --pyroscope cannot have a user, a password or a query; "
			    "put credentials in --credentials FILE or $" CREDENTIALS_VARIABLE);
	if (strncmp(url, "http://", strlen("http://")) &&
	    strncmp(url, "https://", strlen("https://")))
		usage_error("the URL of --pyroscope must begin with http:// or https://");
	/* libcurl would take the first word of the path for the host. */
	if (!strcspn(strchr(url, '/') + 2, "/"))
		usage_error("the URL of --pyroscope has no host");
	return url;
}

static const char *parse_tenant(const char *id)
{
	const size_t length = strspn(id, TENANT_CHARACTERS);

	if (!length || length > MAX_TENANT_LENGTH || id[length])
		usage_error("--tenant must be up to %d letters, digits and !-_.*'(), not '%s'",
			    MAX_TENANT_LENGTH, id);
	return id;
}

bool push_option_take(struct push_options *options, int option)
{
	if (option == PUSH_OPTION_APPLICATION)
		series_set_application(&options->series, optarg);
	else if (option == PUSH_OPTION_BUFFER)
		options->buffer_bytes = parse_positive("--push-buffer", optarg, UINT32_MAX);
	else if (option == PUSH_OPTION_CREDENTIALS)
		options->credentials_path = optarg;
	else if (option == PUSH_OPTION_INTERVAL)
		options->interval_ns = parse_time("--push-interval", optarg);
	else if (option == PUSH_OPTION_LABEL)
		series_add_label(&options->series, optarg);
	else if (option == PUSH_OPTION_SAMPLES)
		options->sample_limit = parse_positive("--push-samples", optarg, UINT32_MAX);
	else if (option == PUSH_OPTION_TENANT)
		options->tenant = parse_tenant(optarg);
	else if (option == PUSH_OPTION_URL)
		options->url = parse_url(optarg);
	else if (!profile_options_take(&options->profile, option))
		return false;
	options->given = true;
	return true;
}

void push_options_check(const struct push_options *options)
{
	if (options->given && !options->url)
		usage_error("the options for profiles and pushing need --pyroscope URL");
	if (options->profile.kinds & ~(PROFILE_CPU | PROFILE_OFFCPU))
		usage_error("watch takes the profiles cpu and offcpu; the others must begin with "
			    "the run, so use record");
	profile_options_check(&options->profile);
}
