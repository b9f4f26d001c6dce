// SPDX-License-Identifier: MIT
/*
 * Reads the CPU quota and throttling of cgroups v1 and v2, at their usual mount points. Directories
 * that are not there are passed over: a container may be told its whole path, and have only the
 * last part mounted.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "collect/collect.h"

#define V2_MOUNT "/sys/fs/cgroup"
#define V1_MOUNT V2_MOUNT "/cpu"

static bool lists_cpu(const char *controllers)
{
	while (*controllers) {
		const size_t length = strcspn(controllers, ",");

		if (length == strlen("cpu") && !strncmp(controllers, "cpu", length))
			return true;
		controllers += length + !!controllers[length];
	}
	return false;
}

/*
 * Finds the target's cgroup. The lines of its file are "id:controllers:path". The cpu controller is
 * in v2 unless a v1 hierarchy has it.
 */
static int find_own(struct khprof_sampler *sampler, struct khprof_cgroup *own)
{
	char text[4096], process[16] = "self", *line, *end;
	const char *found = NULL;
	int err;

	if (sampler->target.pid)
		snprintf(process, sizeof(process), "%d", (int)sampler->target.pid);
	err = khprof_sampler_read(sampler, text, sizeof(text), "/proc/%s/cgroup", process);
	if (err)
		return err;
	for (line = text; !own->v1 && (end = strchr(line, '\n')); line = end + 1) {
		char *controllers, *path;

		*end = '\0';
		controllers = strchr(line, ':');
		path = controllers ? strchr(++controllers, ':') : NULL;
		if (!path || path[1] != '/')
			return -EBADMSG;
		*path++ = '\0';
		own->v1 = lists_cpu(controllers);
		if (own->v1 || !*controllers)
			found = path;
	}
	/* A path that begins with /.. is a cgroup outside the reader's namespace. */
	if (!found || !strcmp(found, "/..") || !strncmp(found, "/../", strlen("/../")))
		return -ENOENT;
	if ((size_t)snprintf(own->directory, sizeof(own->directory), "%s%s",
			     own->v1 ? V1_MOUNT : V2_MOUNT,
			     found[1] ? found : "") >= sizeof(own->directory))
		return -ENAMETOOLONG;
	return 0;
}

/* The v1 and v2 readers both return -ERANGE for a cgroup without a limit. */
static int read_v1_limit(struct khprof_sampler *sampler, const char *directory, uint64_t *quota,
			 uint64_t *period)
{
	return khprof_sampler_number(sampler, directory, "cpu.cfs_quota_us", quota) ?:
		       khprof_sampler_number(sampler, directory, "cpu.cfs_period_us", period);
}

static int read_v2_limit(struct khprof_sampler *sampler, const char *directory, uint64_t *quota,
			 uint64_t *period)
{
	char text[64];
	const char *rest = text;
	const int err = khprof_sampler_read(sampler, text, sizeof(text), "%s/cpu.max", directory);

	if (err)
		return err;
	if (!strncmp(text, "max ", strlen("max ")))
		return -ERANGE;
	*quota = khprof_take_number(&rest);
	if (*rest++ != ' ')
		return -EBADMSG;
	*period = khprof_take_number(&rest);
	return 0;
}

/* Walks up from @level, and leaves the cgroup with the lowest quota in the sampler. */
static int find_tightest(struct khprof_sampler *sampler, struct khprof_cgroup *level,
			 uint64_t *tightest_milli)
{
	const size_t top = strlen(level->v1 ? V1_MOUNT : V2_MOUNT);

	for (;;) {
		uint64_t quota, period;
		const int err = (level->v1 ? read_v1_limit : read_v2_limit)(
			sampler, level->directory, &quota, &period);

		if (err && err != -ENOENT && err != -ERANGE)
			return err;
		if (!err && (quota > UINT64_MAX / 1000 || !period || period == KHPROF_UNKNOWN))
			return -EBADMSG;
		if (!err && quota * 1000 / period < *tightest_milli) {
			*tightest_milli = quota * 1000 / period;
			sampler->cgroup = *level;
		}
		if (strlen(level->directory) <= top)
			return 0;
		*strrchr(level->directory, '/') = '\0';
	}
}

static uint64_t find_quota(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	struct khprof_cgroup own = { .v1 = false };
	uint64_t milli = KHPROF_UNKNOWN;
	int err = find_own(sampler, &own);

	khprof_remark_failure(capability, "the process's cgroup", err);
	if (!err) {
		err = find_tightest(sampler, &own, &milli);
		khprof_remark_failure(capability, "a cgroup's CPU quota", err);
	}
	if (!err && milli != KHPROF_UNKNOWN)
		return milli;
	if (!err)
		khprof_remark(capability, "no visible cgroup sets a CPU quota");
	sampler->cgroup.directory[0] = '\0';
	return KHPROF_UNKNOWN;
}

static int read_throttling(struct khprof_sampler *sampler, uint64_t *periods, uint64_t *ns)
{
	const struct khprof_cgroup *cgroup = &sampler->cgroup;
	char text[1024];
	uint64_t time;
	const int err = khprof_sampler_read(sampler, text, sizeof(text), "%s/cpu.stat",
					    cgroup->directory);

	if (err)
		return err;
	time = khprof_labelled(text, cgroup->v1 ? "throttled_time" : "throttled_usec");
	*periods = khprof_labelled(text, "nr_throttled");
	if (time == KHPROF_UNKNOWN || __builtin_mul_overflow(time, cgroup->v1 ? 1 : 1000, ns))
		*ns = KHPROF_UNKNOWN;
	return *periods == KHPROF_UNKNOWN || *ns == KHPROF_UNKNOWN ? -EBADMSG : 0;
}

void khprof_sample_cgroup(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	struct khprof_samples *samples = &sampler->samples;
	struct khprof_cgroup *cgroup = &sampler->cgroup;
	uint64_t periods = KHPROF_UNKNOWN, ns = KHPROF_UNKNOWN;

	if (sampler->moment == KHPROF_AT_START)
		khprof_reading(samples, TOPOLOGY, cpu_quota_milli) = find_quota(sampler,
										capability);
	if (*cgroup->directory)
		khprof_remark_failure(capability, "the cgroup's count of throttling",
				      read_throttling(sampler, &periods, &ns));
	if (sampler->moment == KHPROF_AT_START) {
		cgroup->first_periods = periods;
		cgroup->first_ns = ns;
	}
	khprof_reading(samples, TOPOLOGY, throttled_periods) = khprof_minus(periods,
									    cgroup->first_periods);
	khprof_reading(samples, TOPOLOGY, throttled_ns) = khprof_minus(ns, cgroup->first_ns);
}
