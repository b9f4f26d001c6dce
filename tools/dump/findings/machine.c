// SPDX-License-Identifier: MIT
/*
 * Findings on what the machine took from the run: stolen time, interrupts and a suspend. These are
 * known only for the whole run, so each stage is taken to have lost the same share of its CPU time.
 */
#include <stdio.h>

#include "findings/analysis.h"

static double taken_time(const struct record *record)
{
	return amount(record->steal_ns) + amount(record->interrupt_ns);
}

double taken_share(const struct record *record)
{
	if (taken_time(record) < LEAST_TAKEN_NS)
		return 0;
	return fmin(ratio(taken_time(record), amount(record->totals.cpu_ns)), 1);
}

static const char *taker_in_words(const struct record *record)
{
	if (amount(record->interrupt_ns) < taken_time(record) / 10)
		return "the hypervisor";
	if (amount(record->steal_ns) < taken_time(record) / 10)
		return "interrupt handlers";
	return "the hypervisor and interrupt handlers";
}

struct aside taken_aside(const struct record *record)
{
	const double share = taken_share(record);
	struct aside aside = { "" };

	if (share > NOTABLE)
		snprintf(aside.text, sizeof(aside.text),
			 " About %.0f%% of that time went to %s, and is not at stake here.",
			 100 * share, taker_in_words(record));
	return aside;
}

void diagnose_taken_time(struct record *record, double on_cpu_ns)
{
	const double cpu = amount(record->totals.cpu_ns), stake = on_cpu_ns * taken_share(record);
	const double steal = amount(record->steal_ns), interrupts = amount(record->interrupt_ns);
	const double stolen = stake * ratio(steal, taken_time(record));
	const double least = NOTABLE * amount(record->wall_ns);

	if (stolen > least)
		add_finding(
			record,
			(struct finding){
				"cpu-stolen",
				.impact_ns = as_figure(stolen),
				.advice =
					"Run on a host that is less crowded, or give the virtual machine dedicated CPUs.",
			},
			"The hypervisor ran something else for about %s of the run's %s on a CPU, which is steal time and not the program's work.",
			DURATION(fmin(steal, cpu)), DURATION(cpu));
	if (stake - stolen > least)
		add_finding(
			record,
			(struct finding){
				"interrupt-bound",
				.impact_ns = as_figure(stake - stolen),
				.advice =
					"Find them in /proc/interrupts and /proc/softirqs; steer them to other CPUs, or batch the traffic that raises them.",
			},
			"Interrupt handlers took about %s of the run's %s on a CPU, which is not the program's work.",
			DURATION(fmin(interrupts, cpu)), DURATION(cpu));
}

void diagnose_suspend(struct record *record)
{
	if (or_zero(record->machine_suspended_ns))
		add_finding(
			record,
			(struct finding){
				"machine-suspended",
				.advice =
					"Record again under systemd-inhibit, since a resume can cost connections and warm caches.",
			},
			"The machine was suspended for %s during the run, which the wall time and all other times leave out.",
			as_duration(record->machine_suspended_ns).text);
}
