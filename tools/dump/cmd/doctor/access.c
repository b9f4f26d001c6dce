// SPDX-License-Identifier: MIT
/* Checks whether the caller can open /dev/khprof, and if not, finds out why. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/doctor/doctor.h"
#include "lib/observe/observer.h"

#define DEVICE "/dev/khprof"
#define GROUP "khprof"
#define GROUP_ACCESS (S_IRGRP | S_IWGRP)

/* Whether the group database lists @user. A process takes its groups from there only at login. */
static bool is_listed(const struct passwd *user, const struct group *group)
{
	for (char *const *member = group->gr_mem; *member; member++) {
		if (!strcmp(*member, user->pw_name))
			return true;
	}
	return user->pw_gid == group->gr_gid;
}

/* Returns whether the caller is a member, and says why if not. */
static bool check_membership(const struct group *group)
{
	const struct passwd *user = getpwuid(geteuid());

	if (group && (getegid() == group->gr_gid || group_member(group->gr_gid)))
		return true;
	if (group && user && is_listed(user, group)) {
		diagnose(VERDICT_FAIL, "access",
			 "%s was added to the group " GROUP " after this login began",
			 user->pw_name);
		remedy("log in again, or for one shell:");
		remedy_command("newgrp " GROUP);
		return false;
	}
	if (group)
		diagnose(VERDICT_FAIL, "access", "%s is not in the group " GROUP,
			 user ? user->pw_name : "this user");
	else
		diagnose(VERDICT_FAIL, "access", "there is no group " GROUP);
	remedy("run this, then log in again:");
	remedy_command("%ssudo usermod -aG " GROUP " %s",
		       group ? "" : "sudo groupadd --system " GROUP " && ",
		       user ? user->pw_name : "USER");
	return false;
}

static void advise_mode(void)
{
	remedy("install khprof's kmod/60-khprof.rules in /etc/udev/rules.d, and for now:");
	remedy_command("sudo chgrp " GROUP " " DEVICE " && sudo chmod 0660 " DEVICE);
}

static bool is_the_groups(const struct stat *device, const struct group *group)
{
	return group && device->st_gid == group->gr_gid &&
	       (device->st_mode & GROUP_ACCESS) == GROUP_ACCESS;
}

static void report_mode(enum verdict verdict, const struct stat *device)
{
	diagnose(verdict, "access",
		 DEVICE " is closed to the group " GROUP ": it has mode %04o and group %u",
		 device->st_mode & ALLPERMS, device->st_gid);
	advise_mode();
}

static void explain_refusal(int err, const struct stat *device, const struct group *group)
{
	if (err == -EACCES) {
		const bool member = check_membership(group), right = is_the_groups(device, group);

		if (!right)
			report_mode(VERDICT_FAIL, device);
		if (!member || !right)
			return;
	}
	diagnose(VERDICT_FAIL, "access", "cannot use " DEVICE ": %s", strerror(-err));
	if (err == -EPROTO)
		remedy("use the khprof-dump that came with the module");
	else if (err == -ENODEV)
		remedy("the file is not the module's device; remove it and load the module again");
	else
		remedy("allow the device in whatever confines this process: its container, its "
		       "service's DeviceAllow, AppArmor or SELinux");
}

static void check_device(const struct group *group)
{
	struct khprof_observer *observer;
	struct stat device;
	int err;

	if (stat(DEVICE, &device)) {
		diagnose(VERDICT_FAIL, "access", "the module is loaded, but there is no " DEVICE);
		remedy("give the device to this container (--device " DEVICE "), or turn off "
		       "PrivateDevices for this service");
		return;
	}
	/*
	 * Test by opening the latest run. Starting one could push a retained run of the user's out.
	 */
	err = khprof_observer_open(0, &observer);
	khprof_observer_close(observer);
	if (err && err != -ENOENT) {
		explain_refusal(err, &device, group);
	} else if (device.st_mode & S_IWOTH) {
		diagnose(VERDICT_NOTE, "access", DEVICE " is open to every user: it has mode %04o",
			 device.st_mode & ALLPERMS);
		advise_mode();
	} else if (!geteuid() && group && !is_the_groups(&device, group)) {
		report_mode(VERDICT_NOTE, &device);
	} else {
		diagnose(VERDICT_OK, "access", "you can open " DEVICE);
	}
}

void check_access(void)
{
	const struct group *group = getgrnam(GROUP);

	if (module_is_loaded())
		check_device(group);
	else if (!geteuid())
		diagnose(VERDICT_OK, "access", "root needs no group");
	else if (check_membership(group))
		diagnose(VERDICT_OK, "access", "you are in the group " GROUP);
}
