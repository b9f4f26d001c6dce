// SPDX-License-Identifier: GPL-2.0
/* Takes the client's stream over loopback, and counts the zones in it. */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>
#include <common/tracy_lz4.hpp>

extern "C" {
#include "tracy.h"
}

using namespace tracy;

#define CLIENT_PORT 8086
#define PATIENCE_SECONDS 60

static pid_t viewer;
static int viewer_socket;

static void receive(int from, void *buffer, size_t size)
{
	if (recv(from, buffer, size, MSG_WAITALL) != (ssize_t)size)
		errx(EXIT_FAILURE, "Tracy's stream has ended");
}

/* The client starts to listen in a thread of its own, some time after it is loaded. */
static int connect_to_client()
{
	const sockaddr_in address = { AF_INET, htons(CLIENT_PORT), { htonl(INADDR_LOOPBACK) } };

	for (;; usleep(10000)) {
		const int client = socket(AF_INET, SOCK_STREAM, 0);

		must(client >= 0, "make a socket");
		if (!connect(client, (const sockaddr *)&address, sizeof(address)))
			return client;
		must(errno == ECONNREFUSED, "connect to Tracy");
		close(client);
	}
}

static void shake_hands(int client)
{
	const uint32_t version = ProtocolVersion;
	HandshakeStatus status;
	WelcomeMessage welcome;

	must(write(client, HandshakeShibboleth, HandshakeShibbolethSize) > 0 &&
		     write(client, &version, sizeof(version)) > 0,
	     "greet Tracy");
	receive(client, &status, sizeof(status));
	if (status != HandshakeWelcome)
		errx(EXIT_FAILURE, "Tracy refused the viewer");
	receive(client, &welcome, sizeof(welcome));
}

/* Items of varying size come only with text, or in answer to a viewer that asks. */
static uint64_t count_zones(const char *frame, int size)
{
	uint64_t zones = 0;

	for (int at = 0; at < size; at += QueueDataSize[(uint8_t)frame[at]]) {
		const QueueType type = (QueueType)frame[at];

		if (type >= QueueType::SingleStringData)
			errx(EXIT_FAILURE, "Tracy sent an item of type %d", (int)type);
		zones += type == QueueType::ZoneEnd;
	}
	return zones;
}

/* A frame refers to those before it, so they go round a ring like the client's. */
static uint64_t take_frame(int client)
{
	static char packed[LZ4Size], ring[3 * TargetFrameSize];
	static LZ4_streamDecode_t stream;
	static char *next = ring;
	char *frame = next;
	lz4sz_t packed_size;
	int size;

	receive(client, &packed_size, sizeof(packed_size));
	if (packed_size > sizeof(packed))
		errx(EXIT_FAILURE, "Tracy sent too large a frame");
	receive(client, packed, packed_size);
	size = LZ4_decompress_safe_continue(&stream, packed, frame, packed_size, TargetFrameSize);
	if (size < 0)
		errx(EXIT_FAILURE, "cannot decompress Tracy's frame");
	next = frame + size > ring + 2 * TargetFrameSize ? ring : frame + size;
	return count_zones(frame, size);
}

[[noreturn]] static void serve(int benchmark)
{
	uint64_t wanted, zones = 0;
	int client;

	alarm(PATIENCE_SECONDS);
	client = connect_to_client();
	shake_hands(client);
	while (read(benchmark, &wanted, sizeof(wanted)) == sizeof(wanted)) {
		alarm(PATIENCE_SECONDS);
		while (zones < wanted)
			zones += take_frame(client);
		must(write(benchmark, &zones, sizeof(zones)) == sizeof(zones), "answer");
	}
	_exit(EXIT_SUCCESS);
}

/* At exit, the client would wait for threads that a fork does not have. */
static void leave_at_once()
{
	_exit(EXIT_FAILURE);
}

void viewer_start(void)
{
	int sockets[2];

	must(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), "make sockets");
	viewer = fork();
	must(viewer >= 0, "fork");
	if (!viewer) {
		atexit(leave_at_once);
		close(sockets[0]);
		serve(sockets[1]);
	}
	close(sockets[1]);
	viewer_socket = sockets[0];
}

void viewer_await(uint64_t total)
{
	uint64_t zones;

	if (send(viewer_socket, &total, sizeof(total), MSG_NOSIGNAL) != sizeof(total) ||
	    read(viewer_socket, &zones, sizeof(zones)) != sizeof(zones))
		errx(EXIT_FAILURE, "the viewer did not get Tracy's zones");
	check_total("Tracy's zones", zones, total);
}

void viewer_stop(void)
{
	close(viewer_socket);
	must(waitpid(viewer, NULL, 0) == viewer, "wait for the viewer");
}
