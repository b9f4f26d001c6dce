// SPDX-License-Identifier: MIT
/* Describes processes, programs and what --reveal adds. fields.h explains the notation. */
#include "model/fields.h"

#define ROW struct khprof_process_row
const struct field process_fields[] = {
	{ IS(NUMBER, number, "The process's place in the order of birth, from 1"),
	  .matches = true },
	{ IS(NUMBER, pid, "Its id, or 0 if it is outside the reader's pid namespace") },
	{ IS(FIGURE, parent_pid, "The id of the process that made it, or 0 likewise") },
	{ IS(FIGURE, parent_number, "The `number` of that process, unless it is outside the run") },
	{ IS(TEXT, name, "The name that its last exec gave it, or else its parent's") },
	{ IS(TEXT_OR_NULL, command, "With `--reveal commands`, its command line"), .prose = true },
	{ IS(FIGURE, start_ns, "When khprof began to count the process") },
	{ TOTAL(wall_ns, "How long the process was counted") },
	{ IS(FLAG, alive, "Whether it is still being counted") },
	{ IS(FIGURE, exit_ns, "When it began to exit, a little before its `wall_ns` ends") },
	{ OBJECT(exit, exit_fields, "How it ended") },
	{ IS(FLAG, awaited, "Whether its parent seems to have been waiting when it exited") },
	{ IS(FIGURE, waker_number,
	     "If another process of the run ended its last sleep, that one's `number`") },
	{ IS(FIGURE, peak_resident_bytes, "Its peak resident size") },
	{ OBJECT(kernel, kernel_fields,
		 "The kernel figures of its threads, without its children") },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_program_row
const struct field program_fields[] = {
	{ IS(TEXT, name, "The name of the processes, or empty for those whose names did not fit"),
	  .matches = true },
	{ TOTAL(count, "How many such processes began") },
	{ TOTAL(wall_ns, "The sum of their `wall_ns`") },
	{ IS(FIGURE, peak_resident_bytes, "The peak resident size of the largest of them") },
	{ OBJECT(kernel, kernel_fields, "The sum of their kernel figures") },
	{ 0 },
};
#undef ROW

#define ROW struct chain_link
const struct field chain_link_fields[] = {
	{ IS(NUMBER, number, "The `number` of a row of `processes`") },
	{ IS(NUMBER, pid, "That process's `pid`") },
	{ IS(TEXT, name, "Its `name`") },
	{ IS(FIGURE, start_ns, "When it began to hold the run up") },
	{ IS(FIGURE, wall_ns, "For how long it did") },
	{ 0 },
};
#undef ROW

#define ROW struct khprof_target_row
const struct field wait_target_fields[] = {
	{ IS(TEXT_OR_NULL, stage, "The stage that the sleeper was in"), .matches = true },
	{ IS(TEXT_OR_NULL, program, "The name of the sleeper's process"), .matches = true },
	{ IS(TEXT_OR_NULL, call, "The system call that it slept in"), .call = true,
	  .matches = true },
	{ IS(TEXT, name, "The file's path, or the peer's address"), .matches = true },
	{ IS(FLAG, peer, "Whether `name` is an address"), .matches = true },
	{ TOTAL(count, "How many such calls slept") },
	{ TOTAL(wait_ns, "How long they were asleep or waiting for I/O") },
	{ 0 },
};
#undef ROW

#define ROW struct revealed
const struct field revealed_fields[] = {
	{ IS(FLAG, commands, "Whether `processes` has command lines") },
	{ IS(FLAG, files, "Whether `wait_targets` has the paths of files") },
	{ IS(FLAG, peers, "Whether `wait_targets` has the addresses of peers") },
	{ 0 },
};
#undef ROW
