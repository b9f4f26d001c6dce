// SPDX-License-Identifier: MIT
/* The collector pressure-thermal. It reads the whole machine's stalls and heat. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "collect/collect.h"

#define THERMAL_CLASS "/sys/class/thermal"

/* The kernel prints a percentage with two decimals. */
static uint64_t average_milli(const char *text, const char *label)
{
	const char *rest = strstr(text, label), *decimals;
	uint64_t whole, hundredths;

	if (!rest)
		return KHPROF_UNKNOWN;
	rest += strlen(label);
	whole = khprof_take_number(&rest);
	if (whole > 100 || *rest != '.')
		return KHPROF_UNKNOWN;
	decimals = ++rest;
	hundredths = khprof_take_number(&rest);
	return rest == decimals + 2 ? whole * 1000 + hundredths * 10 : KHPROF_UNKNOWN;
}

/* Reads the ten-second averages of a pressure file. @full may be NULL. */
static int read_stalls(struct khprof_sampler *sampler, struct khprof_capability *capability,
		       const char *path, uint64_t *some, uint64_t *full)
{
	char text[256];
	int err = khprof_sampler_read(sampler, text, sizeof(text), "%s", path);

	*some = err ? KHPROF_UNKNOWN : average_milli(text, "some avg10=");
	if (full)
		*full = err ? KHPROF_UNKNOWN : average_milli(text, "full avg10=");
	if (!err && *some == KHPROF_UNKNOWN)
		err = -EBADMSG;
	if (err == -ENOENT || err == -EOPNOTSUPP)
		khprof_remark(
			capability,
			"the kernel gives no pressure figures (it needs CONFIG_PSI and psi=1)");
	else
		khprof_remark_failure(capability, path, err);
	if (!err && full && *full == KHPROF_UNKNOWN)
		khprof_remark(capability, "the kernel gives no figure for full CPU stalls");
	return err;
}

struct zones {
	struct khprof_sampler *sampler;
	uint64_t hottest;
};

/* A zone whose sensor is asleep or below zero is passed over. */
static void read_zone(const char *name, void *arg)
{
	struct zones *zones = arg;
	char directory[64];
	uint64_t heat;

	if (strncmp(name, "thermal_zone", strlen("thermal_zone")) != 0 ||
	    (size_t)snprintf(directory, sizeof(directory), THERMAL_CLASS "/%s", name) >=
		    sizeof(directory) ||
	    khprof_sampler_number(zones->sampler, directory, "temp", &heat))
		return;
	if (zones->hottest == KHPROF_UNKNOWN || heat > zones->hottest)
		zones->hottest = heat;
}

static uint64_t hottest_zone(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	struct zones zones = { sampler, KHPROF_UNKNOWN };
	char path[1024];

	if ((size_t)snprintf(path, sizeof(path), "%s" THERMAL_CLASS, sampler->root ?: "") <
	    sizeof(path))
		khprof_each_entry(path, read_zone, &zones);
	if (zones.hottest == KHPROF_UNKNOWN)
		khprof_remark(capability, "no thermal zone gives a temperature");
	return zones.hottest;
}

/* One CPU without a count leaves the sum unknown. */
static void add_throttling(struct khprof_sampler *sampler, uint64_t cpu, void *arg)
{
	uint64_t *sum = arg, count;

	if (*sum == KHPROF_UNKNOWN ||
	    khprof_sampler_cpu(sampler, cpu, "thermal_throttle/core_throttle_count", &count))
		count = KHPROF_UNKNOWN;
	*sum = khprof_plus(*sum, count);
}

static uint64_t throttle_events(struct khprof_sampler *sampler,
				struct khprof_capability *capability)
{
	uint64_t sum = 0, cpus;

	if (khprof_sampler_list(sampler, KHPROF_ONLINE_CPUS, &cpus, add_throttling, &sum))
		sum = KHPROF_UNKNOWN;
	if (sum == KHPROF_UNKNOWN)
		khprof_remark(capability, "the CPUs give no count of thermal throttling");
	return sum;
}

static void sample(struct khprof_sampler *sampler, struct khprof_capability *capability)
{
	struct khprof_samples *samples = &sampler->samples;
	const int err = read_stalls(sampler, capability, "/proc/pressure/cpu",
				    &khprof_reading(samples, PRESSURE, cpu_some_avg10_milli),
				    &khprof_reading(samples, PRESSURE, cpu_full_avg10_milli));
	size_t i;

	read_stalls(sampler, capability, "/proc/pressure/memory",
		    &khprof_reading(samples, PRESSURE, memory_some_avg10_milli), NULL);
	read_stalls(sampler, capability, "/proc/pressure/io",
		    &khprof_reading(samples, PRESSURE, io_some_avg10_milli), NULL);
	khprof_reading(samples, PRESSURE, max_zone_millicelsius) = hottest_zone(sampler,
										capability);
	khprof_reading(samples, PRESSURE, throttle_events) = throttle_events(sampler, capability);

	for (i = KHPROF_READING(PRESSURE, cpu_some_avg10_milli);
	     i <= KHPROF_READING(PRESSURE, throttle_events); i++) {
		if (samples->value[i] != KHPROF_UNKNOWN)
			return;
	}
	if (err == -EACCES || err == -EPERM)
		capability->availability = KHPROF_PERMISSION_DENIED;
	else if (err == -ENOENT || err == -EOPNOTSUPP)
		capability->availability = KHPROF_UNSUPPORTED;
	else
		capability->availability = KHPROF_UNAVAILABLE;
}

const struct khprof_collector khprof_collector_PRESSURE = { sample, khprof_judge_by_age,
							    .slow = true };
