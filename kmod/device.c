// SPDX-License-Identifier: GPL-2.0
/* The ioctls and mmap() of /dev/khprof: checks who may do what to a run, and the arguments. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/uaccess.h>
#include <linux/uidgid.h>

#include "account.h"
#include "commands.h"
#include "compat.h"
#include "device.h"
#include "experiments.h"
#include "futexes.h"
#include "khprof_uapi.h"
#include "lifecycle.h"
#include "lookup.h"
#include "members.h"
#include "memory.h"
#include "process_table.h"
#include "profiles.h"
#include "reader.h"
#include "region.h"
#include "registry.h"
#include "report.h"
#include "run.h"
#include "suspend.h"
#include "syscalls.h"
#include "targets.h"
#include "task.h"

/**
 * struct handle - an open descriptor; a mapping keeps it open
 * @mutex: covers binding to a run, and @trial. All other members are fixed once @run is set.
 * @run: a reference on the run that the descriptor is bound to, or NULL
 * @region: a reference on the live region, or NULL if the run had already ended
 * @profiles: a reference on the run's profiles, if it has any and @creator is set
 * @writer: the process that bound the descriptor for writing, or NULL. It keeps that right
 *	when it drops privileges, and shares it with the run's tasks that may join.
 * @trial: the experiment that was begun through this descriptor, or NULL
 * @creator: the run was created through this descriptor
 */
struct handle {
	struct mutex mutex;
	struct khprof_run *run;
	struct khprof_region *region;
	struct khprof_profiles *profiles;
	struct pid *writer;
	struct khprof_trial *trial;
	bool creator;
};

union argument {
	u32 size;
	struct khprof_create create;
	struct khprof_start start;
	struct khprof_open open;
	struct khprof_layout layout;
	struct khprof_thread thread;
	struct khprof_transition transition;
	struct khprof_exit exit;
	struct khprof_report report;
	struct khprof_profile profile;
	struct khprof_processes processes;
	struct khprof_experiment experiment;
	struct khprof_outcome outcome;
};

static struct khprof_run *bound_run(const struct handle *handle)
{
	/* Pairs with the release in bind(). */
	return smp_load_acquire(&handle->run);
}

/* Whether this descriptor started its run on another process, by pid. */
static bool is_attacher(const struct handle *handle)
{
	return handle->creator && READ_ONCE(handle->run->attached);
}

static bool is_writer(const struct handle *handle)
{
	const struct pid *process = task_tgid(current);

	if (handle->writer == process)
		return true;
	if (!handle->writer || is_attacher(handle))
		return false;
	if (khprof_member_may_write(handle->run))
		return true;
	/*
	 * An ended run has no members, but the process that inherited it must still get to read it.
	 */
	return READ_ONCE(handle->run->phase) == KHPROF_ENDED && READ_ONCE(handle->run->inherited) &&
	       READ_ONCE(handle->run->process) == process;
}

static bool is_creator(const struct handle *handle)
{
	return handle->creator && handle->writer == task_tgid(current);
}

static bool is_owner(const struct handle *handle)
{
	return uid_eq(current_euid(), handle->run->owner);
}

static bool is_reader(const struct handle *handle)
{
	struct khprof_reader reader;

	if (is_writer(handle))
		return true;
	khprof_reader_init(&reader);
	return khprof_may_read(&reader, handle->run);
}

/* Returns a reference on the live region, or NULL if the run has ended. */
static struct khprof_region *get_region(struct khprof_run *run)
{
	struct khprof_region *region = NULL;

	mutex_lock(&run->mutex);
	if (run->phase != KHPROF_ENDED) {
		region = run->region;
		kref_get(&region->ref);
	}
	mutex_unlock(&run->mutex);
	return region;
}

/* Binds the descriptor to @run, and takes over the caller's reference on the run. */
static void bind(struct handle *handle, struct khprof_run *run, bool writable)
{
	handle->region = get_region(run);
	handle->writer = writable ? get_pid(task_tgid(current)) : NULL;
	/* Pairs with bound_run(). */
	smp_store_release(&handle->run, run);
}

static int do_create(struct handle *handle, union argument *arg)
{
	struct khprof_run *run;

	if (arg->create.flags &
	    ~(KHPROF_RUN_IO | KHPROF_RUN_CYCLES | KHPROF_RUN_PROFILES | KHPROF_RUN_EXPERIMENTS))
		return -EINVAL;
	run = khprof_run_create(&arg->create);
	if (IS_ERR(run))
		return PTR_ERR(run);
	handle->creator = true;
	handle->profiles = run->profiles;
	if (handle->profiles)
		kref_get(&handle->profiles->ref);
	bind(handle, run, true);
	return 0;
}

static int prepare_join(struct khprof_run *run)
{
	struct khprof_region *region = get_region(run);
	const int err = region ? khprof_region_prepare_join(region, &run->layout) : 0;

	khprof_region_put(region);
	return err;
}

static int do_open(struct handle *handle, union argument *arg)
{
	const bool join = arg->open.flags == KHPROF_OPEN_JOIN;
	struct khprof_reader reader;
	struct khprof_run *run;
	int err = 0;

	khprof_reader_init(&reader);
	if (!arg->open.flags)
		run = khprof_registry_find(&reader, arg->open.id);
	else if (arg->open.flags == KHPROF_OPEN_LATEST && !arg->open.id)
		run = khprof_registry_latest(&reader);
	else if (join && !arg->open.id)
		run = khprof_member_join();
	else
		return -EINVAL;
	if (IS_ERR_OR_NULL(run))
		return PTR_ERR(run) ?: -ENOENT;
	/* The run of a program that has just been waited for must be seen as ended. */
	if (!join)
		khprof_run_await_end(run);
	else
		err = prepare_join(run);
	if (err) {
		khprof_run_put(run);
		return err;
	}
	bind(handle, run, join);
	return 0;
}

static int do_start(struct handle *handle, union argument *arg)
{
	const struct khprof_start *start = &arg->start;
	struct task_struct *process;
	int err;

	if (start->flags & ~KHPROF_START_WRAPPED || start->reserved || start->pid < 0)
		return -EINVAL;
	if (!handle->creator || (start->pid && !perfmon_capable()))
		return -EPERM;
	/* Only a program's own user may have it paused. */
	if (start->pid && handle->run->layout.flags & KHPROF_RUN_EXPERIMENTS)
		return -EPERM;
	rcu_read_lock();
	process = start->pid ? pid_task(find_vpid(start->pid), PIDTYPE_PID) : current;
	if (process)
		get_task_struct(process);
	rcu_read_unlock();
	if (!process)
		return -ESRCH;
	err = khprof_run_start(handle->run, process, start->flags & KHPROF_START_WRAPPED,
			       start->pid);
	put_task_struct(process);
	return err;
}

static int do_layout(struct handle *handle, union argument *arg)
{
	arg->layout = handle->run->layout;
	return 0;
}

static int do_thread(struct handle *handle, union argument *arg)
{
	struct khprof_task *t;
	int err = -ESRCH;

	if (arg->thread.flags & ~KHPROF_THREAD_OWN_READS || arg->thread.reserved)
		return -EINVAL;
	local_irq_disable();
	t = khprof_lookup(current);
	if (t && t->run == handle->run) {
		raw_spin_lock(&t->lock);
		if (t->task == current) {
			khprof_account_flush(t, false);
			t->own_reads = !!(arg->thread.flags & KHPROF_THREAD_OWN_READS);
			arg->thread.slot = t->number;
			err = 0;
		}
		raw_spin_unlock(&t->lock);
	}
	local_irq_enable();
	arg->thread.clock_offset_ns = handle->run->layout.flags & KHPROF_RUN_CYCLES ?
					      0 :
					      khprof_monotonic_offset_ns(current);
	return err;
}

static int do_transition(struct handle *handle, union argument *arg)
{
	if (arg->transition.state >= KHPROF_RUN_STATES)
		return -EINVAL;
	return khprof_run_transition(handle->run,
				     array_index_nospec(arg->transition.state, KHPROF_RUN_STATES));
}

static int do_finish(struct handle *handle, union argument *arg)
{
	const u32 status = arg->transition.state;

	if (status != KHPROF_RUN_COMPLETED && status != KHPROF_RUN_FAILED)
		return -EINVAL;
	if (is_attacher(handle))
		return khprof_run_detach(handle->run);
	return khprof_run_finish(handle->run, array_index_nospec(status, KHPROF_RUN_STATES));
}

static int do_exit_soon(struct handle *handle, union argument *arg)
{
	if (arg->exit.code < -1 || arg->exit.code > U8_MAX)
		return -EINVAL;
	return khprof_run_exit(handle->run, arg->exit.code);
}

static int do_report(struct handle *handle, union argument *arg)
{
	memset_startat(&arg->report, 0, name);
	return khprof_report(handle->run, &arg->report);
}

static int do_discard(struct handle *handle, union argument *arg)
{
	khprof_run_await_end(handle->run);
	return khprof_registry_discard(handle->run);
}

static int do_syscalls(struct handle *handle, union argument *arg)
{
	return khprof_profile_begin(handle->run, KHPROF_RUN_SYSCALLS, &arg->profile) ?:
		       khprof_syscalls_report(handle->profiles->syscalls, &arg->profile);
}

static int do_futexes(struct handle *handle, union argument *arg)
{
	return khprof_profile_begin(handle->run, KHPROF_RUN_FUTEXES, &arg->profile) ?:
		       khprof_futexes_report(handle->profiles->futexes, &arg->profile);
}

static int do_processes(struct handle *handle, union argument *arg)
{
	if (arg->processes.reserved)
		return -EINVAL;
	return khprof_process_table_report(handle->run, &arg->processes.rows);
}

static int do_commands(struct handle *handle, union argument *arg)
{
	return khprof_profile_begin(handle->run, KHPROF_RUN_COMMANDS, &arg->profile) ?:
		       khprof_commands_report(handle->run, handle->profiles->commands,
					      &arg->profile);
}

static int do_targets(struct handle *handle, union argument *arg)
{
	return khprof_profile_begin(handle->run, KHPROF_RUN_TARGETS, &arg->profile) ?:
		       khprof_targets_report(handle->profiles->targets, &arg->profile);
}

static int do_experiment(struct handle *handle, union argument *arg)
{
	struct khprof_trial *trial;

	mutex_lock(&handle->mutex);
	trial = khprof_experiment_begin(handle->run, &arg->experiment);
	if (!IS_ERR(trial))
		handle->trial = trial;
	mutex_unlock(&handle->mutex);
	return PTR_ERR_OR_ZERO(trial);
}

static int do_outcome(struct handle *handle, union argument *arg)
{
	const u32 flags = arg->outcome.flags;
	int err = -ENOENT;

	if (flags & ~KHPROF_OUTCOME_END)
		return -EINVAL;
	/* The exit of a command that has just been waited for belongs to the outcome. */
	khprof_run_await_end(handle->run);
	mutex_lock(&handle->mutex);
	if (handle->trial) {
		arg->outcome = khprof_experiment_outcome(handle->trial);
		err = 0;
	}
	if (handle->trial && flags) {
		khprof_experiment_end(handle->trial);
		handle->trial = NULL;
	}
	mutex_unlock(&handle->mutex);
	return err;
}

#define SIZE(member) sizeof_field(union argument, member)
/* Whether the module reads a command's argument from the caller, and whether it writes it back. */
#define READS BIT(0)
#define WRITES BIT(1)

/* The ioctls, by number. Those without a test of permission bind the descriptor to a run. */
static const struct command {
	int (*run)(struct handle *handle, union argument *arg);
	bool (*permitted)(const struct handle *handle);
	u32 size;
	u32 access;
} commands[] = {
	[_IOC_NR(KHPROF_IOC_CREATE)] = { do_create, NULL, SIZE(create), READS },
	[_IOC_NR(KHPROF_IOC_START)] = { do_start, is_owner, SIZE(start), READS },
	[_IOC_NR(KHPROF_IOC_OPEN)] = { do_open, NULL, SIZE(open), READS },
	[_IOC_NR(KHPROF_IOC_LAYOUT)] = { do_layout, is_reader, SIZE(layout), WRITES },
	[_IOC_NR(KHPROF_IOC_THREAD)] = { do_thread, is_writer, SIZE(thread), READS | WRITES },
	[_IOC_NR(KHPROF_IOC_TRANSITION)] = { do_transition, is_writer, SIZE(transition), READS },
	[_IOC_NR(KHPROF_IOC_FINISH)] = { do_finish, is_writer, SIZE(transition), READS },
	[_IOC_NR(KHPROF_IOC_REPORT)] = { do_report, is_reader, SIZE(report), READS | WRITES },
	[_IOC_NR(KHPROF_IOC_DISCARD)] = { do_discard, is_owner },
	[_IOC_NR(KHPROF_IOC_SYSCALLS)] = { do_syscalls, is_creator, SIZE(profile), READS | WRITES },
	[_IOC_NR(KHPROF_IOC_FUTEXES)] = { do_futexes, is_creator, SIZE(profile), READS | WRITES },
	[_IOC_NR(KHPROF_IOC_EXIT)] = { do_exit_soon, is_writer, SIZE(exit), READS },
	[_IOC_NR(KHPROF_IOC_PROCESSES)] = { do_processes, is_reader, SIZE(processes),
					    READS | WRITES },
	[_IOC_NR(KHPROF_IOC_COMMANDS)] = { do_commands, is_creator, SIZE(profile), READS | WRITES },
	[_IOC_NR(KHPROF_IOC_TARGETS)] = { do_targets, is_creator, SIZE(profile), READS | WRITES },
	[_IOC_NR(KHPROF_IOC_EXPERIMENT)] = { do_experiment, is_owner, SIZE(experiment), READS },
	[_IOC_NR(KHPROF_IOC_OUTCOME)] = { do_outcome, is_owner, SIZE(outcome), READS | WRITES },
};

static int dispatch(struct handle *handle, const struct command *command, union argument *arg)
{
	int err;

	if (command->permitted) {
		if (!bound_run(handle))
			return -ENOTCONN;
		return command->permitted(handle) ? command->run(handle, arg) : -EPERM;
	}
	/*
	 * Interruptible, since another thread may hold the mutex while it waits for room for a run.
	 */
	if (mutex_lock_interruptible(&handle->mutex))
		return -ERESTARTSYS;
	err = handle->run ? -EISCONN : command->run(handle, arg);
	mutex_unlock(&handle->mutex);
	return err;
}

static long khprof_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	void __user *user = (void __user *)address;
	const struct command *command;
	union argument *arg;
	u32 size = 0;
	int err;

	if (number != _IO(KHPROF_IOC_TYPE, _IOC_NR(number)) ||
	    _IOC_NR(number) >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(_IOC_NR(number), ARRAY_SIZE(commands))];
	if (command->size) {
		if (get_user(size, (u32 __user *)user))
			return -EFAULT;
		if (size < 2 * sizeof(u32))
			return -EINVAL;
		if (size > PAGE_SIZE)
			return -E2BIG;
	}
	arg = kzalloc(sizeof(*arg), GFP_KERNEL);
	if (!arg)
		return -ENOMEM;
	err = command->access & READS ? copy_struct_from_user(arg, command->size, user, size) : 0;
	if (!err)
		err = dispatch(file->private_data, command, arg);
	if (!err && (command->access & WRITES)) {
		arg->size = min(size, command->size);
		if (copy_to_user(user, arg, arg->size))
			err = -EFAULT;
	}
	kfree(arg);
	return err;
}

/* Runs under mmap_lock, so it takes none of our mutexes. */
static int khprof_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct handle *handle = file->private_data;

	if (!bound_run(handle))
		return -ENOTCONN;
	if (!(vma->vm_flags & VM_MAYSHARE) || (vma->vm_flags & VM_EXEC))
		return -EINVAL;
	if (!is_reader(handle) || ((vma->vm_flags & VM_WRITE) && !is_writer(handle)))
		return -EPERM;
	if (READ_ONCE(handle->run->phase) == KHPROF_ENDED || !handle->region)
		return -ENODATA;
	vm_flags_clear(vma, VM_MAYEXEC);
	/* A writer's child goes on recording through the mapping that it inherits. */
	if (vma->vm_flags & VM_WRITE) {
		khprof_memory_note_writer(handle->run, handle->region);
	} else {
		vm_flags_clear(vma, VM_MAYWRITE);
		vm_flags_set(vma, VM_DONTCOPY);
	}
	return khprof_region_map(handle->region, vma);
}

static int khprof_open(struct inode *inode, struct file *file)
{
	struct handle *handle = kzalloc(sizeof(*handle), GFP_KERNEL_ACCOUNT);

	if (!handle)
		return -ENOMEM;
	mutex_init(&handle->mutex);
	file->private_data = handle;
	return nonseekable_open(inode, file);
}

static int khprof_release(struct inode *inode, struct file *file)
{
	struct handle *handle = file->private_data;

	if (handle->trial)
		khprof_experiment_close(handle->trial);
	if (handle->run) {
		if (is_attacher(handle))
			khprof_run_detach(handle->run);
		khprof_region_put(handle->region);
		khprof_profiles_put(handle->profiles);
		khprof_run_put(handle->run);
	}
	put_pid(handle->writer);
	kfree(handle);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = khprof_open,
	.release = khprof_release,
	.unlocked_ioctl = khprof_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = khprof_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &operations,
	.mode = 0660,
};

int __init khprof_device_init(void)
{
	const int err = misc_register(&device);

	if (!err)
		khprof_suspend_watch(device.this_device);
	return err;
}

void khprof_device_uninit(void)
{
	misc_deregister(&device);
}
