/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stand-in for a Pyroscope server, on the loopback. It has no thread: the test
 * takes each request and answers it, so a client waits as long as the test likes.
 */
#ifndef KHPROF_TESTS_PYROSCOPE_H
#define KHPROF_TESTS_PYROSCOPE_H

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "../module/live.h"

struct stand_in {
	int socket;
	const char *url;
};

struct request {
	FILE *connection;
	char head[4096];
	char *body;
	size_t size;
};

/* Returns a server that has its port, but still refuses connections. */
static inline struct stand_in stand_in_reserve(void)
{
	static const char *const variables[] = {
		"http_proxy", "https_proxy", "HTTPS_PROXY",
		"all_proxy",  "ALL_PROXY",   "KHPROF_PYROSCOPE_CREDENTIALS",
	};
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		unsetenv(variables[i]);
	REQUIRE_EQ(0, bind(fd, (struct sockaddr *)&address, size));
	REQUIRE_EQ(0, getsockname(fd, (struct sockaddr *)&address, &size));
	return (struct stand_in){ fd, text_of("http://127.0.0.1:%d", ntohs(address.sin_port)) };
}

static inline void stand_in_listen(const struct stand_in *server)
{
	REQUIRE_EQ(0, listen(server->socket, SOMAXCONN));
}

static inline struct stand_in stand_in_start(void)
{
	const struct stand_in server = stand_in_reserve();

	stand_in_listen(&server);
	return server;
}

static inline bool has_caller(const struct stand_in *server)
{
	return poll(&(struct pollfd){ server->socket, POLLIN }, 1, 0);
}

/* Waits for a connection. Returns false if @client, which prints nothing more, exits instead. */
static inline bool await_caller(const struct stand_in *server, const struct command *client)
{
	struct pollfd fds[] = { { server->socket, POLLIN }, { client->output, 0 } };

	REQUIRE(poll(fds, ARRAY_SIZE(fds), -1) > 0);
	return fds[0].revents;
}

/* The value of the header @name, or "" if there is none. */
static inline const char *header_of(const struct request *request, const char *name)
{
	const char *line = strcasestr(request->head, text_of("\r\n%s: ", name));
	const char *value = line ? strchr(line, ' ') + 1 : "";

	return text_of("%.*s", (int)strcspn(value, "\r"), value);
}

/* The decoded value of the query's parameter @name, which must be there. */
static inline const char *parameter_of(const struct request *request, const char *name)
{
	const char *at = strstr(request->head, text_of("?%s=", name)) ?:
				 strstr(request->head, text_of("&%s=", name));
	char *value = text_of("%s", request->head), *out = value;

	REQUIRE(at);
	for (at = strchr(at, '=') + 1; !strchr("& ", *at); at += *at == '%' ? 3 : 1)
		*out++ = *at == '%' ? (char)strtol(text_of("%.2s", at + 1), NULL, 16) : *at;
	*out = '\0';
	return value;
}

static inline struct request request_take(const struct stand_in *server)
{
	struct request request = {
		.connection = fdopen(accept4(server->socket, NULL, NULL, SOCK_CLOEXEC), "r"),
	};

	REQUIRE(request.connection);
	while (!strstr(request.head, "\r\n\r\n")) {
		const size_t used = strlen(request.head);

		REQUIRE(used + 1 < sizeof(request.head));
		REQUIRE(fgets(request.head + used, (int)(sizeof(request.head) - used),
			      request.connection));
	}
	request.size = strtoul(header_of(&request, "Content-Length"), NULL, 10);
	request.body = calloc(1, request.size + 1);
	REQUIRE(request.body);
	REQUIRE_EQ(request.size, fread(request.body, 1, request.size, request.connection));
	return request;
}

/* Each of @headers ends with CR LF. */
static inline void request_answer_with(const struct request *request, int status,
				       const char *headers, const char *body)
{
	dprintf(fileno(request->connection),
		"HTTP/1.1 %d Status\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n%s",
		status, strlen(body), headers, body);
	fclose(request->connection);
}

static inline void request_answer(const struct request *request, int status)
{
	request_answer_with(request, status, "", "");
}

#endif /* KHPROF_TESTS_PYROSCOPE_H */
