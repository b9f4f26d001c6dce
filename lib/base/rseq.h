/* SPDX-License-Identifier: MIT */
/* Whether the C library has registered restartable sequences, which per-CPU adds need. */
#ifndef KHPROF_BASE_RSEQ_H
#define KHPROF_BASE_RSEQ_H

int khprof_have_rseq(void);

#endif /* KHPROF_BASE_RSEQ_H */
