/* SPDX-License-Identifier: MIT */
/* Decodes the module's rows of processes. The snapshot must have its summary and tasks already. */
#ifndef KHPROF_DECODE_PROCESSES_H
#define KHPROF_DECODE_PROCESSES_H

#include "decode/decode.h"

/* @rows has no address if the module is too old to give them. */
void khprof_decode_processes(struct khprof_decoder *decoder, const struct khprof_buffer *rows);

#endif /* KHPROF_DECODE_PROCESSES_H */
