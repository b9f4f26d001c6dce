/* SPDX-License-Identifier: GPL-2.0 */
/* The probes that charge each page fault to the stage that took it. */
#ifndef KHPROF_FAULTS_H
#define KHPROF_FAULTS_H

void khprof_faults_detach(void);
int khprof_faults_attach(void);
int khprof_faults_init(void);
void khprof_faults_uninit(void);

#endif /* KHPROF_FAULTS_H */
