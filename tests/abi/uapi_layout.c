// SPDX-License-Identifier: GPL-2.0
/*
 * Where everything in the module's interface is, for callers of any width. A struct that grows
 * gets a new size and new lines here. No other number may change.
 */
#include <stddef.h>

#include "khprof_uapi.h"

#define SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type)
#define MEMBER(type, member, offset, size)                                   \
	_Static_assert(offsetof(struct type, member) == (offset) &&          \
			       sizeof(((struct type *)0)->member) == (size), \
		       #type "." #member)
#define IOCTL(name, number) _Static_assert((name) == (number), #name)

SIZE(khprof_slot, 24);
MEMBER(khprof_slot, word, 0, 8);
MEMBER(khprof_slot, closed_ns, 8, 8);
MEMBER(khprof_slot, depth, 16, 8);

SIZE(khprof_pacing, 48);
MEMBER(khprof_pacing, number, 0, 4);
MEMBER(khprof_pacing, row, 4, 4);
MEMBER(khprof_pacing, percent, 8, 4);
MEMBER(khprof_pacing, unprobed, 12, 4);
MEMBER(khprof_pacing, owed_ns, 16, 8);
MEMBER(khprof_pacing, credit_ns, 24, 8);
MEMBER(khprof_pacing, stage_ns, 32, 8);
MEMBER(khprof_pacing, pausing_ns, 40, 8);

SIZE(khprof_switch, 48);
MEMBER(khprof_switch, number, 0, 8);
MEMBER(khprof_switch, left_ns, 8, 8);
MEMBER(khprof_switch, woken_ns, 16, 8);
MEMBER(khprof_switch, back_ns, 24, 8);
MEMBER(khprof_switch, slot, 32, 4);
MEMBER(khprof_switch, waker_slot, 36, 4);
MEMBER(khprof_switch, cpu, 40, 2);
MEMBER(khprof_switch, row, 42, 2);
MEMBER(khprof_switch, waker_row, 44, 2);
MEMBER(khprof_switch, cause, 46, 1);
MEMBER(khprof_switch, flags, 47, 1);

SIZE(khprof_table, 16);
MEMBER(khprof_table, offset, 0, 4);
MEMBER(khprof_table, stride, 4, 4);
MEMBER(khprof_table, count, 8, 4);
MEMBER(khprof_table, reserved, 12, 4);

SIZE(khprof_running, 24);
MEMBER(khprof_running, task, 0, 8);
MEMBER(khprof_running, clock_offset_ns, 8, 8);
MEMBER(khprof_running, paused_ns, 16, 8);

SIZE(khprof_layout, 1808);
MEMBER(khprof_layout, size, 0, 4);
MEMBER(khprof_layout, magic, 4, 4);
MEMBER(khprof_layout, id, 8, 8);
MEMBER(khprof_layout, region_size, 16, 8);
MEMBER(khprof_layout, clock_mult, 24, 8);
MEMBER(khprof_layout, clock_shift, 32, 4);
MEMBER(khprof_layout, flags, 36, 4);
MEMBER(khprof_layout, field_count, 40, 4);
MEMBER(khprof_layout, reserved, 44, 4);
MEMBER(khprof_layout, shared, 48, 16);
MEMBER(khprof_layout, cpus, 64, 16);
MEMBER(khprof_layout, cpu_totals, 80, 16);
MEMBER(khprof_layout, cpu_app, 96, 16);
MEMBER(khprof_layout, stage_tables, 112, 16);
MEMBER(khprof_layout, stage_rows, 128, 16);
MEMBER(khprof_layout, stage_app, 144, 16);
MEMBER(khprof_layout, jobs, 160, 16);
MEMBER(khprof_layout, job_app, 176, 16);
MEMBER(khprof_layout, slots, 192, 16);
MEMBER(khprof_layout, switches, 208, 16);
MEMBER(khprof_layout, app, 224, 1536);
MEMBER(khprof_layout, running, 1760, 16);
MEMBER(khprof_layout, pacing, 1776, 16);
MEMBER(khprof_layout, homes, 1792, 16);

SIZE(khprof_range, 12);
MEMBER(khprof_range, part, 0, 4);
MEMBER(khprof_range, offset, 4, 4);
MEMBER(khprof_range, size, 8, 4);

SIZE(khprof_create, 1984);
MEMBER(khprof_create, size, 0, 4);
MEMBER(khprof_create, flags, 4, 4);
MEMBER(khprof_create, stage_count, 8, 4);
MEMBER(khprof_create, job_count, 12, 4);
MEMBER(khprof_create, task_count, 16, 4);
MEMBER(khprof_create, shared_size, 20, 4);
MEMBER(khprof_create, cpu_app_size, 24, 4);
MEMBER(khprof_create, stage_app_size, 28, 4);
MEMBER(khprof_create, job_app_size, 32, 4);
MEMBER(khprof_create, slot_size, 36, 4);
MEMBER(khprof_create, switch_count, 40, 4);
MEMBER(khprof_create, reserved, 44, 4);
MEMBER(khprof_create, app, 48, 1536);
MEMBER(khprof_create, late_stages, 1584, 4);
MEMBER(khprof_create, late_jobs, 1588, 4);
MEMBER(khprof_create, late, 1592, 384);
MEMBER(khprof_create, late_slots, 1976, 4);
MEMBER(khprof_create, reserved2, 1980, 4);

SIZE(khprof_start, 16);
MEMBER(khprof_start, size, 0, 4);
MEMBER(khprof_start, flags, 4, 4);
MEMBER(khprof_start, pid, 8, 4);
MEMBER(khprof_start, reserved, 12, 4);

SIZE(khprof_open, 16);
MEMBER(khprof_open, size, 0, 4);
MEMBER(khprof_open, flags, 4, 4);
MEMBER(khprof_open, id, 8, 8);

SIZE(khprof_thread, 24);
MEMBER(khprof_thread, size, 0, 4);
MEMBER(khprof_thread, slot, 4, 4);
MEMBER(khprof_thread, clock_offset_ns, 8, 8);
MEMBER(khprof_thread, flags, 16, 4);
MEMBER(khprof_thread, reserved, 20, 4);

SIZE(khprof_transition, 8);
MEMBER(khprof_transition, size, 0, 4);
MEMBER(khprof_transition, state, 4, 4);

SIZE(khprof_exit, 8);
MEMBER(khprof_exit, size, 0, 4);
MEMBER(khprof_exit, code, 4, 4);

SIZE(khprof_task_report, 240);
MEMBER(khprof_task_report, name, 0, 16);
MEMBER(khprof_task_report, tid, 16, 4);
MEMBER(khprof_task_report, pid, 20, 4);
MEMBER(khprof_task_report, slot, 24, 4);
MEMBER(khprof_task_report, flags, 28, 4);
MEMBER(khprof_task_report, count, 32, 8);
MEMBER(khprof_task_report, start_ns, 40, 8);
MEMBER(khprof_task_report, field, 48, 192);

SIZE(khprof_process_report, 40);
MEMBER(khprof_process_report, resident_bytes, 0, 8);
MEMBER(khprof_process_report, virtual_bytes, 8, 8);
MEMBER(khprof_process_report, resident_high_water_bytes, 16, 8);
MEMBER(khprof_process_report, swap_bytes, 24, 8);
MEMBER(khprof_process_report, thread_count, 32, 8);

SIZE(khprof_state_report, 312);
MEMBER(khprof_state_report, state, 0, 4);
MEMBER(khprof_state_report, flags, 4, 4);
MEMBER(khprof_state_report, pid, 8, 4);
MEMBER(khprof_state_report, reserved, 12, 4);
MEMBER(khprof_state_report, count, 16, 8);
MEMBER(khprof_state_report, start_ns, 24, 8);
MEMBER(khprof_state_report, wall_ns, 32, 8);
MEMBER(khprof_state_report, field, 40, 192);
MEMBER(khprof_state_report, at_start, 232, 40);
MEMBER(khprof_state_report, at_end, 272, 40);

SIZE(khprof_actor, 32);
MEMBER(khprof_actor, program, 0, 16);
MEMBER(khprof_actor, thread, 16, 16);

SIZE(khprof_awaited, 16);
MEMBER(khprof_awaited, call, 0, 2);
MEMBER(khprof_awaited, object, 2, 2);
MEMBER(khprof_awaited, filesystem, 4, 12);

SIZE(khprof_wait_report, 104);
MEMBER(khprof_wait_report, row, 0, 2);
MEMBER(khprof_wait_report, waker_row, 2, 2);
MEMBER(khprof_wait_report, cause, 4, 2);
MEMBER(khprof_wait_report, flags, 6, 2);
MEMBER(khprof_wait_report, count, 8, 8);
MEMBER(khprof_wait_report, wait_ns, 16, 8);
MEMBER(khprof_wait_report, actor, 24, 32);
MEMBER(khprof_wait_report, waker_actor, 56, 32);
MEMBER(khprof_wait_report, awaited, 88, 16);

SIZE(khprof_sample_report, 136);
MEMBER(khprof_sample_report, time_ns, 0, 8);
MEMBER(khprof_sample_report, row, 8, 2);
MEMBER(khprof_sample_report, cause, 10, 1);
MEMBER(khprof_sample_report, flags, 11, 1);
MEMBER(khprof_sample_report, busiest_row, 12, 2);
MEMBER(khprof_sample_report, busiest_cause, 14, 2);
MEMBER(khprof_sample_report, busiest_tasks, 16, 4);
MEMBER(khprof_sample_report, running, 20, 4);
MEMBER(khprof_sample_report, runnable, 24, 4);
MEMBER(khprof_sample_report, io_waiting, 28, 4);
MEMBER(khprof_sample_report, sleeping, 32, 4);
MEMBER(khprof_sample_report, lock_waiting, 36, 4);
MEMBER(khprof_sample_report, actor, 40, 32);
MEMBER(khprof_sample_report, awaited, 72, 16);
MEMBER(khprof_sample_report, peers, 88, 4);
MEMBER(khprof_sample_report, rival_row, 92, 2);
MEMBER(khprof_sample_report, rival_cause, 94, 1);
MEMBER(khprof_sample_report, rival_flags, 95, 1);
MEMBER(khprof_sample_report, rival_end_ns, 96, 8);
MEMBER(khprof_sample_report, rival_actor, 104, 32);

SIZE(khprof_tick_report, 72);
MEMBER(khprof_tick_report, user, 0, 8);
MEMBER(khprof_tick_report, syscall, 8, 8);
MEMBER(khprof_tick_report, fault, 16, 8);
MEMBER(khprof_tick_report, reclaim, 24, 8);
MEMBER(khprof_tick_report, row, 32, 2);
MEMBER(khprof_tick_report, call, 34, 2);
MEMBER(khprof_tick_report, flags, 36, 4);
MEMBER(khprof_tick_report, actor, 40, 32);

SIZE(khprof_buffer, 16);
MEMBER(khprof_buffer, address, 0, 8);
MEMBER(khprof_buffer, stride, 8, 4);
MEMBER(khprof_buffer, count, 12, 4);

SIZE(khprof_report, 480);
MEMBER(khprof_report, size, 0, 4);
MEMBER(khprof_report, flags, 4, 4);
MEMBER(khprof_report, tasks, 8, 16);
MEMBER(khprof_report, states, 24, 16);
MEMBER(khprof_report, waits, 40, 16);
MEMBER(khprof_report, samples, 56, 16);
MEMBER(khprof_report, ticks, 72, 16);
MEMBER(khprof_report, frozen, 88, 8);
MEMBER(khprof_report, name, 96, 16);
MEMBER(khprof_report, pid, 112, 4);
MEMBER(khprof_report, owner, 116, 4);
MEMBER(khprof_report, state, 120, 4);
MEMBER(khprof_report, wait_status, 124, 4);
MEMBER(khprof_report, realtime_ns, 128, 8);
MEMBER(khprof_report, start_ns, 136, 8);
MEMBER(khprof_report, wall_ns, 144, 8);
MEMBER(khprof_report, task_count, 152, 8);
MEMBER(khprof_report, peak_resident_bytes, 160, 8);
MEMBER(khprof_report, dropped_tasks, 168, 8);
MEMBER(khprof_report, outliving_tasks, 176, 8);
MEMBER(khprof_report, secure_execs, 184, 8);
MEMBER(khprof_report, dropped_transitions, 192, 8);
MEMBER(khprof_report, field, 200, 192);
MEMBER(khprof_report, born_tasks, 392, 8);
MEMBER(khprof_report, exited_tasks, 400, 8);
MEMBER(khprof_report, switch_count, 408, 8);
MEMBER(khprof_report, unfollowed_tasks, 416, 8);
MEMBER(khprof_report, peak_total_resident_bytes, 424, 8);
MEMBER(khprof_report, suspended_ns, 432, 8);
MEMBER(khprof_report, steal_ns, 440, 8);
MEMBER(khprof_report, interrupt_ns, 448, 8);
MEMBER(khprof_report, refused_processes, 456, 8);
MEMBER(khprof_report, unmeasured_processes, 464, 8);
MEMBER(khprof_report, experiment_ns, 472, 8);

SIZE(khprof_syscall_report, 288);
MEMBER(khprof_syscall_report, number, 0, 4);
MEMBER(khprof_syscall_report, row, 4, 2);
MEMBER(khprof_syscall_report, flags, 6, 2);
MEMBER(khprof_syscall_report, count, 8, 8);
MEMBER(khprof_syscall_report, errors, 16, 8);
MEMBER(khprof_syscall_report, total_ns, 24, 8);
MEMBER(khprof_syscall_report, min_ns, 32, 8);
MEMBER(khprof_syscall_report, max_ns, 40, 8);
MEMBER(khprof_syscall_report, buckets, 48, 240);

SIZE(khprof_futex_report, 56);
MEMBER(khprof_futex_report, left_ns, 0, 8);
MEMBER(khprof_futex_report, back_ns, 8, 8);
MEMBER(khprof_futex_report, address, 16, 8);
MEMBER(khprof_futex_report, value, 24, 4);
MEMBER(khprof_futex_report, pid, 28, 4);
MEMBER(khprof_futex_report, tid, 32, 4);
MEMBER(khprof_futex_report, slot, 36, 4);
MEMBER(khprof_futex_report, waker_slot, 40, 4);
MEMBER(khprof_futex_report, row, 44, 2);
MEMBER(khprof_futex_report, waker_row, 46, 2);
MEMBER(khprof_futex_report, flags, 48, 4);
MEMBER(khprof_futex_report, reserved, 52, 4);

SIZE(khprof_life_report, 288);
MEMBER(khprof_life_report, name, 0, 16);
MEMBER(khprof_life_report, pid, 16, 4);
MEMBER(khprof_life_report, parent_pid, 20, 4);
MEMBER(khprof_life_report, flags, 24, 4);
MEMBER(khprof_life_report, wait_status, 28, 4);
MEMBER(khprof_life_report, count, 32, 8);
MEMBER(khprof_life_report, number, 40, 8);
MEMBER(khprof_life_report, parent_number, 48, 8);
MEMBER(khprof_life_report, waker_number, 56, 8);
MEMBER(khprof_life_report, start_ns, 64, 8);
MEMBER(khprof_life_report, wall_ns, 72, 8);
MEMBER(khprof_life_report, exit_ns, 80, 8);
MEMBER(khprof_life_report, peak_resident_bytes, 88, 8);
MEMBER(khprof_life_report, field, 96, 192);

SIZE(khprof_processes, 24);
MEMBER(khprof_processes, size, 0, 4);
MEMBER(khprof_processes, reserved, 4, 4);
MEMBER(khprof_processes, rows, 8, 16);

SIZE(khprof_command_report, 1024);
MEMBER(khprof_command_report, number, 0, 8);
MEMBER(khprof_command_report, length, 8, 8);
MEMBER(khprof_command_report, text, 16, 1008);

SIZE(khprof_target_report, 304);
MEMBER(khprof_target_report, program, 0, 16);
MEMBER(khprof_target_report, number, 16, 4);
MEMBER(khprof_target_report, row, 20, 2);
MEMBER(khprof_target_report, flags, 22, 2);
MEMBER(khprof_target_report, length, 24, 4);
MEMBER(khprof_target_report, reserved, 28, 4);
MEMBER(khprof_target_report, name, 32, 256);
MEMBER(khprof_target_report, count, 288, 8);
MEMBER(khprof_target_report, wait_ns, 296, 8);

SIZE(khprof_profile, 48);
MEMBER(khprof_profile, size, 0, 4);
MEMBER(khprof_profile, flags, 4, 4);
MEMBER(khprof_profile, rows, 8, 16);
MEMBER(khprof_profile, until_ns, 24, 8);
MEMBER(khprof_profile, lost_count, 32, 8);
MEMBER(khprof_profile, lost_ns, 40, 8);

SIZE(khprof_experiment, 184);
MEMBER(khprof_experiment, size, 0, 4);
MEMBER(khprof_experiment, row, 4, 4);
MEMBER(khprof_experiment, percent, 8, 4);
MEMBER(khprof_experiment, reserved, 12, 4);
MEMBER(khprof_experiment, limit_ns, 16, 8);
MEMBER(khprof_experiment, actor, 24, 32);
MEMBER(khprof_experiment, spinning, 56, 128);

SIZE(khprof_outcome, 48);
MEMBER(khprof_outcome, size, 0, 4);
MEMBER(khprof_outcome, flags, 4, 4);
MEMBER(khprof_outcome, elapsed_ns, 8, 8);
MEMBER(khprof_outcome, due_ns, 16, 8);
MEMBER(khprof_outcome, saved_ns, 24, 8);
MEMBER(khprof_outcome, stage_ns, 32, 8);
MEMBER(khprof_outcome, paused_ns, 40, 8);

IOCTL(KHPROF_IOC_CREATE, 0xe700);
IOCTL(KHPROF_IOC_START, 0xe701);
IOCTL(KHPROF_IOC_OPEN, 0xe702);
IOCTL(KHPROF_IOC_LAYOUT, 0xe703);
IOCTL(KHPROF_IOC_THREAD, 0xe704);
IOCTL(KHPROF_IOC_TRANSITION, 0xe705);
IOCTL(KHPROF_IOC_FINISH, 0xe706);
IOCTL(KHPROF_IOC_REPORT, 0xe707);
IOCTL(KHPROF_IOC_DISCARD, 0xe708);
IOCTL(KHPROF_IOC_SYSCALLS, 0xe709);
IOCTL(KHPROF_IOC_FUTEXES, 0xe70a);
IOCTL(KHPROF_IOC_EXIT, 0xe70b);
IOCTL(KHPROF_IOC_PROCESSES, 0xe70c);
IOCTL(KHPROF_IOC_COMMANDS, 0xe70d);
IOCTL(KHPROF_IOC_TARGETS, 0xe70e);
IOCTL(KHPROF_IOC_EXPERIMENT, 0xe70f);
IOCTL(KHPROF_IOC_OUTCOME, 0xe710);
