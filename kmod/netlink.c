// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/uidgid.h>
#include <linux/user_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "events.h"
#include "fields.h"
#include "khprof_uapi.h"
#include "netlink.h"
#include "reader.h"
#include "registry.h"
#include "report.h"
#include "run.h"
#include "tasks.h"

/* The state of a dump, which is kept in its netlink_callback between reads. */
struct dump {
	struct khprof_reader reader;
	unsigned int task_cursor;
	u64 run_serial;
	struct khprof_run *run; /* a reference, in a dump of tasks */
};

static struct genl_family family;

static struct dump *dump_of(struct netlink_callback *callback)
{
	BUILD_BUG_ON(sizeof(struct dump) > sizeof(callback->ctx));
	return (struct dump *)callback->ctx;
}

static const struct cred *opener_of(const struct sk_buff *request)
{
	return NETLINK_CB(request).sk->sk_socket->file->f_cred;
}

/*
 * Finds the rights of the sender of @request. Both the sender and the socket's opener must have
 * them, or a setuid program could be given the socket as its output and so be made to ask.
 */
int khprof_netlink_reader(struct khprof_reader *reader, struct sk_buff *request)
{
	if (!NETLINK_CB(request).sk->sk_socket->file)
		return -EPERM;
	khprof_reader_init(reader);
	reader->perfmon = reader->perfmon && (netlink_capable(request, CAP_PERFMON) ||
					      netlink_capable(request, CAP_SYS_ADMIN));
	return uid_eq(reader->uid, opener_of(request)->euid) ? 0 : -EPERM;
}

static int put_u64(struct sk_buff *skb, int attribute, u64 value)
{
	return nla_put_u64_64bit(skb, attribute, value, KHPROF_A_PAD);
}

/* Puts the attributes that both runs and tasks have. */
static int put_shared(struct sk_buff *skb, const struct khprof_run *run, const char *name, s32 pid,
		      u32 flags, u64 task_count, const u64 *fields)
{
	return put_u64(skb, KHPROF_A_RUN_ID, run->layout.id) ||
	       nla_put_string(skb, KHPROF_A_NAME, name) || nla_put_u32(skb, KHPROF_A_PID, pid) ||
	       nla_put_u32(skb, KHPROF_A_FLAGS, flags) ||
	       put_u64(skb, KHPROF_A_TASK_COUNT, task_count) ||
	       nla_put(skb, KHPROF_A_FIELDS, KHPROF_FIELDS * sizeof(*fields), fields);
}

/* Returns the message's header, for the caller to end, or NULL if it does not fit. */
void *khprof_netlink_put_run(struct sk_buff *skb, u32 port, u32 sequence, int flags, u8 command,
			     const struct khprof_run *run, const struct khprof_report *report)
{
	void *header = genlmsg_put(skb, port, sequence, &family, flags, command);

	if (!header)
		return NULL;
	if (put_shared(skb, run, report->name, report->pid, report->flags, report->task_count,
		       report->field) ||
	    nla_put_u32(skb, KHPROF_A_RUN_FLAGS, run->layout.flags) ||
	    nla_put_u32(skb, KHPROF_A_OWNER, report->owner) ||
	    nla_put_u32(skb, KHPROF_A_STATE, report->state) ||
	    (report->flags & KHPROF_REPORT_EXITED &&
	     nla_put_u32(skb, KHPROF_A_WAIT_STATUS, report->wait_status)) ||
	    put_u64(skb, KHPROF_A_REALTIME_NS, report->realtime_ns) ||
	    put_u64(skb, KHPROF_A_WALL_NS, report->wall_ns) ||
	    put_u64(skb, KHPROF_A_PEAK_RESIDENT_BYTES, report->peak_resident_bytes)) {
		genlmsg_cancel(skb, header);
		return NULL;
	}
	return header;
}

int khprof_netlink_put_missed(struct sk_buff *skb, u32 port, u64 forgotten, u64 refused,
			      const char *name)
{
	void *header = genlmsg_put(skb, port, 0, &family, 0, KHPROF_CMD_GET_MISSED);

	if (!header || put_u64(skb, KHPROF_A_FORGOTTEN, forgotten) ||
	    put_u64(skb, KHPROF_A_REFUSED, refused) || nla_put_string(skb, KHPROF_A_NAME, name))
		return -EMSGSIZE;
	genlmsg_end(skb, header);
	return 0;
}

static int start_runs(struct netlink_callback *callback)
{
	return khprof_netlink_reader(&dump_of(callback)->reader, callback->skb);
}

static bool dump_run(struct sk_buff *skb, struct netlink_callback *callback, struct khprof_run *run)
{
	struct khprof_report report = {};
	void *header;

	khprof_run_await_end(run);
	mutex_lock(&run->mutex);
	khprof_tasks_settle(run);
	khprof_report_summary(run, &dump_of(callback)->reader, &report);
	mutex_unlock(&run->mutex);
	report.owner = from_kuid_munged(current_user_ns(), run->owner);
	header = khprof_netlink_put_run(skb, NETLINK_CB(callback->skb).portid,
					callback->nlh->nlmsg_seq, NLM_F_MULTI, KHPROF_CMD_GET_RUN,
					run, &report);
	if (header)
		genlmsg_end(skb, header);
	return header;
}

static int dump_runs(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct dump *dump = dump_of(callback);
	struct khprof_run *run;
	bool fitted = true;

	while (fitted && (run = khprof_registry_next(&dump->reader, dump->run_serial))) {
		fitted = dump_run(skb, callback, run);
		if (fitted)
			dump->run_serial = run->serial;
		khprof_run_put(run);
	}
	return fitted ? 0 : skb->len ?: -EMSGSIZE;
}

static int start_tasks(struct netlink_callback *callback)
{
	/* Netlink has already checked the attribute against run_id_policy. */
	const struct nlattr *id = nlmsg_find_attr(callback->nlh, GENL_HDRLEN, KHPROF_A_RUN_ID);
	struct dump *dump = dump_of(callback);
	const int err = khprof_netlink_reader(&dump->reader, callback->skb);

	if (err)
		return err;
	if (!id) {
		NL_SET_ERR_MSG(callback->extack, "a dump of tasks needs a run id");
		return -EINVAL;
	}
	dump->run = khprof_registry_find(&dump->reader, nla_get_u64(id));
	if (!dump->run)
		return -ENOENT;
	khprof_run_await_end(dump->run);
	mutex_lock(&dump->run->mutex);
	khprof_tasks_settle(dump->run);
	mutex_unlock(&dump->run->mutex);
	return 0;
}

static bool put_task(struct sk_buff *skb, struct netlink_callback *callback,
		     const struct khprof_task_report *row)
{
	void *header = genlmsg_put(skb, NETLINK_CB(callback->skb).portid, callback->nlh->nlmsg_seq,
				   &family, NLM_F_MULTI, KHPROF_CMD_GET_TASK);

	if (!header)
		return false;
	if (put_shared(skb, dump_of(callback)->run, row->name, row->pid, row->flags, row->count,
		       row->field) ||
	    nla_put_u32(skb, KHPROF_A_TID, row->tid) ||
	    put_u64(skb, KHPROF_A_START_NS, row->start_ns)) {
		genlmsg_cancel(skb, header);
		return false;
	}
	genlmsg_end(skb, header);
	return true;
}

static int dump_tasks(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct dump *dump = dump_of(callback);
	unsigned int cursor = dump->task_cursor;
	struct khprof_task_report row;
	bool fitted = true;

	mutex_lock(&dump->run->mutex);
	while (fitted && khprof_report_task(dump->run, &dump->reader, &cursor, &row)) {
		fitted = put_task(skb, callback, &row);
		if (fitted)
			dump->task_cursor = cursor;
	}
	mutex_unlock(&dump->run->mutex);
	return fitted ? 0 : skb->len ?: -EMSGSIZE;
}

static int finish_tasks(struct netlink_callback *callback)
{
	khprof_run_put(dump_of(callback)->run);
	return 0;
}

static const struct nla_policy run_id_policy[KHPROF_A_RUN_ID + 1] = {
	[KHPROF_A_RUN_ID] = { .type = NLA_U64 },
};

/* For the operations without a policy, which on older kernels would accept any attribute. */
static const struct nla_policy no_attributes[] = {
	{ .type = NLA_REJECT },
	{ .type = NLA_REJECT },
};

static const struct genl_ops operations[] = {
	{
		.cmd = KHPROF_CMD_GET_RUN,
		.start = start_runs,
		.dumpit = dump_runs,
	},
	{
		.cmd = KHPROF_CMD_GET_TASK,
		.start = start_tasks,
		.dumpit = dump_tasks,
		.done = finish_tasks,
		.policy = run_id_policy,
		.maxattr = KHPROF_A_RUN_ID,
	},
	{
		.cmd = KHPROF_CMD_SUBSCRIBE,
		.doit = khprof_events_subscribe,
	},
	{
		.cmd = KHPROF_CMD_WATCH,
		.doit = khprof_events_subscribe,
	},
	{
		.cmd = KHPROF_CMD_RELEASE,
		.doit = khprof_events_release,
		.policy = run_id_policy,
		.maxattr = KHPROF_A_RUN_ID,
	},
	{
		.cmd = KHPROF_CMD_GET_MISSED,
		.doit = khprof_events_get_missed,
	},
};

static struct genl_family family __ro_after_init = {
	.name = KHPROF_GENL_NAME,
	.version = KHPROF_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.policy = no_attributes,
	.maxattr = ARRAY_SIZE(no_attributes) - 1,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
};

int __init khprof_netlink_init(void)
{
	int err = khprof_events_init();

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		khprof_events_uninit();
	return err;
}

void khprof_netlink_uninit(void)
{
	genl_unregister_family(&family);
	khprof_events_uninit();
}
