// SPDX-License-Identifier: MIT
#include "observe/revealed.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/un.h>
#include <unistd.h>

#include "backend/device.h"
#include "decode/waits.h"
#include "region/names.h"
#include "snapshot/processes.h"

#define ELLIPSIS "..."
#define NAME_SIZE (sizeof(((struct khprof_target_report *)0)->name) + sizeof(ELLIPSIS))

void khprof_reveal_begin(struct khprof_reveal *reveal, uint32_t flags, pid_t pid)
{
	char path[64], text[sizeof(reveal->first_command.text) + 1];
	ssize_t length;
	int fd;

	reveal->flags = flags & KHPROF_OBSERVE_REVEAL;
	if (!pid || !(flags & KHPROF_OBSERVE_COMMANDS))
		return;
	snprintf(path, sizeof(path), "/proc/%d/cmdline", (int)pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	length = read(fd, text, sizeof(text));
	close(fd);
	if (length <= 0)
		return;
	reveal->first_command.length = (uint64_t)length;
	memcpy(reveal->first_command.text, text, MIN((size_t)length, sizeof(text) - 1));
}

/* Copies @length bytes with @stand_in for each zero, and ends the text. */
static void replace_zeros(char *to, const char *from, size_t length, char stand_in)
{
	size_t i;

	for (i = 0; i < length; i++)
		to[i] = (char)(from[i] ? from[i] : stand_in);
	to[length] = '\0';
}

static const char *keep_command(struct khprof_snapshot *snapshot,
				const struct khprof_command_report *command)
{
	char text[sizeof(command->text) + sizeof(ELLIPSIS)];
	size_t length = (size_t)MIN(command->length, sizeof(command->text));
	const bool cut = length < command->length;

	if (length && !cut && !command->text[length - 1])
		length--;
	replace_zeros(text, command->text, length, ' ');
	if (cut)
		memcpy(text + length, ELLIPSIS, sizeof(ELLIPSIS));
	return khprof_keep_text(snapshot, text);
}

static int add_commands(const struct khprof_reveal *reveal, const struct khprof_file *device,
			struct khprof_snapshot *snapshot)
{
	struct khprof_profile request = {
		.size = sizeof(request),
		.rows = { 0, sizeof(struct khprof_command_report),
			  (uint32_t)snapshot->processes.count },
	};
	const int err = khprof_device_rows(device, KHPROF_IOC_COMMANDS, &request, &request.rows);
	struct khprof_command_report *rows = khprof_buffer_rows(&request.rows);
	uint32_t i;

	for (i = 0; !err && i < request.rows.count && snapshot->processes.count; i++) {
		const struct khprof_process_row key = { .number = rows[i].number };
		struct khprof_process_row *process = bsearch(&key, snapshot->processes.row,
							     snapshot->processes.count, sizeof(key),
							     khprof_by_process_number);

		if (process)
			process->command = keep_command(
				snapshot, rows[i].length ? &rows[i] : &reveal->first_command);
	}
	free(rows);
	return err;
}

static void name_peer(const struct khprof_target_report *from, size_t length, char *name)
{
	union {
		char bytes[sizeof(from->name)];
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
	} peer;
	char host[INET6_ADDRSTRLEN];

	memcpy(peer.bytes, from->name, sizeof(peer.bytes));
	if (peer.in.sin_family == AF_INET) {
		snprintf(name, NAME_SIZE, "%s:%u",
			 inet_ntop(AF_INET, &peer.in.sin_addr, host, sizeof(host)),
			 ntohs(peer.in.sin_port));
	} else if (peer.in.sin_family == AF_INET6) {
		snprintf(name, NAME_SIZE, "[%s]:%u",
			 inet_ntop(AF_INET6, &peer.in6.sin6_addr, host, sizeof(host)),
			 ntohs(peer.in6.sin6_port));
	} else {
		length = khprof_minus(length, offsetof(struct sockaddr_un, sun_path));
		/* An abstract name begins with a zero byte, for which "@" is the usual sign. */
		replace_zeros(name, peer.un.sun_path,
			      *peer.un.sun_path ? strnlen(peer.un.sun_path, length) : length, '@');
	}
}

static void add_target(const struct khprof_observer *observer, struct khprof_snapshot *snapshot,
		       const struct khprof_target_report *from)
{
	const size_t length = MIN(from->length, sizeof(from->name));
	char stage[KHPROF_NAME_MAX + 1] = "", program[sizeof(from->program)];
	char call[32], name[NAME_SIZE];

	khprof_observer_stage_name(observer, from->row, stage);
	khprof_text_read(program, from->program, sizeof(program));
	snprintf(call, sizeof(call), KHPROF_CALL_PREFIX "%u", from->number);
	if (from->flags & KHPROF_TARGET_PEER)
		name_peer(from, length, name);
	else
		snprintf(name, sizeof(name), "%s%.*s",
			 from->flags & KHPROF_TARGET_CUT ? ELLIPSIS : "", (int)length, from->name);
	/* The other end of a Unix socket need not have an address. */
	if (*name)
		khprof_append_copy(
			snapshot, targets,
			((struct khprof_target_row){ stage, program, call, name,
						     !!(from->flags & KHPROF_TARGET_PEER),
						     from->count, from->wait_ns }));
}

static int longest_first(const void *left, const void *right)
{
	const struct khprof_target_report *a = left, *b = right;

	return khprof_compare(b->wait_ns, a->wait_ns);
}

static int add_targets(const struct khprof_observer *observer, const struct khprof_file *device,
		       struct khprof_snapshot *snapshot)
{
	struct khprof_profile request = { .size = sizeof(request),
					  .rows.stride = sizeof(struct khprof_target_report) };
	const int err = khprof_device_rows(device, KHPROF_IOC_TARGETS, &request, &request.rows);
	struct khprof_target_report *rows = khprof_buffer_rows(&request.rows);
	uint32_t i;

	if (!err) {
		qsort(rows, request.rows.count, sizeof(*rows), longest_first);
		for (i = 0; i < request.rows.count; i++)
			add_target(observer, snapshot, &rows[i]);
		khprof_add_drop(snapshot, "wait-targets",
				"there was no room to name the files and peers that these calls "
				"slept on; their waits are still counted",
				request.lost_count);
	}
	free(rows);
	return err;
}

static const char *why_refused(const struct khprof_region *region)
{
	if (!region->module)
		return "command lines, files and peers can be revealed only by the module";
	return "the module did not reveal all that was asked for: files and peers need its "
	       "allow_io and a kernel without PREEMPT_RT, and an older module reveals nothing";
}

int khprof_reveal_add(const struct khprof_reveal *reveal, struct khprof_observer *observer,
		      const struct khprof_file *device, struct khprof_snapshot *snapshot)
{
	const struct khprof_region *region = khprof_observer_region(observer);
	const uint32_t wanted = khprof_run_flags_for(reveal->flags);
	const uint32_t granted = region->module ? wanted & region->layout.flags : 0;
	struct khprof_summary_row *summary = snapshot->summary.row;
	int err = 0;

	summary->reveals_commands = !!(granted & KHPROF_RUN_COMMANDS);
	summary->reveals_files = !!(granted & KHPROF_RUN_FILES);
	summary->reveals_peers = !!(granted & KHPROF_RUN_PEERS);
	if (granted != wanted)
		khprof_add_gap(snapshot, "reveal", why_refused(region));
	if (summary->reveals_commands)
		err = add_commands(reveal, device, snapshot);
	if (!err && (summary->reveals_files || summary->reveals_peers))
		err = add_targets(observer, device, snapshot);
	return err;
}
