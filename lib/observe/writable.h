/* SPDX-License-Identifier: MIT */
/* Lets khprof-dump learn before a run that it will be able to save the record. */
#ifndef KHPROF_OBSERVE_WRITABLE_H
#define KHPROF_OBSERVE_WRITABLE_H

/* Returns 0 if khprof_write_file() could write @path now, or -errno. Leaves nothing behind. */
int khprof_check_writable(const char *path);

#endif /* KHPROF_OBSERVE_WRITABLE_H */
