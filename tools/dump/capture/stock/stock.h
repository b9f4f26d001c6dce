/* SPDX-License-Identifier: MIT */
/*
 * Measures a command from outside on a stock kernel, where the run has no module. It fills the same
 * tables that the module would, as far as the best source that is allowed can tell them.
 */
#ifndef DUMP_CAPTURE_STOCK_STOCK_H
#define DUMP_CAPTURE_STOCK_STOCK_H

#include "base/errors.h"
#include "lib/observe/observer.h"
#include "lib/snapshot/snapshot.h"

struct stock;

/* The best source that the caller may use. @next is one line on what the next one would add. */
enum khprof_stock_source stock_best_source(struct cause *next);

/* Call before the exec of @command. It uses no better source than @best. */
struct stock *stock_start(struct khprof_observer *observer, pid_t command,
			  enum khprof_stock_source best);
/* Accepts NULL. */
void stock_free(struct stock *stock);

/* A descriptor that is readable when stock_tend() is due early, or -1. */
int stock_fd(const struct stock *stock);
/* Does what is due, and returns the time from monotonic_ns() at which to call it again. */
uint64_t stock_tend(struct stock *stock);
/* Call when the command has exited, before it is reaped. */
void stock_stop(struct stock *stock);
/* Adds all that was measured to the snapshot of the ended run. */
void stock_fill(struct stock *stock, struct khprof_snapshot *snapshot);

#endif /* DUMP_CAPTURE_STOCK_STOCK_H */
