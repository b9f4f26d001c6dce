/* SPDX-License-Identifier: MIT */
/* Writes what was learnt of a family into the snapshot that its wrapper took. */
#ifndef DUMP_CAPTURE_STOCK_TABLES_H
#define DUMP_CAPTURE_STOCK_TABLES_H

#include "capture/stock/accounts.h"
#include "capture/stock/path.h"

/* Fills in the names of the stages. */
void tables_name_stages(struct filling *filling);
/* Adds the figures by stage, the waits and the ticks. Call it before the threads are added. */
void tables_add_accounts(const struct filling *filling, const struct accounts *accounts);
/* @alone says that the command had no other process, so that the totals are its own. */
void tables_add_family(const struct filling *filling, bool alone);

#endif /* DUMP_CAPTURE_STOCK_TABLES_H */
