/* SPDX-License-Identifier: MIT */
/* A view as a profile in pprof's format. docs/profiles.md says what the profile holds. */
#ifndef DUMP_FORMATS_PPROF_H
#define DUMP_FORMATS_PPROF_H

#include <stdio.h>

#include "views/view.h"

/* Writes one view, gzipped, with each sample's stage and labels as pprof's labels. */
void pprof_write(FILE *out, const struct record *record, enum view_kind kind);

#endif /* DUMP_FORMATS_PPROF_H */
