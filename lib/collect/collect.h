/* SPDX-License-Identifier: MIT */
/*
 * The eight collectors. A run's creator samples the machine and leaves the
 * result in the region; whoever decodes the run adds what its totals give.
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

/* The region's row. */
struct khprof_collected {
	uint64_t moment; /* of the newest sample */
	struct {
		uint64_t availability;
		char detail[304];
	} collector[KHPROF_COLLECTOR_COUNT];
	uint64_t value[71]; /* plus 1, so that zero is unknown */
};

/* The cgroup whose quota binds the run. */
struct khprof_cgroup {
	char directory[512]; /* empty for none */
	bool v1;
	uint64_t first_periods;
	uint64_t first_ns;
};

/* Starts zeroed, and serves one run at a time. What is slow to read stays for the next. */
struct khprof_sampler {
	const char *root; /* that /proc and /sys are under; NULL for this machine's */
	struct khprof_perf_target target;
	bool wants_hardware;
	enum khprof_moment moment;
	struct khprof_reads reads; /* that the newest sample made */
	struct khprof_samples samples;
	struct khprof_collected row;
	uint64_t slow_ns; /* when the slow collectors were last sampled */
	struct khprof_cgroup cgroup;
	struct khprof_machine_time first_machine_time; /* in userspace mode, like the next */
	struct khprof_machine_time machine_time;
	struct khprof_perf_counters *counters;
};

/* What a backend knows of all the run's threads. Any may be unknown. */
struct khprof_thread_totals {
	uint64_t joined;
	uint64_t exited;
	uint64_t delay_ns;
	uint64_t migrations;
};

/* What the decoder has to go by. */
struct khprof_evidence {
	const struct khprof_region *region;
	const struct khprof_sampler *sampler; /* if the caller has just sampled for this run */
	struct khprof_thread_totals threads;
	bool io_closed; /* procfs refused the process its own I/O figures */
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
	bool slow; /* a sample is good for a second */
};

/*
 * collect.c. @pid is 0 for the caller. With @from_exec, the run is the child that
 * the caller is about to fork. Once the end has been sampled, sampling does nothing.
 */
void khprof_sampler_start(struct khprof_sampler *sampler, const struct khprof_region *region,
			  pid_t pid, bool from_exec);
void khprof_sample(struct khprof_sampler *sampler, const struct khprof_region *region,
		   enum khprof_moment moment);
/* Accepts NULL. */
void khprof_sampler_stop(struct khprof_sampler *sampler);

/* Adds the two tables to a snapshot that has all else, or frees it and gives -ENOMEM. */
int khprof_decode_collectors(struct khprof_evidence *evidence, struct khprof_snapshot **snapshot);

/* From five words in the order of the struct. Without threads, all are unknown. */
struct khprof_resources khprof_resources_from(const void *row);
extern const struct khprof_resources khprof_unknown_resources;

/* Adds a clause to the detail, unless it is there. */
void khprof_remark(struct khprof_capability *capability, const char *clause);
/* Remarks that @what "is missing", or whatever else @err means; nothing if it is 0. */
void khprof_remark_failure(struct khprof_capability *capability, const char *what, int err);
/* The capability of a collector that has nothing but its samples. */
void khprof_judge_by_age(const struct khprof_evidence *evidence, struct khprof_samples *samples,
			 struct khprof_capability *capability);

/* collect_files.c. Paths are under the sampler's root. Malformed text gives -EBADMSG. */
int khprof_sampler_read(struct khprof_sampler *sampler, char *text, size_t size, const char *format,
			...) __attribute__((format(printf, 4, 5)));
/* A file that holds one number. */
int khprof_sampler_number(struct khprof_sampler *sampler, const char *directory, const char *file,
			  uint64_t *number);
/* Counts the members of a file such as "0-3,8", and calls @visit, unless NULL, on each. */
int khprof_sampler_list(struct khprof_sampler *sampler, const char *path, uint64_t *count,
			void (*visit)(struct khprof_sampler *sampler, uint64_t member, void *arg),
			void *arg);
/* A file of one CPU's that begins with a number. */
int khprof_sampler_cpu(struct khprof_sampler *sampler, uint64_t cpu, const char *file,
		       uint64_t *number);

#define KHPROF_ONLINE_CPUS "/sys/devices/system/cpu/online"

/* collect_cgroup.c */
void khprof_sample_cgroup(struct khprof_sampler *sampler, struct khprof_capability *capability);

#define KHPROF_DECLARE_COLLECTOR(symbol, name) \
	extern const struct khprof_collector khprof_collector_##symbol;
KHPROF_COLLECTOR_LIST(KHPROF_DECLARE_COLLECTOR)

/* What hardware-counters counts. Tests on a machine without a PMU put software events here. */
extern const struct khprof_perf_event *khprof_counted_events;

#endif /* KHPROF_COLLECT_H */
