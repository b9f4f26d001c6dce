/* SPDX-License-Identifier: MIT */
/* Finds the chain of processes that decided a run's length. */
#ifndef DUMP_MODEL_PROCESS_CHAIN_H
#define DUMP_MODEL_PROCESS_CHAIN_H

#include "model/record.h"

/* Works record.process_chain out from the processes, which must cover one stretch of time. */
void record_chain_processes(struct record *record);

#endif /* DUMP_MODEL_PROCESS_CHAIN_H */
