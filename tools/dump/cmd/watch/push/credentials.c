// SPDX-License-Identifier: MIT
#include "cmd/watch/push/credentials.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/cli.h"

#define BASIC "basic "
#define BEARER "bearer "
#define WRONG_FORM "it must be one line, 'basic USER:PASSWORD' or 'bearer TOKEN'"

/* Returns NULL, or says what is wrong and leaves @credentials unchanged. So does read_file(). */
static const char *parse(struct credentials *credentials, const char *text, size_t size)
{
	const bool basic = !strncasecmp(text, BASIC, strlen(BASIC));
	const size_t start = basic ? strlen(BASIC) : strlen(BEARER);

	if (size >= CREDENTIALS_ROOM)
		return "it is too long";
	while (size && (text[size - 1] == '\n' || text[size - 1] == '\r'))
		size--;
	if (size <= start || (!basic && strncasecmp(text, BEARER, start)))
		return WRONG_FORM;
	text += start;
	size -= start;
	/* A line break would end the header and begin another. */
	for (size_t i = 0; i < size; i++) {
		if (iscntrl((unsigned char)text[i]))
			return WRONG_FORM;
	}
	if (basic ? !memchr(text, ':', size) : !!memchr(text, ' ', size))
		return WRONG_FORM;
	credentials->kind = basic ? CREDENTIALS_BASIC : CREDENTIALS_BEARER;
	memcpy(credentials->secret, text, size);
	credentials->secret[size] = '\0';
	return NULL;
}

static const char *read_file(struct credentials *credentials, const char *path)
{
	char text[CREDENTIALS_ROOM + 1] = { 0 };
	FILE *in = fopen(path, "re");
	const char *fault;
	size_t size;

	if (!in)
		return strerror(errno);
	size = fread(text, 1, CREDENTIALS_ROOM, in);
	fault = ferror(in) ? strerror(errno) : parse(credentials, text, size);
	fclose(in);
	return fault;
}

bool credentials_load(struct credentials *credentials, const char *path)
{
	const char *text = getenv(CREDENTIALS_VARIABLE), *fault = NULL;

	credentials->kind = CREDENTIALS_NONE;
	if (path)
		fault = read_file(credentials, path);
	else if (text && *text)
		fault = parse(credentials, text, strlen(text));
	/*
	 * The message leaves the path out, since the user may have given the secret itself by
	 * mistake.
	 */
	if (fault)
		complain("cannot use %s: %s",
			 path ? "the file of --credentials" : CREDENTIALS_VARIABLE, fault);
	return !fault;
}

void credentials_renew(struct credentials *credentials, const char *path)
{
	struct stat status;

	if (path && !stat(path, &status) && S_ISREG(status.st_mode))
		read_file(credentials, path);
}

bool credentials_show_in(const struct credentials *credentials, const char *text)
{
	if (credentials->kind == CREDENTIALS_NONE)
		return false;
	if (credentials->kind == CREDENTIALS_BEARER)
		return strstr(text, credentials->secret);
	/* An echo of the header has the credentials in base64, after the word "Basic". */
	return strstr(text, strchr(credentials->secret, ':') + 1) || strcasestr(text, BASIC);
}
