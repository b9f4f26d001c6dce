// SPDX-License-Identifier: MIT
/* The collector cpu-topology. It reads the machine's CPUs, and how much of them the run may use. */
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "collect/collect.h"

/* The most CPUs that a kernel can be built for. */
#define MAX_CPUS 8192

struct groups {
	const char *file;
	uint64_t count;
	int err;
};

/* Core and package ids can repeat, so each group is counted at the first CPU in its list. */
static void count_group(struct khprof_sampler *sampler, uint64_t cpu, void *arg)
{
	struct groups *groups = arg;
	uint64_t first = 0;

	if (!groups->err)
		groups->err = khprof_sampler_cpu(sampler, cpu, groups->file, &first);
	groups->count += first == cpu;
}

static uint64_t count_groups(struct khprof_sampler *sampler, struct khprof_capability *capability,
			     const char *file)
{
	struct groups groups = { .file = file };
	uint64_t cpus;
	int err = khprof_sampler_list(sampler, KHPROF_ONLINE_CPUS, &cpus, count_group, &groups);

	if (!err)
		err = groups.err ?: groups.count ? 0 : -EBADMSG;
	khprof_remark_failure(capability, "a CPU's topology in sysfs", err);
	return err ? KHPROF_UNKNOWN : groups.count;
}

/* The counts are kept from run to run, until the number of CPUs changes. */
static void sample_machine(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	uint64_t *cpus = &khprof_reading(&sampler->samples, TOPOLOGY, logical_cpus);
	uint64_t *cores = &khprof_reading(&sampler->samples, TOPOLOGY, physical_cores);
	uint64_t *packages = &khprof_reading(&sampler->samples, TOPOLOGY, packages);
	uint64_t *nodes = &khprof_reading(&sampler->samples, TOPOLOGY, numa_nodes);
	const uint64_t cpus_before = *cpus;
	const int err = khprof_sampler_list(sampler, KHPROF_ONLINE_CPUS, cpus, NULL, NULL);

	if (*cpus != cpus_before)
		*cores = *packages = *nodes = KHPROF_UNKNOWN;
	if (err) {
		capability->availability = err == -EACCES ? KHPROF_PERMISSION_DENIED :
							    KHPROF_UNAVAILABLE;
		khprof_remark_failure(capability, KHPROF_ONLINE_CPUS, err);
		return;
	}
	if (*cores == KHPROF_UNKNOWN)
		*cores = count_groups(sampler, capability, "topology/thread_siblings_list");
	if (*packages == KHPROF_UNKNOWN)
		*packages = count_groups(sampler, capability, "topology/core_siblings_list");
	if (*nodes == KHPROF_UNKNOWN)
		khprof_remark_failure(capability, "the list of NUMA nodes",
				      khprof_sampler_list(sampler,
							  "/sys/devices/system/node/online", nodes,
							  NULL, NULL));
}

/* Reads the affinity of the process's first thread. If that has gone, the last reading stays. */
static void sample_affinity(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	uint64_t *count = &khprof_reading(&sampler->samples, TOPOLOGY, affinity_cpus);
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];

	if (!sched_getaffinity(sampler->target.pid ?: getpid(), sizeof(set), set)) {
		*count = (uint64_t)CPU_COUNT_S(sizeof(set), set);
	} else if (sampler->moment == KHPROF_AT_START) {
		*count = KHPROF_UNKNOWN;
		khprof_remark_failure(capability, "the process's affinity", -errno);
	}
}

static void sample(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	if (sampler->moment == KHPROF_AT_START)
		sample_machine(sampler, capability);
	sample_affinity(sampler, capability);
	khprof_sample_cgroup(sampler, capability);
}

const struct khprof_collector khprof_collector_TOPOLOGY = { sample, khprof_judge_by_age };
