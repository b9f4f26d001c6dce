/* SPDX-License-Identifier: GPL-2.0 */
/* The least that a working process of the program "offspring" uses. */
#ifndef KHPROF_TESTS_OFFSPRING_H
#define KHPROF_TESTS_OFFSPRING_H

#define WORK_NS 50000000
#define HELD_BYTES (32UL << 20)
#define WRITTEN_BYTES (1UL << 20)

#endif /* KHPROF_TESTS_OFFSPRING_H */
