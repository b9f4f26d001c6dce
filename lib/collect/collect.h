/* SPDX-License-Identifier: MIT */
/*
 * The interface of the eight collectors. A run's creator samples the machine and leaves the result
 * in the region. Whoever decodes the run adds the readings that follow from its totals.
 */
#ifndef KHPROF_COLLECT_H
#define KHPROF_COLLECT_H

#include "base/files.h"
#include "base/kernel_files.h"
#include "collect/perf_counters.h"
#include "collect/taken_time.h"
#include "region/region.h"
#include "snapshot/builder.h"
#include "snapshot/readings.h"

enum khprof_collector_id {
#define KHPROF_COLLECTOR_ID(symbol, name) KHPROF_COLLECTOR_##symbol,
	KHPROF_COLLECTOR_LIST(KHPROF_COLLECTOR_ID) KHPROF_COLLECTOR_COUNT
};

#define KHPROF_READING(collector, key) KHPROF_READING_##collector##_##key

enum khprof_reading_id {
#define KHPROF_READING_ID(collector, key, kind) KHPROF_READING(collector, key),
	KHPROF_READING_LIST(KHPROF_READING_ID) KHPROF_READING_COUNT
};

/* Whether a collector could do its work, and in words what it left out. */
struct khprof_capability {
	enum khprof_availability availability;
	char detail[640];
};

struct khprof_samples {
	uint64_t value[KHPROF_READING_COUNT];
	struct khprof_capability capability[KHPROF_COLLECTOR_COUNT];
};

#define khprof_reading(samples, collector, key) ((samples)->value[KHPROF_READING(collector, key)])

enum khprof_moment {
	KHPROF_UNSAMPLED,
	KHPROF_AT_START,
	KHPROF_MEANWHILE,
	KHPROF_AT_END
};

/* The samples as the region holds them, in the one row of KHPROF_TABLE_COLLECTORS. */
struct khprof_collected {
	uint64_t moment; /* the enum khprof_moment of the newest sample */
	struct {
		uint64_t availability;
		char detail[304];
	} collector[KHPROF_COLLECTOR_COUNT];
	uint64_t value[71]; /* each reading plus 1, so that zero is unknown */
};

/* The cgroup whose quota binds the run. */
struct khprof_cgroup {
	char directory[512]; /* empty for none */
	bool v1;
	uint64_t first_periods;
	uint64_t first_ns;
};

/*
 * The state of sampling. It starts zeroed, and serves one run at a time. Readings that are slow to
 * take stay in it for the next run.
 */
struct khprof_sampler {
	const char *root; /* the directory that holds proc and sys; NULL for this machine's own */
	struct khprof_perf_target target;
	bool wants_hardware;
	enum khprof_moment moment;
	struct khprof_reads reads; /* the reads that the newest sample made */
	struct khprof_samples samples;
	struct khprof_collected row;
	uint64_t slow_ns; /* when the slow collectors were last sampled */
	struct khprof_cgroup cgroup;
	struct khprof_machine_time first_machine_time; /* only userspace mode takes these two */
	struct khprof_machine_time machine_time;
	struct khprof_perf_counters *counters;
};

/* What a backend knows of all the run's threads. Any member may be unknown. */
struct khprof_thread_totals {
	uint64_t joined;
	uint64_t exited;
	uint64_t delay_ns;
	uint64_t migrations;
};

/* What the collectors go by when a snapshot is decoded. */
struct khprof_evidence {
	const struct khprof_region *region;
	const struct khprof_sampler *sampler; /* NULL unless the caller has just sampled this run */
	struct khprof_thread_totals threads;
	bool io_closed; /* procfs refused the process its own I/O figures */
	const char *why_no_io; /* another reason why the run has none, or NULL */
	/* Set by khprof_decode_collectors(). */
	const struct khprof_snapshot *snapshot;
	bool current; /* the samples are as new as the snapshot */
};

struct khprof_collector {
	/* Reads the machine. NULL if the run's totals hold everything. */
	void (*sample)(struct khprof_sampler *sampler, struct khprof_capability *capability);
	/* Settles what the collector could do for one snapshot, and completes its readings. */
	void (*capability)(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			   struct khprof_capability *capability);
	bool slow; /* sampling is slow, so a sample is reused for a second */
};

/*
 * collect.c. Takes a run's first sample. @pid is the process to measure, or 0 for the caller. With
 * @from_exec, hardware counters start only when @pid calls exec.
 */
void khprof_sampler_start(struct khprof_sampler *sampler, const struct khprof_region *region,
			  pid_t pid, bool from_exec);
/* Takes a later sample. Once the end has been sampled, this does nothing. */
void khprof_sample(struct khprof_sampler *sampler, const struct khprof_region *region,
		   enum khprof_moment moment);
/* Closes the hardware counters. @sampler may be NULL. */
void khprof_sampler_stop(struct khprof_sampler *sampler);

/*
 * Adds the collectors and their readings to a snapshot that is otherwise complete. Without memory,
 * it frees the snapshot and returns -ENOMEM.
 */
int khprof_decode_collectors(struct khprof_evidence *evidence, struct khprof_snapshot **snapshot);

/*
 * Copies a struct khprof_process_report. One without threads was never measured, so all of its
 * figures are unknown.
 */
struct khprof_resources khprof_resources_from(const void *row);
extern const struct khprof_resources khprof_unknown_resources;

/* Adds a clause to a capability's detail, unless the detail has it already. */
void khprof_remark(struct khprof_capability *capability, const char *clause);
/* Remarks that @what "is missing", or whatever else @err means; nothing if it is 0. */
void khprof_remark_failure(struct khprof_capability *capability, const char *what, int err);
/* The capability() of a collector that has nothing but its samples: it remarks if they are old. */
void khprof_judge_by_age(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			 struct khprof_capability *capability);

/*
 * files.c. Paths are under the sampler's root. Each function returns 0 or -errno, which is -EBADMSG
 * for malformed text.
 */
int khprof_sampler_read(struct khprof_sampler *sampler, char *text, size_t size, const char *format,
			...) __attribute__((format(printf, 4, 5)));
/* Reads a file that holds one number. A negative number gives -ERANGE. */
int khprof_sampler_number(struct khprof_sampler *sampler, const char *directory, const char *file,
			  uint64_t *number);
/* Counts the members of a file such as "0-3,8", and calls @visit, unless NULL, on each. */
int khprof_sampler_list(struct khprof_sampler *sampler, const char *path, uint64_t *count,
			void (*visit)(struct khprof_sampler *sampler, uint64_t member, void *arg),
			void *arg);
/* Reads the number at the start of a file in a CPU's directory of sysfs. */
int khprof_sampler_cpu(struct khprof_sampler *sampler, uint64_t cpu, const char *file,
		       uint64_t *number);

#define KHPROF_ONLINE_CPUS "/sys/devices/system/cpu/online"

/* cgroup.c */
void khprof_sample_cgroup(struct khprof_sampler *sampler, struct khprof_capability *capability);

#define KHPROF_DECLARE_COLLECTOR(symbol, name) \
	extern const struct khprof_collector khprof_collector_##symbol;
KHPROF_COLLECTOR_LIST(KHPROF_DECLARE_COLLECTOR)

/* The events that hardware-counters opens. Tests without a PMU put software events here. */
extern const struct khprof_perf_event *khprof_counted_events;

#endif /* KHPROF_COLLECT_H */
