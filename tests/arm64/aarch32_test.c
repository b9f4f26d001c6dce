// SPDX-License-Identifier: GPL-2.0
/* 32-bit system calls, which on arm64 only a 32-bit program can make. */
#include <elf.h>
#include <signal.h>
#include <sys/stat.h>

#include "../module/live.h"
#include "device.h"

#define BASE 0x10000
#define GETPID_32 20
#define FUTEX_32_CALL 240

/* Instructions, spelled out so that no third compiler is needed. */
#define MOVE(reg, value) (0xe3a00000 | (reg) << 12 | (value))
#define POINT_AT_NEXT_BUT_ONE(reg) (0xe28f0000 | (reg) << 12)
#define CALL 0xef000000

struct program {
	Elf32_Ehdr header;
	Elf32_Phdr segment;
	uint32_t code[9];
};

#define WORD (BASE + offsetof(struct program, code[8]))

/* Calls getpid(), and then waits for good on its last word. */
static const struct program program = {
	.header = {
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = EM_ARM,
		.e_version = EV_CURRENT,
		.e_entry = BASE + offsetof(struct program, code),
		.e_phoff = offsetof(struct program, segment),
		.e_flags = EF_ARM_EABI_VER5,
		.e_ehsize = sizeof(Elf32_Ehdr),
		.e_phentsize = sizeof(Elf32_Phdr),
		.e_phnum = 1,
	},
	.segment = {
		.p_type = PT_LOAD,
		.p_vaddr = BASE,
		.p_filesz = sizeof(struct program),
		.p_memsz = sizeof(struct program),
		.p_flags = PF_R | PF_W | PF_X,
	},
	.code = { MOVE(7, GETPID_32), CALL, MOVE(7, FUTEX_32_CALL), MOVE(1, 0), MOVE(2, 2),
		  MOVE(3, 0), POINT_AT_NEXT_BUT_ONE(0), CALL, 2 },
};

static bool is_waiting(pid_t pid)
{
	return strtol(setting_read("/proc/%d/syscall", pid), NULL, 10) == FUTEX_32_CALL;
}

/* Returns a run in which the program has waited until it was killed. */
static int run_program(uint32_t flags)
{
	const int fd = device_open();
	pid_t child;

	enter_scratch_directory();
	file_write("program", &program, sizeof(program));
	REQUIRE_EQ(0, chmod("program", 0755));
	REQUIRE_EQ(0,
		   DEVICE_CALL(fd, KHPROF_IOC_CREATE, khprof_create, .stage_count = 4,
			       .job_count = 1, .task_count = 8, .slot_size = 64, .flags = flags));
	REQUIRE_EQ(0, DEVICE_CALL(fd, KHPROF_IOC_START, khprof_start));
	child = child_fork();
	if (!child)
		_exit(execl("./program", "program", NULL));
	AWAIT(is_waiting(child));
	wait_until_asleep(child);
	REQUIRE_EQ(0, kill(child, SIGKILL));
	REQUIRE_EQ(-SIGKILL, child_wait(child));
	return fd;
}

static uint32_t fetch(int fd, unsigned long request, void *rows, uint32_t stride, uint32_t room)
{
	struct khprof_profile profile = { sizeof(profile), 0, { (uintptr_t)rows, stride, room } };

	REQUIRE_EQ(0, device_call(fd, request, &profile));
	REQUIRE(profile.rows.count <= room);
	return profile.rows.count;
}

TEST(calls_of_32_bits_have_rows_of_their_own)
{
	struct khprof_syscall_report calls[64];
	const int fd = run_program(KHPROF_RUN_SYSCALLS);
	uint32_t left = fetch(fd, KHPROF_IOC_SYSCALLS, calls, sizeof(*calls), ARRAY_SIZE(calls));
	uint64_t count = 0;

	while (left--) {
		if (calls[left].number == GETPID_32) {
			EXPECT_EQ(KHPROF_SYSCALL_COMPAT, calls[left].flags);
			count += calls[left].count;
		}
	}
	EXPECT_EQ(1, count);
}

TEST(wait_of_32_bits_is_logged)
{
	struct khprof_futex_report waits[4];
	const int fd = run_program(KHPROF_RUN_FUTEXES);

	ASSERT_EQ(1, fetch(fd, KHPROF_IOC_FUTEXES, waits, sizeof(*waits), ARRAY_SIZE(waits)));
	EXPECT_EQ(WORD, waits[0].address);
	EXPECT_EQ(KHPROF_WAIT_LOCK, waits[0].flags);
}

TEST_HARNESS_MAIN
