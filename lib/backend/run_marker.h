/* SPDX-License-Identifier: MIT */
/*
 * The run marker: what a wrapper leaves so that its command's processes know that they are being
 * recorded, and in userspace mode find their run. This file reads it, and
 * observe/run_marker_writer.h writes it.
 *
 * A launcher may clear the environment and close every descriptor, but limits are inherited. So
 * the marker is the value of the soft RLIMIT_LOCKS, which Linux does not enforce. The tag keeps
 * the value positive as a long.
 *
 *   63     56 55           34 33        22 21            0
 *  +---------+---------------+------------+---------------+
 *  |   tag   | wrapper's pid | descriptor | run's id, low |
 *  +---------+---------------+------------+---------------+
 *
 * The variable KHPROF_RUN repeats the marker, because programs such as su reset limits. Its form
 * is "the command's descriptor:the wrapper's pid:the wrapper's descriptor:the run's id".
 *
 * The marker of one of the module's runs has a tag of its own, and "module" for the command's
 * descriptor. Its other descriptor means nothing.
 */
#ifndef KHPROF_BACKEND_RUN_MARKER_H
#define KHPROF_BACKEND_RUN_MARKER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#define KHPROF_MARKER_VARIABLE "KHPROF_RUN"
#define KHPROF_MARKER_MODULE "module"

#define KHPROF_MARKER_ID_BITS 22
#define KHPROF_MARKER_FD_BITS 12
#define KHPROF_MARKER_PID_BITS 22
#define KHPROF_MARKER_TAG 0x6bULL
#define KHPROF_MARKER_MODULE_TAG 0x6cULL
#define KHPROF_MARKER_FD_SHIFT KHPROF_MARKER_ID_BITS
#define KHPROF_MARKER_PID_SHIFT (KHPROF_MARKER_FD_SHIFT + KHPROF_MARKER_FD_BITS)
#define KHPROF_MARKER_TAG_SHIFT (KHPROF_MARKER_PID_SHIFT + KHPROF_MARKER_PID_BITS)

#define KHPROF_MARKER_SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

struct khprof_run_marker {
	pid_t wrapper;
	int fd; /* the memfd's number in the wrapper, and in any process that has not closed it */
	uint32_t id; /* see khprof_run_marker_id() */
	bool module;
};

/* The part of a run's id that a marker has room for. */
uint32_t khprof_run_marker_id(uint64_t run_id);

/* Finds the calling process's marker. If there is none, this costs a single system call. */
bool khprof_run_marker_find(struct khprof_run_marker *marker);
/* Returns false unless @word, the value of some process's limit, is a marker. */
bool khprof_run_marker_decode(uint64_t word, struct khprof_run_marker *marker);

/* Gives the wrapper's socket address and returns its size. It is abstract, so leaves no file. */
socklen_t khprof_run_marker_address(const struct khprof_run_marker *marker,
				    struct sockaddr_un *address);
/* A process that cannot join tells the wrapper by connecting to it. No data passes. */
void khprof_run_marker_report_refusal(const struct khprof_run_marker *marker);

#endif /* KHPROF_BACKEND_RUN_MARKER_H */
