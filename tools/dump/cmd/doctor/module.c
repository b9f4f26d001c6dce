// SPDX-License-Identifier: MIT
/* Checks whether the module is loaded, and if not, finds out what stands in the way. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <libkmod.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cmd/doctor/doctor.h"
#include "lib/base/files.h"
#include "lib/observe/observer.h"

#define MODULES "/lib/modules/"
#define LIBKMOD "libkmod.so.2"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

struct installed {
	char path[PATH_MAX]; /* empty if there is none for this kernel */
	bool indexed; /* modprobe knows it */
	bool inspected; /* the file could be read, which gave the next two members */
	char release[128]; /* of the kernel that it was built for */
	bool has_signature;
	const char *cause; /* why it was not inspected */
};

/*
 * libkmod is loaded on demand, since it needs libcrypto, which takes longer to link than all the
 * tool's other libraries together. Each member is the function of that name with "kmod_" in front.
 */
struct libkmod {
	__typeof__(kmod_new) *new;
	__typeof__(kmod_unref) *unref;
	__typeof__(kmod_set_log_fn) *set_log_fn;
	__typeof__(kmod_list_next) *list_next;
	__typeof__(kmod_module_new_from_path) *module_new_from_path;
	__typeof__(kmod_module_unref) *module_unref;
	__typeof__(kmod_module_get_info) *module_get_info;
	__typeof__(kmod_module_info_get_key) *module_info_get_key;
	__typeof__(kmod_module_info_get_value) *module_info_get_value;
	__typeof__(kmod_module_info_free_list) *module_info_free_list;
};

bool module_is_loaded(void)
{
	struct khprof_observer *observer;
	int err;

	if (!access("/sys/module/khprof", F_OK))
		return true;
	/* A container can have the device without sysfs. */
	err = khprof_observer_open(0, &observer);
	khprof_observer_close(observer);
	return !err || err == -ENOENT || err == -EPROTO;
}

static bool is_module_name(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	return !strcmp(name, "khprof.ko") || !strncmp(name, "khprof.ko.", strlen("khprof.ko."));
}

/* Sets @path to the module's file that modules.dep names, if that file is still there. */
static bool find_in_index(const char *release, char *path)
{
	char *line = NULL;
	bool found = false;
	size_t room = 0;
	FILE *index;

	snprintf(path, PATH_MAX, MODULES "%s/modules.dep", release);
	index = fopen(path, "re");
	while (index && !found && getline(&line, &room, index) > 0) {
		line[strcspn(line, ":")] = '\0';
		snprintf(path, PATH_MAX, MODULES "%s/%s", release, line);
		found = is_module_name(line) && !access(path, F_OK);
	}
	if (index)
		fclose(index);
	free(line);
	if (!found)
		*path = '\0';
	return found;
}

/* Looks for the module's file down to the depth of updates/dkms. @release may be a glob pattern. */
static void find_on_disk(const char *release, char *path)
{
	char pattern[PATH_MAX];
	glob_t found = { 0 };

	snprintf(pattern, sizeof(pattern), MODULES "%s/{,*/,*/*/}khprof.ko{,.xz,.zst,.gz}",
		 release);
	glob(pattern, GLOB_BRACE, NULL, &found);
	*path = '\0';
	for (size_t i = 0; i < found.gl_pathc && !*path; i++) {
		if (!access(found.gl_pathv[i], F_OK))
			snprintf(path, PATH_MAX, "%s", found.gl_pathv[i]);
	}
	globfree(&found);
}

#define FIND(name) (kmod->name = dlsym(library, "kmod_" #name))

static bool libkmod_load(struct libkmod *kmod)
{
	void *library = dlopen(LIBKMOD, RTLD_NOW);

	return library && FIND(new) && FIND(unref) && FIND(set_log_fn) && FIND(list_next) &&
	       FIND(module_new_from_path) && FIND(module_unref) && FIND(module_get_info) &&
	       FIND(module_info_get_key) && FIND(module_info_get_value) &&
	       FIND(module_info_free_list);
}

/* libkmod is what modprobe uses, so it unpacks the same kinds of compressed file. */
static void inspect(struct installed *module)
{
	const char *const no_configuration[] = { NULL };
	struct kmod_list *facts = NULL, *fact;
	struct kmod_module *file = NULL;
	struct kmod_ctx *context;
	struct libkmod kmod;
	int err;

	if (!libkmod_load(&kmod)) {
		module->cause = "that needs " LIBKMOD " (on Debian, the package libkmod2)";
		return;
	}
	context = allocated(kmod.new(NULL, no_configuration));
	kmod.set_log_fn(context, NULL, NULL);
	err = kmod.module_new_from_path(context, module->path, &file);
	if (!err)
		err = kmod.module_get_info(file, &facts);
	for (fact = facts; fact; fact = kmod.list_next(facts, fact)) {
		const char *key = kmod.module_info_get_key(fact);
		const char *value = kmod.module_info_get_value(fact);

		if (!strcmp(key, "vermagic"))
			snprintf(module->release, sizeof(module->release), "%.*s",
				 (int)strcspn(value, " "), value);
		module->has_signature |= !strcmp(key, "sig_id");
	}
	module->inspected = *module->release;
	module->cause = err == -EACCES || err == -ENOMEM ?
				strerror(-err) :
				"it is not a kernel module, or libkmod cannot unpack it";
	kmod.module_info_free_list(facts);
	kmod.module_unref(file);
	kmod.unref(context);
}

static void advise_building(const char *release)
{
	remedy("install this kernel's headers (on Debian, linux-headers-%s). khprof-dkms then "
	       "builds the module; without that package, in khprof's source:",
	       release);
	remedy_command("sudo make install-module && sudo modprobe khprof");
}

static void explain_absence(const char *release)
{
	char other[PATH_MAX];

	find_on_disk("*", other);
	if (*other)
		diagnose(VERDICT_FAIL, "module",
			 "installed only for another kernel: %s is running, and the module is %s",
			 release, other);
	else
		diagnose(VERDICT_FAIL, "module", "not installed");
	advise_building(release);
}

static void explain_not_loaded(const struct installed *module, const char *release)
{
	if (module->inspected && strcmp(module->release, release) != 0) {
		diagnose(VERDICT_FAIL, "module", "built for another kernel: %s is for %s, not %s",
			 module->path, module->release, release);
		advise_building(release);
		return;
	}
	diagnose(VERDICT_FAIL, "module", "installed but not loaded%s: %s",
		 module->indexed ? "" : ", and unknown to modprobe", module->path);
	if (!strcmp(read_setting("/proc/sys/kernel/modules_disabled").text, "1")) {
		remedy("kernel.modules_disabled forbids loading it now. Name it for the next "
		       "boot, and reboot:");
	} else {
		remedy("load it, now and at every boot. If that fails, 'sudo dmesg' says why:");
		remedy_command("%ssudo modprobe khprof", module->indexed ? "" : "sudo depmod && ");
	}
	remedy_command("echo khprof | sudo tee /etc/modules-load.d/khprof.conf");
	if (!module->inspected)
		diagnose(VERDICT_NOTE, "module", "the file could not be checked: %s",
			 module->cause);
}

static bool secure_boot_is_on(void)
{
	/* Four bytes of attributes come before the value. */
	char variable[8];

	return khprof_read_text(SECURE_BOOT, variable, sizeof(variable)) == 5 && variable[4] == 1;
}

/* What makes the kernel demand a signature, or NULL. */
static const char *signature_demand(bool secure_boot)
{
	const struct setting lockdown = read_setting("/sys/kernel/security/lockdown");

	if (*lockdown.text && !strstr(lockdown.text, "[none]"))
		return secure_boot ? "Secure Boot's lockdown" : "lockdown";
	if (!strcmp(read_setting("/sys/module/module/parameters/sig_enforce").text, "Y"))
		return "module.sig_enforce";
	/*
	 * Distributions' kernels lock down under Secure Boot. Assume so if "lockdown" is
	 * unreadable.
	 */
	return secure_boot && !*lockdown.text ? "Secure Boot" : NULL;
}

static void advise_signing(void)
{
	remedy("sign it with a key that the machine trusts. DKMS signs with a key of its own, "
	       "which you enrol and confirm at the next boot. In khprof's source:");
	remedy_command(
		"sudo dkms install --force . && sudo mokutil --import /var/lib/dkms/mok.pub");
}

static void check_signature(const struct installed *module, bool loaded)
{
	const bool secure_boot = secure_boot_is_on();
	const char *demand = signature_demand(secure_boot);

	if (!demand) {
		diagnose(VERDICT_OK, "signature", "the kernel takes unsigned modules%s",
			 secure_boot ? ", although Secure Boot is on" : "");
	} else if (module->inspected && !module->has_signature) {
		diagnose(loaded ? VERDICT_NOTE : VERDICT_FAIL, "signature",
			 "the module is unsigned, and %s refuses it%s", demand,
			 loaded ? " once it has been unloaded" : "");
		advise_signing();
	} else if (loaded) {
		diagnose(VERDICT_OK, "signature", "%s demands one, and the module is loaded",
			 demand);
	} else if (module->inspected) {
		diagnose(VERDICT_NOTE, "signature",
			 "the module is signed, but %s takes it only if the key is enrolled",
			 demand);
		remedy("if modprobe says that the key was rejected, enrol it and reboot:");
		remedy_command("sudo mokutil --import KEY.der");
	} else {
		diagnose(VERDICT_NOTE, "signature", "%s will refuse the module unless it is signed",
			 demand);
		advise_signing();
	}
}

void check_module(void)
{
	const bool loaded = module_is_loaded();
	struct installed module = { 0 };
	struct utsname kernel;

	uname(&kernel);
	module.indexed = find_in_index(kernel.release, module.path);
	if (!module.indexed)
		find_on_disk(kernel.release, module.path);
	if (*module.path)
		inspect(&module);

	if (loaded)
		diagnose(VERDICT_OK, "module", "loaded in kernel %s", kernel.release);
	else if (*module.path)
		explain_not_loaded(&module, kernel.release);
	else
		explain_absence(kernel.release);
	check_signature(&module, loaded);
}
