/* SPDX-License-Identifier: MIT */
/*
 * Asks the module, through its generic netlink family, for the runs, their tasks and
 * events about them. khprof_uapi.h defines the members. Results are 0 or a negative
 * errno, which is ENODEV if the module is not loaded, or no longer.
 */
#ifndef DUMP_INPUT_NETLINK_H
#define DUMP_INPUT_NETLINK_H

#include "khprof_uapi.h"
#include "model/record.h"

/* A run or a task. Members that belong to the other kind are 0. */
struct netlink_row {
	uint64_t id; /* the run's */
	char name[16]; /* any bytes, terminated */
	uint32_t pid;
	uint32_t flags; /* KHPROF_REPORT_*, or for a task KHPROF_TASK_* */
	uint64_t task_count;
	uint64_t wall_ns;
	struct khprof_kernel kernel;

	uint32_t run_flags;
	uint32_t owner;
	uint32_t state; /* below KHPROF_RUN_STATES */
	uint32_t wait_status;
	uint64_t realtime_ns;
	uint64_t peak_resident_bytes;

	uint32_t tid;
	uint64_t start_ns;
};

/* The caller frees @row. After an error the list is empty. */
struct netlink_list {
	struct netlink_row *row;
	size_t count;
};

/* The runs that the caller may read, live and retained, in order of starting. */
int netlink_runs(struct netlink_list *runs);
/* ENOENT if there is no such run, or it is another user's. */
int netlink_tasks(uint64_t id, struct netlink_list *tasks);

struct netlink_event {
	enum khprof_genl_command what;
	bool after_loss; /* the event before this one was lost */
	struct netlink_row run; /* for KHPROF_CMD_GET_MISSED, only the name is set */
	uint64_t forgotten; /* this and @refused are set only for KHPROF_CMD_GET_MISSED */
	uint64_t refused;
};

struct netlink;

/*
 * Subscribes, and has the module hold each ended run until it is released. To
 * miss no run, call netlink_runs() afterwards. EMFILE past the user's limit.
 */
int netlink_watch(struct netlink **subscription);
/* False for the first release's module, which sends events but holds no run and counts no loss. */
bool netlink_holds_runs(const struct netlink *subscription);
/* These two do not wait. An answer, ENODEV included, comes from netlink_next_event(). */
int netlink_release(struct netlink *subscription, uint64_t id);
int netlink_ask_missed(struct netlink *subscription);
/* For poll(), once netlink_next_event() has given EAGAIN. */
int netlink_fd(const struct netlink *subscription);
/*
 * Never waits. After ENOBUFS, events were lost, and those that came before the
 * loss can still be read.
 */
int netlink_next_event(struct netlink *subscription, struct netlink_event *event);
/* Accepts NULL. */
void netlink_close(struct netlink *netlink);

/* Reports an error of any function above, with its remedy. */
void netlink_complain(int err);

#endif /* DUMP_INPUT_NETLINK_H */
