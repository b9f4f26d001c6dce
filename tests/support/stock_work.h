/* SPDX-License-Identifier: GPL-2.0 */
/* The sizes of the cases of programs/stock_work.c. */
#ifndef KHPROF_TESTS_STOCK_WORK_H
#define KHPROF_TESTS_STOCK_WORK_H

#define FAULTS 3000
#define NAPS 100
#define NAP_NS 5000000
#define ITEMS 40
#define ITEM_NS 50000000
#define FLOOD_FAULTS 40000
#define THREADS 1500

#endif /* KHPROF_TESTS_STOCK_WORK_H */
