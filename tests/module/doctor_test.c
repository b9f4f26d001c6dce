// SPDX-License-Identifier: GPL-2.0
/*
 * khprof-dump doctor. What the guest cannot be given for real, or could not be
 * rid of again, is mounted over its files in a namespace of the test's own.
 */
#include <elf.h>
#include <sched.h>
#include <sys/mount.h>

#include "clock_source.h"
#include "../dump/sample.h"
#include "device.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define HERE "/lib/modules/$(uname -r)"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define LOCKDOWN "/sys/kernel/security/lockdown"
#define SIG_ENFORCE "/sys/module/module/parameters/sig_enforce"
/* A signature of one byte, the kernel's struct module_signature for it, and the closing mark. */
#define SIGN "printf 'x\\1\\4\\1\\0\\0\\0\\0\\0\\0\\0\\0\\1~Module signature appended~\\n' >>"
#define UNCHECKED "could not be checked: it is not a kernel module, or libkmod cannot unpack it"

/* The output, with each run of white space as one space. */
static const char *diagnosis(const char *line, int status)
{
	struct command doctor;
	char *end;

	if (command_run(&doctor, "%s", line) != status || *doctor.err)
		FAIL("\"%s\" gave %d: %s%s", line, doctor.status, doctor.out, doctor.err);
	end = doctor.out;
	for (const char *at = doctor.out; *at; at++) {
		if (!strchr(" \n", *at))
			*end++ = *at;
		else if (end > doctor.out && end[-1] != ' ')
			*end++ = ' ';
	}
	*end = '\0';
	return doctor.out;
}

#define DOCTOR(status) diagnosis("khprof-dump doctor", status)
#define DOCTOR_AS(user, status) diagnosis("su " user " -c 'khprof-dump doctor'", status)

FIXTURE(doctor) {
};

FIXTURE_SETUP(doctor)
{
	enter_scratch_directory();
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
}

FIXTURE_TEARDOWN_PARENT(doctor)
{
	restore_cycle_source();
	output_of("reload-module");
}

/* Leaves no module loaded or installed, and the real file as "real.ko". */
static void uninstall(void)
{
	output_of("reload-module --unload && cp " HERE "/khprof.ko real.ko && "
		  "mount -t tmpfs none /lib/modules && mkdir -p " HERE "/updates/dkms");
}

/* Writes the start of an ELF file, whose next 128 bytes are to be its section .modinfo. */
static void write_module_head(const char *path)
{
	struct head {
		Elf64_Ehdr file;
		Elf64_Shdr sections[3];
		char names[16];
	} head = {
		.file = { .e_ident = ELFMAG,
			  .e_shoff = offsetof(struct head, sections),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = 3,
			  .e_shstrndx = 1 },
		.sections[1] = { .sh_offset = offsetof(struct head, names), .sh_size = 16 },
		.sections[2] = { .sh_name = 1, .sh_offset = sizeof(head), .sh_size = 128 },
		.names = "\0.modinfo",
	};

	head.file.e_ident[EI_CLASS] = ELFCLASS64;
	head.file.e_ident[EI_DATA] = ELFDATA2LSB;
	file_write(path, &head, sizeof(head));
}

/* A small file that passes for a module, where DKMS puts it. @then can alter "$file". */
static void install(const char *release, const char *then)
{
	struct command shell;

	write_module_head("/lib/modules/head");
	REQUIRE_EQ(0, command_run(&shell,
				  "cd " HERE " && file=updates/dkms/khprof.ko && rm -f $file* && "
				  "{ cat ../head; printf 'vermagic=%%s SMP' %s; "
				  "head -c 128 /dev/zero; } >$file && %s && "
				  "echo $(ls $file*): >modules.dep",
				  release, then));
}

TEST_F(doctor, finds_nothing_wrong_and_leaves_no_run)
{
	const char *text = DOCTOR_AS("alice", 0);

	EXPECT_HAS(text, "ok module loaded in kernel ");
	EXPECT_HAS(text, "ok signature the kernel takes unsigned modules");
	EXPECT_HAS(text, "ok access you can open /dev/khprof");
	EXPECT_HAS(text, "ok detail io");
	EXPECT_HAS(text, "ok rseq");
	EXPECT_HAS(text, "ok clock");
	EXPECT_HAS(text, "You can use the module.");
	EXPECT_LACKS(text, "FAIL");
	EXPECT_LACKS(DOCTOR(0), "Remedy");
	EXPECT_TRUE(fails_with("su alice -c khprof-dump", 2, "no run yet"));
	EXPECT_EQ(-ENOENT, run_open_error(0));

	EXPECT_TRUE(fails_with("khprof-dump doctor now", 2, "takes no arguments"));
	EXPECT_TRUE(fails_with("khprof-dump doctor >/dev/full", 2, "No space left"));
	EXPECT_TRUE(fails_with("su carol -c 'khprof-dump doctor' >/dev/full", 2, "No space left"));
}

TEST_F(doctor, tells_not_loaded_from_not_installed)
{
	const char *text;

	output_of("reload-module --unload");
	text = DOCTOR(1);
	EXPECT_HAS(text, "FAIL module installed but not loaded: /lib/modules/");
	EXPECT_HAS(text, "sudo modprobe khprof");
	EXPECT_LACKS(text, "could not be checked");
	EXPECT_NE(0, access("/sys/module/khprof", F_OK));
	EXPECT_HAS(DOCTOR_AS("alice", 1), "ok access you are in the group");
	EXPECT_HAS(DOCTOR_AS("carol", 1), "FAIL access carol is not in the group");

	uninstall();
	text = DOCTOR(1);
	EXPECT_HAS(text, "FAIL module not installed");
	EXPECT_HAS(text, "make install-module");

	output_of("xz -0 <real.ko >" HERE "/updates/khprof.ko.xz");
	text = DOCTOR(1);
	EXPECT_HAS(text, "not loaded, and unknown to modprobe");
	EXPECT_HAS(text, "sudo depmod && sudo modprobe khprof");
	EXPECT_LACKS(text, "could not be checked");

	output_of("echo 1 >one && mount --bind one /proc/sys/kernel/modules_disabled");
	EXPECT_HAS(DOCTOR(1), "kernel.modules_disabled forbids");
}

TEST_F(doctor, finds_a_module_for_another_kernel)
{
	static const char *const packings[] = { "true", "xz -0 $file", "zstd -q --rm $file" };

	uninstall();
	for (size_t i = 0; i < sizeof(packings) / sizeof(packings[0]); i++) {
		const char *text;

		install("5.10.0-old", packings[i]);
		text = DOCTOR(1);
		EXPECT_HAS(text, "FAIL module built for another kernel");
		EXPECT_HAS(text, "is for 5.10.0-old, not ");
	}
	/* doctor needs no other program to unpack a module's file. */
	EXPECT_HAS(diagnosis("PATH=/usr/local/bin khprof-dump doctor", 1), "is for 5.10.0-old");
	output_of("mkdir broken && : >broken/libkmod.so.2");
	EXPECT_HAS(diagnosis("LD_LIBRARY_PATH=broken khprof-dump doctor", 1),
		   "could not be checked: that needs libkmod.so.2");
	/* Debian's libkmod, and so its modprobe, is built without gzip. */
	install("5.10.0-old", "gzip $file");
	EXPECT_HAS(DOCTOR(1), UNCHECKED);
	install("$(uname -r)", "xz -0 <$file | head -c 60 >$file.xz && rm $file");
	EXPECT_HAS(DOCTOR(1), UNCHECKED);
	install("$(uname -r)", ": >$file");
	EXPECT_HAS(DOCTOR(1), UNCHECKED);

	install("5.10.0-old", "xz -0 $file");
	output_of("mv " HERE " /lib/modules/5.10.0-old");
	EXPECT_HAS(DOCTOR(1), "FAIL module installed only for another kernel");
}

static void pretend_firmware(int secure_boot)
{
	const char variable[] = { 6, 0, 0, 0, (char)secure_boot };

	output_of("mount -t tmpfs none /sys/module && mount -t tmpfs none /sys/kernel && "
		  "mount -t tmpfs none /sys/firmware && mkdir -p /sys/firmware/efi/efivars "
		  "/sys/kernel/security /sys/module/module/parameters");
	file_write(SECURE_BOOT, variable, sizeof(variable));
}

TEST_F(doctor, finds_what_demands_a_signature)
{
	const char *text;

	uninstall();
	install("$(uname -r)", "true");
	pretend_firmware(0);
	EXPECT_HAS(DOCTOR(1), "ok signature the kernel takes unsigned modules ok");
	output_of("echo Y >" SIG_ENFORCE);
	EXPECT_HAS(DOCTOR(1), "FAIL signature the module is unsigned, and module.sig_enforce");
	output_of("echo 'none integrity [confidentiality]' >" LOCKDOWN);
	EXPECT_HAS(DOCTOR(1), "FAIL signature the module is unsigned, and lockdown refuses it");

	pretend_firmware(1);
	EXPECT_HAS(DOCTOR(1), "FAIL signature the module is unsigned, and Secure Boot refuses it");
	output_of("echo '[none] integrity confidentiality' >" LOCKDOWN);
	EXPECT_HAS(DOCTOR(1), "takes unsigned modules, although Secure Boot is on");
	output_of("echo 'none [integrity] confidentiality' >" LOCKDOWN);
	text = DOCTOR(1);
	EXPECT_HAS(text, "FAIL signature the module is unsigned, and Secure Boot's lockdown");
	EXPECT_HAS(text, "mokutil --import");

	install("$(uname -r)", SIGN "$file && xz -0 $file");
	EXPECT_HAS(DOCTOR(1), "note signature the module is signed, but");
}

TEST_F(doctor, finds_why_the_device_is_closed)
{
	const char *text = DOCTOR_AS("carol", 1);

	EXPECT_HAS(text, "FAIL access carol is not in the group khprof");
	EXPECT_HAS(text, "sudo usermod -aG khprof carol");

	output_of("sed 's/alice,bob/&,carol/' /etc/group >group && mount --bind group /etc/group");
	EXPECT_HAS(DOCTOR_AS("carol", 0), "ok access");
	output_of("echo root:x:0: >group");
	EXPECT_HAS(DOCTOR_AS("alice", 1), "FAIL access there is no group khprof");
	output_of("umount /etc/group && chmod 0600 /dev/khprof");
	text = DOCTOR_AS("alice", 1);
	EXPECT_HAS(text, "FAIL access /dev/khprof is closed to the group khprof: it has mode 0600");
	EXPECT_LACKS(text, "usermod");
	EXPECT_HAS(DOCTOR(0), "note access /dev/khprof is closed to the group");
	output_of("chmod 0660 /dev/khprof && chgrp root /dev/khprof");
	EXPECT_HAS(DOCTOR_AS("alice", 1), "mode 0660 and group 0");
	output_of("chmod 0666 /dev/khprof");
	EXPECT_HAS(DOCTOR_AS("carol", 0), "note access /dev/khprof is open to every user");
	output_of("rm /dev/khprof");
	EXPECT_HAS(DOCTOR(1), "FAIL access the module is loaded, but there is no /dev/khprof");
}

static void in_a_login_from_before(void *unused)
{
	REQUIRE(occurs(DOCTOR(1), "carol was added to the group khprof after this login", true));
}

TEST_F(doctor, knows_a_login_that_is_older_than_the_membership)
{
	output_of("sed 's/alice,bob/&,carol/' /etc/group >group && mount --bind group /etc/group");
	as_user(CAROL, in_a_login_from_before, NULL);
}

TEST_F(doctor, notes_what_only_limits_a_run)
{
	const char *text;

	setting_write(MODULE_PARAMETER("allow_io"), "N");
	leave_cycle_source();
	text = diagnosis("GLIBC_TUNABLES=glibc.pthread.rseq=0 khprof-dump doctor", 0);
	EXPECT_HAS(text, "note detail io allow_io is off");
	EXPECT_HAS(text, "--profile syscalls will be refused");
	EXPECT_HAS(text, "note rseq not in use");
	EXPECT_HAS(text, "take glibc.pthread.rseq=0 out of GLIBC_TUNABLES");
	EXPECT_HAS(text, "note clock the clock source is acpi_pm, not " KHPROF_CYCLE_SOURCE);
	EXPECT_HAS(text, "echo " KHPROF_CYCLE_SOURCE " | sudo tee");

	output_of("echo acpi_pm >clocks && mount --bind clocks " CLOCKS "available_clocksource");
	EXPECT_HAS(DOCTOR(0), " is unstable or turned off, and the clock source is acpi_pm");
}

TEST_F(doctor, foretells_what_perf_event_paranoid_does_to_a_profile)
{
	static const struct {
		const char *level, *diagnosis, *gap;
	} cases[] = {
		{ "3", "note perf events --profile cpu and offcpu will be refused",
		  "\"profile-cpu\"" },
		{ "2", "note perf events perf_event_paranoid is 2, so", "\"profile-cpu-kernel\"" },
		{ "1", "ok perf events you can take --profile cpu", NULL },
	};
	const char *before = strdup(setting_read(PARANOID));

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *record;

		setting_write(PARANOID, cases[i].level);
		record = output_of(
			"su alice -c 'khprof-dump record --format json --profile cpu true'");
		EXPECT_HAS(DOCTOR_AS("alice", 0), cases[i].diagnosis);
		EXPECT_HAS(record, "\"mode\": \"module\"");
		EXPECT_TRUE(occurs(record, cases[i].gap ?: cases[1].gap, cases[i].gap));
	}
	setting_write(PARANOID, "3");
	EXPECT_HAS(DOCTOR(0), "ok perf events");
	setting_write(PARANOID, before);
}

TEST_F(doctor, foretells_other_refusals)
{
	const char *text = DOCTOR(0);

	EXPECT_HAS(text, "ok heap");
	EXPECT_HAS(text, "ok attach");
	EXPECT_HAS(text, "note counters --hardware-counters will be refused");
	EXPECT_HAS(DOCTOR_AS("alice", 0), "note attach it will be refused");
	EXPECT_HAS(diagnosis("cp \"$(command -v khprof-dump)\" . && ./khprof-dump doctor", 0),
		   "note heap --profile heap will be refused: libkhprof-heap.so");
}

TEST_HARNESS_MAIN
